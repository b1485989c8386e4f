"""Sums of products, however they are written, reach one form with narrow operands."""

from tilesat.rewrites.algebra.limits import Limits
from tilesat.rewrites.algebra.windows import Indexing
from tilesat.rewrites.definition import Answer, Rounding, Rule, require, rule, some
from tilesat.rewrites.rules._products import SIDES, Side, shared_out
from tilesat.rewrites.rules.reindexing import require_rank
from tilesat.rewrites.terms.language import Term, variables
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
    Splat,
    Ternary,
    Unary,
)

a, acc, b, c, d, e, f, g, h, m, n, o, p, q, r, s, t, x, y, z = variables(
    "a acc b c d e f g h m n o p q r s t x y z"
)


@rule(Contract(c, a, b, acc, p, q) >> acc, replaces=True)
def empty_sum(c: Product) -> None:
    """A sum of no products leaves the accumulator."""
    require(c.depth == 0, "a depth of 0")


def _absorb_extension(side: Side) -> Rule:
    before, after = side.contract(c, Unary(e, x), y, acc, p, q), side.contract(d, x, y, acc, p, q)

    @rule(before >> after, name=f"absorb-{side.name}-extension", replaces=True)
    def absorb(c: Product, e: Operation) -> Answer:
        """A contraction extends its operands itself, and a zero-extended number is never negative."""
        factor = side.factor(c)
        require(e.widens, "an extension")
        keeps_sign = factor.signed or factor.element == c.element
        require(e.name != "arith.extsi" or keeps_sign, "no zero extension of a sign extension")
        return dict(d=side.replaced(c, Factor(e.operand, factor.varies, e.name != "arith.extui")))

    return absorb


def _absorb_negation(side: Side) -> Rule:
    before, after = side.contract(c, Unary(e, x), y, acc, p, q), side.contract(d, x, y, acc, p, q)

    @rule(before >> after, name=f"absorb-{side.name}-negation", replaces=True)
    def absorb(c: Product, e: Operation) -> Answer:
        """Adding the product of a negated float is subtracting the product."""
        require(e.name == "arith.negf", "a negation")
        return dict(d=c._replace(subtracts=not c.subtracts))

    return absorb


def _absorb_integer_negation(side: Side) -> Rule:
    before, after = side.contract(c, Binary(o, Splat(z), x), y, acc, p, q), side.contract(d, x, y, acc, p, q)

    @rule(before >> after, name=f"absorb-{side.name}-integer-negation", replaces=True)
    def absorb(c: Product, o: Operation, z: Scalar) -> Answer:
        """Adding the product of a negated integer is subtracting the product, as both wrap alike."""
        require(o.name == "arith.subi" and z.value == 0, "a negation")
        require(side.factor(c).element == c.element, "a negation in the sum's own type")
        return dict(d=c._replace(subtracts=not c.subtracts))

    return absorb


def _absorb_broadcast(side: Side) -> Rule:
    before = side.contract(c, Reindex(r, x), y, acc, Box(p), Box(q))
    after = side.contract(d, Reindex(r, x), y, acc, Box(s), Box(t))

    @rule(before >> after, name=f"absorb-{side.name}-broadcast", replaces=True)
    def absorb(c: Product, r: Indexing, p: Limits, q: Limits) -> Answer:
        """A broadcast operand does not vary along the new dimension, and a limit can mask either operand."""
        factor = side.factor(c)
        require_rank(len(r.steps), len(c.shape) + 1)
        varies = tuple(old and any(step) for old, step in zip(factor.varies, r.steps, strict=False))
        require(varies != factor.varies, "a broadcast")
        d = side.replaced(c, factor._replace(varies=varies))
        masks = some(shared_out(d, *side.order(p, q), seen_by=c), "limits that each fit one operand")
        return dict(zip("dst", (d, *side.order(*masks)), strict=True))

    return absorb


ABSORBING = [
    make(side)
    for make in (_absorb_extension, _absorb_negation, _absorb_integer_negation, _absorb_broadcast)
    for side in SIDES
]


@rule(
    Reduce(r, Reindex(g, Binary(o, a, b)), acc, m)
    >> Reduce(r, Binary(o, Reindex(g, a), Reindex(g, b)), acc, m),
    replaces=True,
)
def reindex_factors(o: Operation) -> None:
    """A product commutes with reindexing, which brings it next to a sum along any of its dimensions."""
    require(o.name in ("arith.muli", "arith.mulf"), "a product")


def _as_product(r: Reduction, o: Operation, m: Limits) -> Answer:
    require(r.shape and not r.depth.scalable, "a vector result and a fixed depth")
    factor = Factor(o.result, (True,) * len(r.shape))
    return dict(
        c=Product(o.result, factor, factor, r.depth.size, r.shape, position=r.position, masked=bool(m.items))
    )


_SUMMED = Reduce(r, Binary(o, a, b), acc, Box(m)) >> Contract(c, a, b, acc, Box(m), ALL)


@rule(_SUMMED, rounding="regroups", replaces=True)
def sum_of_products(r: Reduction, o: Operation, m: Limits) -> Answer:
    """A sum of products is a contraction. Floats need the `contract` flag, as products are not rounded."""
    kinds = (r.operation.name, o.name)
    require(kinds in (("arith.addi", "arith.muli"), ("arith.addf", "arith.mulf")), "a sum of products")
    require(o.relaxed or not o.result.is_float, "leave to fuse a multiply and an add (--fp fast)")
    return _as_product(r, o, m)


@rule(_SUMMED, rounding="fast", replaces=True)
def sum_of_float_products(r: Reduction, o: Operation, m: Limits) -> Answer:
    """A sum of float products is a contraction, but for the rounding of each product."""
    require((r.operation.name, o.name) == ("arith.addf", "arith.mulf"), "a sum of float products")
    return _as_product(r, o, m)


def _reach(extension: Operation) -> tuple[int, int]:
    span = 1 << extension.operand.bits
    return (0, span - 1) if extension.name == "arith.extui" else (-span // 2, span // 2 - 1)


@rule(Unary(e, Binary(o, Unary(f, x), Unary(g, y))) >> Binary(n, Unary(s, x), Unary(t, y)), replaces=True)
def extend_before_arithmetic(e: Operation, o: Operation, f: Operation, g: Operation) -> Answer:
    """A product or difference of extended integers that cannot overflow is the same in a wider type."""
    require(e.widens and f.widens and g.widens and e.result.bits <= 32, "extensions up to 32 bits")
    require(o.name in ("arith.muli", "arith.subi"), "an integer product or difference")
    ends = [i * j if o.name == "arith.muli" else i - j for i in _reach(f) for j in _reach(g)]
    low, high = _reach(e)
    require(low <= min(ends) and max(ends) <= high, "a result that cannot overflow")
    return dict(
        n=o._replace(operand=e.result, result=e.result),
        s=f._replace(result=e.result),
        t=g._replace(result=e.result),
    )


def _added_to(c: Product, o: Operation, z: Scalar) -> Answer:
    require(o.name in ("arith.addi", "arith.subi") and z.value == 0, "an integer sum that starts at zero")
    return dict(d=c._replace(subtracts=c.subtracts != (o.name == "arith.subi")))


_ADDED_TO = Binary(o, x, Contract(c, a, b, Splat(z), p, q)) >> Contract(d, a, b, x, p, q)
_ADDED = Binary(o, Contract(c, a, b, Splat(z), p, q), x) >> Contract(d, a, b, x, p, q)


@rule(_ADDED_TO)
def accumulate_in_place(c: Product, o: Operation, z: Scalar) -> Answer:
    """An integer sum can start from what it is added to or subtracted from."""
    return _added_to(c, o, z)


@rule(_ADDED)
def accumulate_in_place_left(c: Product, o: Operation, z: Scalar) -> Answer:
    """An integer sum can start from what is added to it."""
    require(o.name == "arith.addi", "an addition")
    return _added_to(c, o, z)


def _floats_added_to(c: Product, o: Operation, z: Scalar) -> Answer:
    require(o.name in ("arith.addf", "arith.subf"), "a float sum")
    require(z.value in (0, 1 << z.element.bits - 1), "a sum that starts at zero")
    return dict(d=c._replace(subtracts=c.subtracts != (o.name == "arith.subf")))


@rule(_ADDED_TO, rounding="fast")
def accumulate_floats_in_place(c: Product, o: Operation, z: Scalar) -> Answer:
    """A float sum can start from what it is added to or subtracted from, but for rounding."""
    return _floats_added_to(c, o, z)


@rule(_ADDED, rounding="fast")
def accumulate_floats_in_place_left(c: Product, o: Operation, z: Scalar) -> Answer:
    """A float sum can start from what is added to it, but for rounding."""
    require(o.name == "arith.addf", "an addition")
    return _floats_added_to(c, o, z)


def _fused(o: Operation, n: Operation) -> Answer:
    require((o.name, n.name) == ("arith.addf", "arith.mulf"), "a float product that is added")
    return dict(f=Operation("vector.fma", o.result, o.result))


def _fuse_multiply(name: str, added: Term, rounding: Rounding) -> Rule:
    @rule(added >> Ternary(f, a, b, x), name=name, rounding=rounding)
    def fuse(o: Operation, n: Operation) -> Answer:
        """A multiply and an add are one FMA, but for the product's rounding, which `contract` flags waive."""
        require(rounding == "fast" or (o.relaxed and n.relaxed), "the contract flag on both ops")
        return _fused(o, n)

    return fuse


MULTIPLY_ADDS = [
    _fuse_multiply("multiply-add", Binary(o, Binary(n, a, b), x), "fast"),
    _fuse_multiply("add-multiply", Binary(o, x, Binary(n, a, b)), "fast"),
    _fuse_multiply("flagged-multiply-add", Binary(o, Binary(n, a, b), x), "regroups"),
    _fuse_multiply("flagged-add-multiply", Binary(o, x, Binary(n, a, b)), "regroups"),
]
