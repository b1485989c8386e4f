"""A view of a read is a load, where its lanes are consecutive or repeat; else shuffles, or a gather."""

from tilesat.ir.linear import ZERO
from tilesat.ir.types import I1, INDEX, Dim, VectorType
from tilesat.rewrites.algebra.access import Access
from tilesat.rewrites.algebra.limits import NOWHERE, Limits, Predicate, predicate, undecided
from tilesat.rewrites.algebra.routes import Move, Route, halves, routes
from tilesat.rewrites.algebra.windows import SEGMENT_BITS, Layout, Window, full_lanes, leading, register_type
from tilesat.rewrites.definition import Answer, Answers, prune, require, rule
from tilesat.rewrites.terms.language import variables
from tilesat.rewrites.terms.logical import Box, Lanes, Read, Scalar, View
from tilesat.rewrites.terms.machine import Fill, Filled, Gather, Indices, Load, Progression, Shuffle, Transfer
from tilesat.targets import Target

a, b, f, g, h, i, m, p, t, u, v, w = variables("a b f g h i m p t u v w")


def require_readable(window: Window, access: Access) -> None:
    require(window.rows is None, "a register")
    require(not access.is_overtaken(window), "memory that the store's loop has not overwritten")


def is_branchy(lanes: Predicate) -> bool:
    return not lanes.lanes.scalable and lanes.static_lanes is None and not lanes.is_uniform


def offsets(window: Window, access: Access) -> Progression:
    return Progression(window.type.of(INDEX), ZERO, tuple(map(access.distance, window.steps)))


def spread(window: Window) -> tuple[VectorType, Move, Filled]:
    """For lanes two elements apart: the type of twice the lanes, and how its mask is made."""
    doubled = Dim(2 * window.lanes.size, True)
    gaps = Filled(window.type.of(I1), Scalar(I1))
    return register_type(doubled, window.element), Move("interleave", register_type(doubled, I1)), gaps


def is_every_other(window: Window, access: Access) -> bool:
    return window.segment is not None and not window.is_wide and access.is_contiguous(window, 2)


def _period(window: Window, access: Access) -> int:
    """How many consecutive elements the window repeats, or 0."""
    consecutive = access.spaced(window)
    rest = window.steps[consecutive:]
    repeats = rest and not any(map(any, rest)) and window.element.bits << consecutive <= SEGMENT_BITS
    return 1 << consecutive if repeats and not window.is_wide else 0


def _routes(window: Window, access: Access) -> list[Route]:
    goal = access.natural(Dim(full_lanes(window.element), window.segment is not None))
    if window.segment is None:
        return list(routes(window, goal or Layout(())))
    if goal and not any(window.segment):
        goal = Layout(goal.bits, window.segment)
    return list(routes(window, goal)) if goal else []


@rule(View(v, Read(a, Box(b))) >> Load(t, Lanes(p)))
def load(v: Window, a: Access, b: Limits) -> Answer:
    """Consecutive lanes are one load."""
    require_readable(v, a)
    require(a.is_contiguous(v), "consecutive lanes")
    p = predicate(v, b)
    return dict(t=Transfer(v.type, a.address(v.origin), branchy=is_branchy(p)), p=p)


@rule(View(v, Read(a, Box(b))) >> Load(t, Lanes(p)))
def load_repeating(v: Window, a: Access, b: Limits) -> Answer:
    """Consecutive lanes that repeat are one replicating load. Only LD1RQ takes a mask."""
    require_readable(v, a)
    period = _period(v, a)
    require(period, "consecutive lanes that repeat")
    p = predicate(v, b)
    quad = v.segment is not None and period * v.element.bits == SEGMENT_BITS
    require(quad or not p.limits.items, "no mask, or a whole segment")
    return dict(t=Transfer(v.type, a.address(v.origin), period), p=p)


@rule(View(v, Read(a, Box(b))) >> Fill(f))
def load_nothing(v: Window, b: Limits) -> Answer:
    """A read is zero outside its mask."""
    require(v.rows is None and undecided(v, b) == NOWHERE, "a register outside the mask")
    return dict(f=Filled(v.type, Scalar(v.element)))


@rule(View(v, Read(a, m)) >> Load(t, View(w, m)))
def load_masked(v: Window, a: Access) -> Answer:
    """Consecutive lanes are one load, under the same view of any mask."""
    require(not a.boxed, "a mask that is no box")
    require_readable(v, a)
    require(a.is_contiguous(v), "consecutive lanes")
    return dict(t=Transfer(v.type, a.address(v.origin), branchy=v.segment is None), w=v.as_mask)


@rule(View(v, Read(a, m)) >> Shuffle(g, View(u, Read(a, m)), View(w, Read(a, m))))
def shuffle_from_memory(v: Window, a: Access) -> Answers:
    """Lanes that are not consecutive are a shuffle of registers that are nearer to being so."""
    require_readable(v, a)
    require(not a.is_contiguous(v), "lanes that are not consecutive")
    for g, u, w in _routes(v, a):
        yield dict(g=g, u=u, w=w)


_SPREAD = Load(t, Shuffle(h, View(w, m), Fill(f)))


@rule(View(v, Read(a, m)) >> Shuffle(g, _SPREAD, _SPREAD))
def load_every_other(v: Window, a: Access) -> Answer:
    """Lanes two elements apart are the even lanes of a load whose odd lanes are masked off."""
    require_readable(v, a)
    require(is_every_other(v, a), "scalable lanes two elements apart")
    doubled, h, f = spread(v)
    return dict(
        g=Move("deinterleave", v.type), t=Transfer(doubled, a.address(v.origin)), h=h, w=v.as_mask, f=f
    )


@rule(View(v, Read(a, m)) >> Gather(t, Indices(i), View(w, m)))
def gather(v: Window, a: Access, target: Target) -> Answer:
    """Any lanes can be fetched by their offsets, which are linear in the lane's bits and segment."""
    require_readable(v, a)
    require(v.segment is not None and not a.is_contiguous(v), "scalable lanes that are not consecutive")
    quad = a.boxed and _period(v, a) * v.element.bits == SEGMENT_BITS
    prune(quad or _routes(v, a), target, "lanes that no load or shuffle reaches")
    return dict(t=Transfer(v.type, a.address(v.origin)), i=offsets(v, a), w=v.as_mask)


@rule(View(v, Read(a, Box(b))) >> Gather(t, Indices(i), Lanes(p)))
def gather_runs(v: Window, a: Access, b: Limits) -> Answer:
    """Short runs of consecutive elements that are masked as one can be gathered as wider lanes."""
    require_readable(v, a)
    require(v.segment is not None and v.is_full and not a.is_contiguous(v), "a strided scalable register")
    limited = [leading(limit.weights) for limit in undecided(v, b).items if any(limit.weights)]
    bits = min(a.spaced(v), len(v.bits) - 1, *limited)
    require(bits > 0 and not _period(v, a) and not _routes(v, a), "runs that no load or shuffle reaches")
    runs = v.laid_out(Layout(v.bits[bits:], v.segment))
    return dict(
        t=Transfer(v.type, a.address(v.origin), grain=1 << bits), i=offsets(runs, a), p=predicate(runs, b)
    )


@rule(View(v, Read(a, Box(b))) >> Shuffle(g, View(u, Read(a, Box(b))), View(w, Read(a, Box(b)))))
def load_rows_apart(v: Window, a: Access, b: Limits) -> Answer:
    """A fixed register is its two halves, each of which a run-time mask may keep or drop as a whole."""
    require(v.rows is None and v.segment is None and len(v.bits) > 1, "a fixed register")
    limits = undecided(v, b).items
    require(any(x.bound.terms and any(x.weights) for x in limits), "a run-time mask")
    require(a.is_contiguous(v) and not any(x.weights[0] for x in limits), "a mask on whole rows")
    return dict(zip("guw", halves(v), strict=True))
