"""What the `arm_sme` dialect can say and no instruction can: whole tiles in memory, and their masks."""

from itertools import product

from tilesat.ir.types import I1, VectorType, tile_type
from tilesat.rewrites.algebra.access import Access
from tilesat.rewrites.algebra.covers import Cover, Destination
from tilesat.rewrites.algebra.limits import Limit, Limits, Predicate, undecided
from tilesat.rewrites.algebra.symbols import Counter, unknowns
from tilesat.rewrites.algebra.windows import PER_VSCALE, Window, run, tile_layout, unit
from tilesat.rewrites.definition import Answer, Answers, require, rule
from tilesat.rewrites.terms.dialect import Corner, Outer, TileLoad, TileMask, Tiles, TileStore, TileTransfer
from tilesat.rewrites.terms.language import variables
from tilesat.rewrites.terms.logical import AND, Binary, Box, Lanes, Read, Scalar, Select, Splat, View, Write
from tilesat.rewrites.terms.machine import Both, Each, Fill, Filled, Instruction, Mopa, Nest, Slices

a, b, c, d, e, f, i, m, n, p, q, t, v, w, x, y, z = variables("a b c d e f i m n p q t v w x y z")


def _require_matrix(access: Access) -> None:
    rank = len(access.start.indices)
    require(rank == 2 and access.dims == (0, 1) and access.strides[1] == 1, "a matrix of consecutive rows")


def _transfer(t: Window, a: Access, padding: Scalar) -> Answer:
    require(t.type.is_tile and not t.group, "a tile")
    require(not any(isinstance(symbol, Counter) for symbol in unknowns(t.origin)), "no enclosing slice loop")
    _require_matrix(a)
    upright, turned = (tile_layout(t.side, vertical) for vertical in (False, True))
    require(t.layout in (upright, turned), "a square of neighbouring elements")
    transfer = TileTransfer(t.type, a.address(t.origin), t.layout == turned, padding)
    return dict(f=transfer, w=t.as_mask.laid_out(upright))


@rule(View(t, Read(a, m)) >> TileLoad(f, View(w, m)), needs="dialect")
def load_tile(t: Window, a: Access) -> Answer:
    """A square of a matrix is one load, under the same square of the mask."""
    return _transfer(t, a, Scalar(t.element))


@rule(View(t, Select(Box(b), Read(a, Box(c)), Splat(z))) >> TileLoad(f, View(w, Box(c))), needs="dialect")
def load_padded_tile(t: Window, a: Access, b: Limits, c: Limits, z: Scalar) -> Answer:
    """A select by the read's own box is the load's padding."""
    require(undecided(t, b) == undecided(t, c), "the read's own mask")
    return _transfer(t, a, z)


_PADDED = Select(m, Read(a, Binary(AND, Box(b), m)), Splat(z))


@rule(View(t, _PADDED) >> TileLoad(f, View(w, m)), needs="dialect")
def load_padded_masked_tile(t: Window, a: Access, b: Limits, z: Scalar) -> Answer:
    """A select by the read's own mask is the load's padding."""
    require(not undecided(t, b).items, "a tile inside the box")
    return _transfer(t, a, z)


@rule(Write(d, x, m) >> Each(n, Tiles(c, x, m)), needs="dialect")
def cover_with_tiles(d: Destination) -> Answer:
    """The tiles hold each index of the shape once, and the mask is false outside it."""
    _require_matrix(d.access)
    type_ = tile_type(d.element)
    require(type_.is_tile, "elements that ZA holds")
    side = type_.dims[0]
    starts = ([PER_VSCALE * at for at in range(0, extent.size, side.size)] for extent in d.access.extents)
    windows = (Window(d.element, origin, *tile_layout(side)) for origin in product(*starts))
    return dict(n=Nest(()), c=Cover(d.access, tuple(windows)))


@rule(Tiles(c, x, m) >> Both(Tiles(d, x, m), Tiles(e, x, m)), needs="dialect")
def split_tiles(c: Cover) -> Answer:
    """Tiles touch different elements, so they can be stored apart."""
    half = len(c.windows) // 2
    require(half, "several tiles")
    return dict(d=Cover(c.access, c.windows[:half]), e=Cover(c.access, c.windows[half:]))


@rule(Tiles(c, x, m) >> TileStore(f, View(t, x), View(w, m)), needs="dialect")
def store_tile(c: Cover) -> Answers:
    """A square of a matrix is one store, of a tile that holds it either way round."""
    require(len(c.windows) == 1, "one tile")
    for vertical in (False, True):
        t = c.windows[0].laid_out(tile_layout(c.windows[0].side, vertical))
        yield dict(_transfer(t, c.access, Scalar(t.element)), t=t)


@rule(View(t, Box(b)) >> TileMask(c), needs="dialect")
def tile_mask(t: Window, b: Limits) -> Answer:
    """Limits that each count rows or columns leave a corner of the tile."""
    require(t.rows is not None and not t.group, "a tile")
    columns = tuple(weight for (weight,) in run((1,), 2 * t.side.size))
    weights = {unit(len(columns) + 1, len(columns)): (1, 0), (*columns, 0): (0, 1)}
    limits = undecided(t, b).items
    require(all(x.weights in weights or not any(x.weights) for x in limits), "limits that count up")
    corner = Limits(tuple(Limit(weights.get(x.weights, (0, 0)), x.bound) for x in limits))
    return dict(c=Corner(VectorType((t.side, t.side), I1), corner))


@rule(View(v, Binary(AND, Box(b), m)) >> View(v, m), needs="dialect")
def mask_inside_box(v: Window, b: Limits) -> None:
    """Every lane is inside the box, so the other mask decides."""
    require(not undecided(v, b).items, "a window inside the box")


@rule(Mopa(i, x, y, Slices(c, Fill(f)), Lanes(p), Lanes(q)) >> Outer(t, x, y), needs="dialect")
def bare_product(i: Instruction, f: Filled, p: Predicate, q: Predicate) -> Answer:
    """Adding -0 leaves a float product as it is."""
    element = i.type.element
    require(i.mnemonic == "fmopa" and p.lanes == i.type.dims[0], "a float product that does not widen")
    require(f.scalar == Scalar(element, 1 << element.bits - 1), "an accumulator of -0")
    require(not p.limits.items and not q.limits.items, "no masks")
    return dict(t=i.type)
