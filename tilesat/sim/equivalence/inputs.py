"""Lays out a function's arguments in memory, and fills them."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from tilesat.ir.core import Op
from tilesat.ir.types import INDEX, MemRefType, ScalarType, TensorType, Type, VectorType
from tilesat.sim.equivalence.cases import Case, Window, innermost, lane_dtype
from tilesat.sim.equivalence.estimates import LARGEST_INDEX_DATUM
from tilesat.sim.equivalence.sizing import Sizing
from tilesat.sim.equivalence.trials import Trial
from tilesat.sim.errors import LimitError, UndefinedError, UnsupportedError
from tilesat.sim.values import Array, bits_of, dtype_of, scalar_of

_MOST_BYTES = 1 << 26
_EDGE_SHARE = 0.125


class _Filler:
    """With `largest_float`, floats are whole numbers up to it, so that sums are exact in any order."""

    def __init__(self, trial: Trial, largest_float: int | None, data_indexes: bool) -> None:
        self.random = np.random.default_rng(trial.seed)
        self.data = trial.data
        self.largest_float = largest_float
        self.data_indexes = data_indexes

    def fill(self, element: ScalarType, count: int) -> Array:
        dtype = dtype_of(element)
        if count * dtype.itemsize > _MOST_BYTES:
            raise LimitError(f"needs an argument of more than {_MOST_BYTES:,} bytes")
        if element.is_float:
            return self._floats(dtype, count)
        if element.bits > 64:
            return np.frombuffer(self.random.bytes(count * dtype.itemsize), dtype)
        if element.bits == 1:
            return self.random.random(count) < 0.7
        top = (1 << element.bits - 1) - 1
        # Indices and flags are seldom narrow, so narrow data keeps its full range as long as that works.
        if (
            self.data in ("small", "positive")
            or element == INDEX
            or (self.data_indexes and element.bits >= 32)
        ):
            low, high = int(self.data == "positive"), min(top, LARGEST_INDEX_DATUM)
            return self.random.integers(low, high, count, dtype, endpoint=True)
        numbers = self.random.integers(-top - 1, top, count, dtype, endpoint=True)
        return self._sprinkle(numbers, [0, 0, 1, -1, top, -top - 1], 6 if self.data == "edges" else 1)

    def _floats(self, dtype: np.dtype[Any], count: int) -> Array:
        if self.largest_float is not None:
            low = 1 if self.data == "positive" else -self.largest_float
            return self.random.integers(low, self.largest_float + 1, count).astype(dtype)
        numbers = self.random.standard_normal(count)
        if self.data != "edges":
            return (abs(numbers) if self.data == "positive" else numbers).astype(dtype)
        extremes = np.array([math.inf, 0], dtype)
        bits_of(extremes)[:] = bits_of(extremes)[0] - 1, 1  # the largest number and the smallest
        rare = [math.nan, math.inf, -math.inf, *extremes.astype(float)]
        numbers = self._sprinkle(self._sprinkle(numbers, [0.0, -0.0, -0.0, 1.0], 3), rare, 0.5)
        return numbers.astype(dtype)

    def _sprinkle(self, numbers: Array, edges: list[Any], weight: float) -> Array:
        chosen = np.array(edges, numbers.dtype)[self.random.integers(len(edges), size=len(numbers))]
        return np.where(self.random.random(len(numbers)) < weight * _EDGE_SHARE, chosen, numbers)


def _strides(type_: Type, shape: tuple[int, ...], trial: Trial, random: np.random.Generator) -> list[int]:
    """In elements. Dynamic strides keep elements apart, with gaps in a trial that has slack."""
    layout = type_.layout if isinstance(type_, MemRefType) else None
    stated = list(layout.strides) if layout else [None] * len(shape)
    steps = sorted((abs(stride), axis) for axis, stride in enumerate(stated) if stride and shape[axis] > 1)
    for (step, axis), (larger, _) in pairwise(steps):
        is_chosen = isinstance(type_, MemRefType) and (type_.shape or ())[axis] is None
        if is_chosen and shape[axis] * step > larger:
            raise UndefinedError(f"would need rows of {type_} that overlap each other")
    span = 1 + sum(
        abs(stride) * max(0, size - 1) for stride, size in zip(stated, shape, strict=True) if stride
    )
    strides = []
    for stride, size in zip(reversed(stated), reversed(shape), strict=True):
        if stride is None:
            stride = span + (int(random.integers(1, 3)) if layout and (trial.slack or trial.ragged) else 0)
            span = stride * max(1, size)
        strides.append(stride)
    return strides[::-1]


def _layout(
    type_: Type, shape: tuple[int, ...], trial: Trial, random: np.random.Generator
) -> tuple[Window, int]:
    """A window on a buffer of its own, and that buffer's size in bytes."""
    element = type_.element if isinstance(type_, MemRefType | TensorType) else type_
    lanes = element.shape(trial.vscale) if isinstance(element, VectorType) else ()
    size = lane_dtype(type_).itemsize
    # LLVM pads a vector in memory to a power of two.
    padded = (*lanes[:-1], *(1 << (count - 1).bit_length() for count in lanes[-1:]))
    strides = [stride * math.prod(padded) * size for stride in _strides(type_, shape, trial, random)]
    strides += [math.prod(padded[axis + 1 :]) * size for axis in range(len(lanes))]
    shape += lanes
    reaches = [stride * max(0, count - 1) for stride, count in zip(strides, shape, strict=True)]
    offset = -sum(reach for reach in reaches if reach < 0)
    if isinstance(type_, MemRefType) and type_.layout and type_.layout.offset is None:
        offset += 3 * math.prod(padded) * size
    return Window(0, offset, shape, tuple(strides)), offset + sum(max(0, reach) for reach in reaches) + size


def _families(function: Op, trial: Trial, data_indexes: bool) -> list[list[int]]:
    """The arguments that share each buffer. Floats only meet their own type, to stay meaningful."""
    families: dict[object, list[int]] = {}
    attributes = function.attrs.get("arg_attrs") or [{}] * len(function.body.args)
    for position, value in enumerate(function.body.args):
        element = innermost(value.type)
        shares = (
            trial.overlap
            and isinstance(value.type, MemRefType)
            and "llvm.noalias" not in attributes[position]
        )
        plain = str(element) in ("i8", "i16", "i32", "i64") and not data_indexes
        families.setdefault(position if not shares else "integers" if plain else element, []).append(position)
    return list(families.values())


def may_overlap(function: Op) -> bool:
    return any(len(family) > 1 for family in _families(function, Trial(overlap=True), False))


def make_case(function: Op, trial: Trial, sizing: Sizing, largest_float: int | None) -> Case:
    filler = _Filler(trial, largest_float, sizing.data_indexes)
    types = [value.type for value in function.body.args]
    buffers: list[Array] = []
    places: dict[int, Window | int] = {}
    for family in _families(function, trial, sizing.data_indexes):
        first = types[family[0]]
        element = max((innermost(types[n]) for n in family), key=lambda type_: dtype_of(type_).itemsize)
        if not isinstance(element, ScalarType):
            raise UnsupportedError(f"has an argument of type {first}, for which there are no test values")
        if isinstance(first, ScalarType) and not first.is_float:
            places[family[0]] = sizing.integers.get(family[0], scalar_of(filler.fill(first, 1)[0]))
            continue
        size, end = dtype_of(element).itemsize, 0
        for position in family:
            window, length = _layout(types[position], sizing.shapes.get(position, ()), trial, filler.random)
            shift = size * int(filler.random.choice([0, 1, 2, 5])) if len(family) > 1 else 0
            places[position] = window._replace(buffer=len(buffers), offset=window.offset + shift)
            end = max(end, length + shift)
        buffers.append(filler.fill(element, -(-end // size)))
    return Case(
        function.attrs["sym_name"],
        trial.vscale,
        tuple(buffers),
        tuple(map(places.__getitem__, range(len(types)))),
    )
