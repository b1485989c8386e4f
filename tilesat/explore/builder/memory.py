"""Memrefs, which slices load from and store to."""

from typing import Any, NamedTuple

from tilesat.explore.builder.arrays import Dims, Operand, Vector, broadcast, type_of
from tilesat.explore.builder.tracing import code
from tilesat.explore.builder.types import (
    Annotation,
    Element,
    Size,
    boolean,
    dim_of,
    element,
    form_of,
    refuse,
    size_of,
)
from tilesat.ir.attributes import AffineMap
from tilesat.ir.builder import Group
from tilesat.ir.core import Value
from tilesat.ir.types import MemRefType


class _Slice(NamedTuple):
    indices: list[Value]
    dims: Dims
    mask: Value | None
    attrs: dict[str, Any]


class Memory:
    """`Memory[i8, None, 8]` is an argument's type, with None for a size that is known only at run time."""

    def __class_getitem__(cls, parameters: Any) -> Annotation:
        dtype, *shape = parameters if isinstance(parameters, tuple) else (parameters,)
        if not all(size is None or (isinstance(size, int) and size > 0) for size in shape):
            raise refuse(f"a size of memory is a positive number or None, unlike one of {shape}")
        return Annotation(MemRefType(tuple(shape), element(dtype).type), dtype)

    def __init__(self, value: Value, dtype: Element, mask: Vector | None = None) -> None:
        self._value, self.dtype, self._mask = value, dtype, mask

    def __repr__(self) -> str:
        return str(self._value.type)

    @property
    def shape(self) -> tuple[Size, ...]:
        return tuple(size_of(code().size(self._value, dim)) for dim in range(len(self._value.memref.strides)))

    def where(self, mask: Vector) -> "Memory":
        """The same memory, of which only the mask's true lanes are touched. The others load as zero."""
        return Memory(self._value, self.dtype, mask)

    def _slice(self, key: Any) -> _Slice:
        sizes, keys = self._value.memref.shape or (), key if isinstance(key, tuple) else (key,)
        if len(keys) > len(sizes):
            raise refuse(f"{self} takes up to {len(sizes)} indices, not {len(keys)}")
        starts, dims = [], {}
        for n, (size, at) in enumerate(zip(sizes, [*keys, *[slice(None)] * len(sizes)], strict=False)):
            start, stop = (at.start, at.stop) if isinstance(at, slice) else (at, None)
            starts.append(form_of(0 if start is None and isinstance(at, slice) else start))
            if isinstance(at, slice):
                stop = size if stop is None else stop
                if stop is None or at.step is not None:
                    raise refuse(f"a slice of dimension {n} of {self} needs an end, and takes no step")
                dims[n] = dim_of(size_of(form_of(stop) - starts[n]))
            last = starts[n].constant + (dims[n].size if n in dims else 1) - 1
            beyond = size is not None and last >= size and self._mask is None
            if not starts[n].terms and (starts[n].constant < 0 or beyond):
                raise refuse(f"this reaches outside dimension {n} of {self}")
        shape = tuple(dims.values())
        if self._mask is not None and not shape:
            raise refuse("a mask needs a slice, not one element")
        attrs = dict(
            permutation_map=AffineMap.selecting(len(sizes), tuple(dims)), in_bounds=(True,) * len(dims)
        )
        mask = None if self._mask is None else broadcast(self._mask, shape, boolean)
        return _Slice(code().indices(starts), shape, mask, attrs)

    def __getitem__(self, key: Any) -> Vector:
        indices, dims, mask, attrs = self._slice(key)
        if not dims:
            return Vector(code().value("memref.load", [self._value, indices], self.dtype.type), self.dtype)
        operands: list[Group] = [self._value, indices, broadcast(0, (), self.dtype), mask]
        return Vector(
            code().value("vector.transfer_read", operands, type_of(dims, self.dtype), **attrs), self.dtype
        )

    def __setitem__(self, key: Any, new: Operand) -> None:
        indices, dims, mask, attrs = self._slice(key)
        value = broadcast(new, dims, self.dtype)
        if dims:
            code().op("vector.transfer_write", [value, self._value, indices, mask], **attrs)
        else:
            code().op("memref.store", [value, self._value, indices])


class Unaliased(Memory):
    """The type of an argument that overlaps no other, as with C's `restrict`."""

    def __class_getitem__(cls, parameters: Any) -> Annotation:
        return super().__class_getitem__(parameters)._replace(unaliased=True)
