"""AAPCS64's rules for ZA, written out in place.

LLVM would call support routines for them, which GCC 12's runtime lacks. A caller that keeps data in ZA
points TPIDR2_EL0 at a block {buffer, slices}; whoever takes ZA over saves the slices there and clears
the register; and the caller restores them if it finds the register clear.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from tilesat.emit.llvm.writer import Writer


def _sme(w: Writer, name: str, *arguments: str, result: str = "void") -> str:
    return w.intrinsic(result, f"aarch64.sme.{name}", *arguments)


def _slice_bytes(w: Writer) -> str:
    return w.let(f"shl i64 {_sme(w, 'cntsd', result='i64')}, 3")


def _transfer(w: Writer, instruction: str, buffer: str, slices: str) -> None:
    with w.repeat(slices) as index:
        offset = w.let(f"mul i64 {index}, {_slice_bytes(w)}")
        address = w.let(f"getelementptr i8, ptr {buffer}, i64 {offset}")
        _sme(w, instruction, f"i32 {w.let(f'trunc i64 {index} to i32')}", f"ptr {address}", "i32 0")


def take_za(w: Writer) -> None:
    """Commits a caller's pending save, and turns on a ZA full of zeros."""
    pending = _sme(w, "get.tpidr2", result="i64")
    with w.rarely(w.let(f"icmp ne i64 {pending}, 0")):
        block = w.let(f"inttoptr i64 {pending} to ptr")
        buffer = w.let(f"load ptr, ptr {block}")
        slices = w.let(f"load i64, ptr {w.let(f'getelementptr i8, ptr {block}, i64 8')}")
        # Reserved bytes announce state we cannot save.
        with w.rarely(w.let(f"icmp ugt i64 {slices}, 65535")):
            w.intrinsic("void", "trap")
        has_buffer, has_slices = w.let(f"icmp ne ptr {buffer}, null"), w.let(f"icmp ne i64 {slices}, 0")
        with w.rarely(w.let(f"and i1 {has_buffer}, {has_slices}")):
            _transfer(w, "str", buffer, slices)
        _sme(w, "set.tpidr2", "i64 0")
        _sme(w, "zero", "i32 255")
    _sme(w, "za.enable")
    w.za_on = True


def release_za(w: Writer) -> None:
    _sme(w, "za.disable")


@contextmanager
def keeping_za(w: Writer) -> Iterator[None]:
    """Surrounds a call of a function that does not share ZA."""
    if not w.za_on:
        yield
        return
    if not any("%za.buffer" in line for line in w.frame):
        w.frame += [
            "  %za.doubles = call i64 @llvm.aarch64.sme.cntsd()",
            "  %za.slices = shl i64 %za.doubles, 3",
            "  %za.bytes = mul i64 %za.slices, %za.slices",
            "  %za.buffer = alloca i8, i64 %za.bytes, align 16",
        ]
    block = w.slot("{ptr, i64}", "za")
    w.do(f"store ptr %za.buffer, ptr {block}")
    w.do(f"store i64 %za.slices, ptr {w.let(f'getelementptr i8, ptr {block}, i64 8')}")
    _sme(w, "set.tpidr2", f"i64 {w.let(f'ptrtoint ptr {block} to i64')}")
    yield
    _sme(w, "za.enable")
    with w.rarely(w.let(f"icmp eq i64 {_sme(w, 'get.tpidr2', result='i64')}, 0")):
        _transfer(w, "ldr", "%za.buffer", "%za.slices")
    _sme(w, "set.tpidr2", "i64 0")


def call_library(w: Writer, result: str, name: str, *arguments: str, variadic: bool = False) -> str:
    """Calls a function of the C library. A variadic one has one fixed argument."""
    types = "ptr, ..." if variadic else ", ".join(argument.split(" ")[0] for argument in arguments)
    w.symbols.library[name] = f"declare {result} @{name}({types}) nounwind"
    with keeping_za(w):
        return w.call(result, f"({types}) @{name}({', '.join(arguments)}) nobuiltin")
