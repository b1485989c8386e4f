"""A memref's descriptor. Sizes, strides and the offset count elements, as in MLIR."""

from collections.abc import Iterator, Sequence
from math import prod
from operator import mul
from typing import Any, NamedTuple

import numpy as np

from tilesat.ir.types import MemRefType, Sizes, Type, VectorType, element_of
from tilesat.sim.errors import OutOfBoundsError, UndefinedError
from tilesat.sim.memory import Memory, box_of
from tilesat.sim.values import Array, DType, Shape, data_of, dtype_of


def row_major(sizes: Sequence[int], innermost: int = 1) -> Shape:
    strides = []
    for size in reversed(sizes):
        strides.append(innermost)
        innermost *= size
    return tuple(reversed(strides))


class Element(NamedTuple):
    """What a memref holds: scalars, or vectors of this shape. `size` is in bytes."""

    dtype: DType
    shape: Shape
    size: int

    @staticmethod
    def of(type_: Type, vscale: int) -> "Element":
        shape = type_.shape(vscale) if isinstance(type_, VectorType) else ()
        dtype = dtype_of(element_of(type_) if isinstance(type_, VectorType) else type_)
        return Element(dtype, shape, dtype.itemsize * prod(shape))

    @property
    def strides(self) -> Shape:
        return row_major(self.shape, self.dtype.itemsize)


class MemRef(NamedTuple):
    base: int
    offset: int
    sizes: Shape
    strides: Shape
    element: Element

    def address(self, indices: Sequence[int] = ()) -> int:
        """Of an element, which need not exist."""
        position: int = self.offset + sum(map(mul, indices, self.strides))
        return self.base + position * self.element.size

    def check(self, indices: Sequence[int], extents: Sequence[int], mask: Array | None = None) -> None:
        """Refuses a block that has an active lane outside some dimension. `mask` has `extents`' lanes."""
        for index, extent, size in zip(indices, extents, self.sizes):  # noqa: B905  (the keyword is slow)
            if index < 0 or index + extent > size:
                break
        else:
            return
        if mask is not None:
            box = box_of(mask.reshape(extents))
            if box is not None:
                self.check([i + start for i, start in zip(indices, box.starts, strict=True)], box.sizes)
            return
        spans = (f"{i}" if n == 1 else f"{i}..{i + n - 1}" for i, n in zip(indices, extents, strict=True))
        shape = "x".join(map(str, self.sizes))
        raise OutOfBoundsError(f"is out of bounds: it accesses [{', '.join(spans)}] of a {shape} memref")

    def layout(self) -> tuple[Shape, Shape]:
        """The shape and byte strides of the whole memref as an array of scalars."""
        strides = tuple(stride * self.element.size for stride in self.strides)
        return self.sizes + self.element.shape, strides + self.element.strides

    def read(self, memory: Memory) -> Any:
        shape, strides = self.layout()
        memory.reserve_briefly(prod(self.sizes) * self.element.size)
        return memory.read(self.address(), self.element.dtype, shape, strides)

    def write(self, memory: Memory, value: Any) -> None:
        memory.write(self.address(), value, self.layout()[1])

    def view(self, memory: Memory) -> Array:
        """The elements themselves, whether or not they are poison."""
        shape, strides = self.layout()
        if 0 in shape:
            return np.zeros(shape, self.element.dtype)
        buffer, start = memory.find_block(self.address(), self.element.dtype.itemsize, shape, strides)
        return np.ndarray(shape, self.element.dtype, buffer.bytes, start, strides)


def allocate(
    memory: Memory, type_: MemRefType, sizes: Shape, vscale: int, name: str, kind: str, source: int = 0
) -> MemRef:
    """A new buffer with the type's layout. What the layout leaves open is as tight as can be."""
    if min(sizes, default=0) < 0:
        raise UndefinedError(f"has a negative size in {list(sizes)}")
    strides, offset = row_major(sizes), 0
    if type_.layout is not None:
        offset, chosen, span = type_.layout.offset or 0, list(type_.layout.strides), 1
        span += sum(abs(s) * max(n - 1, 0) for s, n in zip(chosen, sizes, strict=True) if s is not None)
        for dim in reversed(range(len(sizes))):
            if chosen[dim] is None:
                chosen[dim], span = span, span * max(sizes[dim], 1)
        strides = tuple(stride or 0 for stride in chosen)
    reaches = [(size - 1) * stride for size, stride in zip(sizes, strides, strict=True)]
    low = min(0, offset + sum(reach for reach in reaches if reach < 0))
    high = 0 if 0 in sizes else offset + sum(reach for reach in reaches if reach > 0) + 1
    element = Element.of(type_.element, vscale)
    buffer = memory.allocate(max(0, high - low) * element.size, name, kind, source)
    return MemRef(buffer.address - low * element.size, offset, sizes, strides, element)


def holding(memory: Memory, tensor: Any) -> MemRef:
    """A scratch memref with a tensor's elements. The caller frees its buffer."""
    data = data_of(tensor)
    buffer = memory.allocate(data.nbytes, "a tensor", "tensor")
    memref = MemRef(
        buffer.address, 0, data.shape, row_major(data.shape), Element(data.dtype, (), data.itemsize)
    )
    memref.write(memory, tensor)
    return memref


def mixed(static: Sizes | None, dynamic: Iterator[int]) -> Shape:
    """A static list with its gaps filled in."""
    return tuple([next(dynamic) if entry is None else entry for entry in static or ()])


def dimension(sizes: Sequence[int], index: int) -> int:
    if not 0 <= index < len(sizes):
        raise OutOfBoundsError(f"asks for dimension {index} of {len(sizes)}")
    return sizes[index]
