import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tilesat.ir.numbers import float_dtype, from_bits, to_bits
from tilesat.ir.types import BF16, F16, F32, F64, I8


@given(
    st.sampled_from([F16, F32, F64]),
    st.floats(allow_nan=False) | st.floats(-1e-4, 1e-4) | st.floats(-7e4, 7e4),
)
def test_floats_round_as_numpy_does(element, number):
    with np.errstate(over="ignore"):
        expected = np.array(number).astype(float_dtype(element))
    assert to_bits(number, element) == expected.view(f"u{element.bits // 8}")


@pytest.mark.parametrize("element", [F16, BF16])
def test_every_half_float_converts_both_ways(element):
    with np.errstate(invalid="ignore"):
        numbers = np.arange(1 << 16, dtype=np.uint16).view(float_dtype(element)).astype(np.float64)
    for bits in np.flatnonzero(~np.isnan(numbers)).tolist():
        assert from_bits(bits, element) == numbers[bits]
        assert to_bits(numbers[bits], element) == bits


def test_bf16_rounds_once_and_not_through_f32():
    assert to_bits(1 + 2**-8, BF16) == 0x3F80
    assert to_bits(1 + 2**-8 + 2**-40, BF16) == 0x3F81


def test_nan_is_quiet_and_integers_wrap():
    assert to_bits(float("nan"), F32) == 0x7FC00000
    assert (to_bits(-1, I8), from_bits(0x80, I8)) == (0xFF, -128)
