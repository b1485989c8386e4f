"""Unrolls a loop of shallow widening products until a turn fills a matrix instruction."""

from math import prod

from tilesat.ir.code import Cast, Code, Forms
from tilesat.ir.core import Op, Value
from tilesat.ir.dialects.arith import EXTENSIONS
from tilesat.ir.editing import inline, rewrite
from tilesat.ir.linear import Linear
from tilesat.ir.types import Dim, element_of
from tilesat.rewrites.shaping.loops import bounds_of, copy_loop, is_reduction
from tilesat.rewrites.shaping.machine import DOT, MATRIX, instruction_depth
from tilesat.rewrites.sums import dims_of, negated, sum_of
from tilesat.targets import Target

_MOST_OPS = 200
_REARRANGEMENTS = tuple(f"vector.{name}" for name in ("transpose", "broadcast", "shape_cast", "extract"))


def _narrowest(factor: Value) -> Cast:
    """How a factor was first extended, and from what. A contraction itself extends by sign."""
    name, element = "arith.extsi", element_of(factor.type)
    while (op := factor.op) is not None and (op.name in EXTENSIONS + _REARRANGEMENTS or negated(op)):
        factor = negated(op) or op.operands[0]
        if op.name in EXTENSIONS:
            name, element = op.name, element_of(factor.type)
    return Cast(name, element)


def _product(value: Value) -> tuple[Value, list[Value], int] | None:
    """The accumulator, the two factors and the depth of the sum of products that gives a value."""
    sum_ = sum_of(value.op) if value.op else None
    if sum_ is None or sum_.acc is None or sum_.kind != "add" or len(sum_.dims) < 2:
        return None
    factors, source = sum_.factors, sum_.factors[0].op
    if len(factors) == 1:
        if source is None or source.name not in ("arith.muli", "arith.mulf"):
            return None
        factors = source.operands
    return sum_.acc, factors, prod(sum_.dims[dim].size for dim in sum_.reduced)


def _turns_to_fuse(carried: Value, value: Value, target: Target, fp: str) -> int:
    wide, depth, wanted = value.type, 0, 1
    kinds = MATRIX if sum(dim != Dim(1) for dim in dims_of(value)) > 1 else DOT
    while value is not carried:
        product = _product(value)
        if product is None or (element_of(wide).is_float and fp != "fast"):
            return 1
        value, (left, right), products = product
        depth += products
        wanted = instruction_depth(_narrowest(left), _narrowest(right), element_of(wide), target, fp, kinds)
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
