"""Splits a loop over a tile's slices where its row masks end, so that the rows before need no PSEL."""

from functools import reduce

from tilesat.emit.lowering.handlers import apply_handlers
from tilesat.ir import is_pure
from tilesat.ir.builder import Builder, constant_integer, literal_of
from tilesat.ir.core import Op, Value
from tilesat.ir.editing import defined_in
from tilesat.ir.linear import Linear, linear_of


def _row_limits(loop: Op, step: int) -> dict[Op, Value]:
    """The PSELs that ask whether a row of this step is below a limit, and that limit."""
    limits, forms = {}, dict[Value, Linear]()
    inside = defined_in(loop)
    for op in loop.body.ops:
        if op.name == "arm_sve.psel":
            _, rows, index = op.operands
            ahead = linear_of(index, forms) - Linear.of(loop.body.args[0])
            whole = Linear.extent(rows.vector.dims[0]) == linear_of(loop.operands[1], forms)
            is_this_step = not ahead.terms and 0 <= ahead.constant < step
            if whole and is_this_step and rows.op and rows.op.name == "vector.create_mask":
                limits[op] = rows.op.operands[0]
    return {op: limit for op, limit in limits.items() if limit not in inside}


def _idle_past_limits(loop: Op, limits: dict[Op, Value]) -> bool:
    def is_idle(op: Op) -> bool:
        if op.name != "arm_sme.store_tile_slice":
            return is_pure(op)
        mask = op.one("mask")
        literal = literal_of(mask)
        return mask.op in limits or (literal is not None and not any(literal.bits))

    return not loop.results and all(map(is_idle, loop.body.ops[:-1]))


def _split(builder: Builder, loop: Op) -> None:
    lower, upper, step = loop.operands[:3]
    rows = constant_integer(step)
    if constant_integer(lower) != 0 or rows not in (1, 2, 4) or not (limits := _row_limits(loop, rows)):
        return
    bounds = list(dict.fromkeys(limits.values()))
    if _idle_past_limits(loop, limits):
        highest = reduce(lambda left, right: builder.arith("maxsi", left, right), bounds)
        loop.operands[1] = builder.arith("minsi", highest, upper)
    if any(known is not None and known < 2 * rows for known in map(constant_integer, bounds)):
        return
    lowest = reduce(lambda left, right: builder.arith("minsi", left, right), bounds, upper)
    end = builder.arith("andi", builder.arith("maxsi", lowest, lower), builder.constant(-rows))
    copies: dict[Value, Value] = {}
    full = loop.clone(copies)
    full.operands[1] = end
    full.substitute({copies[op.result]: copies.get(op.operands[0], op.operands[0]) for op in limits})
    builder.block.ops.append(full)
    loop.operands = [end, *loop.operands[1:3], *full.results]


def split_masked_rows(function: Op) -> None:
    apply_handlers(function, {"scf.for": _split})
