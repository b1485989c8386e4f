"""Shallow contractions fuse, and integer ones are padded, up to an instruction's depth."""

from tilesat.ir.linear import Linear
from tilesat.rewrites.algebra.limits import Limits
from tilesat.rewrites.definition import Answer, Answers, Phase, require, rule
from tilesat.rewrites.rules._products import fitting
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
    Scalar,
    Seam,
    Select,
    Splat,
)
from tilesat.targets import Target

a, acc, b, c, d, e, k, m, n, o, p, q, s, x, y, z, zero = variables("a acc b c d e k m n o p q s x y z zero")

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


@rule(Contract(c, a, b, acc, p, q) >> Contract(d, a, b, acc, Binary(AND, p, Box(k)), q), phase=Phase.LEGALIZE)
def pad(c: Product, target: Target) -> Answers:
    """Integer products that are masked off add nothing, so a sum can be deepened with them."""
    require(not c.element.is_float, "integers")
    for depth in dict.fromkeys(-c.depth % family.depth + c.depth for family in fitting(c, target)):
        if depth != c.depth:
            k = Limits.below([*(None for _ in c.shape), Linear(c.depth)])
            yield dict(d=c._replace(depth=depth, masked=True), k=k)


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
