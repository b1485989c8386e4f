"""Chooses values to spill until those in ZA never fill more than its 16 cells."""

from itertools import accumulate, groupby
from math import sqrt
from operator import itemgetter

from tilesat.alloc.liveness import sweep
from tilesat.alloc.places import CELLS, width
from tilesat.alloc.spill_costs import SpillCosts, needs_za
from tilesat.ir.core import Value


def relieve_pressure(costs: SpillCosts) -> None:
    """At each overfull point, spills what costs least for the overfull points that it relieves."""
    if not any(costs.overfull):
        return
    overfull_before = [0, *accumulate(costs.overfull)]
    ranges = {value: segments for value, segments in costs.ranges.items() if value not in costs.gone}
    relief = {
        value: sum(overfull_before[end] - overfull_before[start] for start, end in segments)
        for value, segments in ranges.items()
    }
    for step in costs.flow.steps:
        for point, values in enumerate((step.uses, step.defs), step.point):
            for value in values if costs.overfull[point] else ():
                if value in relief and needs_za(step, value):
                    relief[value] -= 1
    events = {point: list(group) for point, group in groupby(sweep(ranges), itemgetter(0))}
    live: dict[Value, int] = {}
    for point, overfull in enumerate(costs.overfull):
        for _, value, starts in events.get(point, ()):
            if not starts:
                live.pop(value, None)
            elif value not in costs.gone:
                live[value] = width(value)
        if overfull:
            _relieve(costs, point, live, relief)


def _relieve(costs: SpillCosts, point: int, live: dict[Value, int], relief: dict[Value, int]) -> None:
    step = costs.flow.steps[point // 2]
    needed = [value for value in (step.defs if point % 2 else step.uses) if needs_za(step, value)]
    excess = sum(live.values()) + sum(width(value) for value in needed if value not in live) - CELLS
    if excess <= 0:
        return

    def price(value: Value) -> float:
        plan = costs.plan(value)
        points = sum(relief[member] for member in plan.values)
        return (plan.cost + 1) / (min(live[value], excess) * sqrt(points))

    candidates = [value for value in live if value not in needed and value not in costs.spills.temporary]
    for candidate in sorted(candidates, key=price):
        if excess > 0 and candidate in live:
            for value in costs.choose(costs.plan(candidate)):
                freed = live.pop(value, 0)
                excess -= 0 if value in needed else freed
