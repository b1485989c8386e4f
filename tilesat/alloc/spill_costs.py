"""What it costs to keep values out of ZA, in estimated instructions."""

from functools import cached_property
from heapq import heappop, heappush
from itertools import accumulate
from typing import NamedTuple

from tilesat.alloc.flow import Flow, Kind, Loop, Step
from tilesat.alloc.liveness import Ranges, is_live
from tilesat.alloc.ops import COPY, is_constant, works_in_memory
from tilesat.alloc.places import CELLS, width
from tilesat.alloc.remaking import is_only_moved, is_work, recipe
from tilesat.ir.core import Value
from tilesat.ir.types import TYPICAL_VSCALE

_LARGEST_GROUP = 24
_GIVEN_PENALTY = 1e6


class Spills:
    """The decisions so far. They outlive each analysis of the function."""

    def __init__(self) -> None:
        self.in_memory: set[Value] = set()
        self.temporary: set[Value] = set()  # in ZA for the one op that needs it there
        self.remade: set[Value] = set()
        self.reloaded: dict[Value, Value] = {}  # a reload before a loop, and its source


class Plan(NamedTuple):
    """Values that leave ZA together, to memory or to be remade at each use."""

    cost: float
    values: list[Value]
    remake: bool = False


def needs_za(step: Step, value: Value) -> bool:
    """Whether spilling the value still leaves it in a tile at this step."""
    if step.kind is Kind.FOREIGN:
        return len(step.uses if value in step.uses else step.defs) == 1
    return step.kind is Kind.OP and (value in step.defs or not step.defs) and not works_in_memory(step.op)


def transfer_cost(value: Value) -> float:
    return 2 * width(value) * TYPICAL_VSCALE + 4


class SpillCosts:
    def __init__(self, flow: Flow, ranges: Ranges, spills: Spills) -> None:
        self.flow, self.ranges, self.spills = flow, ranges, spills
        changes = [0] * (2 * len(flow.steps) + 1)
        for value, segments in ranges.items():
            for start, end in segments if value not in spills.in_memory else ():
                changes[start] += width(value)
                changes[end] -= width(value)
        self.excess = [max(0, cells - CELLS) for cells in accumulate(changes)]
        self._crowded = {
            loop
            for step in flow.steps
            if any(self.excess[step.point : step.point + 2])
            for loop in step.loops
        }
        self.chosen: list[Plan] = []
        self.gone = set(spills.in_memory)
        self._in_memory = set(spills.in_memory)
        self._plans: dict[Value, Plan] = {}
        self._terms: dict[Value, tuple[float, list[tuple[Value, float]]]] = {}

    @cached_property
    def _moves(self) -> dict[tuple[Step, Value], list[tuple[Value, Value]]]:
        """The moves of each step in which each value takes part."""
        moves: dict[tuple[Step, Value], list[tuple[Value, Value]]] = {}
        for step in self.flow.steps:
            for move in step.moves:
                for value in move:
                    moves.setdefault((step, value), []).append(move)
        return moves

    def reload_loop(self, value: Value, reader: Step) -> Loop | None:
        """The outermost loop around a reader that has room to hold the value throughout."""
        if reader.moves or value in self.spills.reloaded or not needs_za(reader, value):
            return None
        around = {loop for writer in self.flow.writers[value] for loop in writer.loops}
        roomy = (loop for loop in reader.loops if loop not in around and loop not in self._crowded)
        return next((loop for loop in roomy if loop.entry), None)

    def choose(self, plan: Plan) -> list[Value]:
        """Takes a plan, and returns the values that it newly removes from ZA."""
        values = [value for value in plan.values if value not in self.gone]
        self.chosen.append(plan._replace(values=values))
        self.gone.update(values)
        self._in_memory.update(() if plan.remake else values)
        for value in values:
            for neighbour, _ in self._terms_of(value)[1]:
                self._plans.pop(neighbour, None)
        return values

    def plan(self, value: Value) -> Plan:
        """The cheapest way found to get a value out of ZA."""
        if value not in self._plans:
            self._plans[value] = self._cheapest(value)
        return self._plans[value]

    def _cheapest(self, value: Value) -> Plan:
        if is_only_moved(value, self.flow):
            return Plan(0, [value])
        plan = self._group(value)
        distant = self.ranges[value][-1][1] - self.ranges[value][0][0] > 2
        if distant and value not in self.spills.remade and (ops := recipe(value)):
            cost = len(ops) * sum(step.frequency for step in self.flow.readers[value])
            return Plan(cost, [value], remake=True) if cost <= plan.cost else plan
        return plan

    def _group(self, first: Value) -> Plan:
        """Grows a group along its heaviest moves, which are free once both ends are in memory."""
        members: dict[Value, None] = {}
        pending = [(0.0, first.serial, first)]
        cost, best = 0.0, Plan(float("inf"), [first])
        while pending and len(members) < _LARGEST_GROUP:
            value = heappop(pending)[2]
            if value in members:
                continue
            members[value] = None
            own, links = self._terms_of(value)
            cost += own
            for other, weight in links:
                if other in members or other in self._in_memory:
                    cost -= weight
                else:
                    cost += weight
                    if other not in self.spills.temporary and other not in self.gone:
                        heappush(pending, (-weight, other.serial, other))
            if cost <= best.cost:
                best = Plan(cost, list(members))
        return best

    def _terms_of(self, value: Value) -> tuple[float, list[tuple[Value, float]]]:
        """What a value in memory costs by itself, and with each neighbour that stays in ZA."""
        if value in self._terms:
            return self._terms[value]
        transfer = transfer_cost(value)
        own, links, loops = 0.0, [], set()
        for step in dict.fromkeys((*self.flow.writers[value], *self.flow.readers[value])):
            if step.kind is Kind.OP and "tile_id" in step.op.attrs:
                own += _GIVEN_PENALTY * transfer * step.frequency
            elif step.kind in (Kind.JUMP, Kind.EXIT) or (step.kind is Kind.OP and works_in_memory(step.op)):
                own += step.frequency * self._extra_in_memory(step, value)
                for source, target in self._moves.get((step, value), ()):
                    if is_constant(source):
                        own += step.frequency * transfer * (value is target and is_work(source.op))
                    # A source that lives on is copied wherever it is.
                    elif not is_live(self.ranges[source], step.point + 1):
                        links.append((source if value is target else target, transfer * step.frequency))
            elif value in step.uses and (loop := self.reload_loop(value, step)):
                own += 0 if loop in loops else transfer * loop.frequency
                loops.add(loop)
            elif value in step.defs or not (step.moves and is_live(self.ranges[value], step.point + 1)):
                own += transfer * step.frequency
        self._terms[value] = own, [link for link in links if link[0] is not value]
        return self._terms[value]

    @staticmethod
    def _extra_in_memory(step: Step, value: Value) -> float:
        if step.kind is not Kind.OP or step.op.name in (COPY, "arm_sme.get_tile"):
            return 0
        if step.op.name == "arm_sme.zero":
            return transfer_cost(value)
        return 1 / (len(step.uses) + len(step.defs))
