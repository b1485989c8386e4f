"""Chooses values to spill until those in ZA never fill more than its 16 cells."""

from bisect import bisect_left, bisect_right
from itertools import accumulate, groupby
from math import sqrt
from operator import itemgetter

from tilesat.alloc.liveness import sweep
from tilesat.alloc.places import CELLS, width
from tilesat.alloc.spill_costs import SpillCosts, needs_za
from tilesat.ir.core import Value

_SEGMENTS_AHEAD = 8


def relieve_pressure(costs: SpillCosts) -> None:
    """At each overfull point, spills what costs least for the overfull points ahead that it relieves."""
    if any(costs.excess):
        _Sweep(costs).run()


class _Sweep:
    def __init__(self, costs: SpillCosts) -> None:
        self.costs = costs
        self.live: dict[Value, int] = {}  # with their widths
        self.overfull_before = [0, *accumulate(map(bool, costs.excess))]
        # The overfull points at which each value is in ZA even if it is spilled.
        self.unrelieved: dict[Value, list[int]] = {}
        for point, excess in enumerate(costs.excess):
            for value in self.needed(point) if excess else ():
                self.unrelieved.setdefault(value, []).append(point)

    def needed(self, point: int) -> list[Value]:
        step = self.costs.flow.steps[point // 2]
        return [value for value in (step.defs if point % 2 else step.uses) if needs_za(step, value)]

    def run(self) -> None:
        costs = self.costs
        ranges = {value: segments for value, segments in costs.ranges.items() if value not in costs.gone}
        events = {point: list(group) for point, group in groupby(sweep(ranges), itemgetter(0))}
        # The most by which ZA will be overfull before it next has room.
        peaks = list(accumulate(reversed(costs.excess), lambda peak, now: now and max(peak, now)))[::-1]
        for point, excess in enumerate(costs.excess):
            for _, value, starts in events.get(point, ()):
                if not starts:
                    self.live.pop(value, None)
                elif value not in costs.gone:
                    self.live[value] = width(value)
            if excess:
                self.relieve(point, peaks[point] - excess)

    def relief(self, value: Value, point: int) -> int:
        segments, unrelieved = self.costs.ranges[value], self.unrelieved.get(value, [])
        first = bisect_right(segments, point, key=itemgetter(1))
        ahead = segments[first : first + _SEGMENTS_AHEAD]
        points = sum(
            self.overfull_before[end] - self.overfull_before[max(start, point)] for start, end in ahead
        )
        return max(0, points - len(unrelieved) + bisect_left(unrelieved, point))

    def relieve(self, point: int, growth: int) -> None:
        costs, live, needed = self.costs, self.live, self.needed(point)
        excess = sum(live.values()) + sum(width(value) for value in needed if value not in live) - CELLS
        if excess <= 0:
            return

        def price(value: Value) -> float:
            plan = costs.plan(value)
            points = sum(self.relief(member, point) for member in plan.values)
            return (plan.cost + 1) / (min(live[value], excess + growth) * sqrt(max(1, points)))

        candidates = [value for value in live if value not in needed and value not in costs.spills.temporary]
        for candidate in sorted(candidates, key=price):
            if excess > 0 and candidate in live:
                for value in costs.choose(costs.plan(candidate)):
                    freed = live.pop(value, 0)
                    excess -= 0 if value in needed else freed
