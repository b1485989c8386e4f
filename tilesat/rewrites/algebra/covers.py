"""Covers: sets of registers that together hold all of a value that is written."""

from collections.abc import Iterator
from itertools import product
from math import prod
from typing import NamedTuple

from tilesat.ir.linear import ZERO, Linear
from tilesat.ir.types import Dim, ScalarType
from tilesat.rewrites.algebra.access import Access
from tilesat.rewrites.algebra.symbols import Counter, Hazard, least
from tilesat.rewrites.algebra.windows import (
    ONE,
    PER_VSCALE,
    Layout,
    Window,
    full_lanes,
    leading,
    power_of_two_above,
    times,
    unit,
)
from tilesat.targets import Target

_MOST_PIECES = 128  # Beyond this, loops take the place of straight-line stores.
_PIECES_A_TURN = 8


class Destination(NamedTuple):
    """A write. The rest only guides the choice of covers.

    `source` is the widest element that the value is computed from, `summed` says that it comes from
    a contraction, and `compact` asks for loops wherever they can stand.
    """

    access: Access
    element: ScalarType
    hazard: Hazard
    source: ScalarType
    summed: bool = False
    compact: bool = False

    def __repr__(self) -> str:
        return repr(self.access)


class Cover(NamedTuple):
    """Some of the pieces of a write, for one turn of its loops."""

    access: Access
    windows: tuple[Window, ...]

    def __repr__(self) -> str:
        return f"{len(self.windows)} of {self.access}"


def _layouts(destination: Destination, target: Target) -> Iterator[Layout]:
    access = destination.access
    extents, rank = access.extents, len(access.extents)
    scalable = [dim for dim, extent in enumerate(extents) if extent.scalable]
    sizes = [full_lanes(destination.element)]
    if destination.summed or (target.has("sme") and rank > 1):
        sizes.append(min(sizes[0], full_lanes(destination.source)))  # one register or slice of the source
    fixed = access.natural(Dim(sizes[0]))
    if not scalable or (fixed and not any(step[dim] for step in fixed.bits for dim in scalable)):
        long = [dim for dim, extent in enumerate(extents) if extent.size > 1]
        if fixed is None and long:
            size = min(sizes[0], power_of_two_above(extents[long[-1]].size))
            fixed = Layout.along(unit(rank, long[-1]), Dim(size))
        yield fixed or Layout(())
    if not scalable and not (target.has("sme") and destination.summed and rank > 1):
        return
    for size in sizes:
        natural = access.natural(Dim(size, True))
        if natural:
            yield natural
        if scalable and not (natural and natural.segment and any(natural.segment[dim] for dim in scalable)):
            size = min(size, power_of_two_above(extents[scalable[-1]].size))
            yield Layout.along(unit(rank, scalable[-1]), Dim(size, True))


def _trimmed(window: Window, extents: tuple[Dim, ...]) -> Window:
    """Drops an upper half that lies beyond the edge, so that nothing is computed for it."""
    while window.bits and (window.segment is None or window.segment == times(window.bits[-1], 2)):
        top, scalable = window.bits[-1], window.segment is not None
        upper = window.shifted(top, PER_VSCALE if scalable else ONE).origin[leading(top)]
        if least(upper - Linear.extent(extents[leading(top)])) < 0 or (scalable and len(window.bits) == 1):
            break
        window = window.laid_out(Layout(window.bits[:-1], top if scalable else None))
    return window


def _cover(destination: Destination, layout: Layout, target: Target) -> tuple[tuple[Counter, ...], Cover]:
    extents = destination.access.extents
    segment = layout.segment or (0,) * len(extents)
    spans = [1 << sum(bool(step[dim]) for step in layout.bits) for dim in range(len(extents))]
    turns: dict[int, Dim] = {}
    starts: list[list[Linear]] = []
    for dim, (extent, span) in enumerate(zip(extents, spans, strict=True)):
        if extent.scalable and not segment[dim]:
            # On SME a loop walks one tile's slices, and neighbouring tiles share it.
            span = max(segment) if target.has("sme") and any(segment) else extent.size
            turns[dim] = Dim(span, True)
        stride = PER_VSCALE if extent.scalable or segment[dim] else ONE
        starts.append([stride * at for at in range(0, extent.size, span)])
    most = 1 if destination.compact else _MOST_PIECES
    if prod(map(len, starts)) > most:
        for dim in range(len(extents)):
            fixed = dim not in turns and not segment[dim]
            if fixed and len(starts[dim]) > 1 and prod(map(len, starts)) > min(most, _PIECES_A_TURN):
                turns[dim], starts[dim] = Dim(len(starts[dim])), [ZERO]
    counters = tuple(Counter(turns[dim], dim, destination.hazard, len(turns) > 1) for dim in sorted(turns))
    for counter in counters:
        starts[counter.dim] = [at + Linear.of(counter, spans[counter.dim]) for at in starts[counter.dim]]
    windows = tuple(Window(destination.element, origin, *layout) for origin in product(*starts))
    if not (target.has("sme") and layout.segment):
        windows = tuple(_trimmed(window, extents) for window in windows)
    return counters, Cover(destination.access, windows)


def covers(destination: Destination, target: Target) -> Iterator[tuple[tuple[Counter, ...], Cover]]:
    """Each way to write a value: a nest of loops, and the pieces of one turn."""
    for layout in dict.fromkeys(_layouts(destination, target)):
        yield _cover(destination, layout, target)
