"""Splits a reduction loop where its masks begin to cut in, so that the main part has no such limit."""

from collections.abc import Callable

from tilesat.ir.code import Code, Forms
from tilesat.ir.core import Op, Value
from tilesat.ir.editing import defined_in, rewrite
from tilesat.ir.linear import Linear
from tilesat.ir.types import Dim
from tilesat.rewrites.shaping.access import box_of, create_mask
from tilesat.rewrites.shaping.loops import bounds_of, copy_loop, is_reduction


def drop_limits(root: Op, is_dropped: Callable[[Linear, Dim], bool]) -> list[Linear]:
    """Takes limits from the masks made in `root`. Returns forms that must not be negative for that."""
    known: Forms = {}
    slack: dict[Linear, None] = {}

    def loosen(op: Op, code: Code) -> list[Value] | None:
        box = box_of(op.result, known) if op.name == "vector.create_mask" else None
        if box is None:
            return None
        pairs = list(zip(box, op.result.vector.dims, strict=True))
        dropped = [x - Linear.extent(dim) for limits, dim in pairs for x in limits if is_dropped(x, dim)]
        if not dropped:
            return None
        slack.update(dict.fromkeys(dropped))
        kept = [tuple(x for x in limits if not is_dropped(x, dim)) for limits, dim in pairs]
        return [create_mask(code, op.result.vector.dims, kept)]

    rewrite(root, loosen)
    return list(slack)


def peel_reductions(function: Op) -> bool:
    known: Forms = {}

    def peel(loop: Op, code: Code) -> list[Value] | None:
        if not is_reduction(loop) or all(op.name != "vector.create_mask" for op in loop.body.ops):
            return None
        main = loop.clone()
        counter = main.body.args[0]
        varying = defined_in(main) - {counter}
        slack = drop_limits(main, lambda x, _: x.factor(counter) < 0 and varying.isdisjoint(x.symbols))
        if not slack:
            return None
        lower, upper, step = bounds_of(loop, known)
        end = upper
        for room in slack:
            rate = -room.factor(counter)
            left = room.substitute({counter: lower}) + rate
            end = code.least(end, lower + code.quotient(code.greatest(left, 0), rate))
        middle = lower + code.round_up(code.greatest(end - lower, 0), step)
        whole = copy_loop(code, main, (lower, middle, step), loop.operands[3:])
        return copy_loop(code, loop, (middle, upper, step), whole.results).results

    return rewrite(function, peel)
