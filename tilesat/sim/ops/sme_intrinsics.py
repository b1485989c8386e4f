"""SME's intrinsics, which work on the physical ZA."""

from functools import cache
from typing import Any

import numpy as np

from tilesat.ir.types import StructType, element_of
from tilesat.sim.meaning import Frame, Site, Step, getter, meaning
from tilesat.sim.numerics.outer_products import OuterProduct
from tilesat.sim.ops.sme import first_of_group, outer_product
from tilesat.sim.values import (
    Array,
    DType,
    Poisoned,
    all_true,
    bits_dtype,
    data_of,
    dtype_of,
    is_float,
    moved,
    select,
    shadow_of,
    tainted,
)
from tilesat.sim.za import check_tile

_SIZES = {"b": 1, "h": 2, "w": 4, "d": 8, "q": 16}
_INTR, _LLVM = "arm_sme.intr.", "llvm.aarch64.sme."
_LAYOUTS = ("horiz", "vert")


@cache
def _shared_product(mnemonic: str, dtype: DType, ways: int, _narrow: DType) -> OuterProduct:
    """ZA does the products of one such object together, so f16 and bf16 must each have their own."""
    return outer_product(mnemonic, dtype, ways)


def _tile(site: Site, size: int) -> int:
    tile: int = site.op.attrs["tile_id"]
    check_tile(tile, size)
    return tile


@meaning(f"{_INTR}zero")
def _zero(site: Site) -> Step:
    return lambda _: site.state.za.zero(site.op.attrs["tile_mask"])


@meaning(
    *(f"{_INTR}mop{way}" for way in "as"),
    *(f"{_INTR}{signs}mop{way}.wide" for signs in ("", "s", "u", "su", "us") for way in "as"),
    *(f"{_INTR}{signs}mop{way}.za32" for signs in "su" for way in "as"),
)
def _outer_product(site: Site) -> Step:
    state, (lhs_mask, rhs_mask, lhs, rhs) = site.state, site.op.operands
    mnemonic, _, form = site.name[len(_INTR) :].partition(".")
    narrow = site.dtype(lhs)
    ways = 1 if not form else 2 if form == "za32" or is_float(narrow) else 4
    dtype = np.dtype(f"{'f' if is_float(narrow) else 'i'}{narrow.itemsize * ways}") if form else narrow
    product, tile = _shared_product(mnemonic, dtype, ways, narrow), _tile(site, dtype.itemsize)
    get = getter([lhs, rhs, lhs_mask, rhs_mask])

    def step(frame: Frame) -> None:
        state.za.accumulate(product, tile, get(frame))

    return step


@meaning(*(f"{_INTR}ld1{letter}.{layout}" for letter in _SIZES for layout in _LAYOUTS))
def _load(site: Site) -> Step:
    state, size, vertical = site.state, _SIZES[site.name[len(_INTR) + 3]], site.name.endswith("vert")
    tile, dtype = _tile(site, size), bits_dtype(size)

    def run(mask: Array, address: int, index: int) -> None:
        state.za.write(state.memory.load(address, dtype, len(mask), mask), tile, index, vertical)

    return site.strict(run)


@meaning(*(f"{_INTR}st1{letter}.{layout}" for letter in _SIZES for layout in _LAYOUTS))
def _store(site: Site) -> Step:
    state, size, vertical = site.state, _SIZES[site.name[len(_INTR) + 3]], site.name.endswith("vert")
    tile, dtype = _tile(site, size), bits_dtype(size)

    def run(mask: Array, address: int, index: int) -> None:
        state.memory.store(address, state.za.read(dtype, tile, index, vertical), mask)

    return site.strict(run)


@meaning(f"{_INTR}str")
def _store_row(site: Site) -> Step:
    state = site.state

    def run(index: int, address: int, offset: int) -> None:
        state.memory.store(address + offset * state.za.side, state.za.read(bits_dtype(1), 0, index + offset))

    return site.strict(run)


def _read_slice(site: Site, size: int, others: Any, mask: Any, tile: int, index: int) -> Any:
    """MOVA from a tile of `size`-byte elements, which may each span several of the vector's lanes."""
    dtype = data_of(others).dtype
    span, vertical = size // dtype.itemsize, site.name.endswith("vert")
    check_tile(tile, size)
    value = site.state.za.read(dtype if span == 1 else bits_dtype(size), tile, index, vertical)
    if span > 1:
        value = tainted(data_of(value).view(dtype), shadow_of(value).repeat(span))
        mask = moved(lambda x: x[::span].repeat(span), mask)
    return value if type(mask) is not Poisoned and all_true(mask) else select(mask, value, others)


def _write_slice(site: Site, size: int, value: Any, mask: Any, tile: int, index: int) -> None:
    za, vertical = site.state.za, site.name.endswith("vert")
    span = size // data_of(value).itemsize
    check_tile(tile, size)
    if span > 1:
        whole = np.ravel(data_of(value)).view(bits_dtype(size))
        value = tainted(whole, shadow_of(value).reshape(-1, span).max(axis=1))
        mask = moved(lambda x: x[::span], mask)
    if type(mask) is Poisoned or not all_true(mask):
        value = select(mask, value, za.read(data_of(value).dtype, tile, index, vertical))
    za.write(value, tile, index, vertical)


@meaning(*(f"{_INTR}read.{layout}" for layout in _LAYOUTS))
def _read(site: Site) -> Step:
    size, tile = site.dtype().itemsize, site.op.attrs["tile_id"]
    return site.strict(
        lambda others, mask, index: _read_slice(site, size, others, mask, tile, index), tolerated=2
    )


@meaning(*(f"{_INTR}write.{layout}" for layout in _LAYOUTS))
def _write(site: Site) -> Step:
    (index, mask, vector), tile = site.op.operands, site.op.attrs["tile_id"]
    size = site.dtype(vector).itemsize
    return site.strict(lambda v, m, at: _write_slice(site, size, v, m, tile, at), [vector, mask, index], 2)


@meaning(*(f"{_LLVM}readq.{layout}" for layout in _LAYOUTS))
def _readq(site: Site) -> Step:
    return site.strict(lambda *operands: _read_slice(site, 16, *operands), tolerated=2)


@meaning(*(f"{_LLVM}writeq.{layout}" for layout in _LAYOUTS))
def _writeq(site: Site) -> Step:
    tile, index, mask, vector = site.op.operands
    return site.strict(lambda *operands: _write_slice(site, 16, *operands), [vector, mask, tile, index], 2)


@meaning(*(f"{_LLVM}read.{layout}.vg{count}" for layout in ("hor", "ver") for count in (2, 4)))
def _read_group(site: Site) -> Step:
    state, count, vertical, type_ = site.state, int(site.name[-1]), ".ver." in site.name, site.op.result.type
    assert isinstance(type_, StructType)
    dtype = dtype_of(element_of(type_.fields[0]))

    def run(tile: int, index: int) -> tuple[Any, ...]:
        check_tile(tile, dtype.itemsize)
        first = first_of_group(index, count, state.za.side // dtype.itemsize)
        return tuple([state.za.read(dtype, tile, first + n, vertical) for n in range(count)])

    return site.strict(run)


@meaning(*(f"{_LLVM}write.{layout}.vg{count}" for layout in ("hor", "ver") for count in (2, 4)))
def _write_group(site: Site) -> Step:
    state, vertical, (tile, index, *vectors) = site.state, ".ver." in site.name, site.op.operands
    size, count = site.dtype(vectors[0]).itemsize, len(vectors)

    def run(*operands: Any) -> None:
        *values, number, at = operands
        check_tile(number, size)
        for position, value in enumerate(values, first_of_group(at, count, state.za.side // size)):
            state.za.write(value, number, position, vertical)

    return site.strict(run, [*vectors, tile, index], tolerated=count)
