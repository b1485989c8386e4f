"""Quantized operands: a product with `x - z` expands, so that `x` stays narrow."""

from tilesat.ir.types import I8
from tilesat.rewrites.algebra.windows import Indexing
from tilesat.rewrites.definition import Answer, Rule, require, rule
from tilesat.rewrites.rules._products import SIDES, Side
from tilesat.rewrites.rules.reindexing import require_rank
from tilesat.rewrites.terms.language import Term, variables
from tilesat.rewrites.terms.logical import (
    Binary,
    Factor,
    Operation,
    Product,
    Reindex,
    Scalar,
    Splat,
    Unary,
)

acc, c, d, e, f, m, o, one, p, q, r, s, x, y, z, zero = variables("acc c d e f m o one p q r s x y z zero")


def _require_offset(side: Side, c: Product, o: Operation, e: Operation) -> None:
    require(
        o.name in ("arith.subi", "arith.addi") and o.result == c.element, "an offset in the sum's own type"
    )
    require(e.widens and e.operand == I8 and side.factor(c).element == c.element, "an offset 8-bit operand")


def _narrow(side: Side) -> Rule:
    narrow = Unary(e, x)
    before = side.contract(c, Binary(o, narrow, Unary(f, z)), y, acc, p, q)
    after = side.contract(d, Unary(f, z), y, side.contract(c, narrow, y, acc, p, q), p, q)

    @rule(before >> after, name=f"narrow-{side.name}-zero-point", replaces=True)
    def expand(c: Product, o: Operation, e: Operation, f: Operation) -> Answer:
        """Wrapping multiplication distributes over a sum or a difference."""
        _require_offset(side, c, o, e)
        require(f.widens and f.operand == I8, "an 8-bit zero point")
        return dict(d=c._replace(subtracts=c.subtracts != (o.name == "arith.subi")))

    return expand


def _scaled(side: Side, c: Product, o: Operation, e: Operation) -> dict[str, object]:
    _require_offset(side, c, o, e)
    return dict(
        d=side.replaced(c, Factor(I8, side.factor(c).varies, e.name == "arith.extsi")),
        m=Operation.arith("muli", c.element),
        one=Scalar(I8, 1),
        zero=Scalar(c.element),
    )


def _expanded(side: Side, point: Term) -> Term:
    """The sum without the zero point, corrected by the point times the sum of the other operand."""
    totals = side.contract(d, Splat(one), y, Splat(zero), p, q)
    return Binary(o, side.contract(c, Unary(e, x), y, acc, p, q), Binary(m, point, totals))


def _uniform(side: Side) -> Rule:
    before = side.contract(c, Binary(o, Unary(e, x), Splat(z)), y, acc, p, q)

    @rule(before >> _expanded(side, Splat(z)), name=f"{side.name}-zero-point", replaces=True)
    def expand(c: Product, o: Operation, e: Operation) -> Answer:
        """Wrapping multiplication distributes, and a zero point that all terms share factors out."""
        return _scaled(side, c, o, e)

    return expand


def _per_channel(side: Side) -> Rule:
    before = side.contract(c, Binary(o, Unary(e, x), Reindex(r, z)), y, acc, p, q)

    @rule(before >> _expanded(side, Reindex(s, z)), name=f"{side.name}-channel-zero-point", replaces=True)
    def expand(c: Product, o: Operation, e: Operation, r: Indexing) -> Answer:
        """Wrapping multiplication distributes, and a zero point that does not vary with `k` factors out."""
        require_rank(len(r.steps), len(c.shape) + 1)
        require(not any(r.steps[-1]), "a zero point that does not vary with k")
        picks = [dim if varies else None for dim, varies in enumerate(side.factor(c).varies)]
        return dict(_scaled(side, c, o, e), s=Indexing.picking(len(picks), [*picks, None]).then(r))

    return expand


EXPANDING = [make(side) for make in (_narrow, _uniform, _per_channel) for side in SIDES]
