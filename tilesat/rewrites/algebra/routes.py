"""Shuffles: one step from a requested register towards an offered layout, with its operands' windows."""

from collections.abc import Iterator
from functools import lru_cache
from operator import add, sub
from typing import NamedTuple

from tilesat.ir.linear import VSCALE
from tilesat.ir.types import I1, VectorType
from tilesat.rewrites.algebra.paths import Edge, doubles, grown, shortest, table_weights, without
from tilesat.rewrites.algebra.windows import (
    PER_VSCALE,
    Layout,
    Step,
    Window,
    full_lanes,
    leading,
    times,
)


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


def _follow(window: Window, edge: Edge) -> Route:
    kind, position, gained, layout = edge
    if kind == "table":
        source = window.laid_out(layout)
        return Move(kind, window.type, lanes=table_weights(window.layout, layout) or ()), source, source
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
    if not doubles(window.layout):
        return _interleaved(window)
    first = window.laid_out(Layout(window.bits[:-1], top))
    return Move("concat", window.type), first, first.shifted(top, PER_VSCALE)


def _half_of_larger(window: Window) -> Route:
    assert window.segment is not None
    half = _half(window, window.segment, scaled=True)
    larger = window.laid_out(grown(window.layout, len(window.bits) + 1))
    larger = larger.shifted(times(window.segment, -half), PER_VSCALE)
    return Move("half", window.type, half=half), larger, larger


def _repeated(window: Window) -> Iterator[Route]:
    """A register whose segments are alike is a fixed one, repeated."""
    if window.segment is not None and not any(window.segment) and window.is_full and window.element != I1:
        fixed = window.laid_out(Layout(window.bits))
        yield Move("repeat", window.type), fixed, fixed


def _joined(window: Window, position: int) -> Route:
    return _follow(window, Edge("zip", position, None, Layout(without(window.bits, position))))


def splits(window: Window, position: int) -> Iterator[Route]:
    """Shuffles whose first operand has the lanes where one bit is 0, and whose second has the rest."""
    rest = without(window.bits, position)
    if window.segment is None:
        # Whole registers that run further along another dimension serve the neighbours too.
        onward = times(rest[-1], 2) if rest and leading(rest[-1]) != leading(window.bits[position]) else None
        if onward and any(onward) and onward not in rest and window.is_full and window.element != I1:
            yield _follow(window, Edge("zip", position, onward, Layout((*rest, onward))))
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
        yield _follow(window, Edge("zip", position, window.segment, layout))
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
        simple = shortest(window.layout, goal, 1) or len(window.bits) < len(goal.bits)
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
    elif edge := shortest(window.layout, goal, len(foreign) + 1):
        yield _follow(window, edge)
    else:
        yield _joined(window, foreign[-1] if foreign else len(window.bits) - 1)


def _scalable_routes(window: Window, goal: Layout) -> Iterator[Route]:
    size = len(window.bits)
    if size > len(goal.bits) and window.layout == grown(goal, size):
        yield halves(window)
    elif size > len(goal.bits) and Layout(window.bits[1:], window.segment) == grown(goal, size - 1):
        yield _interleaved(window)
    elif window.element == I1:
        if size < len(goal.bits):
            yield _half_of_larger(window)
    elif not window.is_full:
        yield _half_of_larger(window)
    elif edge := shortest(window.layout, grown(goal, full_lanes(window.element).bit_length() - 1)):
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
