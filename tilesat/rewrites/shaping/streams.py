"""Finds the operands that a reduction loop reads depth after depth."""

from typing import NamedTuple

from tilesat.ir.code import Forms
from tilesat.ir.core import Op, Value
from tilesat.ir.linear import Linear
from tilesat.ir.types import Dim
from tilesat.rewrites.shaping.access import READS, Access, Limits, access_of, pads_with_zero
from tilesat.rewrites.shaping.matrix import Matrix


class Stream(NamedTuple):
    """Lanes by depths, where depth number `k` is read when the loop's counter is `k`.

    Lanes are below `counts` and depths below `ends`. Other elements read as zero.
    """

    source: Matrix
    lanes: Dim
    counts: Limits
    ends: Limits

    @property
    def values(self) -> list[Value]:
        return self.source.block(self.lanes, Dim(1), (self.counts, self.ends)).values


class Sip(NamedTuple):
    """One read of a stream: `depth` depths, from `offset` past the counter."""

    read: Op
    access: Access
    offset: int
    depth: int


def _sip(read: Op, counter: Value, known: Forms) -> tuple[Stream, Sip] | None:
    access = access_of(read, known) if read.name in READS else None
    if access is None or access.element.bits not in (8, 16, 32, 64):
        return None
    if any(access.box) and not pads_with_zero(read):
        return None
    moving = [axis for axis, index in enumerate(access.indices) if index.factor(counter)]
    if len(moving) != 1 or access.indices[moving[0]].factor(counter) != 1:
        return None
    deep, depth = moving[0], access.extent(moving[0])
    picked = {pick: d for d, pick in enumerate(access.picks) if pick is not None}
    others = [
        pick for pick, d in picked.items() if pick != deep and (access.dims[d] != Dim(1) or access.box[d])
    ]
    if len(others) != 1 or depth.terms:
        return None
    offset = access.indices[deep].constant
    here = Linear.of(counter) + offset
    ends = tuple(limit + here for limit in access.box[picked[deep]]) if deep in picked else ()
    source = Matrix(access.memref, access.indices, (others[0], deep)).at(0, here * -1)
    lanes = picked[others[0]]
    stream = Stream(source, access.dims[lanes], access.box[lanes], ends)
    return stream, Sip(read, access, offset, depth.constant)


def streams_of(loop: Op, step: int, varying: set[Value], known: Forms) -> dict[Stream, list[Sip]]:
    """The streams of which each turn reads exactly the next `step` depths."""
    found: dict[Stream, list[Sip]] = {}
    for op in loop.body.ops:
        if (pair := _sip(op, loop.body.args[0], known)) and varying.isdisjoint(pair[0].values):
            found.setdefault(pair[0], []).append(pair[1])
    streams = {}
    for stream, sips in found.items():
        first, depth = min(sip.offset for sip in sips), sips[0].depth
        offsets = sorted({sip.offset - first for sip in sips})
        is_even = all(sip.depth == depth for sip in sips) and len(offsets) * depth == step
        if is_even and offsets == list(range(0, step, depth)):
            moved = stream._replace(
                source=stream.source.at(0, first), ends=tuple(x - first for x in stream.ends)
            )
            streams[moved] = [sip._replace(offset=sip.offset - first) for sip in sips]
    return streams
