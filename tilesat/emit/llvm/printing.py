"""`vector.print`, through printf and in the format of MLIR's runner."""

from tilesat.emit.llvm.lanes import Lanes, lane_count
from tilesat.emit.llvm.syntax import spell
from tilesat.emit.llvm.writer import Translator, Writer
from tilesat.emit.llvm.za import call_library
from tilesat.ir.core import Op
from tilesat.ir.dialects.vector import PUNCTUATION
from tilesat.ir.errors import TilesatError
from tilesat.ir.types import INDEX, ScalarType, Type, VectorType


def _printf(w: Writer, pattern: str, *arguments: str) -> None:
    call_library(w, "i32", "printf", f"ptr {w.symbols.string(pattern.encode())}", *arguments, variadic=True)


def _say(w: Writer, text: str) -> None:
    if text:
        _printf(w, "%s", f"ptr {w.symbols.string(text.encode(errors='surrogateescape'))}")


def _scalar(w: Writer, type_: ScalarType, name: str, before: str) -> None:
    if type_.bits > 64:
        raise TilesatError(f"{type_} is too wide to print")
    unsigned = type_ == INDEX or type_.bits == 1 or type_.name.startswith("u")
    wide, extend = ("double", "fpext") if type_.is_float else ("i64", "zext" if unsigned else "sext")
    if type_.bits < 64:
        name = w.let(f"{extend} {spell(type_)} {name} to {wide}")
    _printf(
        w, "%s%g" if type_.is_float else "%s%llu" if unsigned else "%s%lld", f"ptr {before}", f"{wide} {name}"
    )


def _value(w: Writer, type_: Type, name: str) -> None:
    nothing = w.symbols.string(b"")
    if not isinstance(type_, VectorType):
        assert isinstance(type_, ScalarType)
        _scalar(w, type_, name, nothing)
        return
    _say(w, "( ")
    if type_.rank > 1:
        for index in range(type_.dims[0].size):
            _say(w, ", " if index else "")
            _value(w, type_.row, w.let(f"extractvalue {spell(type_)} {name}, {index}"))
    else:
        lanes = Lanes(w, type_, "print", name)
        with w.repeat(lane_count(w, type_)) as lane:
            first = w.let(f"icmp eq i64 {lane}, 0")
            before = w.let(f"select i1 {first}, ptr {nothing}, ptr {w.symbols.string(b', ')}")
            _scalar(w, type_.element, lanes.get(lane), before)
    _say(w, " )")


def _print(w: Writer, op: Op) -> None:
    if op.operands:
        _value(w, op.operands[0].type, w.name(op.operands[0]))
    _say(w, op.attrs.get("stringLiteral", PUNCTUATION[op.attrs.get("punctuation", "newline")]))


def _assert(w: Writer, op: Op) -> None:
    with w.rarely(w.let(f"xor {w.typed(op.operands[0])}, true")):
        _say(w, op.attrs["msg"] + "\n")
        call_library(w, "i32", "fflush", "ptr null")
        call_library(w, "void", "abort")


PRINTING: dict[str, Translator] = {"vector.print": _print, "cf.assert": _assert}
