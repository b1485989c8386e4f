"""Making, reading and writing memory."""

from tilesat.ir.attribute_kinds import (
    ALIGNMENT,
    BOOLEAN,
    INT32,
    LITERAL,
    PRESENCE,
    SYMBOL_NAME,
    SYMBOL_USE,
    VISIBILITY,
    Kind,
    TypeValue,
)
from tilesat.ir.attributes import UNIT, Constant
from tilesat.ir.core import Op
from tilesat.ir.declarations import declare
from tilesat.ir.dialects.common import (
    all_of,
    dynamic_sizes,
    has_dimensions,
    indexed,
    result_must_be,
    same_contents,
)
from tilesat.ir.syntax.formats import Draft, Piece
from tilesat.ir.syntax.parser import Parser
from tilesat.ir.syntax.printer import Printer
from tilesat.ir.syntax.spelling import literal_text
from tilesat.ir.types import MemRefType, TensorType

ACCESS_HINTS = {"nontemporal": BOOLEAN.optional(), "alignment": ALIGNMENT}


def _allocation(op: Op) -> str | None:
    memref = op.result.memref
    symbols = (*memref.layout.strides, memref.layout.offset).count(None) if memref.layout else 0
    if len(op.many("symbolOperands")) != symbols:
        return f"needs {symbols} symbols for the layout of {memref}"
    return None


def _read_prefetch(parser: Parser, draft: Draft) -> None:
    def choice(no: str, yes: str) -> bool:
        parser.expect(",")
        if parser.token not in (no, yes):
            raise parser.expected(f"'{no}' or '{yes}'")
        return parser.advance() == yes

    draft.attrs["isWrite"] = choice("read", "write")
    for token in (",", "locality", "<"):
        parser.expect(token)
    draft.attrs["localityHint"] = parser.natural()
    parser.expect(">")
    draft.attrs["isDataCache"] = choice("instr", "data")


def _write_prefetch(printer: Printer, op: Op) -> str:
    access, cache = "write" if op.attrs["isWrite"] else "read", "data" if op.attrs["isDataCache"] else "instr"
    return f", {access}, locality<{op.attrs['localityHint']}>, {cache}"


def _locality(op: Op) -> str | None:
    return None if 0 <= op.attrs["localityHint"] <= 3 else "needs a locality from 0 to 3"


def _read_header(parser: Parser, draft: Draft) -> None:
    if parser.token.startswith('"'):
        draft.attrs["sym_visibility"] = parser.string()


def _write_header(printer: Printer, op: Op) -> str:
    return f' "{op.attrs["sym_visibility"]}"' if "sym_visibility" in op.attrs else ""


def _read_initial_value(parser: Parser, draft: Draft) -> None:
    if parser.accept("="):
        memref = draft.attrs["type"]
        tensor = TensorType(memref.shape, memref.element)
        draft.attrs["initial_value"] = UNIT if parser.accept("uninitialized") else parser.dense(tensor)


def _write_initial_value(printer: Printer, op: Op) -> str:
    value = op.attrs.get("initial_value")
    return "" if value is None else " = uninitialized" if value == UNIT else f" = {literal_text(value)}"


def _global(op: Op) -> str | None:
    memref, value = op.attrs["type"], op.attrs.get("initial_value")
    if memref.shape is None or None in memref.shape:
        return f"needs a static shape, not {memref}"
    tensor = TensorType(memref.shape, memref.element)
    if isinstance(value, Constant) and value.type != tensor:
        return f"needs its initial value to be {tensor}, not {value.type}"
    return None


def _get_global(op: Op, definition: Op) -> str | None:
    if definition.name != "memref.global":
        return f"refers to a {definition.name}, not a memref.global"
    return result_must_be(op, definition.attrs["type"])


def _assumed_alignment(op: Op) -> str | None:
    return None if ALIGNMENT.accepts(op.attrs["alignment"]) else "needs an alignment that is a power of two"


declare(
    "memref.{alloc alloca}",
    "dynamicSizes*:index symbolOperands*:index -> memref:memref",
    "($dynamicSizes)<<[$symbolOperands]>>{} : @memref",
    {"alignment": ALIGNMENT},
    all_of(dynamic_sizes("dynamicSizes"), _allocation),
    effect="ordered",
    segments=True,
)
declare("memref.dealloc", "memref:any_memref", " $memref{} : @memref", effect="writes:memref")
declare(
    "memref.load",
    "memref:memref indices*:index -> result:=element(memref)",
    " $memref[$indices]{} : @memref",
    ACCESS_HINTS,
    indexed("memref"),
    effect="reads:memref",
)
declare(
    "memref.store",
    "value:=element(memref) memref:memref indices*:index",
    " $value, $memref[$indices]{} : @memref",
    ACCESS_HINTS,
    indexed("memref"),
    effect="writes:memref",
)
declare(
    "memref.copy",
    "source:any_memref target:any_memref",
    " $source, $target{} : @source to @target",
    rule=same_contents,
    effect="reads:source writes:target",
)
declare(
    "memref.dim",
    "source:any_memref index:index -> result:index",
    "{} $source, $index : @source",
    rule=has_dimensions,
)
declare("memref.rank", "memref:any_memref -> result:index", " $memref{} : @memref")
declare(
    "memref.global",
    "",
    (
        Piece(_read_header, _write_header, ("sym_visibility",)),
        "?constant=constant $sym_name : $type",
        Piece(_read_initial_value, _write_initial_value, ("initial_value",)),
        "{}",
    ),
    {
        "sym_name": SYMBOL_NAME,
        "sym_visibility": VISIBILITY,
        "type": TypeValue(MemRefType, "a memref type"),
        "initial_value": Kind("dense elements or unit", lambda v: v == UNIT or LITERAL.accepts(v)).optional(),
        "constant": PRESENCE,
        "alignment": ALIGNMENT,
    },
    _global,
    effect="ordered",
    parents=("builtin.module",),
)
declare(
    "memref.get_global",
    "-> result:memref",
    " $name : @result{}",
    {"name": SYMBOL_USE},
    refers=("name", _get_global),
)
declare(
    "memref.assume_alignment",
    "memref:memref -> result:=memref",
    " $memref, $alignment{} : @memref",
    {"alignment": INT32},
    _assumed_alignment,
)
declare(
    "memref.extract_aligned_pointer_as_index",
    "source:any_memref -> aligned_pointer:index",
    " $source : @source -> @aligned_pointer{}",
)
_PREFETCH = {"isWrite": BOOLEAN, "localityHint": INT32, "isDataCache": BOOLEAN}
declare(
    "memref.prefetch",
    "memref:memref indices*:index",
    (" $memref[$indices]", Piece(_read_prefetch, _write_prefetch, tuple(_PREFETCH)), "{} : @memref"),
    _PREFETCH,
    all_of(indexed("memref"), _locality),
    effect="ordered",
)
