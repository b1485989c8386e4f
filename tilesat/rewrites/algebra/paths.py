"""The shortest path of zips, unzips and transposes from one layout to another."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from tilesat.rewrites.algebra.windows import (
    Layout,
    Step,
    run,
    times,
)

_LONGEST = 5


class Edge(NamedTuple):
    """A shuffle at bit `position` whose operands have `layout`, which gains the step `gained`."""

    kind: str
    position: int
    gained: Step | None
    layout: Layout


def without(bits: tuple[Step, ...], position: int) -> tuple[Step, ...]:
    return bits[:position] + bits[position + 1 :]


def grown(layout: Layout, bits: int) -> Layout:
    while len(layout.bits) < bits and layout.segment is not None:
        layout = Layout((*layout.bits, layout.segment), times(layout.segment, 2))
    return layout


def doubles(layout: Layout) -> bool:
    """Whether the segments carry on where the highest bit leaves off."""
    return bool(layout.bits) and layout.segment == times(layout.bits[-1], 2)


def _edges(layout: Layout, goal: Layout) -> Iterator[Edge]:
    bits, segment, _ = layout
    wanted = [step for step in goal.bits if step not in bits]
    if doubles(layout) and not any(move % 2 for move in bits[-1]):
        wanted.append(tuple(move // 2 for move in bits[-1]))
    for position in reversed(range(len(bits))):
        rest = without(bits, position)
        if segment is not None:
            yield Edge("zip", position, segment, Layout((*rest, segment), times(segment, 2)))
        elif len(bits) > len(goal.bits):
            yield Edge("zip", position, None, Layout(rest))
            continue
        for step in wanted:
            yield Edge(
                "trn", position, step, Layout((*bits[:position], step, *bits[position + 1 :]), segment)
            )
            spread = (*bits[:position], step, *bits[position:-1])
            if segment is None:
                yield Edge("zip", position, step, Layout((*rest, step)))
                yield Edge("uzp", position, step, Layout(spread))
            elif doubles(layout):
                yield Edge("uzp", position, step, Layout(spread, bits[-1]))


def table_weights(layout: Layout, goal: Layout) -> tuple[int, ...] | None:
    """The weights of a look-up that finds every lane in one register of the goal's layout."""
    if layout.segment is None or goal.segment is None or not layout.bits:  # TBL has no 128-bit lanes.
        return None
    steps = (*goal.bits, goal.segment)
    if steps == run((1,), 1 << len(steps)):  # In one dimension, any steps will do that stay inside.
        *bits, segment = (move for (move,) in (*layout.bits, layout.segment))
        inside = min(segment, *bits) >= 0 and sum(bits) < goal.segment[0] >= segment
        return (*bits, segment) if inside else None
    weights = {step: 1 << bit for bit, step in enumerate(steps)} | {(0,) * len(goal.segment): 0}
    moving = [step for step in layout.bits if any(step)]
    if len(set(moving)) < len(moving) or not all(step in goal.bits for step in moving):
        return None
    if any(layout.segment):
        # Segments count on through the goal's higher lanes, which must be evenly spaced and theirs alone.
        higher = steps[steps.index(layout.segment) :] if layout.segment in steps else ()
        if not higher or higher != run(layout.segment, 1 << len(higher)) or set(higher) & set(moving):
            return None
    return tuple(weights[step] for step in (*layout.bits, layout.segment))


def _doublings(layout: Layout, goal: Layout) -> int:
    """How many shuffles the segment's step needs, as each doubles or halves it."""
    if layout.segment is None or goal.segment is None:
        return 0
    pairs = ((layout.segment, goal.segment), (goal.segment, layout.segment))
    return next((n for n in range(_LONGEST) for a, b in pairs if times(a, 1 << n) == b), _LONGEST + 1)


@lru_cache(maxsize=1 << 14)
def _first_edge(layout: Layout, goal: Layout, length: int) -> Edge | None:
    """How a path of at most `length` shuffles starts."""
    if max(sum(step not in goal.bits for step in layout.bits), _doublings(layout, goal), 1) <= length:
        for edge in _edges(layout, goal):
            if edge.layout == goal or _first_edge(edge.layout, goal, length - 1):
                return edge
    return Edge("table", 0, None, goal) if length > 1 and table_weights(layout, goal) else None


def shortest(layout: Layout, goal: Layout, longest: int = _LONGEST) -> Edge | None:
    return next(filter(None, (_first_edge(layout, goal, n) for n in range(1, longest + 1))), None)
