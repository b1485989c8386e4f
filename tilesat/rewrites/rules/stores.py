"""A write is the stores of registers that cover its value."""

from tilesat.rewrites.algebra.covers import Cover, Destination, covers
from tilesat.rewrites.algebra.limits import Limits, predicate
from tilesat.rewrites.algebra.routes import Move
from tilesat.rewrites.algebra.windows import Window
from tilesat.rewrites.definition import Answer, Answers, require, rule
from tilesat.rewrites.rules.loads import is_branchy, is_every_other, offsets, spread
from tilesat.rewrites.terms.language import variables
from tilesat.rewrites.terms.logical import Box, Lanes, Pieces, View, Write
from tilesat.rewrites.terms.machine import Both, Each, Fill, Indices, Nest, Scatter, Shuffle, Store, Transfer
from tilesat.targets import Target

b, c, d, e, f, g, h, i, m, n, p, t, v, w, x = variables("b c d e f g h i m n p t v w x")


def _only(cover: Cover) -> Window:
    require(len(cover.windows) == 1, "one piece")
    return cover.windows[0]


@rule(Write(d, x, m) >> Each(n, Pieces(c, x, m)))
def cover_write(d: Destination, target: Target) -> Answers:
    """The pieces hold each index of the shape once, and the mask is false outside it."""
    for counters, c in covers(d, target):
        yield dict(n=Nest(counters), c=c)


@rule(Pieces(c, x, m) >> Both(Pieces(d, x, m), Pieces(e, x, m)))
def split_pieces(c: Cover) -> Answer:
    """Pieces touch different elements, so they can be stored apart."""
    require(len(c.windows) > 1, "several pieces")
    half = 1 << (len(c.windows) - 1).bit_length() - 1
    return dict(d=Cover(c.access, c.windows[:half]), e=Cover(c.access, c.windows[half:]))


@rule(Pieces(c, x, Box(b)) >> Store(t, View(v, x), Lanes(p)))
def store(c: Cover, b: Limits) -> Answer:
    """Consecutive lanes are one store."""
    v = _only(c)
    require(c.access.is_contiguous(v), "consecutive lanes")
    p = predicate(v, b)
    return dict(t=Transfer(v.type, c.access.address(v.origin), branchy=is_branchy(p)), v=v, p=p)


@rule(Pieces(c, x, m) >> Store(t, View(v, x), View(w, m)))
def store_masked(c: Cover) -> Answer:
    """Consecutive lanes are one store, under the same view of any mask."""
    require(not c.access.boxed, "a mask that is no box")
    v = _only(c)
    require(c.access.is_contiguous(v), "consecutive lanes")
    return dict(t=Transfer(v.type, c.access.address(v.origin), branchy=v.segment is None), v=v, w=v.as_mask)


@rule(Pieces(c, x, m) >> Store(t, Shuffle(g, View(v, x), View(v, x)), Shuffle(h, View(w, m), Fill(f))))
def store_every_other(c: Cover) -> Answer:
    """Lanes two elements apart are the even lanes of a store whose odd lanes are masked off."""
    v = _only(c)
    require(is_every_other(v, c.access), "scalable lanes two elements apart")
    doubled, h, f = spread(v)
    t = Transfer(doubled, c.access.address(v.origin))
    return dict(t=t, g=Move("interleave", doubled), v=v, h=h, w=v.as_mask, f=f)


@rule(Pieces(c, x, m) >> Scatter(t, View(v, x), Indices(i), View(w, m)))
def scatter(c: Cover) -> Answer:
    """Any lanes can be stored by their offsets, which are linear in the lane's bits and segment."""
    v = _only(c)
    require(not c.access.is_contiguous(v), "lanes that are not consecutive")
    return dict(t=Transfer(v.type, c.access.address(v.origin)), v=v, i=offsets(v, c.access), w=v.as_mask)
