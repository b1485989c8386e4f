"""Unrolls a loop of shallow widening products until a turn fills a matrix instruction."""

from math import prod

from tilesat.ir.code import Code, Forms
from tilesat.ir.core import Op, Value
from tilesat.ir.editing import inline, rewrite
from tilesat.ir.linear import Linear
from tilesat.ir.types import VectorType
from tilesat.rewrites.shaping.factors import is_matrix, narrowest, product_of
from tilesat.rewrites.shaping.loops import bounds_of, copy_loop, is_reduction
from tilesat.rewrites.shaping.machine import DOT, MATRIX, instruction_depth
from tilesat.targets import Target

_MOST_OPS = 200


def _turns_to_fuse(carried: Value, value: Value, target: Target, fp: str) -> int:
    wide, depth, wanted = value.type, 0, 1
    if not isinstance(wide, VectorType) or (wide.element.is_float and fp != "fast"):
        return 1
    while value is not carried:
        link = product_of(value)
        if link is None or link.acc is None or len(link.dims) < 2:
            return 1
        value, (left, right) = link.acc, map(narrowest, link.factors)
        depth += prod(link.dims[dim].size for dim in link.reduced)
        wanted = instruction_depth(left, right, wide.element, target, fp, MATRIX if is_matrix(link) else DOT)
    return wanted // depth if depth and wanted % depth == 0 else 1  # Any other depth is padded.


def unroll_to_fuse(function: Op, target: Target, fp: str) -> bool:
    known: Forms = {}

    def unroll(loop: Op, code: Code) -> list[Value] | None:
        if not is_reduction(loop) or len(loop.body.ops) > _MOST_OPS:
            return None
        pairs = zip(loop.body.args[1:], loop.body.ops[-1].operands, strict=True)
        turns = max(_turns_to_fuse(carried, value, target, fp) for carried, value in pairs)
        if turns == 1:
            return None
        lower, upper, step = bounds_of(loop, known)

        def body(counter: Linear, carried: list[Value]) -> list[Value]:
            for turn in range(turns):
                carried = inline(code, loop.body, [code.index(counter + step * turn), *carried])
            return carried

        length = code.greatest(upper, lower) - lower
        middle = lower + code.round_down(length + step - 1, step * turns)
        results = code.accumulate((lower, middle, step * turns), loop.operands[3:], body)
        return copy_loop(code, loop, (middle, upper, step), results).results

    return rewrite(function, unroll)
