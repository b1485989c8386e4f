"""Registers and tiles pass through loops and branches in whatever layout is asked of them."""

from tilesat.rewrites.algebra.routes import halves
from tilesat.rewrites.algebra.windows import Window
from tilesat.rewrites.definition import Answer, Rule, require, rule
from tilesat.rewrites.terms.language import Term, variables
from tilesat.rewrites.terms.logical import Carried, Chosen, Contract, Final, Hold, Slot, View
from tilesat.rewrites.terms.machine import Joined, Keep, Lane, Last, Phi, Shuffle

a, b, c, g, h, n, p, q, s, u, v, w, x, y = variables("a b c g h n p q s u v w x y")


def _require_pinned(window: Window) -> None:
    require(window.is_static, "a window that does not move with a run-time index")
    require(not window.is_wide, "at most one register")


def _lane(v: Window, s: Slot) -> Answer:
    _require_pinned(v)
    return dict(n=Lane(s, v))


@rule(View(v, Carried(s, x, y)) >> Phi(n, View(v, x), View(v, y)))
def view_carried(v: Window, s: Slot) -> Answer:
    """By induction, carrying a window of the start and of each next value holds that window throughout."""
    return _lane(v, s)


@rule(View(v, Final(s, x, y)) >> Last(n, View(v, x), View(v, y)))
def view_final(v: Window, s: Slot) -> Answer:
    """A loop that carries a window ends with that window of its result."""
    return _lane(v, s)


@rule(View(v, Chosen(s, x, y)) >> Joined(n, View(v, x), View(v, y)))
def view_chosen(v: Window, s: Slot) -> Answer:
    """A branch whose arms both yield a window gives that window of its result."""
    return _lane(v, s)


@rule(View(v, Hold(h, x)) >> Keep(h, View(v, x)))
def view_held(v: Window) -> None:
    """A register that is loaded in time keeps its value."""
    _require_pinned(v)


def _wide(whole: Term) -> Rule:
    @rule(View(v, whole) >> Shuffle(g, View(u, whole), View(w, whole)), name=f"wide-{whole.op.name.lower()}")
    def wide(v: Window) -> Answer:
        """More lanes than a register has are two halves, joined."""
        require(v.rows is None and v.is_wide, "more than one register")
        return dict(zip("guw", halves(v), strict=True))

    return wide


WIDE = [_wide(whole) for whole in (Carried(s, x, y), Final(s, x, y), Chosen(s, x, y), Hold(h, x))]
WIDE.append(_wide(Contract(c, a, b, x, p, q)))
