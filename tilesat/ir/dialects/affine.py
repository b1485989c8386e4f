"""Affine functions of indices."""

from tilesat.ir.attribute_kinds import MAP
from tilesat.ir.core import Op
from tilesat.ir.declarations import declare
from tilesat.ir.syntax.formats import Draft, Piece
from tilesat.ir.syntax.parser import Parser
from tilesat.ir.syntax.printer import Printer


def _read_operands(parser: Parser, draft: Draft) -> None:
    start, dims = parser.start, parser.enclosed("(", parser.operand)
    if len(dims) != draft.attrs["map"].dims and draft.declaration.operands[0].name == "mapOperands":
        raise parser.error(f"the map has {draft.attrs['map'].dims} dimensions, not {len(dims)}", start)
    symbols = parser.enclosed("[", parser.operand) if parser.token == "[" else []
    draft.groups[draft.declaration.operands[0].name] = dims + symbols


def _write_operands(printer: Printer, op: Op) -> str:
    dims = op.attrs["map"].dims
    symbols = f"[{printer.values(op.operands[dims:])}]" if op.operands[dims:] else ""
    return f"({printer.values(op.operands[:dims])}){symbols}"


def _applied(op: Op) -> str | None:
    map_ = op.attrs["map"]
    if len(op.operands) != map_.dims + map_.symbols:
        return f"needs {map_.dims + map_.symbols} operands for its map, not {len(op.operands)}"
    if not map_.results or (op.name == "affine.apply" and len(map_.results) > 1):
        return f"cannot take a map with {len(map_.results)} results"
    return None


_SYNTAX = (" $map", Piece(_read_operands, _write_operands), "{}")

declare("affine.apply", "mapOperands*:index -> result:index", _SYNTAX, {"map": MAP}, _applied)
declare("affine.{min max}", "operands*:index -> result:index", _SYNTAX, {"map": MAP}, _applied)
