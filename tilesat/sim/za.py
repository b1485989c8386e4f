"""SME's ZA: one square array of bytes that the tiles of every element size share."""

from collections.abc import Sequence
from itertools import groupby, repeat
from operator import is_
from typing import Any

import numpy as np

from tilesat.sim.errors import UndefinedError
from tilesat.sim.numerics.outer_products import OuterProduct
from tilesat.sim.values import Array, DType, Poisoned, data_of, joined, moved, shadow_of

_MOST_PENDING = 1024


def check_tile(tile: int, size: int) -> None:
    if not 0 <= tile < size:
        raise UndefinedError(f"uses tile {tile}, but there are only {size} of {8 * size}-bit elements")


def _by_step(vectors: list[Any], tiles: int) -> Any:
    """Vectors listed tile after tile, as (step, tile, lane)."""
    shape = (tiles, len(vectors) // tiles, -1)
    if all(map(is_, vectors, repeat(vectors[0]))):  # as masks usually are
        stacked = moved(lambda x: x[None].repeat(len(vectors), axis=0), vectors[0])
    else:
        stacked = joined(vectors)
    return moved(lambda x: x.reshape(shape).swapaxes(0, 1), stacked)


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
        self._product: OuterProduct | None = None
        self._pending: dict[int, list[Any]] = {}

    @property
    def bytes(self) -> Array:
        """A copy of the whole array."""
        self._settle()
        return self._bytes.copy()

    def tile(self, dtype: Any, tile: int) -> Array:
        """A copy of one tile as a masked array, in which poison is masked."""
        check_tile(tile, np.dtype(dtype).itemsize)
        value = self.read(np.dtype(dtype), tile)
        return np.ma.masked_array(data_of(value), shadow_of(value) != 0)

    def _views(self, dtype: DType, tile: int, index: int | None, vertical: bool) -> tuple[Array, Array]:
        """A tile or one slice of it, and the shadow of each element's bytes."""
        if self._pending:
            self._settle()
        size, side = dtype.itemsize, self.side
        lanes, start = side // size, tile * side
        shape: tuple[int, ...] = (lanes, lanes)
        strides: tuple[int, ...] = (size * side, size)
        if index is not None:
            start += index % lanes * strides[vertical]
            shape, strides = (lanes,), (strides[not vertical],)
        data = np.ndarray(shape, dtype, self._bytes, start, strides)
        return data, np.ndarray((*shape, size), np.uint8, self._shadow, start, (*strides, 1))

    def read(self, dtype: DType, tile: int, index: int | None = None, vertical: bool = False) -> Any:
        """A whole tile, or the slice whose number is `index` modulo the number of slices."""
        data, shadow = self._views(dtype, tile, index, vertical)
        return Poisoned(data.copy(), shadow.max(axis=-1)) if np.count_nonzero(shadow) else data.copy()

    def write(self, value: Any, tile: int, index: int | None = None, vertical: bool = False) -> None:
        data, shadow = self._views(data_of(value).dtype, tile, index, vertical)
        data[...] = data_of(value)
        shadow[...] = value.shadow[..., None] if type(value) is Poisoned else 0

    def zero(self, mask: int) -> None:
        """Bit t of the mask stands for the 64-bit tile t."""
        self._settle()
        for tile in range(8):
            if mask >> tile & 1:
                self._bytes[tile::8] = self._shadow[tile::8] = 0

    def accumulate(self, product: OuterProduct, tile: int, operands: Sequence[Any]) -> None:
        """`operands` are the two vectors and then their masks."""
        if product is not self._product:
            self._settle()
            self._product = product
        queue = self._pending.get(tile)
        if queue is None or len(queue) >= 4 * _MOST_PENDING:
            if queue:
                self._settle()
            queue = self._pending[tile] = []
        queue += operands

    def _settle(self) -> None:
        product, pending, self._pending = self._product, self._pending, {}
        if product is None:
            return
        for _, group in groupby(pending, lambda tile: len(pending[tile])):
            tiles = list(group)
            queue = [operand for tile in tiles for operand in pending[tile]]
            operands = [_by_step(queue[position::4], len(tiles)) for position in range(4)]
            before = moved(lambda *each: np.array(each), *(self.read(product.dtype, tile) for tile in tiles))
            for tile, after in zip(tiles, moved(tuple, product.apply(before, *operands)), strict=True):
                self.write(after, tile)
