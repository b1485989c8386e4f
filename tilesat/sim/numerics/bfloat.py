"""The arithmetic of BFDOT, BFMMLA and BFMOPA: round to odd, no subnormals, only the default NaN."""

import numpy as np

from tilesat.sim.numerics.floats import F32, F64, to_odd, two_sum, with_arm_nans
from tilesat.sim.values import Array, bits_of

_BELOW_SINGLE = np.uint64((1 << 29) - 1)  # the bits of a double's fraction that a single lacks


def _flushed(x: Array) -> Array:
    """As doubles, with what is outside the normal singles taken to zero or infinity."""
    wide = x.astype(F64, copy=False)
    size = np.abs(wide)
    flushed: Array = wide * np.where(size >= 2.0**128, np.inf, size >= 2.0**-126)
    return flushed


def _add(a: Array, b: Array) -> Array:
    bits = bits_of(to_odd(*two_sum(a, b)))
    odd = (bits | ((bits & _BELOW_SINGLE) + _BELOW_SINGLE)) & ~_BELOW_SINGLE
    return _flushed(odd.view(F64))


def pair_sums(a: Array, b: Array) -> Array:
    """The dot products along the last axis, which has two elements."""
    products = _flushed(_flushed(a) * _flushed(b))
    return _add(products[..., 0], products[..., 1])


def accumulate(acc: Array, sums: Array) -> Array:
    """Adds each of `sums` in turn."""
    total = _flushed(acc)
    for addend in sums:
        total = _add(total, addend)
    result: Array = with_arm_nans(total.astype(F32))
    return result
