"""Folds: along the lanes of one register, or lane by lane across several."""

from math import inf, nan

from tilesat.ir.linear import ZERO, Linear
from tilesat.ir.numbers import to_bits
from tilesat.ir.types import I8, I32, Dim
from tilesat.rewrites.algebra.limits import Limits
from tilesat.rewrites.algebra.routes import halves
from tilesat.rewrites.algebra.windows import Indexing, Layout, Window, power_of_two_above, unit
from tilesat.rewrites.definition import Answer, Phase, require, rule
from tilesat.rewrites.terms.language import variables
from tilesat.rewrites.terms.logical import (
    ALL,
    Binary,
    Box,
    Contract,
    Factor,
    Operation,
    Product,
    Reduce,
    Reduction,
    Reindex,
    Scalar,
    Select,
    Splat,
    Unary,
    View,
)
from tilesat.rewrites.terms.machine import Across, Op2, Shuffle, Typed

a, acc, b, c, e, f, g, k, m, o, r, s, t, u, v, w, x, z = variables("a acc b c e f g k m o r s t u v w x z")

_MOST_STEPS = 32  # A deeper fold goes along the lanes.


def neutral(operation: Operation) -> Scalar:
    """The value that leaves the other operand as it is."""
    element = operation.result
    lowest = 1 << (element.bits - 1)
    numbers = dict(addi=0, muli=1, andi=-1, ori=0, xori=0, maxui=0, minui=-1, maxsi=lowest, minsi=lowest - 1)
    floats = dict(addf=-0.0, mulf=1.0, maximumf=-inf, minimumf=inf, maxnumf=nan, minnumf=nan)
    return Scalar(element, to_bits((numbers | floats)[operation.name.removeprefix("arith.")], element))


@rule(Reduce(r, x, acc, m) >> acc, replaces=True)
def empty_fold(r: Reduction) -> None:
    """A fold of nothing leaves the accumulator."""
    require(r.depth.size == 0, "a depth of 0")


@rule(
    Reduce(r, x, acc, m) >> Reduce(s, Select(m, x, Splat(z)), acc, ALL), phase=Phase.LEGALIZE, replaces=True
)
def mask_to_neutral(r: Reduction) -> Answer:
    """Skipping an element is folding in the neutral one."""
    require(r.masked, "a masked fold")
    return dict(s=r._replace(masked=False), z=neutral(r.operation))


@rule(
    Reduce(r, Binary(o, Unary(e, a), Unary(f, b)), acc, ALL)
    >> Reduce(s, Contract(c, Reindex(g, a), Reindex(g, b), Splat(z), ALL, ALL), acc, ALL),
    phase=Phase.FUSE,
    replaces=True,
)
def partial_sums(r: Reduction, o: Operation, e: Operation, f: Operation) -> Answer:
    """An integer sum of products is the sum of its sums of four, which a dot product makes."""
    require((r.operation.name, o.name) == ("arith.addi", "arith.muli"), "an integer sum of products")
    require(all(x.widens and (x.operand, x.result) == (I8, I32) for x in (e, f)), "8-bit operands")
    require(r.depth.size % 16 == 0, "whole registers of products")
    rank, depth = len(r.shape), Dim(r.depth.size // 4, r.depth.scalable)
    left, right = (Factor(I8, (True,) * (rank + 1), x.name == "arith.extsi") for x in (e, f))
    steps = (*(unit(rank + 1, dim) for dim in range(rank)), unit(rank + 1, rank, 4), unit(rank + 1, rank))
    c = Product(I32, left, right, 4, (*r.shape, depth))
    return dict(s=r._replace(depth=depth), c=c, g=Indexing(steps, (ZERO,) * (rank + 1)), z=Scalar(I32))


@rule(
    View(v, Reduce(r, x, acc, ALL)) >> Op2(t, View(v, Reduce(s, x, acc, ALL)), View(w, x)),
)
def last_element(v: Window, r: Reduction) -> Answer:
    """A fold is its last element folded into the fold of the others."""
    require(v.rows is None and r.depth.size and not r.depth.scalable, "a register and a fixed depth")
    require(
        v.segment or r.depth.size <= (_MOST_STEPS if v.bits else 2),
        "a fold that is not better along the lanes",
    )
    rank, last = len(v.origin), Linear(r.depth.size - 1)
    w = Indexing.picking(rank, [*range(rank), None], (*(ZERO,) * rank, last)).window(v)
    return dict(t=Typed(r.operation, v.lanes), s=r._replace(depth=Dim(r.depth.size - 1)), w=w)


@rule(
    View(v, Reduce(r, x, acc, ALL)) >> Across(t, View(w, Select(Box(k), x, Splat(z))), View(v, acc)),
    rounding="regroups",
)
def fold_across_lanes(v: Window, r: Reduction) -> Answer:
    """One result is the fold of a register that runs along `k`, with neutral lanes past the depth."""
    require(not v.steps and r.depth.size, "one lane")
    rank, lanes = len(v.origin), Dim(power_of_two_above(r.depth.size), r.depth.scalable)
    w = Window(v.element, (*v.origin, ZERO), *Layout.along(unit(rank + 1, rank), lanes))
    k = Limits.below([*(None,) * rank, Linear.extent(r.depth)] if lanes != r.depth else [])
    return dict(t=Typed(r.operation, lanes), w=w, k=k, z=neutral(r.operation))


_FOLD = Reduce(r, x, acc, ALL)


@rule(View(v, _FOLD) >> Shuffle(g, View(u, _FOLD), View(w, _FOLD)))
def folds_side_by_side(v: Window, r: Reduction) -> Answer:
    """A fixed register of deep folds is two halves, down to single lanes."""
    require(v.bits and v.segment is None, "a fixed register")
    require(r.depth.scalable or r.depth.size >= _MOST_STEPS, "a deep fold")
    return dict(zip("guw", halves(v), strict=True))
