"""Where a read or a write is in memory, and which layouts are contiguous there."""

from typing import NamedTuple

from tilesat.ir.core import Value
from tilesat.ir.linear import ZERO, Linear
from tilesat.ir.types import Dim
from tilesat.rewrites.algebra.symbols import Counter, Measure, Point, unknowns
from tilesat.rewrites.algebra.windows import Index, Layout, Step, Window, unit


class Address(NamedTuple):
    """An element of a memref. `state` is when its memory last may have changed."""

    memref: Value
    indices: Index
    state: Point

    def __repr__(self) -> str:
        return f"{self.memref}{list(self.indices)}"


class Access(NamedTuple):
    """Logical dimension `d` runs along dimension `dims[d]` of the memref, from `start`.

    `extents` guides the choice of layouts, and `boxed` says that the mask is a `Box`, which spares
    the general rules. Neither changes the meaning: the mask alone says which lanes touch memory.
    """

    start: Address
    dims: tuple[int, ...]
    strides: tuple[int | None, ...]  # of each logical dimension, where static
    extents: tuple[Dim, ...]
    boxed: bool = True

    def __repr__(self) -> str:
        return f"{self.start} {'x'.join(map(str, self.extents))}"

    @property
    def where(self) -> object:
        return self.start.memref, self.start.indices, self.dims

    def address(self, index: Index) -> Address:
        indices = list(self.start.indices)
        for dim, at in zip(self.dims, index, strict=True):
            indices[dim] += at
        return Address(self.start.memref, tuple(indices), self.start.state)

    def distance(self, step: Step) -> Linear:
        """In elements."""
        total = ZERO
        for move, dim, stride in zip(step, self.dims, self.strides, strict=True):
            if move:
                total = total.plus(
                    Linear.of(Measure("stride", self.start.memref, dim)) if stride is None else stride, move
                )
        return total

    def spaced(self, window: Window, stride: int = 1) -> int:
        """How many of the window's steps, from the lowest, put its lanes `stride` elements apart."""
        for bit, step in enumerate(window.steps):
            if self.distance(step) != (stride << bit, ()):
                return bit
        return len(window.steps)

    def is_contiguous(self, window: Window, stride: int = 1) -> bool:
        return self.spaced(window, stride) == len(window.steps)

    def natural(self, lanes: Dim) -> Layout | None:
        """The layout of up to this many consecutive elements, if elements are consecutive at all."""
        rank, steps = len(self.dims), list[Step]()
        wanted = lanes.size.bit_length() - (not lanes.scalable)
        dim, taken = None, 1
        while len(steps) < wanted:
            if dim is None or (taken >= self.extents[dim].size and not self.extents[dim].scalable):
                size = 1 << len(steps)
                following = [d for d in range(rank) if self.strides[d] == size and self.extents[d] != Dim(1)]
                if following:
                    dim, taken = following[-1], 1
                elif dim is None:
                    return None
                elif not lanes.scalable:
                    break
            steps.append(unit(rank, dim, taken))
            taken *= 2
        return Layout(tuple(steps[:-1]), steps[-1]) if lanes.scalable else Layout(tuple(steps))

    def is_overtaken(self, window: Window) -> bool:
        """Whether earlier turns of a store's loop may have overwritten what this window reads."""
        return any(
            self.where != counter.hazard.own or not _stays_in_turn(window, counter)
            for counter in unknowns(window.origin)
            if isinstance(counter, Counter) and counter.hazard and self.start.memref in counter.hazard.memrefs
        )


def _stays_in_turn(window: Window, counter: Counter) -> bool:
    """Whether the window lies in a row that this very turn writes."""
    if counter.nested or any(step[counter.dim] for step in window.steps):
        return False
    rest = window.origin[counter.dim] - Linear.of(counter)
    turns = Linear.extent(counter.turns)
    blocks = (rest.terms[0][1] if rest.terms else rest.constant) // counter.turns.size
    return rest == turns * blocks
