"""Constants, masks and elementwise ops as terms."""

from math import prod

from tilesat.ir.core import Op
from tilesat.ir.linear import ZERO, Linear
from tilesat.ir.types import I1, Dim, VectorType, element_of
from tilesat.rewrites.algebra.limits import EVERYWHERE, NOWHERE, Limit, Limits
from tilesat.rewrites.algebra.symbols import least
from tilesat.rewrites.encode.context import Context, flattening, meaning, reindexed
from tilesat.rewrites.terms.language import Term
from tilesat.rewrites.terms.logical import (
    Arg,
    Argument,
    Binary,
    Box,
    Operation,
    Ramp,
    Scalar,
    Select,
    Splat,
    Ternary,
    Unary,
)

_NATIVE_MATH = frozenset(
    f"math.{name}"
    for name in "absf absi ceil copysign ctlz ctpop cttz floor fma round roundeven sqrt trunc".split()
)
_DIVISIONS = frozenset(
    f"arith.{name}" for name in "divsi divui remsi remui ceildivsi ceildivui floordivsi".split()
)
_MASKED = {"divi_signed": "divsi", "divi_unsigned": "divui"} | {
    name: name for name in "addi subi muli addf subf mulf divf".split()
}


def is_elementwise(op: Op) -> bool:
    named = op.name.startswith(("arith.", "math.")) or op.name == "vector.fma"
    return named and bool(op.operands and op.results) and isinstance(op.result.type, VectorType)


def is_native(op: Op) -> bool:
    """Whether vector instructions do an elementwise op. The others go lane by lane."""
    if op.name.startswith("math."):
        return op.name in _NATIVE_MATH
    narrow = op.name == "arith.select" or all(
        element_of(x.type).bits <= 64 for x in (*op.operands, op.result)
    )
    return narrow and len(op.results) == 1 and op.name != "arith.remf" and "roundingmode" not in op.attrs


def _applied(context: Context, op: Op, name: str, operands: list[Term], active: Term | None = None) -> Term:
    type_ = op.result.vector
    relaxed = not {"fast", "contract"}.isdisjoint(op.attrs.get("fastmath", ()))
    operation = Operation(
        name, element_of(op.operands[-1].type), type_.element, op.attrs.get("predicate"), relaxed
    )
    if name in _DIVISIONS:
        # Lanes beyond the shape must not divide by zero, nor may a loop that never runs.
        for mask in filter(None, (active, Box(Limits.shape(type_.dims)))):
            operands = [operands[0], Select(mask, operands[1], Splat(Scalar(type_.element, 1)))]
        operation = operation._replace(anchor=context.timeline.starts[op])
    return (Unary, Binary, Ternary)[len(operands) - 1](operation, *operands)


def elementwise(context: Context, op: Op) -> Term:
    operands = [context[value] for value in op.operands]
    return Select(*operands) if op.name == "arith.select" else _applied(context, op, op.name, operands)


@meaning(*(f"arm_sve.masked.{name}" for name in _MASKED))
def _masked(context: Context, op: Op) -> Term:
    mask, *operands = (context[value] for value in op.operands)
    name = f"arith.{_MASKED[op.name.rpartition('.')[2]]}"
    return Select(mask, _applied(context, op, name, operands, mask), operands[0])


@meaning("arith.constant")
def _constant(_: Context, op: Op) -> Term:
    type_, bits = op.result.vector, op.attrs["value"].bits
    if len(set(bits)) > 1:
        flat = Argument(op.result, (), (Dim(prod(dim.size for dim in type_.dims)),), type_.element)
        return reindexed(Arg(flat), flattening(type_.dims))
    return (
        Box(EVERYWHERE if bits[0] else NOWHERE)
        if type_.element == I1
        else Splat(Scalar(type_.element, bits[0]))
    )


@meaning(
    "ub.poison", "llvm.mlir.undef", "llvm.mlir.poison", "llvm.mlir.zero", "arm_sme.get_tile", "arm_sme.zero"
)
def _zero(_: Context, op: Op) -> Term:
    return Splat(Scalar(op.result.vector.element))


@meaning("vector.step", "llvm.intr.stepvector")
def _step(_context: Context, _op: Op) -> Term:
    return Ramp((1,))


def _box(bounds: list[Linear], dims: tuple[Dim, ...]) -> Term:
    if not dims:
        return Box(Limits.of([Limit((), bounds[0])]))
    if ZERO in bounds:
        return Box(NOWHERE)
    partial = [None if least(b - Linear.extent(dim)) >= 0 else b for b, dim in zip(bounds, dims, strict=True)]
    return Box(Limits.below(partial))


@meaning("vector.create_mask")
def _create_mask(context: Context, op: Op) -> Term:
    dims = op.result.vector.dims
    return _box(list(map(context.bound, op.operands, dims or (Dim(1),))), dims)


@meaning("vector.constant_mask")
def _constant_mask(_: Context, op: Op) -> Term:
    dims, sizes = op.result.vector.dims, op.attrs["mask_dim_sizes"]
    return _box(
        [Linear.extent(Dim(size, dim.scalable)) for size, dim in zip(sizes, dims or (Dim(1),), strict=True)],
        dims,
    )
