"""MLIR's calling convention: memrefs go in field by field, and several results come back in a struct."""

from collections.abc import Sequence
from contextlib import nullcontext

from tilesat.emit.llvm.syntax import parts_of, spell, symbol
from tilesat.emit.llvm.writer import Translator, Writer
from tilesat.emit.llvm.za import call_library, keeping_za, release_za
from tilesat.emit.modes import shares_za
from tilesat.ir.core import Op
from tilesat.ir.types import I8, I16, MemRefType, StructType, Type


def packed_type(results: Sequence[Type]) -> str:
    return spell(results[0] if len(results) == 1 else StructType(tuple(results))) if results else "void"


def result_type(results: Sequence[Type]) -> str:
    """Apple's callers count on a narrow result being extended."""
    return ("signext " if tuple(results) in ((I8,), (I16,)) else "") + packed_type(results)


def parameters(types: Sequence[Type], names: Sequence[str]) -> str:
    parts = [part for type_ in types for part, _ in parts_of(type_)]
    return ", ".join(f"{part} {name}" for part, name in zip(parts, names, strict=True))


def call(w: Writer, result: str, callee: str, arguments: str) -> str:
    return w.call(result, f"{symbol(callee)}({arguments})")


def _is_unranked(type_: Type) -> bool:
    return isinstance(type_, MemRefType) and type_.shape is None


def _move_descriptor(w: Writer, parts: list[str], to_heap: bool) -> list[str]:
    """The descriptor of an unranked result outlives the callee on the heap. The caller frees it."""
    rank, old = parts
    size = w.let(f"add i64 {w.let(f'mul i64 {rank}, 16')}, 24")
    new = (
        call_library(w, "ptr", "malloc", f"i64 {size}")
        if to_heap
        else w.let(f"alloca i8, i64 {size}, align 16")
    )
    call_library(w, "ptr", "memmove", f"ptr {new}", f"ptr {old}", f"i64 {size}")
    if not to_heap:
        call_library(w, "void", "free", f"ptr {old}")
    return [rank, new]


def _call(w: Writer, op: Op) -> None:
    callee, types = w.symbols.functions[op.attrs["callee"]], [result.type for result in op.results]
    arguments = parameters([value.type for value in op.operands], w.parts(*op.operands))
    with nullcontext() if shares_za(callee) else keeping_za(w):
        packed = call(w, result_type(types), op.attrs["callee"], arguments)
    for position, result in enumerate(op.results):
        whole = (
            packed if len(types) == 1 else w.let(f"extractvalue {packed_type(types)} {packed}, {position}")
        )
        parts = w.unpack(result.type, whole)
        w.bind([result], _move_descriptor(w, parts, to_heap=False) if _is_unranked(result.type) else parts)


def _return(w: Writer, op: Op) -> None:
    type_, packed = packed_type([value.type for value in op.operands]), "poison" if op.operands else ""
    for position, value in enumerate(op.operands):
        parts = w.parts(value)
        whole = w.pack(
            value.type, _move_descriptor(w, parts, to_heap=True) if _is_unranked(value.type) else parts
        )
        packed = (
            whole
            if len(op.operands) == 1
            else w.let(f"insertvalue {type_} {packed}, {spell(value.type)} {whole}, {position}")
        )
    if w.za_on and not shares_za(w.function):
        release_za(w)
    w.do(f"ret {type_} {packed}")


CALLS: dict[str, Translator] = {"func.call": _call, "func.return": _return}
