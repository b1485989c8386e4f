"""A request for a register travels through reindexing and elementwise ops to the producers."""

from tilesat.ir.linear import ZERO, Linear
from tilesat.ir.types import I1
from tilesat.rewrites.algebra.limits import NOWHERE, Limit, Limits, undecided
from tilesat.rewrites.algebra.routes import splits
from tilesat.rewrites.algebra.windows import Indexing, Step, Window, unit
from tilesat.rewrites.definition import Answer, Answers, require, rule
from tilesat.rewrites.rules.reindexing import require_rank
from tilesat.rewrites.terms.language import variables
from tilesat.rewrites.terms.logical import (
    Binary,
    Box,
    Concat,
    Merge,
    Merging,
    Operation,
    Ramp,
    Reindex,
    Scalar,
    Seam,
    Select,
    Splat,
    Ternary,
    Unary,
    View,
)
from tilesat.rewrites.terms.machine import Fill, Filled, Indices, Op1, Op2, Op3, Progression, Shuffle, Typed

b, f, g, m, o, p, r, s, t, u, v, w, x, y, z = variables("b f g m o p r s t u v w x y z")


def _elementwise(v: Window, o: Operation) -> Answer:
    require(v.rows is None, "a register")
    return dict(t=Typed(o, v.lanes), w=v.of(o.operand))


@rule(View(v, Reindex(r, x)) >> View(w, x))
def view_reindexed(v: Window, r: Indexing) -> Answer:
    """An affine map takes a window's origin and steps to those of another window."""
    require_rank(len(r.steps), len(v.origin))
    return dict(w=r.window(v))


@rule(View(v, Splat(s)) >> Fill(f))
def view_splat(v: Window, s: Scalar) -> Answer:
    """Every lane holds the scalar."""
    require(v.rows is None, "a register")
    return dict(f=Filled(v.type, s))


@rule(View(v, Ramp(r)) >> Indices(p))
def view_ramp(v: Window, r: Step) -> Answer:
    """A weighted index is linear in a lane's bits and segment."""
    require(v.rows is None, "a register")
    negated = Limit(r, ZERO)
    weights = tuple(Linear(negated.weigh(step)) for step in v.steps)
    return dict(p=Progression(v.type, negated.room(v.origin) * -1, weights))


@rule(View(v, Unary(o, x)) >> Op1(t, View(w, x)))
def view_unary(v: Window, o: Operation) -> Answer:
    """An elementwise op does not care which lane holds which element."""
    return _elementwise(v, o)


@rule(View(v, Binary(o, x, y)) >> Op2(t, View(w, x), View(w, y)))
def view_binary(v: Window, o: Operation) -> Answer:
    """An elementwise op only needs its operands in one layout."""
    return _elementwise(v, o)


@rule(View(v, Ternary(o, x, y, z)) >> Op3(t, View(w, x), View(w, y), View(w, z)))
def view_ternary(v: Window, o: Operation) -> Answer:
    """An elementwise op only needs its operands in one layout."""
    return _elementwise(v, o)


def selection(window: Window) -> Typed:
    return Typed(Operation.arith("select", window.element), window.lanes)


@rule(View(v, Select(m, x, y)) >> Op3(t, View(w, m), View(v, x), View(v, y)))
def view_select(v: Window) -> Answer:
    """A select only needs its mask in the layout of its operands."""
    require(v.rows is None, "a register")
    return dict(t=selection(v), w=v.of(I1))


def _before(seam: Seam, window: Window) -> Limits:
    require(seam.dim < len(window.origin), "a seam in one of the window's dimensions")
    return Limits((Limit(unit(len(window.origin), seam.dim), seam.at),))


def _beyond(seam: Seam, window: Window) -> Window:
    return window.shifted(unit(len(window.origin), seam.dim, -1), seam.at)


def _straddles(seam: Seam, window: Window) -> bool:
    left = undecided(window, _before(seam, window))
    return bool(left.items) and left != NOWHERE


@rule(View(v, Concat(s, x, y)) >> View(v, x))
def view_before_seam(v: Window, s: Seam) -> None:
    """Every lane is in the first part."""
    require(not undecided(v, _before(s, v)).items, "a window before the seam")


@rule(View(v, Concat(s, x, y)) >> View(w, y))
def view_after_seam(v: Window, s: Seam) -> Answer:
    """Every lane is in the second part."""
    require(undecided(v, _before(s, v)) == NOWHERE, "a window after the seam")
    return dict(w=_beyond(s, v))


def _parting_bit(seam: Seam, window: Window) -> int | None:
    """The bit that takes the longest step across the seam, if the bits alone decide the side."""
    crossing = [(step[seam.dim], bit) for bit, step in enumerate(window.bits) if step[seam.dim]]
    static = not (window.origin[seam.dim] - seam.at).terms
    return (
        max(crossing)[1]
        if crossing and static and not (window.segment and window.segment[seam.dim])
        else None
    )


@rule(View(v, Concat(s, x, y)) >> Shuffle(g, View(u, Concat(s, x, y)), View(w, Concat(s, x, y))))
def view_across_seam(v: Window, s: Seam) -> Answers:
    """Lanes from both parts are a zip of registers that straddle the seam less."""
    require(v.rows is None and _straddles(s, v), "a register across the seam")
    bit = _parting_bit(s, v)
    for g, u, w in () if bit is None else splits(v, bit):
        yield dict(g=g, u=u, w=w)


@rule(View(v, Concat(s, x, y)) >> Op3(t, View(u, Box(b)), View(v, x), View(w, y)))
def view_blending_seam(v: Window, s: Seam) -> Answer:
    """Each lane picks the part that its index is in."""
    require(v.rows is None and _straddles(s, v), "a register across the seam")
    require(v.element == I1 or _parting_bit(s, v) is None, "lanes that no zip can part")
    return dict(t=selection(v), u=v.of(I1), b=_before(s, v), w=_beyond(s, v))


@rule(View(v, Merge(m, x)) >> View(w, x))
def view_merged(v: Window, m: Merging) -> Answer:
    """Quotient and remainder are linear across a window whose remainders never carry."""
    dim, inner = m
    at = v.origin[dim]
    unbounded = [v.segment, v.rows]
    require(v.rows is None or v.columns[dim] % inner == 0, "a tile whose columns stay evenly spaced")
    whole = all(factor % inner == 0 for _, factor in at.terms)
    require(
        whole and all(step[dim] % inner == 0 for step in unbounded if step), "whole rows for each segment"
    )
    require(at.constant % inner + sum(step[dim] % inner for step in v.bits) < inner, "lanes that do not wrap")

    def split(step: Step) -> Step:
        return (*step[:dim], *divmod(step[dim], inner), *step[dim + 1 :])

    outer = Linear(at.constant // inner, tuple((symbol, factor // inner) for symbol, factor in at.terms))
    origin = (*v.origin[:dim], outer, Linear(at.constant % inner), *v.origin[dim + 1 :])
    segment, rows = (None if step is None else split(step) for step in unbounded)
    return dict(w=Window(v.element, origin, tuple(map(split, v.bits)), segment, rows, v.group))


@rule(View(v, Merge(m, x)) >> Shuffle(g, View(u, Merge(m, x)), View(w, Merge(m, x))))
def view_wrapping(v: Window, m: Merging) -> Answers:
    """A fixed register whose lanes wrap into another row is a zip of two that wrap less."""
    remainders = [step[m.dim] % m.inner for step in v.bits]
    wraps = v.origin[m.dim].constant % m.inner + sum(remainders) >= m.inner
    require(v.segment is None and wraps, "a fixed register that wraps")
    for g, u, w in splits(v, remainders.index(max(remainders))):
        yield dict(g=g, u=u, w=w)
