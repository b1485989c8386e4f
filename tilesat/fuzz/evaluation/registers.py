"""Terms that make registers and tiles."""

from collections.abc import Callable

import numpy as np

from tilesat.fuzz.evaluation.arithmetic import elementwise
from tilesat.fuzz.evaluation.logical import folded, grid, within
from tilesat.fuzz.evaluation.world import WHOLE, Evaluator, expect, means
from tilesat.ir.linear import VSCALE, Linear
from tilesat.ir.types import I1, Dim, VectorType
from tilesat.rewrites.algebra.limits import Predicate
from tilesat.rewrites.algebra.routes import Move
from tilesat.rewrites.algebra.symbols import Counter
from tilesat.rewrites.algebra.windows import Window
from tilesat.rewrites.terms import dialect, logical, machine
from tilesat.rewrites.terms.language import Term
from tilesat.rewrites.terms.machine import (
    Cut,
    Filled,
    Indexed,
    Lane,
    Portion,
    Progression,
    Typed,
)
from tilesat.sim.values import Array, dtype_of


def _digits(e: Evaluator, lanes: Dim) -> Array:
    """The bits of each lane's number, from the lowest, and then its segment if it has one."""
    numbers, bits = np.arange(lanes.at(e.vscale)), lanes.size.bit_length() - 1
    rows = [numbers >> bit & 1 for bit in range(bits)] + [numbers >> bits] * lanes.scalable
    return np.array(rows, np.int64).reshape(len(rows), len(numbers))


def points_of(e: Evaluator, window: Window) -> Array:
    """The index that each lane holds, row after row."""
    steps = [*window.bits, *([] if window.segment is None else [window.segment])]
    moves = np.array(steps, np.int64).reshape(len(steps), len(window.origin))
    points = e.index(window.origin) + moves.T @ _digits(
        e, Dim(1 << len(window.bits), window.segment is not None)
    )
    if window.rows is None:
        return points
    rows = np.outer(window.rows, np.arange(points.shape[1] >> window.group))
    return (points[:, None] + rows[..., None]).reshape(len(points), rows.shape[1] * points.shape[1])


@means(WHOLE, logical.View)
def _view(e: Evaluator, window: Window, x: Term) -> Array:
    lanes = e.at(x, points_of(e, window), window.element)
    if window.rows is None:
        return lanes
    columns = np.array(window.steps[window.group :]).reshape(
        len(window.steps) - window.group, len(window.origin)
    )
    expect((columns[1:] == 2 * columns[:-1]).all(), "a tile whose columns are evenly spaced")
    tile = np.ascontiguousarray(lanes).reshape(window.side.at(e.vscale), -1)
    return tile.view(dtype_of(window.type.element)) if window.group else tile


@means(WHOLE, logical.Lanes, machine.Below)
def _lanes(e: Evaluator, predicate: Predicate) -> Array:
    return within(e, predicate.limits, _digits(e, predicate.lanes))


@means(WHOLE, dialect.TileMask)
def _tile_mask(e: Evaluator, corner: dialect.Corner) -> Array:
    return within(e, corner.limits, grid(shape := corner.type.shape(e.vscale))).reshape(shape)


@means(WHOLE, machine.Fill)
def _fill(e: Evaluator, filled: Filled) -> Array:
    return e.typed(e.splat(filled.scalar, filled.type.dims[0].at(e.vscale)), filled.type)


@means(WHOLE, machine.Indices)
def _indices(e: Evaluator, progression: Progression) -> Array:
    type_, start, weights = progression
    return np.asarray(e.number(start) + e.index(weights)[:, 0] @ _digits(e, type_.dims[0])).astype(
        dtype_of(type_.element)
    )


@means(WHOLE, machine.Given)
def _given(e: Evaluator, portion: Portion) -> Array:
    type_, argument, offset, lanes = portion
    shape = type_.shape(e.vscale)
    points = np.array([lanes]) if lanes else grid(shape) + offset * e.vscale
    sizes = np.array([[dim.at(e.vscale)] for dim in argument.dims])
    expect(((points >= -bool(lanes)) & (points < sizes)).all(), "lanes inside the argument")
    expect(bool(lanes) != argument.dims[-1].scalable, "a list of lanes for a fixed argument only")
    expect(offset % type_.dims[0].size == 0, "an aligned run of lanes")
    return e.typed(e.argument(argument, points).reshape(shape), type_)


@means(WHOLE, machine.Op1, machine.Op2, machine.Op3)
def _applied(e: Evaluator, typed: Typed, *operands: Term) -> Array:
    result = elementwise(e, typed.operation, [e.value(x) for x in operands])
    return e.typed(result, VectorType((typed.lanes,), typed.operation.result))


@means(WHOLE, machine.Across)
def _across(e: Evaluator, typed: Typed, x: Term, acc: Term) -> Array:
    element = typed.operation.result
    terms, start = (
        e.value(x, VectorType((typed.lanes,), element)),
        e.value(acc, VectorType((Dim(1),), element)),
    )
    return folded(e, typed.operation, start, terms[:, None], np.ones((len(terms), 1), bool))


def _zipped(parts: list[Array], grain: int) -> Array:
    return np.stack([part.reshape(-1, grain) for part in parts], axis=1).reshape(len(parts), -1)


@means(WHOLE, machine.Shuffle)
def _shuffle(e: Evaluator, move: Move, first: Term, second: Term) -> Array:
    x, y, kind, half = e.value(first), e.value(second), move.kind, move.half
    expect(x.ndim == 1 and (x.shape, x.dtype) == (y.shape, y.dtype), "two registers of one type")
    if not move.type.scalable:
        expect(move.source in (0, len(x)) and min(move.lanes) >= 0, "lanes that its inputs have")
        result = np.concatenate([x, y])[list(move.lanes)]
    elif kind in ("zip", "interleave"):
        result = _zipped([x, y], move.grain)[half if kind == "zip" else slice(None)]
    elif kind == "uzp":
        result = np.concatenate([x, y]).reshape(-1, 2, move.grain)[:, half]
    elif kind == "trn":
        result = _zipped([part.reshape(-1, 2, move.grain)[:, half] for part in (x, y)], move.grain)
    elif kind == "table":
        result = x[np.array(move.lanes) @ _digits(e, move.type.dims[0])]
    elif kind == "half":
        result = x.reshape(2, -1)[half]
    elif kind == "deinterleave":
        result = x.reshape(-1, 2)[:, half]
    else:
        result = np.concatenate({"concat": [x, y], "repeat": [x] * e.vscale}[kind])
    return e.typed(result.ravel(), move.type)


@means(WHOLE, machine.ZipGroup2, machine.ZipGroup4)
def _zip_group(e: Evaluator, move: Move, *parts: Term) -> tuple[Array, ...]:
    expect(move.type.scalable and move.type.element != I1, "scalable registers of data")
    expect(
        move.grain * len(parts) <= move.type.dims[0].size, "a grain of each operand in the shortest register"
    )
    return tuple(_zipped([e.value(part, move.type) for part in parts], move.grain))


@means(WHOLE, machine.Part)
def _part(e: Evaluator, position: int, group: Term) -> Array:
    registers: tuple[Array, ...] = e.value(group)
    expect(0 <= position < len(registers), "a register of the group")
    return registers[position]


def _checked(e: Evaluator, at: Linear, count: int) -> int:
    expect(0 <= (number := e.number(at)) < count, f"a lane or a slice below {count}, not {number}")
    return number


@means(WHOLE, machine.Pick)
def _pick(e: Evaluator, indexed: Indexed, x: Term) -> Array:
    lanes = e.value(x)
    return e.typed(
        lanes[[_checked(e, indexed.at, len(lanes))] * indexed.type.dims[0].at(e.vscale)], indexed.type
    )


@means(WHOLE, machine.While)
def _while(e: Evaluator, indexed: Indexed) -> Array:
    return np.arange(indexed.type.dims[0].at(e.vscale)) < e.number(indexed.at)


@means(WHOLE, machine.Psel)
def _psel(e: Evaluator, at: Linear, p: Term, q: Term) -> Array:
    chosen, tested = e.value(p), e.value(q)
    expect(all(len(x) / e.vscale in (2, 4, 8, 16) for x in (chosen, tested)), "predicate registers")
    return np.asarray(chosen & tested[_checked(e, at, len(tested))])


@means(WHOLE, machine.Zero)
def _zero(e: Evaluator, type_: VectorType) -> Array:
    expect(type_.is_tile, "a tile")
    return np.zeros(type_.shape(e.vscale), dtype_of(type_.element))


def _require_cut(cut: Cut) -> None:
    side, (lanes,) = cut.tile.dims[0], cut.lanes.dims
    expect(
        cut.tile.is_tile and lanes.scalable and lanes.size * cut.lanes.element.bits == 128, "a tile's slice"
    )
    own = [
        Linear.of(symbol) for symbol in cut.at.symbols if isinstance(symbol, Counter) and symbol.turns == side
    ]
    batched = cut.batch in (2, 4) and cut.batch <= side.size and own == [cut.at]
    expect(cut.batch == 1 or batched, "a batch of 2 or 4 in a loop over the whole tile")


@means(WHOLE, machine.Slice)
def slice_of(e: Evaluator, cut: Cut, x: Term) -> Array:
    _require_cut(cut)
    tile = e.value(x, cut.tile)
    line = (tile.T if cut.vertical else tile)[_checked(e, cut.at, len(tile))]
    return np.ascontiguousarray(line).view(dtype_of(cut.lanes.element))


@means(WHOLE, machine.WithSlice)
def _with_slice(e: Evaluator, cut: Cut, x: Term, old: Term) -> Array:
    _require_cut(cut)
    tile: Array = e.value(old, cut.tile).copy()
    line = np.ascontiguousarray(e.value(x, cut.lanes)).view(tile.dtype)
    (tile.T if cut.vertical else tile)[_checked(e, cut.at, len(tile))] = line
    return tile


@means(WHOLE, machine.Slices)
def _slices(e: Evaluator, cut: Cut, x: Term) -> Array:
    return stacked(e, cut, lambda: e.value(x, cut.lanes))


def stacked(e: Evaluator, cut: Cut, line: Callable[[], Array]) -> Array:
    _require_cut(cut)
    counter = next(iter(cut.at.symbols), None)
    expect(isinstance(counter, Counter) and cut.at == Linear.of(counter), "a counter")
    lines = []
    for turn in range(cut.tile.dims[0].at(e.vscale)):
        with e.turn(counter, turn):
            lines.append(line())
    tile = np.stack(lines).view(dtype_of(cut.tile.element))
    return tile.T if cut.vertical else tile


def _lane(e: Evaluator, lane: Lane, x: Term) -> Array:
    moving = [symbol for at in lane.window.origin for symbol in at.symbols if symbol is not VSCALE]
    expect(not moving, "a window that is the same in every turn and arm")
    value: Array = e.value(x, None if lane.window.rows else lane.window.type)
    return value


@means(WHOLE, machine.Phi)
def _phi(e: Evaluator, lane: Lane, start: Term, next_: Term) -> Array:
    return e.carried(lane.slot, False, start, next_, lambda term: _lane(e, lane, term))


@means(WHOLE, machine.Last)
def _last(e: Evaluator, lane: Lane, start: Term, next_: Term) -> Array:
    return e.carried(lane.slot, True, start, next_, lambda term: _lane(e, lane, term))


@means(WHOLE, machine.Joined)
def _joined(e: Evaluator, lane: Lane, *arms: Term) -> Array:
    return _lane(e, lane, e.arm(lane.slot, *arms))


@means(WHOLE, machine.Keep)
def _keep(e: Evaluator, _: object, x: Term) -> Array:
    return np.asarray(e.value(x))
