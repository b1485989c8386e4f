"""Windows: which element of a logical value each lane of a register or a tile holds."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from tilesat.ir.linear import VSCALE, ZERO, Linear
from tilesat.ir.types import I1, Dim, ScalarType, VectorType, integer, tile_type
from tilesat.rewrites.algebra.symbols import unknowns

Step = tuple[int, ...]  # a move in each logical dimension; all zeros repeats an element
Index = tuple[Linear, ...]

SEGMENT_BITS = 128
ONE, PER_VSCALE = Linear(1), Linear.of(VSCALE)


def unit(rank: int, dim: int, length: int = 1) -> Step:
    return tuple(length if d == dim else 0 for d in range(rank))


def times(step: Step, factor: int) -> Step:
    return tuple([move * factor for move in step])


def run(step: Step, lanes: int) -> tuple[Step, ...]:
    """The steps of a power of two of lanes, each one `step` after the last."""
    return tuple([times(step, 1 << bit) for bit in range(lanes.bit_length() - 1)])


def leading(step: Step) -> int:
    """The first dimension that a step moves along, or the rank when it stands still."""
    return next((dim for dim, move in enumerate(step) if move), len(step))


def moved(index: Index, step: Step, count: Linear) -> Index:
    return tuple([at.plus(count, move) if move else at for at, move in zip(index, step, strict=True)])


def power_of_two_above(count: int) -> int:
    return 1 << (count - 1).bit_length()


def full_lanes(element: ScalarType) -> int:
    """How many lanes fill a 128-bit segment. A predicate has one for each byte."""
    return max(1, SEGMENT_BITS // max(8, power_of_two_above(element.bits)))


@cache
def register_type(lanes: Dim, element: ScalarType) -> VectorType:
    return VectorType((lanes,), element)


class Layout(NamedTuple):
    """A lane's number is a segment, below vscale, followed by bits. Each of these has a step.

    `bits` starts at the lowest. A fixed-length register has no `segment`. A tile also has `rows`,
    the step from one row to the next.
    """

    bits: tuple[Step, ...]
    segment: Step | None = None
    rows: Step | None = None

    @staticmethod
    def along(step: Step, lanes: Dim) -> "Layout":
        return Layout(run(step, lanes.size), times(step, lanes.size) if lanes.scalable else None)


def tile_layout(side: Dim, vertical: bool = False) -> Layout:
    """A square of a matrix, whose rows are the tile's rows, or its columns if `vertical`."""
    rows, columns = ((0, 1), (1, 0)) if vertical else ((1, 0), (0, 1))
    return Layout.along(columns, side)._replace(rows=rows)


class Window(NamedTuple):
    """A layout placed at `origin`. The lowest `group` bits of a tile share one tile element.

    Logical values are defined at every index, inside their shape or not, so every lane has a value.
    """

    element: ScalarType
    origin: Index
    bits: tuple[Step, ...]
    segment: Step | None = None
    rows: Step | None = None
    group: int = 0

    @staticmethod
    def single(element: ScalarType, rank: int) -> "Window":
        return Window(element, (ZERO,) * rank, ())

    @property
    def layout(self) -> Layout:
        return Layout(self.bits, self.segment, self.rows)

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.bits if self.segment is None else (*self.bits, self.segment)

    @property
    def lanes(self) -> Dim:
        return Dim(1 << len(self.bits), self.segment is not None)

    @property
    def side(self) -> Dim:
        """The number of rows, and of columns, of a tile."""
        return Dim(1 << (len(self.bits) - self.group), True)

    @property
    def columns(self) -> Step:
        """The step from one column of a tile to the next."""
        return self.steps[self.group]

    @property
    def type(self) -> VectorType:
        if self.rows is None:
            return register_type(self.lanes, self.element)
        return tile_type(integer(self.element.bits << self.group) if self.group else self.element)

    @property
    def is_full(self) -> bool:
        return 1 << len(self.bits) == full_lanes(self.element)

    @property
    def is_wide(self) -> bool:
        return 1 << len(self.bits) > full_lanes(self.element)

    @property
    def is_uniform(self) -> bool:
        return not any(map(any, self.steps))

    @property
    def is_static(self) -> bool:
        return not unknowns(self.origin)

    @property
    def as_mask(self) -> "Window":
        return self.of(I1)

    def of(self, element: ScalarType) -> "Window":
        return Window(element, self.origin, self.bits, self.segment, self.rows, self.group)

    def shifted(self, step: Step, count: Linear = ONE) -> "Window":
        origin = moved(self.origin, step, count)
        return Window(self.element, origin, self.bits, self.segment, self.rows, self.group)

    def laid_out(self, layout: Layout) -> "Window":
        return Window(self.element, self.origin, *layout)

    def __repr__(self) -> str:
        steps = " ".join(map(_show, self.bits)) + (
            "" if self.segment is None else f" | {_show(self.segment)}"
        )
        rows = "" if self.rows is None else f" rows {_show(self.rows)}"
        return f"{self.element}[{steps}]{rows} at {list(self.origin)}"


def _show(step: Step) -> str:
    return "+".join(f"{move if move != 1 else ''}d{dim}" for dim, move in enumerate(step) if move) or "0"


class Indexing(NamedTuple):
    """An affine map: `offset`, plus `steps[d]` for each unit of the index's dimension `d`."""

    steps: tuple[Step, ...]
    offset: Index

    @staticmethod
    def picking(rank: int, picks: Sequence[int | None], offset: Index | None = None) -> "Indexing":
        """The map whose result `j` is dimension `picks[j]` of the index, or 0 for None."""
        steps = tuple(tuple(int(pick == dim) for pick in picks) for dim in range(rank))
        return Indexing(steps, (ZERO,) * len(picks) if offset is None else offset)

    @staticmethod
    def shifting(offset: Index) -> "Indexing":
        return Indexing.picking(len(offset), range(len(offset)), offset)

    @property
    def is_identity(self) -> bool:
        return self == Indexing.shifting((ZERO,) * len(self.steps))

    def step(self, step: Step) -> Step:
        total = [0] * len(self.offset)
        for move, image in zip(step, self.steps, strict=True):
            if move:
                for dim, length in enumerate(image):
                    total[dim] += move * length
        return tuple(total)

    def image(self, index: Index) -> Index:
        result = self.offset
        for at, step in zip(index, self.steps, strict=True):
            if at != ZERO:
                result = moved(result, step, at)
        return result

    def then(self, second: "Indexing") -> "Indexing":
        return Indexing(tuple(map(second.step, self.steps)), second.image(self.offset))

    def window(self, window: Window) -> Window:
        segment = None if window.segment is None else self.step(window.segment)
        rows = None if window.rows is None else self.step(window.rows)
        bits = tuple(map(self.step, window.bits))
        return Window(window.element, self.image(window.origin), bits, segment, rows, window.group)
