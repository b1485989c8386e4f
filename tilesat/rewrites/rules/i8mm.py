"""Contractions become Neon's and SVE's matrix and dot-product instructions."""

from collections.abc import Callable

from tilesat.ir.types import BF16, Dim
from tilesat.rewrites.algebra.windows import Layout, Window, full_lanes, unit
from tilesat.rewrites.definition import Answer, Answers, Rule, Unmet, prune, require, rule
from tilesat.rewrites.rules._products import (
    fitting,
    ignores,
    of_kind,
    operand,
    orders,
    own_dims,
    require_no_tile,
    shallower,
)
from tilesat.rewrites.terms.language import Constructor, this, variables
from tilesat.rewrites.terms.logical import ALL, Contract, Offer, Product, View
from tilesat.rewrites.terms.machine import Dot, Instruction, Mmla
from tilesat.targets import Target

a, acc, b, c, d, i, o, p, q, u, v, w = variables("a acc b c d i o p q u v w")


def _require_register(v: Window, c: Product) -> None:
    require(v.rows is None and v.is_full, "one whole register")
    require(not c.subtracts, "a sum, not a difference")


def _blocks(v: Window, c: Product, target: Target, swap: bool) -> Answer:
    """In each segment, MMLA multiplies two rows of one operand by two rows of the other into a 2x2 block."""
    _require_register(v, c)
    family = of_kind("mmla", c, v, target)
    column, row = v.bits
    for swapped, first, second, prefix in orders(c, family):
        if swapped == swap and ignores(first, column) and ignores(second, row):
            u = operand(c, first, v, Layout((row,), v.segment), family.depth)
            w = operand(c, second, v, Layout((column,), v.segment), family.depth)
            return dict(i=Instruction(f"{prefix}mmla", v.type), u=u, w=w, d=shallower(c, family.depth))
    raise Unmet("lanes in 2x2 blocks, with one operand for the rows and one for the columns")


def _makes_blocks(v: Window, c: Product, target: Target) -> bool:
    """Whether MMLA fills every lane of this window with a result of its own, at twice a dot's rate."""
    mmla = next((f for f in fitting(c, target) if f.kind == "mmla" and c.depth % f.depth == 0), None)
    if mmla is None or not all(map(any, v.bits)):
        return False
    return any(
        ignores(first, v.bits[0]) and ignores(second, v.bits[1]) for _, first, second, _ in orders(c, mmla)
    )


def _dots(v: Window, c: Product, target: Target, swap: bool) -> Answer:
    """A dot product adds to each lane the products of the narrow lanes that lie in its place."""
    _require_register(v, c)
    require_no_tile(v, c, target)
    family = of_kind("dot", c, v, target)
    swapped, first, second, prefix = next(orders(c, family))
    require(swapped == swap, "the unsigned operand first")
    prune(_makes_blocks(v, c, target), target, "a layout that MMLA does not make")
    u, w = (operand(c, factor, v, v.layout, family.depth) for factor in (first, second))
    return dict(i=Instruction(f"{prefix}dot", v.type), u=u, w=w, d=shallower(c, family.depth))


def _instruction(op: Constructor, windows: Callable[..., Answer], swap: bool, brain: bool) -> Rule:
    first, second = (b, a) if swap else (a, b)
    rest = View(v, Contract(d, a, b, acc, ALL, ALL))

    def instruction(v: Window, c: Product, target: Target) -> Answer:
        require((c.left.element == BF16) == brain, "bf16 operands" if brain else "integer operands")
        return windows(v, c, target, swap)

    instruction.__doc__ = windows.__doc__
    return rule(
        View(v, Contract(c, a, b, acc, ALL, ALL)) >> op(i, View(u, first), View(w, second), rest),
        name=f"{'bf' * brain}{op.name.lower()}{'-swapped' * swap}",
        rounding="fast" if brain else "same",
    )(instruction)


INSTRUCTIONS = [
    *(_instruction(Mmla, _blocks, swap, brain) for brain in (False, True) for swap in (False, True)),
    *(_instruction(Dot, _dots, swap, brain=False) for swap in (False, True)),
    _instruction(Dot, _dots, swap=False, brain=True),
]


def _offers(c: Product, target: Target) -> Answers:
    rank = len(c.shape)
    scalable = [dim for dim, extent in enumerate(c.shape) if extent.scalable]
    usable = [f for f in fitting(c, target) if f.scalable == bool(scalable) and c.depth % f.depth == 0]
    for family in usable if c.depth and rank else ():
        if family.kind == "dot" and not any(other.kind == "mmla" for other in usable):
            step = unit(rank, (scalable or [rank - 1])[-1])
            yield dict(o=Layout.along(step, Dim(full_lanes(c.element), bool(scalable))))
        elif family.kind == "mmla":
            _, first, second, _ = next(orders(c, family))
            picks = [own_dims(c, *pair)[-1:] for pair in ((second, first), (first, second))]
            bits = tuple(unit(rank, dims[0]) if dims else (0,) * rank for dims in picks)
            paired = bool(scalable) and scalable[-1:] in picks
            segment = unit(rank, scalable[-1], 2 if paired else 1) if scalable else None
            yield dict(o=Layout(bits, segment))


@rule(Contract(c, a, b, acc, ALL, ALL) >> Offer(o, this))
def offer_blocks(c: Product, target: Target) -> Answers:
    """MMLA makes 2x2 blocks, and a dot product makes rows."""
    require(not c.element.is_float, "integers")
    return _offers(c, target)


@rule(Contract(c, a, b, acc, ALL, ALL) >> Offer(o, this), rounding="fast")
def offer_bf16_blocks(c: Product, target: Target) -> Answers:
    """BFMMLA makes 2x2 blocks, and BFDOT makes rows."""
    require(c.left.element == BF16 and not c.ordered, "a bf16 sum")
    return _offers(c, target)
