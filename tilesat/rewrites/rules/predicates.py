"""Limits on lanes become predicate instructions."""

from tilesat.ir.linear import Linear
from tilesat.ir.types import I1
from tilesat.rewrites.algebra.limits import NOWHERE, Limit, Limits, Predicate
from tilesat.rewrites.algebra.symbols import Counter, unknowns
from tilesat.rewrites.algebra.windows import register_type
from tilesat.rewrites.definition import Answer, Answers, require, rule, some
from tilesat.rewrites.terms.language import variables
from tilesat.rewrites.terms.logical import AND, Lanes, Scalar
from tilesat.rewrites.terms.machine import Below, Fill, Filled, Indexed, Op2, Psel, Typed, While

f, i, n, o, p, q, r = variables("f i n o p q r")


@rule(Lanes(p) >> Fill(f))
def lanes_alike(p: Predicate) -> Answer:
    """No limit is left to test, or one fails in every lane."""
    require(not p.limits.items or p.limits == NOWHERE, "lanes that are all true or all false")
    return dict(f=Filled(register_type(p.lanes, I1), Scalar(I1, int(not p.limits.items))))


@rule(Lanes(p) >> While(n))
def lanes_leading(p: Predicate) -> Answer:
    """When the weighted index counts up along the lanes, the true ones come first."""
    require(p.static_lanes is None, "a run-time predicate")
    return dict(n=Indexed(register_type(p.lanes, I1), some(p.leading_lanes, "one limit that counts lanes")))


@rule(Lanes(p) >> Below(p))
def lanes_compared(p: Predicate) -> None:
    """Any one limit can be tested on the lanes' numbers, and static ones are a constant."""
    require(p.limits.items and p.limits != NOWHERE, "a limit")
    single = len(p.limits.items) == 1 and p.leading_lanes is None
    require(single or p.static_lanes is not None, "one limit that does not count lanes")


def _is_counted(limit: Limit) -> bool:
    return any(isinstance(symbol, Counter) for symbol in unknowns([limit.bound]))


@rule(Lanes(p) >> Op2(o, Lanes(q), Lanes(r)))
def lanes_both(p: Predicate) -> Answer:
    """Limits hold together where each holds. One that changes from turn to turn is tested last."""
    require(len(p.limits.items) > 1 and p.static_lanes is None, "several run-time limits")
    *rest, last = sorted(p.limits.items, key=lambda limit: (_is_counted(limit), _newest(limit)))
    return dict(
        o=Typed(AND, p.lanes), q=Predicate(p.lanes, Limits.of(rest)), r=Predicate(p.lanes, Limits((last,)))
    )


def _newest(limit: Limit) -> int:
    return max((symbol.serial for symbol in limit.bound.symbols), default=-1)


@rule(Lanes(p) >> Psel(i, Lanes(q), While(n)), needs="sme")
def lanes_by_slice(p: Predicate) -> Answers:
    """A limit on the slice number alone is a lane of the predicate of slices."""
    require(p.lanes.scalable and 2 <= p.lanes.size <= 16, "one predicate register")
    for limit in p.limits.items:
        for counter in unknowns([limit.bound]) if not any(limit.weights) else ():
            slices = (
                isinstance(counter, Counter)
                and counter.turns.scalable
                and counter.turns.size in (2, 4, 8, 16)
            )
            if isinstance(counter, Counter) and slices and limit.bound.factor(counter) == -1:
                rest = Limits.of(other for other in p.limits.items if other != limit)
                count = Indexed(register_type(counter.turns, I1), limit.bound + Linear.of(counter))
                yield dict(i=Linear.of(counter), q=Predicate(p.lanes, rest), n=count)
