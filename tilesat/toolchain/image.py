"""The memory of one call, as a file that the driver maps at a fixed address."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

from tilesat.ir.numbers import float_dtype
from tilesat.ir.types import FunctionType, MemRefType, ScalarType, Type, VectorType, element_of
from tilesat.toolchain.tools import ToolError

BASE = 0x20_0000_0000
PAGE = 1 << 16  # a multiple of every host's
_FILLER = b"\xc3"
_DYNAMIC_OFFSET = 5  # not zero, so that code which forgets the offset fails


def _dtype(element: ScalarType) -> np.dtype[Any]:
    if element.is_float:
        return float_dtype(element)
    return np.dtype(bool if element.bits == 1 else f"i{element.bits // 8}")


def _words(numbers: Sequence[int]) -> bytes:
    return np.array(numbers, "<i8").tobytes()


def _spans(arrays: Sequence[NDArray[Any]]) -> list[tuple[int, int]]:
    """The host's address ranges that hold the arrays. Arrays that overlap share one."""
    spans: list[tuple[int, int]] = []
    for low, high in sorted(byte_bounds(array) for array in arrays if array.size):
        if spans and low < spans[-1][1]:
            spans[-1] = (spans[-1][0], max(high, spans[-1][1]))
        else:
            spans.append((low, high))
    return spans


class Image:
    """Each span of arrays lies against a guard page, at its end or else at its start."""

    def __init__(self, signature: FunctionType, arguments: Sequence[Any], vscale: int, at_end: bool) -> None:
        pairs = list(zip(signature.inputs, arguments, strict=True))
        self.data = bytearray(PAGE)
        self.guards = [0]
        self._placed: list[tuple[int, int, int]] = []  # host address, size, offset here
        for low, high in _spans([array for type_, array in pairs if isinstance(type_, MemRefType)]):
            content, padding = ctypes.string_at(low, high - low), _FILLER * ((low - high) % PAGE)
            self._placed.append((low, high - low, len(self.data) + len(padding) * at_end))
            self.data += padding + content if at_end else content + padding
            self.guards.append(len(self.data))
            self.data += bytes(PAGE)
        self._arrays_end = len(self.data)
        slots = [self._append(self._encode(type_, argument)) for type_, argument in pairs]
        self._results = []
        for type_ in signature.results:
            shape = type_.shape(vscale) if isinstance(type_, VectorType) else ()
            result = np.zeros(shape, _dtype(element_of(type_)))
            slots.append(self._append(result.tobytes()))
            self._results.append((type_, result, slots[-1]))
        self.slots = self._append(_words([BASE + slot for slot in slots]))

    def _append(self, content: bytes) -> int:
        offset = len(self.data)
        self.data += content + bytes(16 + -len(content) % 16)
        return offset

    def _encode(self, type_: Type, argument: Any) -> bytes:
        if isinstance(type_, MemRefType):
            return self._descriptor(type_, argument)
        element = element_of(type_)
        if isinstance(type_, ScalarType) and not element.is_float:
            return (int(argument) % (1 << element.bits)).to_bytes(16, "little")
        return np.asarray(argument).astype(_dtype(element)).tobytes()

    def _descriptor(self, type_: MemRefType, array: NDArray[Any]) -> bytes:
        host = array.ctypes.data
        here = (offset + host - low for low, size, offset in self._placed if low <= host < low + size)
        start = BASE + (next(here) if array.size else 0)
        offset = 0 if type_.layout is None else type_.layout.offset
        offset = _DYNAMIC_OFFSET if offset is None else offset
        strides = [
            actual // array.itemsize if stated is None else stated
            for stated, actual in zip(type_.strides, array.strides, strict=True)
        ]
        aligned = start - offset * array.itemsize
        return _words([aligned, aligned, offset, *array.shape, *strides])

    def read_back(self, after: bytes) -> list[Any]:
        """Updates the caller's arrays, and returns the results."""
        expected = self.data[: self._arrays_end]
        for host, size, offset in self._placed:
            if expected[offset : offset + size] != (content := after[offset : offset + size]):
                expected[offset : offset + size] = content
                ctypes.memmove(host, content, size)
        if expected != after[: self._arrays_end]:
            raise ToolError("the function wrote outside its arguments")
        results = []
        for type_, like, offset in self._results:
            array = np.frombuffer(after, like.dtype, like.size, offset).reshape(like.shape)
            results.append(array.copy() if isinstance(type_, VectorType) else array[()])
        return results
