"""Shuffles: one step along a shortest path from a requested layout to an offered one."""

from collections.abc import Iterator
from functools import lru_cache
from operator import add, sub
from typing import NamedTuple

from tilesat.ir.linear import VSCALE
from tilesat.ir.types import I1, VectorType
from tilesat.rewrites.algebra.windows import (
    PER_VSCALE,
    Layout,
    Step,
    Window,
    full_lanes,
    leading,
    run,
    times,
)

_LONGEST = 5


class Move(NamedTuple):
    """A shuffle of two registers into one of `type`. The one-input kinds ignore the second.

    zip, uzp, trn: Arm's, on groups of `grain` lanes; `half` 0 is ZIP1 and 1 is ZIP2.
    interleave, concat: twice the lanes. half, deinterleave: that half of the first input's lanes.
    repeat: a fixed register in every segment.
    table: the lane numbered by `lanes`, which are weights of the lane's bits and segment.
    On fixed registers, `lanes` numbers the input lane of each result lane, and `kind` names the
    instruction that does it: any of the above, dup, or permute for a table look-up.
    """

    kind: str
    type: VectorType
    grain: int = 1
    half: int = 0
    lanes: tuple[int, ...] = ()
    source: int = 0  # the lanes of a fixed input

    def __repr__(self) -> str:
        return f"{self.kind}{self.half + 1 if self.kind in ('zip', 'uzp', 'trn') else ''} {self.type}"


Route = tuple[Move, Window, Window]


class _Edge(NamedTuple):
    """A shuffle at bit `position` whose operands have `layout`, which gains the step `gained`."""

    kind: str
    position: int
    gained: Step | None
    layout: Layout


def _without(bits: tuple[Step, ...], position: int) -> tuple[Step, ...]:
    return bits[:position] + bits[position + 1 :]


def _grown(layout: Layout, bits: int) -> Layout:
    while len(layout.bits) < bits and layout.segment is not None:
        layout = Layout((*layout.bits, layout.segment), times(layout.segment, 2))
    return layout


def _doubles(layout: Layout) -> bool:
    """Whether the segments carry on where the highest bit leaves off."""
    return bool(layout.bits) and layout.segment == times(layout.bits[-1], 2)


def _edges(layout: Layout, goal: Layout) -> Iterator[_Edge]:
    bits, segment, _ = layout
    wanted = [step for step in goal.bits if step not in bits]
    if _doubles(layout) and not any(move % 2 for move in bits[-1]):
        wanted.append(tuple(move // 2 for move in bits[-1]))
    for position in reversed(range(len(bits))):
        rest = _without(bits, position)
        if segment is not None:
            yield _Edge("zip", position, segment, Layout((*rest, segment), times(segment, 2)))
        elif len(bits) > len(goal.bits):
            yield _Edge("zip", position, None, Layout(rest))
            continue
        for step in wanted:
            yield _Edge(
                "trn", position, step, Layout((*bits[:position], step, *bits[position + 1 :]), segment)
            )
            spread = (*bits[:position], step, *bits[position:-1])
            if segment is None:
                yield _Edge("zip", position, step, Layout((*rest, step)))
                yield _Edge("uzp", position, step, Layout(spread))
            elif _doubles(layout):
                yield _Edge("uzp", position, step, Layout(spread, bits[-1]))


def _table(layout: Layout, goal: Layout) -> tuple[int, ...] | None:
    """The weights of a look-up that finds every lane in one register of the goal's layout."""
    if layout.segment is None or goal.segment is None:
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
def _first_edge(layout: Layout, goal: Layout, length: int) -> _Edge | None:
    """How a path of at most `length` shuffles starts."""
    if max(sum(step not in goal.bits for step in layout.bits), _doublings(layout, goal), 1) <= length:
        for edge in _edges(layout, goal):
            if edge.layout == goal or _first_edge(edge.layout, goal, length - 1):
                return edge
    return _Edge("table", 0, None, goal) if length > 1 and _table(layout, goal) else None


def _shortest(layout: Layout, goal: Layout, longest: int = _LONGEST) -> _Edge | None:
    return next(filter(None, (_first_edge(layout, goal, n) for n in range(1, longest + 1))), None)


def _half(window: Window, step: Step, scaled: bool) -> int:
    """Which of two steps the origin is on. Neighbours then agree on their operands, and share them."""
    dim = leading(step)
    if dim == len(step):
        return 0
    at = window.origin[dim]
    return (at.factor(VSCALE) if scaled else at.constant) // step[dim] % 2


def _aligned(window: Window, goal: Layout) -> Window:
    """The register of the goal's layout that holds the window's first lane."""
    result = window.laid_out(goal)
    for step in goal.bits:
        if _half(window, step, scaled=False):
            result = result.shifted(times(step, -1))
    return result


@lru_cache(maxsize=1 << 12)
def _offsets(bits: tuple[Step, ...], start: Step) -> tuple[Step, ...]:
    offsets = [start]
    for step in bits:
        offsets += [tuple(map(add, offset, step)) for offset in offsets]
    return tuple(offsets)


def _lanes(window: Window) -> tuple[Step, ...]:
    return _offsets(window.bits, tuple([at.constant for at in window.origin]))


def _fixed(kind: str, window: Window, first: Window, second: Window) -> Route:
    numbers = {lane: n for n, lane in reversed(list(enumerate(_lanes(first) + _lanes(second))))}
    lanes = tuple([numbers[lane] for lane in _lanes(window)])
    return Move(kind, window.type, lanes=lanes, source=first.lanes.size), first, second


def _follow(window: Window, edge: _Edge) -> Route:
    kind, position, gained, layout = edge
    if kind == "table":
        source = window.laid_out(layout)
        return Move(kind, window.type, lanes=_table(window.layout, layout) or ()), source, source
    scalable = window.segment is not None
    first, half = window.laid_out(layout), 0
    if gained is not None and (half := _half(window, gained, scaled=scalable and kind == "zip")):
        back = times(gained, -1)
        first = first.shifted(back, PER_VSCALE) if scalable and kind == "zip" else first.shifted(back)
    if kind != "uzp":
        second = first.shifted(window.bits[position])
    else:
        second = first.shifted(window.bits[-1], PER_VSCALE) if scalable else first.shifted(window.bits[-1])
    if not scalable:
        return _fixed(kind, window, first, second)
    return Move(kind, window.type, 1 << position, half), first, second


def _interleaved(window: Window) -> Route:
    first = window.laid_out(Layout(window.bits[1:], window.segment))
    return Move("interleave", window.type), first, first.shifted(window.bits[0])


def halves(window: Window) -> Route:
    """A register as two of half its size."""
    top = window.bits[-1]
    if window.segment is None:
        first = window.laid_out(Layout(window.bits[:-1]))
        return _fixed("concat", window, first, first.shifted(top))
    if not _doubles(window.layout):
        return _interleaved(window)
    first = window.laid_out(Layout(window.bits[:-1], top))
    return Move("concat", window.type), first, first.shifted(top, PER_VSCALE)


def _half_of_larger(window: Window) -> Route:
    assert window.segment is not None
    half = _half(window, window.segment, scaled=True)
    larger = window.laid_out(_grown(window.layout, len(window.bits) + 1))
    larger = larger.shifted(times(window.segment, -half), PER_VSCALE)
    return Move("half", window.type, half=half), larger, larger


def _repeated(window: Window) -> Iterator[Route]:
    """A register whose segments are alike is a fixed one, repeated."""
    if window.segment is not None and not any(window.segment) and window.is_full and window.element != I1:
        fixed = window.laid_out(Layout(window.bits))
        yield Move("repeat", window.type), fixed, fixed


def _joined(window: Window, position: int) -> Route:
    return _follow(window, _Edge("zip", position, None, Layout(_without(window.bits, position))))


def splits(window: Window, position: int) -> Iterator[Route]:
    """Shuffles whose first operand has the lanes where one bit is 0, and whose second has the rest."""
    rest = _without(window.bits, position)
    if window.segment is None:
        # Whole registers that run further along another dimension serve the neighbours too.
        onward = times(rest[-1], 2) if rest and leading(rest[-1]) != leading(window.bits[position]) else None
        if onward and any(onward) and onward not in rest and window.is_full and window.element != I1:
            yield _follow(window, _Edge("zip", position, onward, Layout((*rest, onward))))
        else:
            yield _joined(window, position)
        return
    yield from _repeated(window)
    if position == 0:
        yield _interleaved(window)
    if window.is_wide:
        yield halves(window)
    elif window.element == I1:
        return
    elif window.is_full:
        layout = Layout((*rest, window.segment), times(window.segment, 2))
        yield _follow(window, _Edge("zip", position, window.segment, layout))
    else:
        yield _half_of_larger(window)


def _from_two(window: Window, goal: Layout) -> Route | None:
    """One shuffle, when the lanes lie in at most two registers of the goal's layout."""
    first = _aligned(window, goal)
    held = set(_lanes(first))
    missing = [lane for lane in _lanes(window) if lane not in held]
    second = first
    if missing:
        second = _aligned(window.shifted(tuple(map(sub, missing[0], _lanes(window)[0]))), goal)
        if not set(missing) <= set(_lanes(second)):
            return None
    moving = tuple(step for step in window.bits if any(step))
    in_order = not missing and window.bits[: len(moving)] == moving == goal.bits[: len(moving)]
    if in_order:
        kind = "half" if moving == window.bits else "dup"
    else:
        simple = _shortest(window.layout, goal, 1) or len(window.bits) < len(goal.bits)
        kind = "zip" if simple else "permute"
    return _fixed(kind, window, first, second)


def _fixed_routes(window: Window, goal: Layout) -> Iterator[Route]:
    direct = _from_two(window, goal)
    if direct:
        yield direct
        return
    foreign = [p for p, step in enumerate(window.bits) if any(step) and step not in goal.bits]
    spare = tuple(step for step in goal.bits if step not in window.bits)
    if spare and len(window.bits) < len(goal.bits):
        larger = Layout(window.bits + spare[: len(goal.bits) - len(window.bits)])
        source = _aligned(window, Layout(larger.bits[len(window.bits) :])).laid_out(larger)
        yield _fixed("half", window, source, source)
    elif edge := _shortest(window.layout, goal, len(foreign) + 1):
        yield _follow(window, edge)
    else:
        yield _joined(window, foreign[-1] if foreign else len(window.bits) - 1)


def _scalable_routes(window: Window, goal: Layout) -> Iterator[Route]:
    size = len(window.bits)
    if size > len(goal.bits) and window.layout == _grown(goal, size):
        yield halves(window)
    elif size > len(goal.bits) and Layout(window.bits[1:], window.segment) == _grown(goal, size - 1):
        yield _interleaved(window)
    elif window.element == I1:
        if size < len(goal.bits):
            yield _half_of_larger(window)
    elif not window.is_full:
        yield _half_of_larger(window)
    elif edge := _shortest(window.layout, _grown(goal, full_lanes(window.element).bit_length() - 1)):
        yield _follow(window, edge)
        if edge.layout != goal:
            yield from _repeated(window)
    else:
        yield from _repeated(window)


def routes(window: Window, goal: Layout) -> Iterator[Route]:
    """Shuffles that make a register from registers whose layout is nearer to the goal."""
    if window.layout == goal or window.rows is not None or goal.rows is not None:
        return
    if window.is_wide:
        yield halves(window)
    elif window.segment is None and goal.segment is None:
        yield from _fixed_routes(window, goal)
    elif window.segment is None:
        if window.bits:
            yield halves(window)
    elif goal.segment is not None:
        yield from _scalable_routes(window, goal)
    elif not any(window.segment) and window.element != I1:
        yield from _repeated(window) if window.is_full else [_half_of_larger(window)]
