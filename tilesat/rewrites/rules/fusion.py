"""Shallow contractions fuse, and integer ones are padded, up to an instruction's depth."""

from tilesat.ir.linear import ZERO, Linear
from tilesat.rewrites.algebra.limits import Limit, Limits
from tilesat.rewrites.algebra.windows import Indexing, moved, unit
from tilesat.rewrites.definition import Answer, Answers, Phase, Rule, require, rule
from tilesat.rewrites.rules._products import SIDES, Side, as_seen, fitting
from tilesat.rewrites.rules.reindexing import require_rank
from tilesat.rewrites.terms.language import variables
from tilesat.rewrites.terms.logical import (
    ALL,
    AND,
    Binary,
    Box,
    Concat,
    Contract,
    Operation,
    Product,
    Reindex,
    Scalar,
    Seam,
    Select,
    Splat,
)
from tilesat.targets import Target

a, acc, b, c, d, e, g, k, m, n, o, p, q, r, s, x, y, z, zero = variables(
    "a acc b c d e g k m n o p q r s x y z zero"
)

_CHAIN = Contract(d, x, y, Contract(c, a, b, acc, p, q), m, n) >> Contract(
    e, Concat(s, a, x), Concat(s, b, y), acc, Concat(s, p, m), Concat(s, q, n)
)


def _fused(c: Product, d: Product, target: Target) -> Answer:
    alike = (c.element, c.left, c.right, c.subtracts) == (d.element, d.left, d.right, d.subtracts)
    require(alike, "the same types, signs and direction in both links")
    deepest = max((family.depth for family in fitting(c, target)), default=1)
    depth = c.depth + d.depth
    require(c.depth and d.depth and depth <= deepest, "an instruction deep enough for both links")
    # Links pair off as in a binary tree. Fusing any two neighbours would grow the e-graph without bound.
    paired = d.depth <= c.depth and c.depth.bit_count() == 1 and c.position % (2 * c.depth) == 0
    require(d.position == c.position + c.depth and paired, "links that pair off, with no other user between")
    fused = c._replace(depth=depth, ordered=False, masked=c.masked or d.masked)
    return dict(e=fused, s=Seam(len(c.shape), Linear(c.depth)))


@rule(_CHAIN, rounding="regroups", phase=Phase.FUSE, replaces=True)
def fuse(c: Product, d: Product, target: Target) -> Answer:
    """Two sums, one after the other, are one sum over both sets of terms."""
    require(not c.ordered and not d.ordered, "leave to regroup an ordered sum (--fp fast)")
    require(c.left.element.name != "bf16", "leave to use the bf16 instructions (--fp fast)")
    return _fused(c, d, target)


@rule(_CHAIN, rounding="fast", phase=Phase.FUSE, replaces=True)
def fuse_floats(c: Product, d: Product, target: Target) -> Answer:
    """Two ordered float sums are one sum over both sets of terms, but for rounding."""
    require(c.element.is_float, "floats")
    return _fused(c, d, target)


def _step_through_slices(side: Side) -> Rule:
    before, after = (side.contract(c, Reindex(way, x), y, acc, p, q) for way in (r, s))

    @rule(before >> after, name=f"step-through-{side.name}-slices", replaces=True)
    def step(c: Product, r: Indexing, target: Target) -> Answer:
        """One product sees only `k` = 0, so `k` may run on to the next slice, where the next link starts."""
        require_rank(len(r.steps), len(c.shape) + 1)
        require(c.depth == 1 and not any(r.steps[-1]), "one product, of an operand that ignores k")
        require(any(family.depth > 1 for family in fitting(c, target)), "an instruction that is deeper")
        fixed = [dim for dim in range(len(r.offset)) if not any(step[dim] for step in r.steps)]
        require(fixed and not r.offset[fixed[-1]].terms, "a slice at a constant position")
        return dict(s=r._replace(steps=(*r.steps[:-1], unit(len(r.offset), fixed[-1]))))

    return step


STEPPING = [_step_through_slices(side) for side in SIDES]


def _require_consecutive(s: Seam, r: Indexing, g: Indexing) -> None:
    require(s.dim < len(r.steps), "a seam in one of the map's dimensions")
    require(g == r._replace(offset=moved(r.offset, r.steps[s.dim], s.at)), "consecutive slices")


@rule(Concat(s, Reindex(r, x), Reindex(g, x)) >> Reindex(r, x), replaces=True)
def rejoin_slices(s: Seam, r: Indexing, g: Indexing) -> None:
    """A slice that starts where another ends continues it, so operands that were packed stay packed."""
    _require_consecutive(s, r, g)


@rule(Concat(s, x, Reindex(g, x)) >> x, replaces=True)
def rejoin_first_slice(s: Seam, g: Indexing) -> None:
    """A value continues as its own slice from the seam on."""
    _require_consecutive(s, Indexing.shifting((ZERO,) * len(g.steps)), g)


_PADDING = Contract(c, a, b, acc, p, q) >> Contract(d, a, b, acc, Binary(AND, p, Box(k)), q)


def _padded(c: Product, target: Target) -> Answers:
    for depth in dict.fromkeys(-c.depth % family.depth + c.depth for family in fitting(c, target)):
        if depth != c.depth:
            k = Limits.below([*(None for _ in c.shape), Linear(c.depth)])
            yield dict(d=c._replace(depth=depth, masked=True), k=k)


@rule(_PADDING, phase=Phase.LEGALIZE)
def pad(c: Product, target: Target) -> Answers:
    """Integer products that are masked off add nothing, so a sum can be deepened with them."""
    require(not c.element.is_float, "integers")
    return _padded(c, target)


@rule(
    Contract(c, a, b, acc, p, q)
    >> Contract(d, Select(p, a, Splat(y)), Select(q, b, Splat(z)), acc, ALL, ALL),
    phase=Phase.LEGALIZE,
)
def mask_to_zeros(c: Product, target: Target) -> Answer:
    """An integer product that is masked off is a product with zero."""
    require(c.masked and not c.element.is_float, "a masked integer sum")
    require(not target.has("sme") or len(c.shape) < 2, "no outer product that takes the masks")
    return dict(d=c._replace(masked=False), y=Scalar(c.left.element), z=Scalar(c.right.element))


@rule(
    Contract(c, a, b, acc, p, q) >> Binary(o, acc, Contract(d, a, b, Splat(zero), p, q)), phase=Phase.LEGALIZE
)
def subtract_the_sum(c: Product, target: Target) -> Answer:
    """Subtracting each integer product is subtracting their sum."""
    require(c.subtracts and not c.element.is_float, "a difference of integer products")
    require(not target.has("sme") and fitting(c, target), "instructions that only add")
    return dict(o=Operation.arith("subi", c.element), d=c._replace(subtracts=False), zero=Scalar(c.element))


@rule(_PADDING, rounding="fast", phase=Phase.LEGALIZE)
def pad_floats(c: Product, target: Target) -> Answers:
    """Float products that are masked off add nothing, so a sum can be deepened with them."""
    require(c.element.is_float and not c.ordered and c.depth > 1, "an unordered float sum")
    return _padded(c, target)


def _apart(p: Limits, q: Limits, c: Product, target: Target) -> tuple[Limits, Limits]:
    """The limits on the result's index, and those on the depth."""
    require(c.masked and c.element.is_float and c.depth > 1, "a deep masked float sum")
    require(not target.has("sme") or len(c.shape) < 2, "no outer product that takes the masks")
    limits = as_seen(p, c.left) + as_seen(q, c.right)
    deep = [limit for limit in limits if limit.weights[-1:] not in ((), (0,))]
    require(not any(any(limit.weights[:-1]) for limit in deep), "limits on the depth alone")
    return Limits.of(Limit(x.weights[:-1], x.bound) for x in limits if x not in deep), Limits.of(deep)


_MASKED = Contract(c, a, b, acc, Box(p), Box(q))


@rule(_MASKED >> Select(Box(m), Contract(d, a, b, acc, ALL, ALL), acc), phase=Phase.LEGALIZE)
def mask_to_select(c: Product, p: Limits, q: Limits, target: Target) -> Answer:
    """Limits on rows and columns only choose between the whole sum and the accumulator."""
    m, deep = _apart(p, q, c, target)
    require(not deep.items, "no limit on the depth")
    return dict(m=m, d=c._replace(masked=False))


_ZEROED = Contract(d, Select(Box(k), a, Splat(y)), Select(Box(k), b, Splat(z)), acc, ALL, ALL)


@rule(_MASKED >> Select(Box(m), _ZEROED, acc), rounding="fast", phase=Phase.LEGALIZE)
def depth_mask_to_zeros(c: Product, p: Limits, q: Limits, target: Target) -> Answer:
    """A float product of two zeros adds nothing, but for the sign of a zero sum."""
    m, k = _apart(p, q, c, target)
    require(k.items, "a limit on the depth")
    return dict(m=m, k=k, d=c._replace(masked=False), y=Scalar(c.left.element), z=Scalar(c.right.element))
