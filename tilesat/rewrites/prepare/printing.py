"""A print of many rows, as prints of single ones."""

from functools import partial

from tilesat.ir.code import Code
from tilesat.ir.core import Op
from tilesat.ir.linear import Linear
from tilesat.rewrites.prepare.parts import Results, inner_type
from tilesat.rewrites.prepare.slots import Slots, each_index, get


def print_rows(code: Code, slots: Slots, op: Op) -> Results:
    """A tile prints a row to a line, as upstream's does. Other vectors print nested."""
    type_, mark = op.operands[0].vector, partial(code.op, "vector.print", [None])
    slot, tile = slots.holding(code, op.operands[0]), type_.is_tile

    def rows(index: list[Linear]) -> None:
        if len(index) == type_.rank - 1 and (tile or type_.dims[-1].size.bit_count() == 1):
            row = get(code, slot, inner_type(type_, len(index)), index)
            code.op("vector.print", [row], punctuation="newline" if tile else "no_punctuation")
        elif len(index) == type_.rank:
            code.op("vector.print", [get(code, slot, type_.element, index)], punctuation="no_punctuation")
        elif tile:
            with each_index(code, type_.dims[:1]) as row_number:
                rows(row_number)
        else:
            mark(punctuation="open")
            with code.over(0, Linear.extent(type_.dims[len(index)])) as at:
                code.either(code.compare("sgt", at, 0), lambda: mark(punctuation="comma").results)
                rows([*index, at])
            mark(punctuation="close")

    rows([])
    if not tile and op.attrs.get("punctuation", "newline") != "no_punctuation":
        mark(punctuation=op.attrs.get("punctuation", "newline"))
    return []
