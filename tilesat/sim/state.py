"""Everything that a running program can change, apart from its SSA values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from tilesat.ir.core import Op, Value
from tilesat.sim.errors import LimitError, PoisonError
from tilesat.sim.memory import Buffer, Memory
from tilesat.sim.memrefs import MemRef
from tilesat.sim.values import Poisoned
from tilesat.sim.za import ZA


class Limits(NamedTuple):
    """For one call. A step is an op that runs, and a further one for every 256 lanes that it makes."""

    steps: int = 10_000_000
    memory: int = 1 << 29
    call_depth: int = 100


LANES_PER_STEP = 256
MOST_LANES = 1 << 24  # that one op makes
_LAST_SOURCE = 255  # shared by all the sources for which a byte has no room


class Source(NamedTuple):
    """Where poison came from, and what to call it."""

    op: Op | None
    what: str


class Effect(NamedTuple):
    """An unknown op that ran. Arrays are copies, and masked where they are poison."""

    name: str
    op: Op
    operands: list[Any]


class Snapshot(NamedTuple):
    """The moment after an op. `value` gives any value defined so far, masked where it is poison."""

    op: Op
    za: ZA
    value: Callable[[Value], Any]


Unknown = Callable[[Op, list[Any]], Sequence[Any]] | Literal["arbitrary"] | None


@dataclass(eq=False)
class State:
    limits: Limits
    vscale: int
    unknown: Unknown
    after_op: Callable[[Snapshot], None] | None
    lenient: bool = False  # whether poison may be printed
    steps_left: int = 0
    depth: int = 0
    stack: list[Buffer] = field(default_factory=list)
    globals: dict[Op, MemRef] = field(default_factory=dict)
    output: list[str] = field(default_factory=list)
    trace: list[Effect] = field(default_factory=list)
    sources: dict[Source, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.memory = Memory(self.limits.memory)
        self.za = ZA(self.vscale)

    def reset(self, vscale: int, lenient: bool) -> None:
        self.vscale, self.lenient, self.steps_left, self.depth = vscale, lenient, self.limits.steps, 0
        self.stack, self.globals, self.output, self.trace = [], {}, [], []
        self.memory.clear()

    def spend(self, steps: int) -> None:
        self.steps_left -= steps
        if self.steps_left < 0:
            raise self.out_of_steps()

    def out_of_steps(self) -> LimitError:
        return LimitError(f"needs more than the limit of {self.limits.steps:,} simulated steps")

    def spend_lanes(self, lanes: int) -> None:
        self.spend(lanes // LANES_PER_STEP)

    def print(self, text: str) -> None:
        self.memory.reserve(len(text) + 64)
        self.output.append(text)

    def unwind(self, height: int) -> None:
        """Frees what was put on the stack above this height."""
        while len(self.stack) > height:
            self.memory.free(self.stack.pop())

    def source(self, op: Op | None, what: str) -> int:
        """The number that marks poison from this op in shadows."""
        return self.sources.setdefault(Source(op, what), min(len(self.sources) + 1, _LAST_SOURCE))

    def source_of(self, value: Poisoned) -> tuple[Source, str]:
        """The source of the first poison lane, and that lane's position as text."""
        shadow = np.asarray(value.shadow)
        position = np.argwhere(shadow)[0].tolist()
        number = int(shadow[tuple(position)])
        source = Source(None, "poison") if number == _LAST_SOURCE else list(self.sources)[number - 1]
        return source, f" at {position}" if position else ""

    def misuse(self, value: Poisoned, verb: str = "depends on") -> PoisonError:
        """The error of an op that needs a defined value."""
        (op, what), position = self.source_of(value)
        line = "" if op is None or op.location is None else f" on line {op.location.line}"
        return PoisonError(f"{verb} {what}{position}" + ("" if op is None else f" from '{op.name}'{line}"))
