"""Contractions, outer products and reductions as terms."""

from tilesat.ir.core import Op, Value
from tilesat.ir.linear import Linear
from tilesat.ir.types import Dim, ScalarType, element_of
from tilesat.rewrites.algebra.windows import Indexing
from tilesat.rewrites.encode.context import Context, meaning, positions, reindexed
from tilesat.rewrites.rules.reductions import neutral
from tilesat.rewrites.sums import Picks, Sum, combiner, sum_of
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

_TRANSPARENT = ("vector.broadcast", "vector.transpose", "vector.extract", "vector.shape_cast", "arith.negf")


def _origin(value: Value) -> tuple[object, ...]:
    """How an operand was extended. Links fuse only when these agree."""
    while value.op and value.op.name in _TRANSPARENT:
        value = value.op.operands[0]
    widened = value.op and value.op.name.startswith("arith.ext")
    return (
        (value.op.name, element_of(value.op.operands[0].type))
        if value.op and widened
        else (element_of(value.type),)
    )


def _position(context: Context, sum_: Sum, result: Value, depth: int, subtracts: bool) -> int:
    """How many products precede these in their chain. A link that has other users ends a chain."""
    kind = (subtracts, *map(_origin, sum_.factors))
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


def summed(context: Context, op: Op) -> Term:
    sum_ = sum_of(op)
    assert sum_ is not None
    sum_ = sum_._replace(kind="add") if sum_.acc is None and not sum_.reduced else sum_
    element, rank = element_of(op.result.type), len(sum_.result)
    operation = Operation.arith(combiner(sum_.kind, element.is_float), element)
    *outer, main = sum_.reduced or [-1]
    depth, shape = sum_.dims[main] if main >= 0 else Dim(1), tuple(sum_.dims[dim] for dim in sum_.result)
    space, links = [*sum_.result, main], positions([sum_.dims[dim] for dim in outer])
    position = _position(context, sum_, op.result, depth.size * len(links), False)
    sources, total = [element_of(value.type) for value in sum_.factors], _start(context, sum_, operation)
    masked = sum_.mask is not None
    for link in links:

        def spread(
            value: Value, picks: Picks, fixed: dict[int | None, int] = dict(zip(outer, link, strict=True))
        ) -> Term:
            follows = [space.index(pick) if pick in space else None for pick in picks]
            offset = tuple(Linear(fixed.get(pick, 0)) for pick in picks)
            return reindexed(context[value], Indexing.picking(rank + 1, follows, offset))

        factors = list(map(spread, sum_.factors, sum_.picks))
        mask = ALL if sum_.mask is None else spread(sum_.mask, tuple(range(len(sum_.dims))))
        if len(factors) == 2 and sum_.kind == "add" and rank and not depth.scalable:
            # A mask spans every dimension, until a rule shares its limits out between the operands.
            varies = [tuple(masked or dim in picks for dim in sum_.result) for picks in sum_.picks]
            left, right = map(Factor, sources, varies)
            product = Product(
                element,
                left,
                right,
                depth.size,
                shape,
                False,
                sum_.ordered and element.is_float,
                position,
                masked,
            )
            total, position = Contract(product, *factors, total, mask, ALL), position + depth.size
            continue
        terms = [_extended(factor, source, element) for factor, source in zip(factors, sources, strict=True)]
        term = (
            Binary(Operation.arith(combiner("mul", element.is_float), element), *terms)
            if terms[1:]
            else terms[0]
        )
        total = Reduce(Reduction(operation, depth, shape, masked), term, total, mask)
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
