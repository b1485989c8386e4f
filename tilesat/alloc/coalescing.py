"""Joins values that would be copied into each other into webs, which each get one place."""

from bisect import insort
from collections.abc import Container
from dataclasses import dataclass

from tilesat.alloc.constraints import Constraints
from tilesat.alloc.flow import Flow
from tilesat.alloc.liveness import Ranges, Segments, overlaps
from tilesat.alloc.places import MASKS, tile_count
from tilesat.ir.core import Value


@dataclass(eq=False, slots=True)
class Web:
    values: list[Value]
    segments: Segments
    barred: int  # cells of ZA
    in_memory: bool


def coalesce(flow: Flow, ranges: Ranges, constraints: Constraints, in_memory: Container[Value]) -> list[Web]:
    """Takes the most frequent moves first. The webs come in the order of their first definitions."""
    webs = {}
    for value, segments in ranges.items():
        spilled = value in in_memory
        webs[value] = Web([value], list(segments), 0 if spilled else constraints.barred(value), spilled)
    for step in sorted(flow.steps, key=lambda step: -step.frequency):
        for source, target in step.moves:
            small, large = webs[source], webs[target]
            if len(small.segments) > len(large.segments):
                small, large = large, small
            if small is not large and _can_join(small, large):
                large.values += small.values
                large.barred |= small.barred
                for segment in small.segments:
                    insort(large.segments, segment)
                webs.update(dict.fromkeys(small.values, large))
    return list(dict.fromkeys(webs.values()))


def _can_join(small: Web, large: Web) -> bool:
    barred = small.barred | large.barred
    if small.in_memory != large.in_memory or all(
        mask & barred for mask in MASKS[tile_count(small.values[0])]
    ):
        return False
    return not any(overlaps(large.segments, start, end) for start, end in small.segments)
