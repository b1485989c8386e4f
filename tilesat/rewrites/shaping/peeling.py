"""Splits a reduction loop where its masks begin to cut in, so that the main part has no such limit."""

from collections.abc import Callable

from tilesat.ir.builder import constant_integer
from tilesat.ir.code import Code, Forms, at_most
from tilesat.ir.core import Op, Value
from tilesat.ir.editing import defined_in, rewrite
from tilesat.ir.linear import Linear, linear_of
from tilesat.ir.types import I1, INDEX, Dim
from tilesat.rewrites.shaping.access import box_of, create_mask, least_of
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


def _assume_tests(root: Op, is_dropped: Callable[[Linear], bool]) -> list[Linear]:
    """Takes the tests `a > b` that switch a mask off to be true. Returns forms that must not be negative."""
    known: Forms = {}
    slack: list[Linear] = []
    choices = (x.op for op in root.walk() if op.name == "vector.create_mask" for x in op.operands)
    tests = {op.operands[0].op for op in choices if op and op.name == "arith.select"}

    def assume(op: Op, code: Code) -> list[Value] | None:
        if op not in tests or op.attrs.get("predicate") != "sgt" or op.operands[0].type != INDEX:
            return None
        least, below = least_of(linear_of(op.operands[0], known), known), constant_integer(op.operands[1])
        if below is None or below < 0:
            return None
        rooms = [term - below - 1 for term in least if not at_most(below + 1, term)]
        if not all(map(is_dropped, rooms)):
            return None
        slack.extend(rooms)
        return [code.constant(1, I1)]

    rewrite(root, assume)
    return slack


def peel_reductions(function: Op) -> bool:
    known: Forms = {}

    def peel(loop: Op, code: Code) -> list[Value] | None:
        if not is_reduction(loop) or all(op.name != "vector.create_mask" for op in loop.body.ops):
            return None
        main = loop.clone()
        counter = main.body.args[0]
        varying = defined_in(main) - {counter}

        def shrinks(room: Linear) -> bool:
            return room.factor(counter) < 0 and varying.isdisjoint(room.symbols)

        slack = _assume_tests(main, shrinks) + drop_limits(main, lambda limit, _: shrinks(limit))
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
