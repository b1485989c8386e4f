"""Unrolls a loop of shallow widening products until a turn fills a matrix instruction."""

from math import prod

from tilesat.ir.core import Op, Value
from tilesat.ir.linear import Linear
from tilesat.ir.types import Dim, VectorType, element_of
from tilesat.rewrites.shaping.code import Cast, Code, Forms
from tilesat.rewrites.shaping.demand import iteration_space
from tilesat.rewrites.shaping.editing import bounds_of, copy_loop, inline, is_reduction, rewrite
from tilesat.rewrites.shaping.machine import DOT, MATRIX, instruction_depth
from tilesat.targets import Target

_MOST_OPS = 200
_EXTENSIONS = ("arith.extsi", "arith.extui", "arith.extf")
_REARRANGEMENTS = tuple(f"vector.{name}" for name in ("transpose", "broadcast", "shape_cast", "extract"))


def _narrowest(factor: Value) -> Cast:
    """How a factor was first extended, and from what. A contraction itself extends by sign."""
    name, element = "arith.extsi", element_of(factor.type)
    while (op := factor.op) is not None and op.name in _EXTENSIONS + _REARRANGEMENTS:
        factor = op.operands[0]
        if op.name in _EXTENSIONS:
            name, element = op.name, element_of(factor.type)
    return Cast(name, element)


def _product(value: Value) -> tuple[Value, list[Value], int] | None:
    """The accumulator, the two factors and the depth of the sum of products that gives a value."""
    op = value.op
    op = op.body.ops[0] if op is not None and op.name == "vector.mask" else op
    space = None if op is None else iteration_space(op)
    if op is None or space is None or op.attrs.get("kind", "add") != "add":
        return None
    *factors, accumulator = op.operands
    if op.name == "vector.multi_reduction":
        source = factors[0].op
        factors = (
            source.operands if source is not None and source.name in ("arith.muli", "arith.mulf") else []
        )
    if len(factors) != 2:
        return None
    dims = zip(space[1][0], op.operands[0].vector.dims, strict=True)
    return accumulator, factors, prod(dim.size for name, dim in dims if name not in space[1][-1])


def _turns_to_fuse(carried: Value, value: Value, target: Target, fp: str) -> int:
    wide, depth, wanted = value.type, 0, 1
    dims = wide.dims if isinstance(wide, VectorType) else ()
    kinds = MATRIX if sum(dim != Dim(1) for dim in dims) > 1 else DOT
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
