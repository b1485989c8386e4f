"""Between numbers and the bit patterns that constants hold."""

import math
import struct
from functools import cache
from typing import TYPE_CHECKING, Any

from tilesat.ir.types import ScalarType

if TYPE_CHECKING:
    import numpy as np

FRACTION_BITS = {"f16": 10, "bf16": 7, "f32": 23, "f64": 52}


@cache
def float_dtype(element: ScalarType) -> "np.dtype[Any]":
    # Imported here, because reading and printing IR should not wait for numpy.
    import numpy as np

    if element.name == "bf16":
        import ml_dtypes  # noqa: F401  # It registers the name with numpy.

    dtype: np.dtype[Any] = np.dtype(element.name.replace("f", "float"))
    return dtype


def to_bits(number: float, element: ScalarType) -> int:
    """Integers wrap. Floats round once, to nearest even."""
    if not element.is_float:
        return int(number) & ((1 << element.bits) - 1)
    fraction = FRACTION_BITS[element.name]
    sign = 1 << (element.bits - 1)
    infinity = sign - (1 << fraction)
    if math.isnan(number):
        magnitude = infinity | 1 << (fraction - 1)
    elif math.isinf(number) or number == 0:
        magnitude = infinity if number else 0
    else:
        lowest = 1 - (infinity >> (fraction + 1))
        exponent = max(math.frexp(number)[1] - 1, lowest)
        significand = round(math.ldexp(abs(number), fraction - exponent))
        magnitude = min(((exponent - lowest) << fraction) + significand, infinity)
    return magnitude | (sign if math.copysign(1, number) < 0 else 0)


def signed(bits: int, width: int) -> int:
    return bits - ((bits >> (width - 1) & 1) << width)


def from_bits(bits: int, element: ScalarType) -> int | float:
    if not element.is_float:
        return signed(bits, element.bits)
    pattern = int(bits).to_bytes(element.bits // 8, "big")
    if element.name == "bf16":
        pattern += bytes(2)
    return float(struct.unpack({2: ">e", 4: ">f", 8: ">d"}[len(pattern)], pattern)[0])
