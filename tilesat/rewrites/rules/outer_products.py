"""A tile of a contraction is an outer product of packed operands."""

from tilesat.ir.types import BF16, Dim
from tilesat.rewrites.algebra.instructions import Family, families
from tilesat.rewrites.algebra.limits import Limit, Limits
from tilesat.rewrites.algebra.windows import Layout, Window, full_lanes, unit
from tilesat.rewrites.definition import Answer, Rule, Unmet, require, rule
from tilesat.rewrites.rules._products import (
    SIDES,
    Side,
    fitting,
    ignores,
    of_kind,
    operand,
    own_dims,
    shallower,
)
from tilesat.rewrites.terms.language import Equation, Term, Var, this, variables
from tilesat.rewrites.terms.logical import Box, Contract, Offer, Product, Scalar, Splat, View
from tilesat.rewrites.terms.machine import Instruction, Mopa, Op1, Typed
from tilesat.targets import Target

acc, c, d, e, f, i, m, n, o, p, q, s, t, u, v, w, x, y = variables("acc c d e f i m n o p q s t u v w x y")


def _windows(v: Window, c: Product, family: Family, side: Side) -> dict[str, object]:
    """The operands of an outer product whose rows come from this side of the contraction."""
    assert v.rows is not None
    first, second = side.order(c.left, c.right)
    if not (ignores(first, v.columns) and ignores(second, v.rows)):
        raise Unmet("one operand for the rows and one for the columns")
    u = operand(c, first, v, Layout.along(v.rows, v.side), family.depth)
    w = operand(c, second, v, Layout.along(v.columns, v.side), family.depth)
    prefix = family.prefixes["us"[first.signed] + "us"[second.signed]]
    i = Instruction(f"{prefix}mop{'s' if c.subtracts else 'a'}", v.type)
    return dict(i=i, u=u, w=w, m=u.as_mask, n=w.as_mask, d=shallower(c, family.depth))


def _require_tile(v: Window) -> None:
    require(v.rows is not None and not v.group, "a tile")


def _equation(
    side: Side, mine: Term | Var, other: Term | Var, new: Term | Var, new_other: Term | Var
) -> Equation:
    rest = View(v, side.contract(d, x, y, acc, mine, other))
    product = Mopa(i, View(u, x), View(w, y), rest, View(m, new), View(n, new_other))
    return View(v, side.contract(c, x, y, acc, mine, other)) >> product


def _name(stem: str, side: Side) -> str:
    return stem if side is SIDES[0] else f"{stem}-swapped"


def _exact(side: Side) -> Rule:
    @rule(_equation(side, p, q, p, q), name=_name("mopa", side), needs="sme")
    def mopa(v: Window, c: Product, target: Target) -> Answer:
        """An outer product adds to each element the products that both of its predicates enable."""
        _require_tile(v)
        family = of_kind("mop", c, v, target)
        require(family.depth == 1 or not c.element.is_float, "integers, or floats that do not widen")
        return _windows(v, c, family, side)

    return mopa


def _widened(side: Side) -> Rule:
    rest = View(v, side.contract(d, x, y, acc, p, q))
    product = Mopa(i, Op1(e, View(u, x)), Op1(f, View(w, y)), rest, View(m, p), View(n, q))

    @rule(
        View(v, side.contract(c, x, y, acc, p, q)) >> product,
        name=_name("extend-then-mopa", side),
        needs="sme",
    )
    def mopa(v: Window, c: Product, target: Target) -> Answer:
        """Narrow floats extend exactly, so their last product is a plain outer product."""
        _require_tile(v)
        narrow = c.left.element != c.element or c.right.element != c.element
        plain = [family for family in families(target, c.element, c.element) if family.kind == "mop"]
        require(c.depth and narrow and plain, "narrow floats")
        e, f = (Typed(factor.extension(c.element), v.side) for factor in side.order(c.left, c.right))
        return dict(_windows(v, c, plain[0], side), e=e, f=f)

    return mopa


def _paired(v: Window, c: Product, target: Target, side: Side) -> dict[str, object]:
    _require_tile(v)
    require(c.element.is_float, "floats")
    family = of_kind("mop", c, v, target)
    require(family.depth == 2, "16-bit floats")
    return _windows(v, c, family, side)


def _on_depth(limits: Limits) -> list[Limit]:
    return [limit for limit in limits.items if limit.weights and limit.weights[-1]]


def _half_floats(side: Side) -> Rule:
    equation = _equation(side, Box(p), Box(q), Box(p), Box(q))

    @rule(equation, name=_name("fmopa-2way", side), needs="sme", rounding="regroups")
    def mopa(v: Window, c: Product, p: Limits, q: Limits, target: Target) -> Answer:
        """A widening FMOPA adds two exact products at once, and no pair is half masked off."""
        require(c.left.element != BF16, "leave to use the bf16 instructions (--fp fast)")
        require(not _on_depth(p) + _on_depth(q), "no limit on the depth")
        return _paired(v, c, target, side)

    return mopa


def _fast_floats(side: Side) -> Rule:
    equation = _equation(side, Box(p), Box(q), Box(s), Box(t))

    @rule(equation, name=_name("fast-fmopa-2way", side), needs="sme", rounding="fast")
    def mopa(v: Window, c: Product, p: Limits, q: Limits, target: Target) -> Answer:
        """A masked-off half of a pair is +0. With both operands masked alike, only a zero's sign moves."""
        depth = _on_depth(p) + _on_depth(q)
        require(depth or c.left.element == BF16, "bf16, or a limit on the depth")
        require(not any(any(limit.weights[:-1]) for limit in depth), "limits on the depth alone")
        return dict(
            _paired(v, c, target, side), s=p.meet(Limits(tuple(depth))), t=q.meet(Limits(tuple(depth)))
        )

    return mopa


def _finite_floats(side: Side) -> Rule:
    @rule(_equation(side, p, q, p, q), name=_name("masked-fmopa-2way", side), needs="sme", rounding="finite")
    def mopa(v: Window, c: Product, target: Target) -> Answer:
        """A masked-off half of a pair counts as +0, and zero times a finite number adds nothing."""
        require(c.masked, "masks")
        return _paired(v, c, target, side)

    return mopa


OUTER_PRODUCTS = [
    make(side) for make in (_exact, _widened, _half_floats, _fast_floats, _finite_floats) for side in SIDES
]


@rule(Contract(c, x, y, acc, p, q) >> Offer(o, this), needs="sme")
def offer_tiles(c: Product, target: Target) -> Answer:
    """An outer product makes a tile."""
    picks = [own_dims(c, *pair)[-1:] for pair in ((c.left, c.right), (c.right, c.left))]
    require(all(picks), "one operand for the rows and one for the columns")
    known = fitting(c, target) + families(target, c.element, c.element)
    require(c.depth and any(family.kind == "mop" for family in known), "types that an outer product takes")
    rows, columns = (unit(len(c.shape), dims[0]) for dims in sorted(picks))
    return dict(o=Layout.along(columns, Dim(full_lanes(c.element), True))._replace(rows=rows))


@rule(Contract(c, x, y, Splat(s), p, q) >> Contract(c, x, y, Splat(t), p, q), needs="sme", rounding="fast")
def start_from_zero(s: Scalar) -> Answer:
    """A sum from -0 is the sum from +0, which ZERO makes, but for the sign of a zero result."""
    require(s.element.is_float and s.value == 1 << s.element.bits - 1, "an accumulator of -0")
    return dict(t=Scalar(s.element))
