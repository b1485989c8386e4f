"""Conversions between any two element types."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tilesat.ir.types import ScalarType
from tilesat.sim.numerics import floats
from tilesat.sim.numerics.integers import Lanes, integers, resize
from tilesat.sim.values import Array, DType, dtype_of


def _wide_to_double(number: int, odd: bool) -> float:
    extra = max(0, abs(number).bit_length() - (53 if odd else 55))
    kept = abs(number) >> extra
    size = np.ldexp(float(kept | (kept << extra != abs(number))), extra)
    return float(-size if number < 0 else size)


def _to_float(numbers: Array, dtype: DType) -> Any:
    if numbers.dtype == object:
        doubles = np.vectorize(_wide_to_double, [floats.F64])(numbers, dtype != floats.F64)
    elif not floats.is_bfloat(dtype):
        return numbers.astype(dtype)
    elif numbers.itemsize == 8:
        low = numbers & 0xFFFFFFFF
        doubles = floats.to_odd(*floats.two_sum((numbers - low).astype(floats.F64), low.astype(floats.F64)))
    else:
        doubles = numbers.astype(floats.F64)
    return floats.narrow(doubles, dtype)


def to_integer(x: Any, bits: int, unsigned: bool) -> tuple[Array, Any]:
    """Floats rounded towards zero, and the lanes that do not fit."""
    whole = np.trunc(x.astype(floats.F64))
    limit = np.ldexp(1.0, bits - (not unsigned))
    fits = (whole >= (0 if unsigned else -limit)) & (whole < limit) & np.isfinite(whole)
    whole = np.where(fits, whole, 0)
    if bits in (8, 16, 32, 64):
        return integers(bits, True).close(whole.astype(np.uint64 if unsigned else np.int64)), ~fits
    return Lanes(bits).close(np.vectorize(int, [object])(whole)), ~fits


def converter(old: ScalarType, new: ScalarType, unsigned: bool = False) -> Callable[[Any], Any]:
    """On arrays. Floats that do not fit an integer become zero."""
    dtype = dtype_of(new)
    if old == new:
        return lambda x: x
    if old.is_float and new.is_float:
        return lambda x: floats.convert(x, dtype)
    if old.is_float:
        return lambda x: to_integer(x, new.bits, unsigned)[0]
    if not new.is_float:
        return resize(old.bits, new.bits, unsigned, True)
    kind = integers(old.bits, True)

    def to_float(x: Any) -> Any:
        numbers = kind.unsigned(kind.open(x)) if unsigned else kind.open(x)
        return _to_float(np.asarray(numbers), dtype)

    return to_float
