"""Modules."""

from tilesat.ir.attribute_kinds import SYMBOL_NAME, VISIBILITY
from tilesat.ir.core import Block, Op
from tilesat.ir.declarations import declare
from tilesat.ir.syntax.formats import KEYWORD_ATTRIBUTES, Draft, Piece
from tilesat.ir.syntax.parser import Parser
from tilesat.ir.syntax.printer import Printer


def _read_name(parser: Parser, draft: Draft) -> None:
    if parser.token.startswith("@"):
        draft.attrs["sym_name"] = parser.symbol()


def _write_name(printer: Printer, op: Op) -> str:
    return f" {SYMBOL_NAME.write(op.attrs['sym_name'])}" if "sym_name" in op.attrs else ""


def _module(op: Op) -> str | None:
    if len(op.regions[0]) != 1 or op.body.args:
        return "needs one block, without arguments"
    for name in op.attrs:
        if "." not in name and name not in ("sym_name", "sym_visibility"):
            return f"needs a dialect's prefix on the attribute '{name}'"
    return None


_BODY = Piece(
    lambda parser, draft: draft.regions.append(parser.region(isolated=True) or [Block()]),
    lambda printer, op: " " + printer.region(op.regions[0], named_arguments=True),
)

declare(
    "builtin.module",
    "",
    (Piece(_read_name, _write_name, ("sym_name",)), KEYWORD_ATTRIBUTES, _BODY),
    {"sym_name": SYMBOL_NAME.optional(), "sym_visibility": VISIBILITY},
    _module,
    effect="unknown",
    regions=1,
    isolated=True,
)
declare(
    "builtin.unrealized_conversion_cast",
    "inputs*:any -> outputs*:any",
    "<< $inputs : @inputs>> to @outputs{}",
    rule=lambda op: None if op.results else "needs at least one result",
)
