"""SME's ops on tiles as values. A slice's number is taken modulo the number of slices."""

from typing import Any

import numpy as np

from tilesat.sim.errors import UndefinedError
from tilesat.sim.meaning import Site, Step, meaning
from tilesat.sim.memrefs import MemRef
from tilesat.sim.numerics.outer_products import OuterProduct
from tilesat.sim.ops.shapes import replaced
from tilesat.sim.values import Array, DType, moved


def outer_product(mnemonic: str, dtype: DType, ways: int) -> OuterProduct:
    """`mnemonic` is the instruction's, such as usmopa."""
    signs = mnemonic[:-4]
    return OuterProduct(dtype, ways, mnemonic.endswith("s"), signs.startswith("u"), signs.endswith("u"))


def first_of_group(index: int, count: int, slices: int) -> int:
    """Where a move of `count` consecutive slices starts."""
    if slices % count:
        raise UndefinedError(f"moves {count} slices at once, but the tile has {slices} at this vscale")
    return (index - index % count) % slices


def _slice_at(site: Site, index: Any) -> Any:
    return (slice(None), index) if site.op.attrs.get("layout") == "vertical" else index


@meaning("arm_sme.copy_tile")
def _copy_tile(site: Site) -> Step:
    return site.aware(lambda tile: tile)


@meaning("arm_sme.extract_tile_slice")
def _extract_tile_slice(site: Site) -> Step:
    tile, index = site.op.operands
    return site.moving(lambda x, at: x[_slice_at(site, at % len(x))], [tile], [index])


@meaning("arm_sme.insert_tile_slice")
def _insert_tile_slice(site: Site) -> Step:
    vector, tile, index = site.op.operands
    return site.moving(
        lambda part, x, at: replaced(x, _slice_at(site, at % len(x)), part), [vector, tile], [index]
    )


@meaning("tilesat.extract_tile_slices")
def _extract_tile_slices(site: Site) -> Step:
    (tile, index), count = site.op.operands, len(site.op.results)

    def move(x: Array, at: int) -> tuple[Array, ...]:
        first = first_of_group(at, count, len(x))
        return tuple(x[_slice_at(site, first + n)] for n in range(count))

    return site.moving(move, [tile], [index])


@meaning("tilesat.insert_tile_slices")
def _insert_tile_slices(site: Site) -> Step:
    def move(*operands: Any) -> Array:
        *parts, tile, at = operands
        result: Array = tile.copy()
        for index, part in enumerate(parts, first_of_group(at, len(parts), len(tile))):
            result[_slice_at(site, index)] = part
        return result

    return site.moving(move, site.op.operands[:-1], site.op.operands[-1:])


@meaning("arm_sme.load_tile_slice")
def _load_tile_slice(site: Site) -> Step:
    memory, dtype, (lanes, _) = site.state.memory, site.dtype(), site.shape()

    def run(tile: Any, at: int, mask: Array, base: MemRef, *indices: int) -> Any:
        loaded = memory.load(base.address(indices), dtype, lanes, mask)
        return moved(lambda x, part: replaced(x, _slice_at(site, at % lanes), part), tile, loaded)

    return site.strict(run, site.operands("tile", "tile_slice_index", "mask", "base", "indices"), tolerated=1)


@meaning("arm_sme.store_tile_slice")
def _store_tile_slice(site: Site) -> Step:
    def run(tile: Any, at: int, mask: Array, base: MemRef, *indices: int) -> None:
        site.state.memory.store(
            base.address(indices), moved(lambda x: x[_slice_at(site, at % len(x))], tile), mask
        )

    return site.strict(run, site.operands("tile", "tile_slice_index", "mask", "base", "indices"), tolerated=1)


@meaning(
    "arm_sme.outerproduct",
    *(f"arm_sme.{signs}mop{way}_2way" for signs in "fsu" for way in "as"),
    *(f"arm_sme.{signs}mop{way}_4way" for signs in ("s", "u", "su", "us") for way in "as"),
)
def _outer_product(site: Site) -> Step:
    op, lanes = site.op, site.lanes(site.op.operands[0])
    if site.name == "arm_sme.outerproduct":
        mnemonic = "mops" if op.attrs.get("kind") == "sub" else "mopa"
    else:
        mnemonic = site.name[len("arm_sme.") : -len("_2way")]
    product = outer_product(mnemonic, site.dtype(), lanes // site.shape()[0])
    zeros, everything = site.filled(op.result.type), np.ones(lanes, bool)

    def run(acc: Any, *operands: Any) -> Any:
        once = [moved(lambda x: x[None], everything if each is None else each) for each in operands]
        return product.apply(zeros if acc is None else acc, *once)

    return site.aware(run, [site.op.maybe(group) for group in ("acc", "lhs", "rhs", "lhsMask", "rhsMask")])
