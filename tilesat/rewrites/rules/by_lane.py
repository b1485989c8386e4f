"""SVE's indexed multiplies take one operand from a lane of each segment, so one load serves several rows."""

from tilesat.ir.linear import Linear
from tilesat.ir.types import BF16, Dim
from tilesat.rewrites.algebra.windows import Layout, Window, run, unit
from tilesat.rewrites.definition import Answers, Rule, require, rule
from tilesat.rewrites.rules._products import (
    SIDES,
    Side,
    ignores,
    of_kind,
    operand,
    shallower,
    signs,
)
from tilesat.rewrites.terms.language import variables
from tilesat.rewrites.terms.logical import ALL, Product, View
from tilesat.rewrites.terms.machine import ByLane, Instruction
from tilesat.targets import Target

acc, c, d, i, u, v, w, x, y = variables("acc c d i u v w x y")


def _instruction(v: Window, c: Product, target: Target) -> tuple[str, int]:
    """The mnemonic and its depth."""
    require(not c.subtracts and c.depth, "a sum of products")
    if c.element.is_float:
        require(c.left.element == c.right.element == c.element != BF16, "floats that do not widen")
        return "fmla", 1
    family = of_kind("dot", c, v, target)
    require(c.left.signed == c.right.signed, "operands of one sign")
    return f"{family.prefixes[signs(c.left, c.right)]}dot", family.depth


def _by_lane(side: Side) -> Rule:
    rest = View(v, side.contract(d, x, y, acc, ALL, ALL))

    @rule(
        View(v, side.contract(c, x, y, acc, ALL, ALL)) >> ByLane(i, View(u, y), View(w, x), rest),
        name=f"{side.name}-by-lane",
        needs="sve",
    )
    def by_lane(v: Window, c: Product, target: Target) -> Answers:
        """An operand that is the same in every lane is one lane of a segment that holds its neighbours."""
        require(v.rows is None and v.segment is not None and v.is_full, "one whole scalable register")
        mine, other = side.order(c.left, c.right)
        require(all(ignores(mine, step) for step in v.steps), "an operand that is the same in every lane")
        mnemonic, depth = _instruction(v, c, target)
        u, alone = (operand(c, factor, v, v.layout, depth) for factor in (other, mine))
        rank, lanes = len(c.shape), v.lanes.size
        rows = [dim for dim in range(rank) if mine.varies[dim] and c.shape[dim] != Dim(1)]
        for dim, length in [*((dim, 1) for dim in rows[-1:]), (rank, depth)]:
            step, lane = unit(rank + 1, dim, length), alone.origin[dim].constant // length % lanes
            layout = Layout(alone.bits[: depth.bit_length() - 1] + run(step, lanes), alone.segment)
            w = alone.laid_out(layout).shifted(step, Linear(-lane))
            yield dict(i=Instruction(mnemonic, v.type, lane), u=u, w=w, d=shallower(c, depth))

    return by_lane


BY_LANE = [_by_lane(side) for side in SIDES]
