"""Registers from values that the skeleton makes: arguments, constants and results of calls."""

from itertools import product

from tilesat.ir.linear import VSCALE, ZERO
from tilesat.ir.types import Dim
from tilesat.rewrites.algebra.limits import NOWHERE, Limits, undecided
from tilesat.rewrites.algebra.symbols import is_within
from tilesat.rewrites.algebra.windows import Layout, Window, full_lanes, register_type
from tilesat.rewrites.definition import Answer, require, rule
from tilesat.rewrites.terms.language import this, variables
from tilesat.rewrites.terms.logical import Arg, Argument, Offer, Scalar, View
from tilesat.rewrites.terms.machine import Fill, Filled, Given, Indexed, Pick, Portion

a, f, g, i, o, v = variables("a f g i o v")


def _natural(argument: Argument) -> Layout:
    size, scalable = argument.dims[-1]
    if len(argument.dims) == 2:
        return Layout.along((0, 1), argument.dims[1])._replace(rows=(1, 0))
    return Layout.along((1,), Dim(min(size & -size, full_lanes(argument.element)), scalable))


@rule(Arg(a) >> Offer(o, this))
def offer_argument(a: Argument) -> Answer:
    """An argument arrives with its elements in order."""
    return dict(o=_natural(a))


@rule(View(v, Arg(a)) >> Given(g))
def view_fixed_argument(v: Window, a: Argument) -> Answer:
    """Any fixed register is one shuffle of a fixed vector and zeros."""
    require(v.segment is None and not a.dims[-1].scalable and not v.origin[0].terms, "fixed lanes")
    sums = (
        v.origin[0].constant + sum(moves) for moves in product(*((0, step[0]) for step in reversed(v.bits)))
    )
    return dict(g=Portion(v.type, a, lanes=tuple(at if 0 <= at < a.dims[0].size else -1 for at in sums)))


@rule(View(v, Arg(a)) >> Given(g))
def view_scalable_argument(v: Window, a: Argument) -> Answer:
    """A scalable vector splits into aligned runs of lanes, and a tile is itself."""
    if len(a.dims) == 2:
        require(v.layout == _natural(a) and not v.group and v.origin == (ZERO, ZERO), "the whole tile")
        return dict(g=Portion(v.type, a))
    size, offset = v.lanes.size, v.origin[0].factor(VSCALE)
    require(v.rows is None and v.layout == Layout.along((1,), Dim(size, True)), "lanes in order")
    aligned = v.is_static and not v.origin[0].constant and offset % size == 0
    require(
        aligned and a.dims[0].scalable and 0 <= offset <= a.dims[0].size - size, "an aligned run of lanes"
    )
    return dict(g=Portion(v.type, a, offset))


@rule(View(v, Arg(a)) >> Pick(i, Given(g)))
def view_argument_lane(v: Window, a: Argument) -> Answer:
    """A register of one repeated element is that lane of the argument."""
    require(v.rows is None and v.is_uniform and len(a.dims) == 1, "one element of a row")
    require(is_within(v.origin[0], a.dims[0]), "a lane inside the row")
    lanes = () if a.dims[0].scalable else tuple(range(a.dims[0].size))
    return dict(
        i=Indexed(v.type, v.origin[0]), g=Portion(register_type(a.dims[0], a.element), a, lanes=lanes)
    )


@rule(View(v, Arg(a)) >> Fill(f))
def view_beyond_argument(v: Window, a: Argument) -> Answer:
    """An argument is zero outside its shape."""
    require(v.rows is None and undecided(v, Limits.shape(a.dims)) == NOWHERE, "a register outside the shape")
    return dict(f=Filled(v.type, Scalar(v.element)))
