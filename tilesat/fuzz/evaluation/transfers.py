"""Terms that load registers and tiles, and those that store."""

from collections.abc import Iterable
from contextlib import ExitStack
from itertools import product

import numpy as np

from tilesat.fuzz.evaluation.logical import grid, offsets
from tilesat.fuzz.evaluation.registers import points_of, slice_of, stacked
from tilesat.fuzz.evaluation.world import WHOLE, Evaluator, Stores, expect, means
from tilesat.ir.types import I1, I64, ScalarType, VectorType
from tilesat.rewrites.algebra.access import Access
from tilesat.rewrites.algebra.covers import Cover, Destination
from tilesat.rewrites.terms import dialect, logical, machine
from tilesat.rewrites.terms.dialect import TileTransfer
from tilesat.rewrites.terms.language import Term
from tilesat.rewrites.terms.machine import Burst, Cut, CutTransfer, Nest, Transfer
from tilesat.sim.values import Array


def _joined(parts: Iterable[Stores]) -> Stores:
    return Stores(*map(np.concatenate, zip(*parts, strict=True)))


def _written(e: Evaluator, access: Access, points: Array, element: ScalarType, x: Term, mask: Term) -> Stores:
    return e.store(access.start, offsets(e, access, points), e.at(x, points, element), e.at(mask, points, I1))


@means(WHOLE, logical.Write)
def _write(e: Evaluator, destination: Destination, x: Term, mask: Term) -> Stores:
    shape = tuple(extent.at(e.vscale) for extent in destination.access.extents)
    return _written(e, destination.access, grid(shape), destination.element, x, mask)


@means(WHOLE, logical.Pieces, dialect.Tiles)
def _pieces(e: Evaluator, cover: Cover, x: Term, mask: Term) -> Stores:
    points = np.hstack([points_of(e, window) for window in cover.windows])
    return _written(e, cover.access, points, cover.windows[0].element, x, mask)


@means(WHOLE, machine.Both)
def _both(e: Evaluator, _: None, *parts: Term) -> Stores:
    return _joined(map(e.value, parts))


@means(WHOLE, machine.Each)
def _each(e: Evaluator, nest: Nest, body: Term) -> Stores:
    parts = []
    for numbers in product(*(range(counter.turns.at(e.vscale)) for counter in nest.counters)):
        with ExitStack() as loops:
            for counter, number in zip(nest.counters, numbers, strict=True):
                loops.enter_context(e.turn(counter, number))
            parts.append(e.value(body))
    return _joined(parts)


@means(WHOLE, machine.Load)
def _load(e: Evaluator, transfer: Transfer, p: Term) -> Array:
    type_, period = transfer.type, transfer.period
    mask = e.value(p, type_.of(I1))
    lanes, bits = np.arange(len(mask)), period * type_.element.bits
    if period:
        expect(bits in (8, 16, 32, 64, 128), "a period of up to 16 bytes")
        expect(mask.all() or (bits == 128 and type_.scalable), "no mask on a period other than LD1RQ's")
        lanes %= period
    return e.typed(e.load(transfer.address, lanes, mask[lanes]), type_)


@means(WHOLE, machine.Store)
def _store(e: Evaluator, transfer: Transfer, x: Term, p: Term) -> Stores:
    values = e.value(x, transfer.type)
    return e.store(transfer.address, np.arange(len(values)), values, e.value(p, transfer.type.of(I1)))


def _scattered(e: Evaluator, transfer: Transfer, starts: Term, p: Term) -> tuple[Array, Array]:
    (lanes,), grain = transfer.type.dims, transfer.grain
    runs = VectorType((lanes._replace(size=lanes.size // grain),), I64)
    return (e.value(starts, runs)[:, None] + np.arange(grain)).ravel(), e.value(p, runs.of(I1)).repeat(grain)


@means(WHOLE, machine.Gather)
def _gather(e: Evaluator, transfer: Transfer, starts: Term, p: Term) -> Array:
    return e.typed(e.load(transfer.address, *_scattered(e, transfer, starts, p)), transfer.type)


@means(WHOLE, machine.Scatter)
def _scatter(e: Evaluator, transfer: Transfer, x: Term, starts: Term, p: Term) -> Stores:
    places, mask = _scattered(e, transfer, starts, p)
    return e.store(transfer.address, places, e.value(x, transfer.type), mask)


def _slice_lanes(e: Evaluator, cut: Cut, p: Term) -> tuple[Array, Array]:
    """The predicate has a lane for each element of the tile, which may hold several of memory's."""
    expect(cut.batch == 1, "one slice at a time")
    side, count = cut.tile.dims[0], cut.lanes.dims[0].at(e.vscale)
    return np.arange(count), e.value(p, VectorType((side,), I1)).repeat(count // side.at(e.vscale))


@means(WHOLE, machine.LoadedSlices)
def _loaded_slices(e: Evaluator, transfer: CutTransfer, p: Term) -> Array:
    cut, address = transfer
    return stacked(e, cut, lambda: e.typed(e.load(address, *_slice_lanes(e, cut, p)), cut.lanes))


@means(WHOLE, machine.StoreSlice)
def _store_slice(e: Evaluator, transfer: CutTransfer, tile: Term, p: Term) -> Stores:
    places, mask = _slice_lanes(e, transfer.cut, p)
    return e.store(transfer.address, places, slice_of(e, transfer.cut, tile), mask)


def _burst(e: Evaluator, burst: Burst) -> tuple[Array, Array]:
    (lanes,) = burst.type.dims
    whole = lanes.scalable and lanes.size * burst.type.element.bits == 128 and lanes.size > 1
    expect(whole and burst.registers in (2, 4), "2 or 4 whole scalable registers")
    places = np.arange(burst.registers * lanes.at(e.vscale))
    return places, places < (len(places) if burst.active is None else e.number(burst.active))


@means(WHOLE, machine.LoadGroup)
def _load_group(e: Evaluator, burst: Burst) -> tuple[Array, ...]:
    return tuple(e.load(burst.address, *_burst(e, burst)).reshape(burst.registers, -1))


@means(WHOLE, machine.StoreGroup2, machine.StoreGroup4)
def _store_group(e: Evaluator, burst: Burst, *parts: Term) -> Stores:
    places, mask = _burst(e, burst)
    return e.store(burst.address, places, np.concatenate([e.value(part, burst.type) for part in parts]), mask)


def _square(e: Evaluator, transfer: TileTransfer, mask: Term) -> tuple[Array, Array]:
    shape, strides = transfer.type.shape(e.vscale), e.strides(transfer.address.memref)
    expect(transfer.type.is_tile and len(strides) == 2 and strides[1] == 1, "a tile of a matrix's rows")
    return (strides @ grid(shape)).reshape(shape), e.value(mask, transfer.type.of(I1))


@means(WHOLE, dialect.TileLoad)
def _tile_load(e: Evaluator, transfer: TileTransfer, mask: Term) -> Array:
    places, active = _square(e, transfer, mask)
    square = np.where(active, e.load(transfer.address, places, active), e.splat(transfer.padding, 1))
    return square.T if transfer.vertical else square


@means(WHOLE, dialect.TileStore)
def _tile_store(e: Evaluator, transfer: TileTransfer, x: Term, mask: Term) -> Stores:
    (places, active), tile = _square(e, transfer, mask), e.value(x, transfer.type)
    return e.store(transfer.address, places, tile.T if transfer.vertical else tile, active)
