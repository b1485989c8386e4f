"""Flattens `scf` and `cf` control flow into one graph of the steps that touch tiles.

Step `i` reads at point `2i` and writes at point `2i + 1`. A value's definition comes before its uses.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from tilesat.alloc.frequency import TYPICAL_TRIPS, branch_loops, trips
from tilesat.alloc.ops import CHOICES, LOOPS, takes_id
from tilesat.ir.core import Op, Region, Value, is_tile
from tilesat.ir.dominance import dominators_first, successors_of
from tilesat.ir.linear import Linear

_MOST_FREQUENT = 1e30


class Kind(Enum):
    OP = auto()  # an op that names a tile
    FOREIGN = auto()  # any other op, such as a call or a return
    ENTRY = auto()  # a block's arguments arrive from outside, before `op`
    JUMP = auto()  # a parallel move before `op`
    EXIT = auto()  # a parallel move after the loop `op`, from its carried values to its results


@dataclass(eq=False, slots=True)
class Loop:
    entry: Op | None  # code before this op runs once before the loop
    frequency: float  # of that code


@dataclass(eq=False, slots=True)
class Step:
    kind: Kind
    op: Op
    uses: list[Value]
    defs: list[Value]
    frequency: float
    loops: tuple[Loop, ...]  # outermost first
    point: int
    moves: list[tuple[Value, Value]]  # (source, target): a copy, unless they share a place

    @property
    def label(self) -> str:
        if self.kind is Kind.ENTRY:
            return "(arguments)"
        return f"{self.op.name} (results)" if self.kind is Kind.EXIT else self.op.name


@dataclass(eq=False, slots=True)
class Run:
    """Steps that run one after another."""

    steps: list[Step] = field(default_factory=list)
    successors: list["Run"] = field(default_factory=list)


class Flow:
    def __init__(self, function: Op) -> None:
        self.function = function
        self.runs = [Run()]
        self.steps: list[Step] = []
        self.readers: dict[Value, list[Step]] = {}
        self.writers: dict[Value, list[Step]] = {}  # in the order of the first definitions
        self._frequency = 1.0
        self._loops: tuple[Loop, ...] = ()
        self._forms: dict[Value, Linear] = {}
        self._outside_region(function.regions[0])
        # What arrives from outside and is never read need not be anywhere.
        for step in self.steps:
            if step.kind in (Kind.ENTRY, Kind.FOREIGN):
                for value in [value for value in step.defs if not self.readers[value]]:
                    step.defs.remove(value)
                    del self.writers[value], self.readers[value]

    def _step(self, kind: Kind, op: Op, uses: Sequence[Value], defs: Sequence[Value]) -> None:
        uses, defs = list(filter(is_tile, uses)), list(filter(is_tile, defs))
        if not uses and not defs and op.name != "func.call":
            return
        moves = list(zip(uses, defs, strict=True)) if uses and defs and kind is not Kind.FOREIGN else []
        step = Step(kind, op, uses, defs, self._frequency, self._loops, 2 * len(self.steps), moves)
        self.steps.append(step)
        self.runs[-1].steps.append(step)
        for value in uses:
            self.readers.setdefault(value, []).append(step)
        for value in defs:
            self.writers.setdefault(value, []).append(step)
            self.readers.setdefault(value, [])

    def _start(self, *predecessors: Run) -> Run:
        run = Run()
        for predecessor in predecessors:
            predecessor.successors.append(run)
        self.runs.append(run)
        return run

    def _enter(self, entry: Op | None, count: float) -> None:
        self._loops += (Loop(entry, self._frequency),)
        self._frequency = min(self._frequency * count, _MOST_FREQUENT)

    def _region(self, region: Region, leave: Callable[[Op], None]) -> list[Run]:
        """Continues the last run. `leave` gets each op that leaves the region; their runs are returned."""
        order = dominators_first(region)
        loops = branch_loops(order) if len(order) > 1 else []
        outside = self._frequency, self._loops
        nests = dict.fromkeys(order, outside)
        for entry, members in loops:
            self._frequency, self._loops = nests[members[0]]
            self._enter(entry, TYPICAL_TRIPS)
            nests.update(dict.fromkeys(members, (self._frequency, self._loops)))
        firsts, lasts, exits = {}, {}, []
        for block in order:
            self._frequency, self._loops = nests[block]
            firsts[block] = self.runs[-1] if block is order[0] else self._start()
            for op in block.ops[:-1]:
                self._op(op)
            if successors_of(block):
                self._branch(block.ops[-1])
            else:
                if block.ops:
                    leave(block.ops[-1])
                exits.append(self.runs[-1])
            lasts[block] = self.runs[-1]
        for block in order:
            lasts[block].successors += [firsts[successor] for successor in successors_of(block)]
        self._frequency, self._loops = outside
        return exits

    def _branch(self, op: Op) -> None:
        if op.name == "cf.br":
            self._step(Kind.JUMP, op, op.operands, op.successors[0].args)
        else:
            self._op(op)

    def _outside_region(self, region: Region) -> list[Run]:
        """A region whose arguments come from, and whose results go to, something unknown."""
        if region[0].ops:
            self._step(Kind.ENTRY, region[0].ops[0], (), region[0].args)
        return self._region(region, self._op)

    def _op(self, op: Op) -> None:
        if not op.regions:
            self._step(Kind.OP if takes_id(op) else Kind.FOREIGN, op, op.operands, op.results)
        elif op.name in CHOICES:
            self._choice(op)
        else:
            self._loop(op)

    def _jump(self, targets: list[Value]) -> Callable[[Op], None]:
        return lambda op: self._step(Kind.JUMP, op, op.operands, targets)

    def _choice(self, op: Op) -> None:
        before, frequency, exits = self.runs[-1], self._frequency, []
        self._frequency /= len(op.regions)
        for region in op.regions:
            start = self._start(before)
            exits += self._region(region, self._jump(op.results)) if region else [start]
        self._frequency = frequency
        self._start(*exits)

    def _loop(self, op: Op) -> None:
        """`scf.for`, `scf.while`, or an unknown op, whose regions may run any number of times."""
        known = op.name in LOOPS
        carried = op.body.args if known else []
        self._step(Kind.JUMP if known else Kind.FOREIGN, op, op.operands, carried)
        outside = self._frequency, self._loops
        self._enter(op, trips(op, self._forms))
        header = test = self._start(self.runs[-1])
        bodies, leaving = op.regions, carried
        if op.name == "scf.while":
            bodies, leaving = op.regions[1:], op.regions[1][0].args
            test = self._start(*self._region(op.regions[0], self._jump(leaving)))
        for body in filter(None, bodies):
            self._start(test)
            for last in self._region(body, self._jump(carried)) if known else self._outside_region(body):
                last.successors.append(header)
        self._frequency, self._loops = outside
        self._start(test)
        self._step(Kind.EXIT if known else Kind.FOREIGN, op, leaving, op.results)
