"""Between the caller's numpy arrays and numbers and the simulator's values."""

import ctypes
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from tilesat.ir.core import Op
from tilesat.ir.errors import TilesatError
from tilesat.ir.types import MemRefType, ScalarType, TensorType, Type, VectorType
from tilesat.sim.memory import bytes_of_lanes
from tilesat.sim.memrefs import Element, MemRef, allocate, row_major
from tilesat.sim.numerics.floats import narrow
from tilesat.sim.numerics.integers import integers
from tilesat.sim.state import State
from tilesat.sim.values import Array, DType, Poisoned, dtype_of, is_float


def exported(state: State, value: Any) -> Any:
    """A memref becomes a copy of its elements, and whatever has poison becomes a masked array."""
    if type(value) is MemRef:
        value = value.read(state.memory)
    if type(value) is tuple:
        return tuple(exported(state, field) for field in value)
    if type(value) is Poisoned:
        return np.ma.masked_array(np.array(value.data), np.array(value.shadow != 0))
    return value.copy() if type(value) is np.ndarray else value


def is_scalable(type_: Type) -> bool:
    held = type_.element if isinstance(type_, MemRefType | TensorType) else type_
    return isinstance(held, VectorType) and held.scalable


def _typed(given: Any, dtype: DType, shape: Sequence[int | None] | None) -> Array | None:
    """The same memory under the simulator's dtype, if it fits. Unsigned integers do."""
    if not isinstance(given, np.ndarray):
        return None
    if shape is not None and (
        given.ndim != len(shape) or any(n not in (None, m) for n, m in zip(shape, given.shape, strict=True))
    ):
        return None
    unsigned = dtype.kind == "i" and given.dtype == np.dtype(f"u{dtype.itemsize}")
    return np.asarray(given).view(dtype) if unsigned or given.dtype == dtype else None


def _scalar(given: Any, type_: Type) -> Any:
    dtype = dtype_of(type_)
    if isinstance(given, np.ndarray) and given.ndim == 0:
        given = given[()]
    if is_float(dtype):
        if getattr(given, "dtype", None) == dtype:
            return given
        return narrow(np.float64(given), dtype)[()] if isinstance(given, Real) else None
    bits = type_.bits if isinstance(type_, ScalarType) else 64
    if isinstance(given, Integral | np.bool_) and -(1 << bits - 1) <= int(given) < 1 << bits:
        return integers(bits, False).close(int(given))
    return None


def converted(given: Any, type_: Type, vscale: int) -> Any:
    """None if it does not fit. A memref is still an array."""
    if isinstance(type_, VectorType):
        array = _typed(given, dtype_of(type_.element), type_.shape(vscale))
        return None if array is None else array.copy()
    if isinstance(type_, MemRefType | TensorType):
        element = Element.of(type_.element, vscale)
        array = _typed(given, element.dtype, None if type_.shape is None else type_.shape + element.shape)
        return array.copy() if array is not None and isinstance(type_, TensorType) else array
    return _scalar(given, type_)


def _strides(array: Array, type_: MemRefType, element: Element) -> tuple[int, ...] | None:
    """The array's strides in elements, if the type allows them."""
    rank = array.ndim - len(element.shape)
    dense = row_major(array.shape[:rank])
    wanted = (
        (None,) * rank if type_.shape is None else dense if type_.layout is None else type_.layout.strides
    )
    inner = zip(array.shape[rank:], array.strides[rank:], element.strides, strict=True)
    if any(size > 1 and stride != needed for size, stride, needed in inner):
        return None
    strides = []
    for size, step, needed, usual in zip(array.shape, array.strides, wanted, dense, strict=False):
        stride, rest = divmod(step, element.size)
        if size > 1 and array.size and (rest or needed not in (None, stride)):
            return None
        strides.append(needed if needed is not None else usual if rest else stride)
    return tuple(strides)


def _address(array: Array) -> int:
    return int(array.__array_interface__["data"][0])


def _natural_offset(array: Array, size: int) -> int:
    """How far into its parent a slice starts, so that code that forgets an offset goes wrong."""
    parent = array.base
    return max(0, _address(array) - _address(parent)) // size if isinstance(parent, np.ndarray) else 0


class Arguments:
    """A call's arguments. Memrefs use the caller's memory, and arrays that overlap share a buffer."""

    def __init__(self, state: State, function: Op, given: Sequence[Any]) -> None:
        self.state, self.function = state, function
        self.types: list[Any] = [value.type for value in function.body.args]
        if len(given) != len(self.types):
            raise self._error(f"takes {len(self.types)} arguments, but got {len(given)}")
        self.values = [converted(x, type_, state.vscale) for x, type_ in zip(given, self.types, strict=True)]
        for position, value in enumerate(self.values):
            if value is None:
                raise self._mismatch(position, given[position])
        self.arrays = {
            n: self.values[n] for n, type_ in enumerate(self.types) if isinstance(type_, MemRefType)
        }
        self._copied: list[int] = []
        spans: list[tuple[int, int, list[int]]] = []
        for (low, high), position in sorted((byte_bounds(x), n) for n, x in self.arrays.items() if x.size):
            if spans and low < spans[-1][1]:
                spans[-1] = (spans[-1][0], max(high, spans[-1][1]), [*spans[-1][2], position])
            else:
                spans.append((low, high, [position]))
        for low, high, positions in sorted(spans, key=lambda span: min(span[2])):
            self._share(low, high, sorted(positions))
        for position, array in self.arrays.items():
            if not array.size:
                self._copy_in(position)

    def _error(self, message: str) -> TilesatError:
        return TilesatError(f"@{self.function.attrs['sym_name']} {message}", self.function.location)

    def _mismatch(self, position: int, given: Any) -> TilesatError:
        type_ = self.types[position]
        scale = f" at vscale {self.state.vscale}" if is_scalable(type_) else ""
        found = (
            f"an array of {given.dtype} with shape {given.shape}" if isinstance(given, np.ndarray) else None
        )
        return self._error(
            f"needs {type_}{scale} as argument {position}, but got {found or repr(given)[:60]}"
        )

    def _share(self, low: int, high: int, positions: list[int]) -> None:
        elements = {n: Element.of(self.types[n].element, self.state.vscale) for n in positions}
        strides = {n: _strides(self.arrays[n], self.types[n], elements[n]) for n in positions}
        for position in positions:
            if strides[position] is None:
                self._copy_in(position)
        positions = [n for n in positions if strides[n] is not None]
        if not positions:
            return
        arrays = [self.arrays[n] for n in positions]
        content = np.frombuffer(memoryview((ctypes.c_char * (high - low)).from_address(low)), np.uint8)
        buffer = self.state.memory.adopt(content, f"argument {' and '.join(map(str, positions))}", "argument")
        buffer.writable = all(array.flags.writeable for array in arrays)
        if not any(array.flags.forc and array.nbytes == high - low for array in arrays):
            gap = self.state.source(self.function, f"bytes between the elements of {buffer.name}")
            self.state.memory.reserve(high - low)
            buffer.gaps = np.full(high - low, gap, np.uint8)
            for array in arrays:
                bytes_of_lanes(
                    buffer.gaps, _address(array) - low, array.itemsize, array.shape, array.strides
                ).fill(0)
            buffer.mark(0)[...] = buffer.gaps
        for position, array in zip(positions, arrays, strict=True):
            element, layout = elements[position], self.types[position].layout
            offset = 0 if layout is None else layout.offset
            offset = _natural_offset(array, element.size) if offset is None else offset
            base = buffer.address + _address(array) - low - offset * element.size
            steps = strides[position] or ()
            self.values[position] = MemRef(base, offset, array.shape[: len(steps)], steps, element)

    def _copy_in(self, position: int) -> None:
        """For an array whose strides the type does not allow."""
        array, type_, state = self.arrays[position], self.types[position], self.state
        if any(np.shares_memory(array, other) for n, other in self.arrays.items() if n != position):
            raise self._error(f"needs the strides of {type_} in argument {position}, which overlaps another")
        sizes = array.shape[: array.ndim - len(Element.of(type_.element, state.vscale).shape)]
        memref = allocate(state.memory, type_, sizes, state.vscale, f"argument {position}", "argument")
        memref.write(state.memory, array)
        if array.size:
            state.memory.owner(memref.base).writable = array.flags.writeable
        self.values[position] = memref
        self._copied.append(position)

    def finish(self) -> dict[int, Poisoned]:
        """Copies back what was copied in. Gives the memref arguments that now hold poison."""
        memory, poisoned = self.state.memory, {}
        for position, array in self.arrays.items():
            memref = self.values[position]
            if position in self._copied and array.flags.writeable:
                array[...] = memref.view(memory)
            if array.size and memory.owner(memref.base).shadow is not None:
                contents = memref.read(memory)
                if type(contents) is Poisoned:
                    poisoned[position] = contents
        return poisoned
