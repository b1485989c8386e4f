"""Between numbers and the bit patterns that constants hold."""

from functools import cache
from typing import Any

import ml_dtypes
import numpy as np

from tilesat.ir.types import ScalarType

_FLOATS = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}


@cache
def float_dtype(element: ScalarType) -> np.dtype[Any]:
    return np.dtype(_FLOATS[element.name])


def to_bits(number: float, element: ScalarType) -> int:
    if not element.is_float:
        return int(number) & ((1 << element.bits) - 1)
    with np.errstate(over="ignore"):
        return int(np.array(number, np.float64).astype(float_dtype(element)).view(f"u{element.bits // 8}"))


def signed(bits: int, width: int) -> int:
    return bits - ((bits >> (width - 1) & 1) << width)


def from_bits(bits: int, element: ScalarType) -> int | float:
    if not element.is_float:
        return signed(bits, element.bits)
    return float(np.array(bits, f"u{element.bits // 8}").view(float_dtype(element)))
