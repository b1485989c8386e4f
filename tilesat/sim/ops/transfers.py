"""Loads and stores that respect a memref's dimensions: every active lane must be inside each one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tilesat.ir.core import Value
from tilesat.ir.types import MemRefType, VectorType
from tilesat.sim.meaning import Function, Site, Step, meaning
from tilesat.sim.memrefs import Element, MemRef, holding
from tilesat.sim.values import Array, Shape, all_true, data_of, lane_of, moved, select


class Block:
    """The elements that a vector covers, with its axes in the order of the memref's dimensions.

    `dims` are the dimensions that it spans, and `clipped` those at whose end it stops.
    """

    def __init__(
        self, site: Site, base: Value, dims: Sequence[int], shape: Shape, clipped: Sequence[int] = ()
    ):
        self.memory, self.dims, self.shape = site.state.memory, dims, shape
        self.element = Element.of(getattr(base.type, "element"), site.vscale)  # noqa: B009
        self.extents = [1] * _rank(base)
        for dim, size in zip(dims, shape, strict=True):
            self.extents[dim] = size
        self.clipped = [(dims.index(dim), dim) for dim in clipped]
        self.whole_shape = shape + self.element.shape
        self.consecutive = site.name.startswith("arm_sme.")  # as upstream lowers tile loads and stores
        self._last_strides: tuple[Shape | None, Shape] = (None, ())

    def active(self, memref: MemRef, indices: Sequence[int], mask: Array | None) -> Array | None:
        """The lanes that touch memory, checked. None when that is all of them."""
        mask = None if mask is None or all_true(mask) else mask.reshape(self.shape)
        for axis, dim in self.clipped:
            room = memref.sizes[dim] - indices[dim]
            if room < self.shape[axis]:
                mask = np.ones(self.shape, bool) if mask is None else mask.copy()
                mask[(slice(None),) * axis + (slice(max(room, 0), None),)] = False
        memref.check(indices, self.extents, mask)
        if mask is not None and self.element.shape:
            return np.broadcast_to(
                mask.reshape(self.shape + (1,) * len(self.element.shape)), self.whole_shape
            )
        return mask

    def strides(self, memref: MemRef) -> Shape:
        if memref.strides != self._last_strides[0]:
            strides = [memref.strides[dim] * self.element.size for dim in self.dims]
            if self.consecutive:
                strides[-1] = self.element.size
            self._last_strides = (memref.strides, (*strides, *self.element.strides))
        return self._last_strides[1]

    def read(self, padding: Any, mask: Array | None, memref: MemRef, *indices: int) -> Any:
        mask, dtype = self.active(memref, indices, mask), self.element.dtype
        value = self.memory.read(memref.address(indices), dtype, self.whole_shape, self.strides(memref), mask)
        return value if mask is None else select(mask, value, lane_of(padding, dtype))

    def write(self, value: Any, mask: Array | None, memref: MemRef, *indices: int) -> None:
        mask = self.active(memref, indices, mask)
        self.memory.write(memref.address(indices), value, self.strides(memref), mask)


def _rank(base: Value) -> int:
    return len(getattr(base.type, "shape"))  # noqa: B009


def _trailing(site: Site, base: Value, vector: Value) -> Block:
    """The block of a plain load or store: the innermost dimensions, less those of a vector element."""
    element, rank, shape = base.memref.element, _rank(base), site.shape(vector)
    shape = shape[: len(shape) - element.rank] if isinstance(element, VectorType) else shape
    return Block(site, base, range(rank - len(shape), rank), shape)


def on_tensors(site: Site, base: Value, run: Function, gives_tensor: bool) -> Function:
    """Lets a function of (value, mask, memref, ...) work on a tensor, which may hold poison."""
    if isinstance(base.type, MemRefType):
        return run
    memory = site.state.memory

    def adapted(value: Any, mask: Any, tensor: Any, *rest: Any) -> Any:
        site.state.spend_lanes(data_of(tensor).size)
        memref = holding(memory, tensor)
        result = run(value, mask, memref, *rest)
        result = memref.read(memory) if gives_tensor else result
        memory.free(memory.owner(memref.base))
        return result

    return adapted


def access(site: Site, run: Function, value: Value | None, mask: Value | None, *more: Value | None) -> Step:
    """The step of `run(value, mask, memref, *more)`, where only `value` may have poison."""
    base = site.op.one("base")
    if isinstance(base.type, MemRefType):
        return site.strict(run, [value, mask, base, *more], tolerated=1)
    run = on_tensors(site, base, run, gives_tensor=site.op.result.type == base.type)
    return site.strict(lambda v, tensor, m, *rest: run(v, m, tensor, *rest), [value, base, mask, *more], 2)


def _transfer_block(site: Site, vector: Value) -> tuple[Block, list[int]]:
    """The block, and for each of its axes the vector's."""
    op, shape = site.op, site.shape(vector)
    picks = op.attrs["permutation_map"].picks
    axes = [axis for _, axis in sorted((dim, axis) for axis, dim in enumerate(picks) if dim is not None)]
    in_bounds = op.attrs.get("in_bounds") or (False,) * len(picks)
    clipped = [picks[axis] for axis in axes if not in_bounds[axis]]
    dims, extents = [picks[axis] for axis in axes], tuple(shape[axis] for axis in axes)
    return Block(site, op.one("base"), dims, extents, clipped), axes + list(range(len(picks), len(shape)))


def _arranger(axes: list[int], shape: Shape) -> Function:
    """From a block to the vector that a read makes of it."""
    order = sorted(range(len(axes)), key=axes.__getitem__)
    unspread = [size if axis in axes else 1 for axis, size in enumerate(shape)]
    if len(axes) == len(shape):
        return lambda x: x.transpose(order)
    return lambda x: np.broadcast_to(x.transpose(order).reshape(unspread), shape)


def mask_arranger(site: Site) -> Function:
    """From a read's mask, which is in memory's order, to one with the result's lanes."""
    block, axes = _transfer_block(site, site.op.result)
    arrange, padded = _arranger(axes, site.shape()), block.shape + (1,) * len(block.element.shape)
    return lambda mask: arrange(np.broadcast_to(mask.reshape(padded), block.whole_shape))


@meaning("vector.transfer_read")
def _transfer_read(site: Site) -> Step:
    (block, axes), shape = _transfer_block(site, site.op.result), site.shape()
    arrange = _arranger(axes, shape)
    run = block.read if axes == list(range(len(shape))) else lambda *rest: moved(arrange, block.read(*rest))
    mask = site.mask or site.op.maybe("mask")
    return access(site, run, site.op.one("padding"), mask, *site.operands("indices"))


@meaning("vector.transfer_write")
def _transfer_write(site: Site) -> Step:
    vector = site.op.operands[0]
    block, axes = _transfer_block(site, vector)

    def run(value: Any, *rest: Any) -> None:
        block.write(moved(lambda x: x.transpose(axes), value), *rest)

    return access(site, run, vector, site.mask or site.op.maybe("mask"), *site.operands("indices"))


def _vertical(site: Site) -> bool:
    return bool(site.op.attrs.get("layout") == "vertical")


@meaning("vector.load")
def _load(site: Site) -> Step:
    block = _trailing(site, site.op.one("base"), site.op.result)
    return access(site, block.read, None, None, *site.operands("indices"))


@meaning("vector.store")
def _store(site: Site) -> Step:
    vector = site.op.operands[0]
    return access(
        site, _trailing(site, site.op.one("base"), vector).write, vector, None, *site.operands("indices")
    )


@meaning("vector.maskedload")
def _maskedload(site: Site) -> Step:
    block = _trailing(site, site.op.one("base"), site.op.result)
    return access(site, block.read, *site.operands("pass_thru", "mask", "indices"))


@meaning("vector.maskedstore")
def _maskedstore(site: Site) -> Step:
    block = _trailing(site, site.op.one("base"), site.op.one("valueToStore"))
    return access(site, block.write, *site.operands("valueToStore", "mask", "indices"))


@meaning("arm_sme.tile_load")
def _tile_load(site: Site) -> Step:
    block = _trailing(site, site.op.one("base"), site.op.result)
    run = (lambda *rest: moved(np.transpose, block.read(*rest))) if _vertical(site) else block.read
    return access(site, run, *site.operands("padding", "mask", "indices"))


@meaning("arm_sme.tile_store")
def _tile_store(site: Site) -> Step:
    write = _trailing(site, site.op.one("base"), site.op.operands[0]).write
    run = (lambda value, *rest: write(moved(np.transpose, value), *rest)) if _vertical(site) else write
    return access(site, run, *site.operands("valueToStore", "mask", "indices"))


def _leading(mask: Array) -> Array:
    """As many true lanes, all at the front."""
    return (np.arange(mask.size) < np.count_nonzero(mask)).reshape(mask.shape)


@meaning("vector.expandload")
def _expandload(site: Site) -> Step:
    block, zero = _trailing(site, site.op.one("base"), site.op.result), site.filled(site.element)

    def run(others: Any, mask: Array, *place: Any) -> Any:
        packed, sources = block.read(zero, _leading(mask), *place), (mask.cumsum() - 1).reshape(mask.shape)
        return select(mask, moved(lambda x: x.ravel()[sources], packed), others)

    return access(site, run, *site.operands("pass_thru", "mask", "indices"))


@meaning("vector.compressstore")
def _compressstore(site: Site) -> Step:
    block = _trailing(site, site.op.one("base"), site.op.one("valueToStore"))

    def run(value: Any, mask: Array, *place: Any) -> None:
        order = np.argsort(~mask.ravel(), kind="stable").reshape(mask.shape)
        block.write(moved(lambda x: x.ravel()[order], value), _leading(mask), *place)

    return access(site, run, *site.operands("valueToStore", "mask", "indices"))
