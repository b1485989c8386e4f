"""Tiles are made of slices, and registers are slices of tiles. Transposes follow from the two."""

from collections.abc import Iterator

from tilesat.ir.linear import ZERO, Linear
from tilesat.ir.types import Dim, tile_type
from tilesat.rewrites.algebra.access import Access
from tilesat.rewrites.algebra.limits import Limit, Limits, Predicate, undecided
from tilesat.rewrites.algebra.routes import routes
from tilesat.rewrites.algebra.symbols import Clamped, Counter, is_within, unknowns
from tilesat.rewrites.algebra.windows import Layout, Step, Window, leading, run, times, unit
from tilesat.rewrites.definition import Answer, Answers, require, rule, some
from tilesat.rewrites.terms.language import variables
from tilesat.rewrites.terms.logical import Box, Lanes, Offer, Read, Scalar, Select, Splat, View
from tilesat.rewrites.terms.machine import (
    Cut,
    CutTransfer,
    Load,
    LoadedSlices,
    Shuffle,
    Slice,
    Slices,
    Store,
    StoreSlice,
    Transfer,
    WithSlice,
    Zero,
)
from tilesat.targets import Target

a, b, c, d, g, m, o, p, q, s, t, tile, u, v, w, x, y = variables("a b c d g m o p q s t tile u v w x y")


def _as_slice(v: Window, across: Step, at: Linear, side: int, vertical: bool | None = None) -> Answer:
    """The tile, `side` elements a segment, of which a register is slice `at` along `across`."""
    require(v.rows is None and v.segment is not None and v.is_full, "one whole scalable register")
    require(tile_type(v.element).is_tile, "elements that ZA holds")
    group = len(v.bits) - (side.bit_length() - 1)
    require(group >= 0 and side.bit_count() == 1, "a tile with that many slices")
    along = v.steps[group]
    require(v.steps[group:] == run(along, 2 * side) and any(along), "lanes evenly spaced")
    require(leading(along) != leading(across), "lanes that cross the slice's direction")
    if vertical is None:
        vertical = leading(along) < leading(across)  # so that both directions agree on one tile
    rows, columns = (along, across) if vertical else (across, along)
    origin = v.shifted(times(across, -1), at).origin
    t = Window(v.element, origin, v.bits[:group] + run(columns, side), times(columns, side), rows, group)
    return dict(c=Cut(t.type, v.type, vertical, at), t=t)


def _slice_of(t: Window, vertical: bool, at: Linear) -> tuple[Cut, Window]:
    rows = some(t.rows, "a tile")
    along, across = (rows, t.columns) if vertical else (t.columns, rows)
    layout = Layout(t.bits[: t.group] + run(along, t.side.size), times(along, t.side.size))
    v = t.laid_out(layout).shifted(across, at)
    return Cut(t.type, v.type, vertical, at), v


@rule(View(v, x) >> Slice(c, View(t, x)), needs="sme")
def slice_of_tile(v: Window) -> Answer:
    """A register whose origin moves with a slice number is a row or a column of a tile."""
    moving = unknowns(v.origin)
    require(
        len(moving) == 1 and isinstance(moving[0], Counter | Clamped), "an origin that moves with one index"
    )
    at = Linear.of(moving[0])
    side = moving[0].turns.size if isinstance(moving[0], Counter) else v.lanes.size
    require(is_within(at, Dim(side, True)), "an index that stays inside one tile")
    return _as_slice(v, tuple(index.factor(moving[0]) for index in v.origin), at, side)


@rule(View(v, x) >> Slice(c, View(t, x)), given=Offer(o, x), needs="sme")
def slice_of_offer(v: Window, o: Layout) -> Answer:
    """A register at a constant row or column of an offered tile is that slice of it."""
    rows = some(o.rows, "a tile on offer")
    require(v.is_static and v.steps, "a register at a static index")
    columns = (*o.bits, o.segment)[0]
    across = some(columns if v.steps[0] == rows else rows, "a tile with columns")
    require(any(across), "slices that differ")
    at = v.origin[leading(across)].constant % v.lanes.size
    return _as_slice(v, across, Linear(at), v.lanes.size)


@rule(View(v, x) >> Shuffle(g, View(u, x), View(w, x)), given=Offer(o, x), needs="sme")
def shuffle_from_slices(v: Window, o: Layout) -> Answers:
    """Other registers are shuffles of an offered tile's rows or columns."""
    rows = some(o.rows, "a tile on offer")
    require(v.segment is not None, "a scalable register")
    vertical = v.segment is not None and leading(v.segment) == leading(rows)
    goal = Layout.along(rows, Dim(1 << len(o.bits), True)) if vertical else Layout(o.bits, o.segment)
    for g, u, w in routes(v, goal):
        yield dict(g=g, u=u, w=w)


@rule(View(v, Read(a, m)) >> Slice(c, View(t, Read(a, m))), needs="sme")
def column_through_za(v: Window, a: Access) -> Answer:
    """Lanes that run down a column of memory are a column of the tile that holds its rows."""
    require(v.is_static and v.segment is not None and not a.is_contiguous(v), "a strided register")
    group = a.spaced(v)
    inner = some(next((dim for dim, stride in enumerate(a.strides) if stride == 1), None), "consecutive rows")
    side = v.lanes.size >> group
    require(side > 1 and not any(step[inner] for step in v.steps[group:]), "lanes in different rows")
    at = Linear(v.origin[inner].constant // (1 << group) % side)
    return _as_slice(v, unit(len(v.origin), inner, 1 << group), at, side, vertical=True)


@rule(View(t, x) >> Slices(c, View(v, x)), needs="sme")
def tile_of_slices(t: Window) -> Answers:
    """A tile is its rows, or its columns, one for each slice number."""
    require(t.type.is_tile, "a tile")
    require(not any(isinstance(symbol, Counter) for symbol in unknowns(t.origin)), "no enclosing slice loop")
    for vertical in (False, True):
        c, v = _slice_of(t, vertical, Linear.of(Counter(t.side)))
        yield dict(c=c, v=v)


@rule(View(t, Splat(s)) >> Zero(y), needs="sme")
def zero_tile(t: Window, s: Scalar) -> Answer:
    """ZERO clears every bit of a tile."""
    require(t.type.is_tile and s.value == 0, "a tile of zeros")
    return dict(y=t.type)


def _single_slices(t: Window, b: Limits) -> Iterator[tuple[bool, Linear]]:
    """The rows or columns to which two opposite limits confine a box."""
    limits = undecided(t, b).items
    row = unit(len(t.steps) + 1, len(t.steps))
    column = (*(1 << bit for bit in range(len(t.steps))), 0)
    for vertical, weights in ((False, row), (True, column)):
        upper = next((x.bound for x in limits if x.weights == weights), None)
        lower = next((x.bound * -1 + 1 for x in limits if x.weights == times(weights, -1)), ZERO)
        if upper is None or upper != lower + 1:
            continue
        if is_within(lower, t.side):
            yield vertical, lower
        elif (moving := unknowns([lower])) and all(isinstance(symbol, Clamped) for symbol in moving):
            # The slice may be another tile's. Then the select leaves the nearest of this one's as it is.
            yield vertical, Linear.of(Clamped(lower, Linear.extent(t.side) - 1, moving[0].serial))


@rule(View(t, Select(Box(b), x, y)) >> WithSlice(c, View(v, Select(Box(b), x, y)), View(t, y)), needs="sme")
def insert_slice(t: Window, b: Limits) -> Answers:
    """A select whose box lies in one slice leaves the other slices as they were."""
    require(t.type.is_tile and not t.group, "a tile")
    for vertical, at in _single_slices(t, b):
        c, v = _slice_of(t, vertical, at)
        yield dict(c=c, v=v)


def _direct(c: Cut, t: Transfer) -> Answer:
    require(not t.period and c.lanes.element == c.tile.element and t.type == c.lanes, "whole tile elements")
    require(c.batch == 1, "one slice at a time")
    return dict(d=CutTransfer(c, t.address))


@rule(Slices(c, Load(t, p)) >> LoadedSlices(d, p), needs="sme")
def load_rows(c: Cut, t: Transfer) -> Answer:
    """A row can be loaded straight into ZA."""
    require(not c.vertical, "rows")
    return _direct(c, t)


@rule(Slices(c, Load(t, Lanes(p))) >> LoadedSlices(d, Lanes(p)), needs="sme")
def load_columns(c: Cut, t: Transfer, p: Predicate) -> Answer:
    """A column can be loaded straight into ZA. QEMU gets a masked one wrong, so those use a register."""
    require(c.vertical and not p.limits.items, "unmasked columns")
    return _direct(c, t)


@rule(Store(t, Slice(c, tile), p) >> StoreSlice(d, tile, p), needs="sme")
def store_slice(c: Cut, t: Transfer) -> Answer:
    """A slice can be stored straight from ZA."""
    return _direct(c, t)


def _packed(c: Cut, t: Transfer, p: Predicate, target: Target) -> Answer:
    group = (c.tile.element.bits // c.lanes.element.bits).bit_length() - 1
    require(group and not t.period and t.type == c.lanes and c.batch == 1, "one slice of packed elements")
    require(not target.has("dialect"), "leave to use a slice's element on memory of another")
    require(not any(any(limit.weights[:group]) for limit in p.limits.items), "a mask on whole tile elements")
    limits = Limits.of(Limit(limit.weights[group:], limit.bound) for limit in p.limits.items)
    return dict(d=CutTransfer(c, t.address), q=Predicate(c.tile.dims[0], limits))


@rule(Slices(c, Load(t, Lanes(p))) >> LoadedSlices(d, Lanes(q)), needs="sme")
def load_packed_rows(c: Cut, t: Transfer, p: Predicate, target: Target) -> Answer:
    """Narrow elements that are masked in whole groups load as the tile's wider ones."""
    require(not c.vertical, "rows")
    return _packed(c, t, p, target)


@rule(Store(t, Slice(c, tile), Lanes(p)) >> StoreSlice(d, tile, Lanes(q)), needs="sme")
def store_packed_slice(c: Cut, t: Transfer, p: Predicate, target: Target) -> Answer:
    """Narrow elements that are masked in whole groups store as the tile's wider ones."""
    return _packed(c, t, p, target)
