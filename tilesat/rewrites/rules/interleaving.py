"""Operands that fill only part of a register are packed by interleaving, which doubles the lanes."""

from tilesat.rewrites.algebra.routes import splits
from tilesat.rewrites.algebra.windows import Window
from tilesat.rewrites.definition import Answer, require, rule
from tilesat.rewrites.terms.language import variables
from tilesat.rewrites.terms.logical import Arg, Concat, Seam, View
from tilesat.rewrites.terms.machine import Shuffle

a, g, s, u, v, w, x, y = variables("a g s u v w x y")


def _evens_and_odds(v: Window) -> Answer:
    return dict(zip("guw", next(splits(v, 0)), strict=True))


def _require_scalable(v: Window) -> None:
    require(v.rows is None and v.segment is not None and v.bits, "a scalable register")


_JOINED = Concat(s, x, y)


@rule(View(v, _JOINED) >> Shuffle(g, View(u, _JOINED), View(w, _JOINED)), needs="dialect")
def interleave_across_seam(v: Window, s: Seam) -> Answer:
    """A register is its even lanes interleaved with its odd ones."""
    _require_scalable(v)
    require(v.bits[0][s.dim], "neighbouring lanes that step across the seam")
    return _evens_and_odds(v)


@rule(View(v, Arg(a)) >> Shuffle(g, View(u, Arg(a)), View(w, Arg(a))), needs="dialect")
def interleave_repeats(v: Window) -> Answer:
    """A register that holds each element twice running is a smaller one interleaved with itself."""
    _require_scalable(v)
    require(not any(v.bits[0]), "neighbouring lanes that repeat")
    return _evens_and_odds(v)
