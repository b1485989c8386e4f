"""Fused multiply-add, which numpy lacks, alone and in chains."""

from typing import Any

import numpy as np

from tilesat.sim.numerics.floats import (
    F32,
    F64,
    default_nan,
    is_signalling,
    narrow,
    to_odd,
    two_sum,
    with_arm_nans,
)
from tilesat.sim.values import Array, any_true, bits_of

CHAIN_LANES = 1 << 15  # products made at a time: few enough to stay in the cache


def _has_short_fraction(wide: Any) -> Any:
    """True of every double that lies halfway between two singles, and of NaNs made from singles."""
    return bits_of(wide) << 36 == 0


def _split(x: Any) -> tuple[Any, Any]:
    scaled = x * (2.0**27 + 1)
    high = scaled - (scaled - x)
    return high, x - high


def _fma_double(a: Any, b: Any, c: Any) -> Any:
    """Boldo and Melquiond's emulation, on fractions so that nothing overflows on the way."""
    (x, x_power), (y, y_power), (z, z_power) = np.frexp(a), np.frexp(b), np.frexp(c)
    power = x_power + y_power
    gap = z_power - power
    z = np.ldexp(z, np.minimum(np.maximum(gap, -200), 200))  # further down it only breaks ties
    (x_high, x_low), (y_high, y_low), product = _split(x), _split(y), x * y
    product_lost = ((x_high * y_high - product) + x_high * y_low + x_low * y_high) + x_low * y_low
    head, head_lost = two_sum(z, product)
    total, lost = two_sum(head, to_odd(*two_sum(head_lost, product_lost)))
    result = np.ldexp(total, power)
    if any_true(np.abs(result) <= 2.0**-1022):
        # Scaling into the subnormals rounds again, and may have broken a tie that was none.
        dropped = total - np.ldexp(result, -power)
        false_tie = (np.abs(dropped) == np.ldexp(1.0, -1075 - power)) & (np.sign(dropped) * lost > 0)
        result = np.where(false_tie, np.copysign(result + np.copysign(5e-324, dropped), total), result)
    result = np.where(((gap > 200) & (c != 0)) | ~np.isfinite(c), c, result)
    return np.where(np.isfinite(product) & (product != 0), result, product + c)


def _quick_fma(a: Any, b: Any, c: Any) -> Any:
    """On singles, by rounding twice. None if that may have mattered, or if there is a NaN."""
    total = a.astype(F64) * b.astype(F64) + c
    result, suspects = total.astype(F32), _has_short_fraction(total)
    return None if any_true(suspects) and any_true(suspects & (total != result)) else result


def fma(a: Any, b: Any, c: Any, default_nans: bool = False) -> Any:
    """a * b + c with one rounding, and with FMLA's NaNs unless all are to be the default."""
    if c.dtype == F32 and (result := _quick_fma(a, b, c)) is not None:
        return result
    if c.dtype == F64:
        result = _fma_double(a, b, c)
    else:
        exact_product = a.astype(F64) * b.astype(F64)
        result = narrow(to_odd(*two_sum(exact_product, c.astype(F64))), c.dtype)
    if default_nans:
        return with_arm_nans(result)
    if not any_true(np.isnan(result)):
        return result
    invalid = (np.isinf(a) & (b == 0)) | (np.isinf(b) & (a == 0))
    return np.where(invalid & ~is_signalling(c), default_nan(c.dtype), with_arm_nans(result, c, a, b))


def _quick_chain(acc: Array, a: Array, b: Array, active: Array | None) -> Array | None:
    """Sums in doubles, rounding each step to a single. None if rounding twice may have mattered."""

    def products() -> Array:
        exact = np.multiply(a.astype(F64), b.astype(F64), out=np.empty((len(a), *acc.shape)))
        if active is not None:
            np.copyto(exact, -0.0, where=~active)
        return exact.reshape(len(a), -1)

    sums, single = products(), acc.flatten()
    for step in sums:
        step += single
        single[...] = step
    if any_true(np.isnan(single)):
        return None
    suspects = _has_short_fraction(sums)
    if any_true(suspects):
        rounded = sums.astype(F32)
        suspects &= sums != rounded
        if any_true(suspects):
            before = np.concatenate([acc.reshape(1, -1), rounded[:-1]])[suspects]
            if np.count_nonzero(two_sum(products()[suspects], before.astype(F64))[1]):
                return None
    return single.reshape(acc.shape)


def fma_chain(acc: Array, a: Array, b: Array, active: Array | None, default_nans: bool = False) -> Array:
    """Adds a[k] * b[k] to `acc` for each k in turn, in the lanes where active[k] is true."""
    stride = max(1, CHAIN_LANES // max(1, acc.size))
    for start in range(0, len(a), stride):
        steps = slice(start, start + stride)
        if acc.dtype == F32 and len(a) > 1:
            quick = _quick_chain(acc, a[steps], b[steps], None if active is None else active[steps])
            if quick is not None:
                acc = quick
                continue
        for k in range(len(a))[steps]:
            total = fma(a[k], b[k], acc, default_nans)
            acc = total if active is None else np.where(active[k], total, acc)
    return acc
