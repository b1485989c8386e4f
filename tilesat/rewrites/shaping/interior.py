"""Gives the blocks that no edge cuts a copy of the code without masks on fixed dimensions.

Neon has no predicates, and SVE none across registers, so those masks cost a test for each lane or row.
"""

from tilesat.ir.code import Code, Forms
from tilesat.ir.core import Op, Value
from tilesat.ir.editing import defined_in, inline, rewrite
from tilesat.ir.linear import Linear
from tilesat.ir.types import Dim
from tilesat.rewrites.shaping.access import box_of
from tilesat.rewrites.shaping.loops import bounds_of, is_counted, is_reduction
from tilesat.rewrites.shaping.peeling import drop_limits


def _masks(loop: Op) -> list[Op]:
    makers = (operand.op for op in loop.walk() for operand in op.operands)
    return list(dict.fromkeys(op for op in makers if op is not None and op.name == "vector.create_mask"))


def _has_edge(loop: Op, known: Forms) -> bool:
    """Whether a loop goes over blocks of sums, and its counter lowers a limit on a fixed dimension."""
    if not is_counted(loop) or is_reduction(loop) or not any(map(is_reduction, loop.walk())):
        return False
    counter = loop.body.args[0]
    return any(
        limit.factor(counter) < 0
        for mask in _masks(loop)
        if not all(dim.scalable for dim in mask.result.vector.dims)
        for limits, dim in zip(box_of(mask.result, known) or (), mask.result.vector.dims, strict=False)
        for limit in (() if dim.scalable else limits)
    )


def separate_interior(function: Op) -> bool:
    known: Forms = {}

    def separate(loop: Op, code: Code) -> list[Value] | None:
        if not _has_edge(loop, known) or any(_has_edge(op, known) for op in loop.walk() if op is not loop):
            return None
        inside = defined_in(loop)
        values: dict[Value, Value] = {}
        outer_masks = [mask.clone(values) for mask in _masks(loop) if mask.result not in inside]
        interior = loop.clone(values)
        interior.body.ops[:0] = outer_masks
        counter = interior.body.args[0]
        varying = defined_in(interior) - {counter}

        def is_edge(limit: Linear, dim: Dim) -> bool:
            return (
                not dim.scalable and varying.isdisjoint(limit.symbols) and any(n < 0 for _, n in limit.terms)
            )

        slack = drop_limits(interior, is_edge)

        def turn(index: Linear, carried: list[Value]) -> list[Value]:
            arguments = [code.index(index), *carried]
            return code.either(
                code.holds(*((0, room.substitute({counter: index})) for room in slack)),
                lambda: inline(code, interior.body, arguments),
                lambda: inline(code, loop.body, arguments),
            )

        return code.accumulate(bounds_of(loop, known), loop.operands[3:], turn) if slack else None

    return rewrite(function, separate)
