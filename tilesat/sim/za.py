"""SME's ZA: one square array of bytes that the tiles of every element size share."""

from collections.abc import Sequence
from itertools import groupby, repeat
from operator import is_
from typing import Any

import numpy as np

from tilesat.sim.errors import UndefinedError
from tilesat.sim.numerics.outer_products import OuterProduct
from tilesat.sim.values import Array, DType, Poisoned, data_of, joined, moved, shadow_of

MOST_PENDING = 1024


def check_tile(tile: int, size: int) -> None:
    if not 0 <= tile < size:
        raise UndefinedError(f"uses tile {tile}, but there are only {size} of {8 * size}-bit elements")


def _by_step(vectors: list[Any], tiles: int, repeats: int) -> Any:
    """Vectors listed tile after tile, as (step, tile, lane). Each may have a row for every repeat."""
    lanes = data_of(vectors[0]).shape[-1]
    if all(map(is_, vectors, repeat(vectors[0]))) and data_of(vectors[0]).ndim == 1:  # as masks usually are
        steps = repeats * len(vectors) // tiles
        return moved(lambda x: x[None].repeat(steps * tiles, axis=0).reshape(steps, tiles, lanes), vectors[0])
    if repeats > 1:
        vectors = [moved(lambda x: x if x.ndim > 1 else x[None].repeat(repeats, axis=0), x) for x in vectors]
    listed, ordered = (tiles, -1, repeats, lanes), (-1, tiles, lanes)
    return moved(lambda x: x.reshape(listed).swapaxes(0, 2).reshape(ordered), joined(vectors))


class ZA:
    """Of the `size` tiles with `size`-byte elements, tile t has the rows t, t + size, t + 2 size...

    Outer products wait in a queue until ZA is next looked at. Then numpy does all the steps of all
    the tiles together, which is what makes a long matmul quick.
    """

    def __init__(self, vscale: int, source: int = 0) -> None:
        """Zeros, which count as uninitialized if there is a source of poison to name."""
        self.side = 16 * vscale
        self._bytes = np.zeros((self.side, self.side), np.uint8)
        self._shadow = np.full((self.side, self.side), source, np.uint8)
        self._had_poison = bool(source)
        self._tiles: dict[tuple[DType, int, bool], tuple[Array, Array]] = {}
        self._product: OuterProduct | None = None
        self._pending: dict[int, list[Any]] = {}

    @property
    def bytes(self) -> Array:
        """A copy of the whole array."""
        self.settle()
        return self._bytes.copy()

    def tile(self, dtype: Any, tile: int) -> Array:
        """A copy of one tile as a masked array, in which poison is masked."""
        check_tile(tile, np.dtype(dtype).itemsize)
        value = self.read(np.dtype(dtype), tile)
        return np.ma.masked_array(data_of(value), shadow_of(value) != 0)

    def _views(self, dtype: DType, tile: int, vertical: bool) -> tuple[Array, Array]:
        """A tile, slice by slice, and the shadow of each element's bytes."""
        if self._pending:
            self.settle()
        views = self._tiles.get((dtype, tile, vertical))
        if views is None:
            size = dtype.itemsize
            data = self._bytes[tile::size].view(dtype)
            shadow = self._shadow[tile::size].reshape(*data.shape, size)
            views = self._tiles[dtype, tile, vertical] = (
                (data.T, shadow.swapaxes(0, 1)) if vertical else (data, shadow)
            )
        return views

    def read(self, dtype: DType, tile: int, index: int | None = None, vertical: bool = False) -> Any:
        """A whole tile, or the slice whose number is `index` modulo the number of slices."""
        data, shadow = self._views(dtype, tile, vertical)
        where = ... if index is None else index % len(data)
        if self._had_poison and np.count_nonzero(shadow[where]):
            return Poisoned(data[where].copy(), shadow[where].max(axis=-1))
        return data[where].copy()

    def write(self, value: Any, tile: int, index: int | None = None, vertical: bool = False) -> None:
        lanes = data_of(value)
        data, shadow = self._views(lanes.dtype, tile, vertical)
        where = ... if index is None else index % len(data)
        data[where] = lanes
        if lanes is not value:
            shadow[where], self._had_poison = value.shadow[..., None], True
        elif self._had_poison:
            shadow[where] = 0

    def zero(self, mask: int) -> None:
        """Bit t of the mask stands for the 64-bit tile t."""
        self.settle()
        for tile in range(8):
            if mask >> tile & 1:
                self._bytes[tile::8] = self._shadow[tile::8] = 0

    def accumulate(self, product: OuterProduct, tile: int, operands: Sequence[Any]) -> None:
        """`operands` are the two vectors and then their masks."""
        if product is not self._product:
            self.settle()
            self._product = product
        queue = self._pending.get(tile)
        if queue is None or len(queue) >= 4 * MOST_PENDING:
            if queue:
                self.settle()
            queue = self._pending[tile] = []
        queue += operands

    def settle(self, repeats: int = 1) -> None:
        """Does the products that wait, or that sequence of them `repeats` times over."""
        product, pending, self._pending = self._product, self._pending, {}
        if product is None:
            return
        for _, group in groupby(pending, lambda tile: len(pending[tile])):
            tiles = list(group)
            queue = [operand for tile in tiles for operand in pending[tile]]
            operands = [_by_step(queue[position::4], len(tiles), repeats) for position in range(4)]
            before = moved(lambda *each: np.array(each), *(self.read(product.dtype, tile) for tile in tiles))
            for tile, after in zip(tiles, moved(tuple, product.apply(before, *operands)), strict=True):
                self.write(after, tile)
