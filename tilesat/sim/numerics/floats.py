"""IEEE arithmetic with Arm's choice of NaN, which the host's differs from."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from tilesat.sim.values import Array, DType, any_true, bits_dtype, bits_of

F16, F32, F64 = map(np.dtype, (np.float16, np.float32, np.float64))


def is_bfloat(dtype: DType) -> bool:
    """Goes by the name, because ml_dtypes is slow to import and most programs do not need it."""
    return bool(dtype.type.__name__ == "bfloat16")


class Format(NamedTuple):
    fraction_bits: int
    sign: int
    quiet: int
    default_nan: int


@cache
def format_of(dtype: DType) -> Format:
    fraction_bits = 7 if is_bfloat(dtype) else np.finfo(dtype).nmant
    sign, quiet = 1 << (8 * dtype.itemsize - 1), 1 << (fraction_bits - 1)
    return Format(fraction_bits, sign, quiet, sign - quiet)


def default_nan(dtype: DType) -> Array:
    return np.array(format_of(dtype).default_nan, bits_dtype(dtype.itemsize)).view(dtype)


def is_signalling(x: Any) -> Any:
    return np.isnan(x) & (bits_of(x) & format_of(x.dtype).quiet == 0)


def with_arm_nans(result: Any, *operands: Any) -> Any:
    """Each NaN becomes the first signalling operand, else the first quiet one, else the default."""
    nans = np.isnan(result)
    if not any_true(nans):
        return result
    chosen = default_nan(result.dtype)
    for test in (np.isnan, is_signalling):
        for operand in reversed(operands):
            chosen = np.where(test(operand), operand, chosen)
    quieted = np.asarray(bits_of(chosen) | format_of(result.dtype).quiet).view(result.dtype)
    return np.where(nans, quieted, result)


def arithmetic(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *operands: with_arm_nans(function(*operands), *operands)


def on_bits(function: Callable[..., Any]) -> Callable[..., Any]:
    """An op on the sign, given the sign bit and the operands' bits. It leaves NaNs as they are."""

    def apply(*operands: Any) -> Any:
        dtype = operands[0].dtype
        return np.asarray(function(format_of(dtype).sign, *map(bits_of, operands))).view(dtype)

    return apply


negate = on_bits(lambda sign, x: x ^ sign)


def _extremum(beats: np.ufunc, tie: np.ufunc, prefer_numbers: bool) -> Callable[[Any, Any], Any]:
    def choose(a: Any, b: Any) -> Any:
        # Equal operands differ at most in the sign of zero.
        tied = np.asarray(tie(bits_of(a), bits_of(b))).view(a.dtype)
        result = np.where(a == b, tied, np.where(beats(a, b) | np.isnan(a), a, b))
        if not any_true(np.isnan(result)):
            return result
        result = with_arm_nans(result, a, b)
        if prefer_numbers:
            for nan, number in ((a, b), (b, a)):
                result = np.where(np.isnan(nan) & ~is_signalling(nan) & ~np.isnan(number), number, result)
        return result

    return choose


BINARY: dict[str, Callable[..., Any]] = {
    "addf": arithmetic(np.add),
    "subf": arithmetic(np.subtract),
    "mulf": arithmetic(np.multiply),
    "divf": arithmetic(np.divide),
    "remf": arithmetic(np.fmod),
    "maximumf": _extremum(np.greater, np.bitwise_and, prefer_numbers=False),
    "minimumf": _extremum(np.less, np.bitwise_or, prefer_numbers=False),
    "maxnumf": _extremum(np.greater, np.bitwise_and, prefer_numbers=True),
    "minnumf": _extremum(np.less, np.bitwise_or, prefer_numbers=True),
}


def two_sum(a: Any, b: Any) -> tuple[Any, Any]:
    """The rounded sum, and exactly what the rounding lost."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def to_odd(nearest: Any, lost: Any) -> Array:
    """Turns a rounding to nearest into one to odd, after which a narrower rounding is still right."""
    inexact = np.abs(lost) > 0  # false for the NaN that an infinite sum loses
    overshot = inexact & ((lost < 0) != np.signbit(nearest))
    odd: Array = np.asarray((bits_of(nearest) - overshot) | inexact).view(nearest.dtype)
    return odd


def narrow(wide: Any, dtype: DType) -> Any:
    """Rounds once to nearest. ml_dtypes alone would round a double to bf16 twice."""
    if is_bfloat(dtype) and wide.dtype == F64:
        single = wide.astype(F32)
        wide = to_odd(single, wide - single)
    return wide.astype(dtype)


def convert(x: Any, dtype: DType) -> Any:
    """Between float formats. A NaN is quieted and keeps the top of its payload."""
    result = narrow(x, dtype)
    if x.dtype == dtype or (is_bfloat(x.dtype) and dtype == F32):  # a shift, which does not quiet
        return result
    nans = np.isnan(result)
    if not any_true(nans):
        return result
    old, new = format_of(x.dtype), format_of(dtype)
    payload = bits_of(x).astype(np.uint64) << (64 - old.fraction_bits) >> (64 - new.fraction_bits)
    bits = payload | new.default_nan | np.signbit(x) * np.uint64(new.sign)
    return np.where(nans, np.asarray(bits).astype(bits_dtype(dtype.itemsize)).view(dtype), result)


def convert_directed(x: Any, dtype: DType, mode: str) -> Any:
    """Narrows under one of `arith`'s rounding modes."""
    nearest = convert(x, dtype)
    exact, near = x.astype(F64), nearest.astype(F64)
    outward = np.abs(near) < np.abs(exact)
    other = np.asarray(np.where(outward, bits_of(nearest) + 1, bits_of(nearest) - 1)).view(dtype)
    wrong = {
        "to_nearest_even": False,
        "downward": near > exact,
        "upward": near < exact,
        "toward_zero": np.abs(near) > np.abs(exact),
        "to_nearest_away": outward & (near + other.astype(F64) == 2 * exact),
    }[mode]
    return np.where(wrong, other, nearest)
