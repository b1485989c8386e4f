"""Producers offer the layouts that they make cheaply, and shuffles lead from a request to an offer."""

from tilesat.ir.linear import VSCALE, ZERO, Linear
from tilesat.ir.types import Dim
from tilesat.rewrites.algebra.routes import Move, routes
from tilesat.rewrites.algebra.symbols import Clamped, Counter, is_within, unknowns
from tilesat.rewrites.algebra.windows import Indexing, Layout, Step, Window, leading, power_of_two_above, unit
from tilesat.rewrites.definition import Answer, Answers, Rule, Unmet, require, rule
from tilesat.rewrites.rules.reindexing import require_rank
from tilesat.rewrites.terms.language import Term, Var, this, variables
from tilesat.rewrites.terms.logical import Binary, Carried, Chosen, Final, Offer, Reindex, Select, View
from tilesat.rewrites.terms.machine import Indexed, Op1, Pick, Shuffle, Typed

d, g, h, i, m, o, p, r, s, t, u, v, w, x, y = variables("d g h i m o p r s t u v w x y")


@rule(View(v, x) >> Shuffle(g, View(u, x), View(w, x)), given=Offer(o, x))
def shuffle_from_offer(v: Window, o: Layout) -> Answers:
    """A shuffle permutes the bits of the lane's number, and trades one for the choice of operand."""
    for g, u, w in routes(v, o):
        yield dict(g=g, u=u, w=w)


@rule(View(v, x) >> Pick(i, View(w, x)), given=Offer(o, x))
def lane_of_offer(v: Window, o: Layout) -> Answer:
    """One element is a lane of the scalable register that starts a little before it."""
    require(v.rows is None and v.is_uniform and v.is_static, "one element at a static index")
    require(o.segment is not None and o.bits, "a scalable offer")
    register, lane = v.laid_out(Layout(o.bits, o.segment)), 0
    for bit, step in enumerate(o.bits):
        if any(step) and v.origin[leading(step)].constant // step[leading(step)] % 2:
            register, lane = register.shifted(step, Linear(-1)), lane + (1 << bit)
    return dict(i=Indexed(v.type, Linear(lane)), w=register)


@rule(View(v, x) >> Pick(i, View(w, x)))
def lane_at_index(v: Window) -> Answer:
    """One element at a run-time index is a lane of the register that spans the index's range."""
    require(v.rows is None and not v.is_static and v.is_uniform, "one element at a run-time index")
    dim = max(dim for dim, at in enumerate(v.origin) if unknowns([at]))
    symbol = unknowns([v.origin[dim]])[-1]
    if not isinstance(symbol, Counter | Clamped):
        raise Unmet("an index with a known range")
    per_vscale = symbol.top.factor(VSCALE)
    lanes = Dim(power_of_two_above(per_vscale or symbol.top.constant + 1), bool(per_vscale))
    require(is_within(Linear.of(symbol), lanes) and lanes.size <= 64, "a range that a few registers hold")
    step = unit(len(v.origin), dim, v.origin[dim].factor(symbol))
    register = v.shifted(step, ZERO - Linear.of(symbol)).laid_out(Layout.along(step, lanes))
    return dict(i=Indexed(v.type, Linear.of(symbol)), w=register)


def _passing(whole: Term, source: Var) -> Rule:
    name = f"offer-{whole.op.name.lower()}-{whole.op.children[whole.children.index(source)]}"

    @rule(whole >> Offer(o, this), given=Offer(o, source), name=name)
    def passing() -> None:
        """What passes a value on can keep it in the layout in which it was made."""

    return passing


PASSING = [
    _passing(Carried(s, x, y), y),
    _passing(Final(s, x, y), y),
    _passing(Chosen(s, x, y), x),
    _passing(Chosen(s, x, y), y),
    _passing(Select(m, x, y), x),
    _passing(Binary(s, x, y), x),
    _passing(Binary(s, x, y), y),
]


@rule(Reindex(r, x) >> Offer(p, this), given=Offer(o, x))
def offer_reindexed(r: Indexing, o: Layout) -> Answer:
    """A transpose, or a change of unit dimensions, leaves each element in the lane where it was made."""
    require(o.rows is None, "a register")

    def back(step: Step) -> Step:
        require_rank(len(r.offset), len(step))
        found = tuple(step[leading(image)] if any(image) else 0 for image in r.steps)
        require(r.step(found) == step, "a map that keeps the layout's dimensions")
        return found

    return dict(p=Layout(tuple(map(back, o.bits)), None if o.segment is None else back(o.segment)))


_CONVERTED = Op1(t, Shuffle(h, x, x))


@rule(Op1(t, Shuffle(g, x, y)) >> Shuffle(d, _CONVERTED, _CONVERTED))
def convert_before_duplicating(t: Typed, g: Move) -> Answer:
    """Converting a lane and its neighbours at once serves each of them, and Neon multiplies by a lane."""
    require(g.kind == "dup" and len(set(g.lanes)) == 1 and len(g.lanes) > 1, "one lane, duplicated")
    require(t.operation.operand != t.operation.result and g.source >= len(g.lanes), "a conversion")
    require(g.lanes[0] < g.source, "a lane of the first operand")
    size, lane = len(g.lanes), g.lanes[0]
    neighbours = tuple(range(lane - lane % size, lane - lane % size + size))
    converted = g.type.of(t.operation.result)
    return dict(
        h=g._replace(kind="half", lanes=neighbours),
        d=Move("dup", converted, lanes=(lane % size,) * size, source=size),
    )


def _half_of_unzip(half: int, source: Var) -> Rule:
    equation = Shuffle(h, Shuffle(g, x, y), Shuffle(g, x, y)) >> Shuffle(h, *[Shuffle(g, source, source)] * 2)

    @rule(equation, name=f"{('low', 'high')[half]}-half-of-unzip")
    def half_of_unzip(h: Move, g: Move) -> None:
        """Each half of an unzip comes from one operand alone."""
        require(
            h.type.scalable and (h.kind, h.half, g.kind) == ("half", half, "uzp"), "that half of an unzip"
        )

    return half_of_unzip


HALVES = [_half_of_unzip(0, x), _half_of_unzip(1, y)]
