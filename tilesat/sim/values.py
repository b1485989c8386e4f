"""How values are held while a program runs.

An integer scalar is a signed Python int (an i1 is 0 or 1), a pointer is an int, a float scalar is a
numpy scalar, a vector or tensor is an array, and a struct is a tuple. Values are never changed in
place. Only a value that has a poison lane is wrapped, in `Poisoned`.
"""

from collections.abc import Callable, Sequence
from functools import cache, reduce
from typing import Any

import numpy as np

from tilesat.ir.numbers import float_dtype, signed
from tilesat.ir.types import ScalarType, Type, integer
from tilesat.sim.errors import UnsupportedError

Array = np.ndarray[Any, Any]
DType = np.dtype[Any]
Shape = tuple[int, ...]


class Poisoned:
    """`shadow` has a byte for each lane of `data`: 0, or the number of the poison's source."""

    __slots__ = ("data", "shadow")

    def __init__(self, data: Any, shadow: Any) -> None:
        self.data = data
        self.shadow = shadow


def tainted(data: Any, shadow: Any) -> Any:
    """`data`, wrapped if any lane of `shadow` is set."""
    if not np.count_nonzero(shadow):
        return data
    shape = np.shape(data)
    return Poisoned(data, shadow if shadow.shape == shape else np.broadcast_to(shadow, shape))


def data_of(value: Any) -> Any:
    return value.data if type(value) is Poisoned else value


def shadow_of(value: Any) -> Any:
    return value.shadow if type(value) is Poisoned else np.zeros(np.shape(value), np.uint8)


def any_poison(*values: Any) -> bool:
    return Poisoned in map(type, values)


def lanewise(function: Callable[..., Any], *values: Any) -> Any:
    """Applies a function each of whose lanes depends on that lane of every operand."""
    result = function(*map(data_of, values))
    parts = result if type(result) is tuple else (result,)
    shadows = [value.shadow for value in (*values, *parts) if type(value) is Poisoned]
    if not shadows:
        return result
    shadow = reduce(np.maximum, shadows)
    parts = tuple(tainted(data_of(part), shadow) for part in parts)
    return parts if type(result) is tuple else parts[0]


def moved(function: Callable[..., Any], *values: Any) -> Any:
    """Applies a function that only moves lanes about, so that poison moves the same way."""
    if Poisoned not in map(type, values):
        return function(*values)
    data, shadow = function(*map(data_of, values)), function(*map(shadow_of, values))
    return tuple(map(tainted, data, shadow)) if type(data) is tuple else tainted(data, shadow)


def joined(vectors: Sequence[Any]) -> Any:
    """End to end."""
    if Poisoned in set(map(type, vectors)):
        return moved(lambda *parts: np.concatenate(parts), *vectors)
    return np.concatenate(vectors)


def select(condition: Any, chosen: Any, other: Any) -> Any:
    """Lane by lane, on arrays. Poison in a lane that is not chosen is dropped."""
    if type(condition) is Poisoned:
        result = select(condition.data, chosen, other)
        return tainted(data_of(result), np.maximum(condition.shadow, shadow_of(result)))
    return moved(lambda a, b: np.where(condition, a, b), chosen, other)


def all_true(mask: Array) -> bool:
    """Ten times quicker than `mask.all()` on a register's worth of lanes."""
    return 0 not in mask.tobytes()


def any_true(mask: Any) -> bool:
    return 1 in mask.tobytes()


@cache
def _integer_dtype(bits: int) -> DType:
    size = integer(bits).bytes
    return np.dtype(bool if bits == 1 else f"i{size}" if size <= 8 else f"V{size}")


def dtype_of(element: Type) -> DType:
    """Narrow integers are sign-extended to a whole dtype; those over 64 bits are raw bytes."""
    if isinstance(element, ScalarType):
        if not element.is_float and element.bits:
            return _integer_dtype(element.bits)
        if element.name in ("f16", "bf16", "f32", "f64"):
            return float_dtype(element)
    raise UnsupportedError(f"uses {element}, which cannot be simulated")


def is_raw(dtype: DType) -> bool:
    return dtype.type is np.void


def is_float(dtype: DType) -> bool:
    return dtype.kind not in "biu" and dtype.type is not np.void


@cache
def bits_dtype(size: int) -> DType:
    return np.dtype(f"u{size}" if size <= 8 else f"V{size}")


def bits_of(array: Any) -> Array:
    """The same lanes as unsigned integers."""
    return np.asarray(array).view(bits_dtype(array.dtype.itemsize))


def array_of(numbers: Sequence[int], dtype: DType) -> Array:
    """Signed Python ints as lanes."""
    if is_raw(dtype):
        return np.frombuffer(
            b"".join(n.to_bytes(dtype.itemsize, "little", signed=True) for n in numbers), dtype
        )
    return np.array(numbers, dtype)


def lane_of(scalar: Any, dtype: DType) -> Any:
    """A scalar as an array of no dimensions. An array stays as it is."""
    if type(scalar) is np.ndarray:
        return scalar
    if type(scalar) is Poisoned:
        return Poisoned(lane_of(scalar.data, dtype), np.asarray(scalar.shadow))
    return array_of([scalar], dtype).reshape(()) if is_raw(dtype) else np.asarray(scalar, dtype)


def scalar_of(lane: Any) -> Any:
    """An array of no dimensions, or an element of an array, as a scalar."""
    if type(lane) is Poisoned:
        return Poisoned(scalar_of(lane.data), lane.shadow)
    if lane.dtype.kind in "biu":
        return int(lane)
    return int.from_bytes(lane.tobytes(), "little", signed=True) if is_raw(lane.dtype) else lane[()]


def from_patterns(patterns: Sequence[int], element: ScalarType) -> Array:
    """The lanes that a literal's unsigned bit patterns stand for."""
    dtype = dtype_of(element)
    if element.is_float:
        return np.array(patterns, bits_dtype(dtype.itemsize)).view(dtype)
    return array_of([signed(bits, element.bits) for bits in patterns], dtype)
