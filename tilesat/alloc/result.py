"""What an allocation did, for reports and notebooks."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tilesat.alloc.interference import interference
from tilesat.alloc.liveness import Segments
from tilesat.alloc.places import Place, Tile
from tilesat.ir.types import VectorType


class LiveRange(NamedTuple):
    """Coalesced values in one place. Step `i` reads at point `2i` and writes at point `2i + 1`."""

    name: str
    type: VectorType
    segments: Segments
    place: Place


@dataclass(frozen=True)
class FunctionAllocation:
    """The counts are of places in the code, not of executions."""

    name: str
    steps: list[str]  # the name of the op at each step
    ranges: list[LiveRange]
    spills: int  # tiles stored to the stack, or made there
    reloads: int
    copies: int
    remakes: int
    splits: int  # loops added by `split_loops`

    @property
    def tiles(self) -> list[Tile]:
        return sorted({live.place for live in self.ranges if isinstance(live.place, Tile)})

    @property
    def slots(self) -> int:
        """How many stack slots hold spilled values."""
        return len({live.place for live in self.ranges}) - len(self.tiles)

    @cached_property
    def interference(self) -> list[tuple[int, int]]:
        """The pairs of positions in `ranges` that are live together."""
        graph = interference({position: live.segments for position, live in enumerate(self.ranges)})
        return sorted((first, second) for first in graph for second in graph[first] if first < second)


@dataclass(frozen=True)
class Allocation:
    """It lists the functions that have tiles or split loops."""

    functions: list[FunctionAllocation]

    def total(self, count: str) -> int:
        """The sum of `spills`, `reloads`, `copies`, `remakes`, `splits` or `slots`."""
        return sum(getattr(function, count) for function in self.functions)
