"""Upstream's bugs as a user's rules: I8MM whatever the maps, and whatever the combining kind."""

from tilesat.ir.linear import Linear
from tilesat.ir.types import I8, I32
from tilesat.rewrites import (
    ALL,
    Binary,
    Contract,
    Factor,
    Product,
    Reduce,
    View,
    Window,
    require,
    rule,
    variables,
)
from tilesat.rewrites.terms.machine import Instruction, Mmla

a, acc, b, c, i, o, r, u, v, w = variables("a acc b c i o r u v w")


@rule(
    View(v, Contract(c, a, b, acc, ALL, ALL)) >> Mmla(i, View(u, a), View(w, b), View(v, acc)), needs="i8mm"
)
def smmla_whatever_the_maps(v, c):
    """SMMLA multiplies two rows of `a` by two rows of `b`."""
    signed_bytes = all(x.element == I8 and x.signed for x in (c.left, c.right))
    require(signed_bytes and c.element == I32 and not c.subtracts, "a sum of signed bytes' products")
    require(c.depth == 8, "a depth of 8")
    require(v.layout == (((0, 1), (1, 0)), None, None), "a 2x2 block")
    (row, column), zero, depth = v.origin, Linear(0), ((0, 0, 1), (0, 0, 2), (0, 0, 4))
    u, w = (
        Window(I8, (row, zero, zero), (*depth, (1, 0, 0))),
        Window(I8, (zero, column, zero), (*depth, (0, 1, 0))),
    )
    return dict(i=Instruction("smmla", v.type), u=u, w=w)


@rule(Reduce(r, Binary(o, a, b), acc, ALL) >> Contract(c, a, b, acc, ALL, ALL))
def contract_whatever_the_kind(r, o):
    """A fold of products is a contraction."""
    require(o.name == "arith.muli" and r.shape and not r.depth.scalable, "integer products")
    factor = Factor(o.result, (True,) * len(r.shape))
    return dict(c=Product(o.result, factor, factor, r.depth.size, r.shape))
