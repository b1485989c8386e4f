"""Contractions, outer products and reductions as terms."""

from functools import partial
from typing import Any

from tilesat.ir.core import Op, Value
from tilesat.ir.linear import Linear
from tilesat.ir.types import Dim, ScalarType, element_of
from tilesat.rewrites.algebra.windows import Indexing
from tilesat.rewrites.encode.context import Context, meaning, positions, reindexed
from tilesat.rewrites.rules.reductions import neutral
from tilesat.rewrites.sums import REARRANGEMENTS, Picks, Sum, combiner, negated, sum_of
from tilesat.rewrites.terms.language import Term
from tilesat.rewrites.terms.logical import (
    ALL,
    Binary,
    Contract,
    Factor,
    Operation,
    Product,
    Reduce,
    Reduction,
    Scalar,
    Select,
    Splat,
    Unary,
)


def _origin(value: Value) -> tuple[object, ...]:
    """How an operand was extended. Links fuse only when these agree."""
    while value.op and (value.op.name in REARRANGEMENTS or negated(value.op)):
        value = negated(value.op) or value.op.operands[0]
    widened = value.op and value.op.name.startswith("arith.ext")
    return (
        (value.op.name, element_of(value.op.operands[0].type))
        if value.op and widened
        else (element_of(value.type),)
    )


def _position(context: Context, sum_: Sum, result: Value, depth: int, subtracts: bool) -> int:
    """How many products precede these in their chain. A link that has other users ends a chain."""
    product = sum_.factors[0].op if len(sum_.factors) == 1 else None
    factors = product.operands if product and product.name.startswith("arith.mul") else sum_.factors
    kind = (subtracts, *map(_origin, factors))
    before, length = context.links.get(sum_.acc, (None, 0)) if sum_.acc else (None, 0)
    start = length if sum_.acc and before == kind and context.uses[sum_.acc] == 1 else 0
    context.links[result] = (kind, start + depth)
    return start


def _start(context: Context, sum_: Sum, operation: Operation) -> Term:
    if sum_.acc is not None:
        return context[sum_.acc]
    zero = Splat(Scalar(operation.result))
    if sum_.reduced:
        return zero if sum_.kind == "add" else Splat(neutral(operation))
    # Adding -0 leaves a product as it is, but masked-off elements are +0.
    start = Splat(neutral(operation))
    return (
        start
        if sum_.mask is None or not operation.result.is_float
        else Select(context[sum_.mask], start, zero)
    )


def _extended(term: Term, source: ScalarType, element: ScalarType) -> Term:
    return term if source == element else Unary(Factor(source, ()).extension(element), term)


def _spread(context: Context, value: Value, picks: Picks, space: list[int], fixed: dict[Any, int]) -> Term:
    """An operand as a function of the result's index and `k`, at fixed values of other reduced dimensions."""
    follows = [space.index(pick) if pick in space else None for pick in picks]
    offset = tuple(Linear(fixed.get(pick, 0)) for pick in picks)
    return reindexed(context[value], Indexing.picking(len(space), follows, offset))


def _product(sum_: Sum, element: ScalarType, depth: int) -> Product:
    masked = sum_.mask is not None
    # A mask spans every dimension, until a rule shares its limits out between the operands.
    varies = [tuple(masked or dim in picks for dim in sum_.result) for picks in sum_.picks]
    left, right = map(Factor, (element_of(value.type) for value in sum_.factors), varies)
    shape = tuple(sum_.dims[dim] for dim in sum_.result)
    return Product(
        element, left, right, depth, shape, ordered=sum_.ordered and element.is_float, masked=masked
    )


def summed(context: Context, op: Op) -> Term:
    """A chain with one link for each index of the reduced dimensions other than `k`."""
    sum_ = sum_of(op)
    assert sum_ is not None
    sum_ = sum_._replace(kind="add") if sum_.acc is None and not sum_.reduced else sum_
    element = element_of(op.result.type)
    fold, multiply = (Operation.arith(combiner(x, element.is_float), element) for x in (sum_.kind, "mul"))
    *outer, main = sum_.reduced or [-1]
    depth, shape = sum_.dims[main] if main >= 0 else Dim(1), tuple(sum_.dims[dim] for dim in sum_.result)
    space, links = [*sum_.result, main], positions([sum_.dims[dim] for dim in outer])
    first = _position(context, sum_, op.result, depth.size * len(links), subtracts=False)
    total, everywhere = _start(context, sum_, fold), tuple(range(len(sum_.dims)))
    for number, link in enumerate(links):
        spread = partial(_spread, context, space=space, fixed=dict(zip(outer, link, strict=True)))
        factors = list(map(spread, sum_.factors, sum_.picks))
        mask = ALL if sum_.mask is None else spread(sum_.mask, everywhere)
        position = first + number * depth.size
        if len(factors) == 2 and sum_.kind == "add" and shape and not depth.scalable:
            product = _product(sum_, element, depth.size)._replace(position=position)
            total = Contract(product, *factors, total, mask, ALL)
        else:
            terms = [
                _extended(x, element_of(y.type), element) for x, y in zip(factors, sum_.factors, strict=True)
            ]
            term = Binary(multiply, *terms) if terms[1:] else terms[0]
            total = Reduce(Reduction(fold, depth, shape, sum_.mask is not None, position), term, total, mask)
    return total


@meaning("arm_sme.outerproduct")
def _tile_product(context: Context, op: Op) -> Term:
    type_, acc, subtracts = op.result.vector, op.maybe("acc"), op.attrs.get("kind") == "sub"
    sum_ = Sum(type_.dims, op.operands[:2], [(0,), (1,)], (0, 1), acc, None, "add")
    along = [Indexing.picking(3, [dim]) for dim in (0, 1)]
    masks = [
        reindexed(context[mask], way)
        for mask, way in zip(op.many("lhsMask") + op.many("rhsMask"), along, strict=False)
    ]
    left, right = (Factor(type_.element, varies) for varies in ((True, False), (False, True)))
    position = _position(context, sum_, op.result, 1, subtracts)
    product = Product(
        type_.element, left, right, 1, type_.dims, subtracts, type_.element.is_float, position, bool(masks)
    )
    factors = [reindexed(context[value], way) for value, way in zip(sum_.factors, along, strict=True)]
    return Contract(
        product, *factors, context[acc] if acc else Splat(Scalar(type_.element)), *(masks or (ALL, ALL))
    )
