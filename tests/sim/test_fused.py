"""Fused multiply-add and conversions against exact rational arithmetic."""

from fractions import Fraction

import numpy as np
import pytest

from tilesat.ir import types
from tilesat.sim.numerics.conversions import converter
from tilesat.sim.numerics.floats import F16, F32, F64, convert, convert_directed, format_of
from tilesat.sim.numerics.fused import fma, fma_chain
from tilesat.sim.values import bits_of, dtype_of

BF16 = dtype_of(types.BF16)


@pytest.fixture(autouse=True)
def _quiet():
    with np.errstate(all="ignore"):
        yield


def rounded(exact, dtype):
    """To nearest, ties to even."""
    fraction_bits = format_of(dtype).fraction_bits
    bias = 2 ** (8 * dtype.itemsize - fraction_bits - 2) - 1
    power = abs(exact).numerator.bit_length() - exact.denominator.bit_length()
    power -= abs(exact) < Fraction(2) ** power
    quantum = Fraction(2) ** (max(power, 1 - bias) - fraction_bits)
    nearest = round(exact / quantum) * quantum
    return float(nearest) if abs(nearest) < 2 ** (bias + 1) else np.inf if exact > 0 else -np.inf


def near_ties(rng, dtype, count):
    """Finite numbers of every size with few set bits, whose sums fall on and beside ties."""
    fraction_bits, sign, _, _ = format_of(dtype)
    top = (sign >> fraction_bits) - 1
    powers = np.where(
        rng.random(count) < 0.5,
        rng.choice([0, 1, top // 4, top // 2, top - 1], count) + rng.integers(-3, 3, count),
        top // 2 + rng.integers(-fraction_bits - 2, 3, count),
    )
    bits = np.clip(powers, 0, top - 1).astype(np.uint64) << np.uint64(fraction_bits)
    for _ in range(2):
        bits |= (rng.integers(0, 2, count) << rng.integers(0, fraction_bits, count)).astype(np.uint64)
    bits |= rng.integers(0, 2, count).astype(np.uint64) * np.uint64(sign)
    return bits.astype(f"u{dtype.itemsize}").view(dtype)


@pytest.mark.parametrize("dtype", [F16, BF16, F32, F64], ids=str)
def test_fma_rounds_once(rng, dtype):
    a, b, c = (near_ties(rng, dtype, 4000) for _ in range(3))
    exact = (
        Fraction(float(x)) * Fraction(float(y)) + Fraction(float(z)) for x, y, z in zip(a, b, c, strict=True)
    )
    assert fma(a, b, c).astype(F64).tolist() == [rounded(number, dtype) for number in exact]


def test_a_subnormal_double_is_not_rounded_twice():
    # The product is just over half of the least subnormal, by less than a double can show.
    a, b = np.array([(1 + 2.0**-52) * 2.0**-500]), np.array([(1 - 2.0**-53) * 2.0**-575])
    assert fma(a, b, np.zeros(1)).tolist() == [5e-324]


def test_a_chain_notices_a_sum_that_a_double_rounds_onto_a_tie():
    a, b = np.float32([[0], [1 + 2**-23], [0]]), np.float32([[0], [2**-24 - 2**-47], [0]])
    start = np.float32([1 + 2**-23])
    assert np.float32(float(a[1, 0]) * float(b[1, 0]) + float(start[0])) != start[0]
    assert fma_chain(start, a, b, None).tolist() == start.tolist()


@pytest.mark.parametrize("masked", [False, True])
def test_a_chain_is_its_steps(rng, masked):
    for _ in range(100):
        a, b = near_ties(rng, F32, 12).reshape(6, 2, 1), near_ties(rng, F32, 12).reshape(6, 1, 2)
        start = total = near_ties(rng, F32, 4).reshape(2, 2)
        active = rng.random((6, 2, 2)) < (0.7 if masked else 1)
        for k in range(6):
            total = np.where(active[k], fma(a[k], b[k], total), total)
        assert fma_chain(start, a, b, active if masked else None).tobytes() == total.tobytes()


def test_fma_chooses_nans_as_arm_does():
    quiet, other, signalling, one, inf = 0x7FC00001, 0xFFC00002, 0x7F800003, 0x3F800000, 0x7F800000
    cases = [(quiet, other, one, quiet), (quiet, one, other, other), (one, signalling, other, 0x7FC00003)]
    cases += [(inf, 0, other, 0x7FC00000), (inf, 0, one, 0x7FC00000), (inf, 0, signalling, 0x7FC00003)]
    a, b, c, wanted = np.array(cases, np.uint32).T.copy()
    assert bits_of(fma(a.view(F32), b.view(F32), c.view(F32))).tolist() == wanted.tolist()


def test_narrowing_to_bf16_rounds_once():
    assert float(convert(np.array(1 + 2.0**-8 + 2.0**-40), BF16)) == 1 + 2.0**-7
    assert float(converter(types.I64, types.BF16)(np.array(2**60 + 2**52 + 1))) == 2**60 + 2**53


@pytest.mark.parametrize(
    ("mode", "wanted"),
    [
        ("to_nearest_even", [2048, -2048, np.inf]),
        ("to_nearest_away", [2050, -2050, np.inf]),
        ("upward", [2050, -2048, np.inf]),
        ("downward", [2048, -2050, 65504]),
        ("toward_zero", [2048, -2048, 65504]),
    ],
)
def test_rounding_modes(mode, wanted):
    assert convert_directed(np.float32([2049, -2049, 1e6]), F16, mode).tolist() == wanted
