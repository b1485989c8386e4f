"""The points at which each tile value is live."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from typing import TypeVar

from tilesat.alloc.flow import Flow, Run
from tilesat.ir.core import Value

# Disjoint intervals [start, end) in ascending order.
Segments = list[tuple[int, int]]
Ranges = dict[Value, Segments]
Key = TypeVar("Key")


def live_ranges(flow: Flow) -> Ranges:
    """In the order of the definitions. A value that is never read is live where it is written."""
    values = list(flow.writers)
    number = {value: position for position, value in enumerate(values)}
    ranges: Ranges = {value: [] for value in values}
    live_in, live_out = _solve(flow, number)
    ends: dict[Value, int] = {}

    def close(value: Value, start: int, end: int) -> None:
        segments = ranges[value]
        if segments and segments[-1][0] == end:
            end = segments.pop()[1]
        segments.append((start, end))

    # Walking backwards, only values that differ between neighbouring runs need a visit.
    live, point = 0, 2 * len(flow.steps)
    for run in reversed(flow.runs):
        if not run.steps:
            continue
        for value in (values[bit] for bit in bits(live ^ live_out[run])):
            if value in ends:
                close(value, point, ends.pop(value))
            else:
                ends[value] = point
        for step in reversed(run.steps):
            point = step.point
            for value in step.defs:
                close(value, point + 1, ends.pop(value, point + 2))
            for value in step.uses:
                ends.setdefault(value, point + 1)
        live = live_in[run]
    for value, end in ends.items():
        close(value, 0, end)
    for segments in ranges.values():
        segments.reverse()
    return ranges


def _solve(flow: Flow, number: dict[Value, int]) -> tuple[dict[Run, int], dict[Run, int]]:
    """The values live into and out of each run, as bit sets."""
    live_in, written = {}, {}
    for run in flow.runs:
        reads = writes = 0
        for step in reversed(run.steps):
            for value in step.defs:
                writes |= 1 << number[value]
                reads &= ~(1 << number[value])
            for value in step.uses:
                reads |= 1 << number[value]
        live_in[run], written[run] = reads, writes
    live_out = dict.fromkeys(flow.runs, 0)
    changed = True
    while changed:
        changed = False
        for run in reversed(flow.runs):
            out = 0
            for successor in run.successors:
                out |= live_in[successor]
            if out != live_out[run]:
                live_out[run], changed = out, True
                live_in[run] |= out & ~written[run]
    return live_in, live_out


def bits(mask: int) -> Iterator[int]:
    while mask:
        highest = mask.bit_length() - 1
        yield highest
        mask ^= 1 << highest


def overlaps(segments: Segments, start: int, end: int) -> bool:
    position = bisect_right(segments, (end, -1))
    return position > 0 and segments[position - 1][1] > start


def is_live(segments: Segments, point: int) -> bool:
    return overlaps(segments, point, point + 1)


def sweep(ranges: Mapping[Key, Segments]) -> Iterator[tuple[int, Key, bool]]:
    """(point, key, whether it starts) for each end of each segment. At one point, ends come first."""
    keys = list(ranges)
    events: list[tuple[int, bool, int]] = []
    for number, key in enumerate(keys):
        for start, end in ranges[key]:
            events += (start, True, number), (end, False, number)
    events.sort()
    return ((point, keys[number], starts) for point, starts, number in events)


def joined(segments: Segments) -> Segments:
    """The same points, with no segment ending where the next starts."""
    merged: Segments = []
    for start, end in segments:
        merged.append((merged.pop()[0] if merged and merged[-1][1] == start else start, end))
    return merged
