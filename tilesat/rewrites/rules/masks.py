"""Boxes stay boxes, and what a box decides need not be computed."""

from tilesat.rewrites.algebra.limits import NOWHERE, Limits, predicate, undecided
from tilesat.rewrites.algebra.windows import Indexing, Window
from tilesat.rewrites.definition import Answer, require, rule
from tilesat.rewrites.terms.language import variables
from tilesat.rewrites.terms.logical import (
    ALL,
    AND,
    Binary,
    Box,
    Concat,
    Lanes,
    Read,
    Reindex,
    Scalar,
    Seam,
    Select,
    Splat,
    View,
)

a, b, c, d, m, p, r, s, v, x, y, z = variables("a b c d m p r s v x y z")


@rule(Reindex(r, Box(b)) >> Box(c), replaces=True)
def box_reindexed(r: Indexing, b: Limits) -> Answer:
    """Linear limits on the image of an affine map are linear limits."""
    return dict(c=b.through(r))


@rule(Binary(AND, Box(b), Box(c)) >> Box(d), replaces=True)
def box_and_box(b: Limits, c: Limits) -> Answer:
    """Two boxes meet where the limits of both hold."""
    return dict(d=b.meet(c))


@rule(Binary(AND, ALL, m) >> m, replaces=True)
def all_and_mask() -> None:
    """A mask that is true everywhere hides nothing."""


@rule(Concat(s, Box(b), Box(b)) >> Box(b), replaces=True)
def box_beside_itself(s: Seam, b: Limits) -> None:
    """Limits that ignore a dimension are the same on both sides of a seam across it."""
    require(not any(limit.weights[s.dim] for limit in b.items if limit.weights), "no limit along the seam")


@rule(Select(ALL, x, y) >> x, replaces=True)
def select_all() -> None:
    """A mask that is true everywhere always picks the first."""


@rule(Select(Box(b), Read(a, Box(c)), Splat(z)) >> Read(a, Box(c)), replaces=True)
def read_is_zeroed(b: Limits, c: Limits, z: Scalar) -> None:
    """A read is zero outside its mask already."""
    require(z.value == 0 and c.implies(b), "zero outside the read's own mask")


@rule(Select(Box(b), Reindex(r, Read(a, Box(c))), Splat(z)) >> Reindex(r, Read(a, Box(c))), replaces=True)
def reindexed_read_is_zeroed(b: Limits, r: Indexing, c: Limits, z: Scalar) -> None:
    """A read is zero outside its mask already, however it is indexed."""
    require(z.value == 0 and c.through(r).implies(b), "zero outside the read's own mask")


@rule(View(v, Box(b)) >> Lanes(p))
def view_box(v: Window, b: Limits) -> Answer:
    """The index is linear in a lane's bits and segment, so limits on one are limits on the other."""
    require(v.rows is None, "a register")
    return dict(p=predicate(v, b))


@rule(View(v, Select(Box(b), x, y)) >> View(v, x))
def view_inside_box(v: Window, b: Limits) -> None:
    """Every lane is inside the box."""
    require(not undecided(v, b).items, "a window inside the box")


@rule(View(v, Select(Box(b), x, y)) >> View(v, y))
def view_outside_box(v: Window, b: Limits) -> None:
    """No lane is inside the box."""
    require(undecided(v, b) == NOWHERE, "a window outside the box")
