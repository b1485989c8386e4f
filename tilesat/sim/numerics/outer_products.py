"""SME's outer products, several in a row at once."""

from typing import Any, NamedTuple

import numpy as np

from tilesat.sim.numerics import bfloat
from tilesat.sim.numerics.floats import F32, is_bfloat, negate, with_arm_nans
from tilesat.sim.numerics.fused import fma_chain
from tilesat.sim.values import (
    Array,
    DType,
    all_true,
    any_poison,
    bits_of,
    data_of,
    is_float,
    shadow_of,
    tainted,
)


def widened(x: Array, unsigned: bool, dtype: DType) -> Array:
    return (bits_of(x) if unsigned else x).astype(dtype)


def _rows(x: Array) -> Array:
    """From (step, ..., lane, way) to (step, ..., row, 1, way)."""
    return x[..., :, None, :]


def _columns(x: Array) -> Array:
    return x[..., None, :, :]


def _matrix_product(lhs: Array, rhs: Array) -> Array:
    """Sums over steps and ways."""
    order = (*range(1, lhs.ndim - 1), 0, lhs.ndim - 1)
    lhs, rhs = (x.transpose(order).reshape(*x.shape[1:-1], -1) for x in (lhs, rhs))
    product: Array = lhs @ rhs.swapaxes(-1, -2)
    return product


def _reaching(shadow: Array, partners: Array) -> Array:
    """By (..., lane, partner lane): a source, where poison meets a partner that does not cancel it."""
    meetings = _matrix_product((shadow != 0).astype(F32), partners.astype(F32))
    sources: Array = (meetings > 0) * shadow.max(axis=(0, -1))[..., None]
    return sources


class OuterProduct(NamedTuple):
    """One instruction. Each element of the tile sums `ways` products."""

    dtype: DType
    ways: int
    subtract: bool
    lhs_unsigned: bool = False
    rhs_unsigned: bool = False

    def apply(self, acc: Any, lhs: Any, rhs: Any, lhs_mask: Any, rhs_mask: Any) -> Any:
        """`acc` is (..., n, n). The others are (steps, ..., n * ways), and are applied step by step."""
        operands = (lhs, rhs, lhs_mask, rhs_mask)
        grouped = (*data_of(lhs).shape[:-1], -1, self.ways)
        a, b, p, q = (data_of(x).reshape(grouped) for x in operands)
        result = (self._floats if is_float(self.dtype) else self._integers)(data_of(acc), a, b, p, q)
        if not any_poison(*operands):
            return tainted(result, acc.shadow) if any_poison(acc) else result
        a_shadow, b_shadow, p_shadow, q_shadow = (shadow_of(x).reshape(grouped) for x in operands)
        a_shadow, b_shadow = np.maximum(a_shadow * p, p_shadow), np.maximum(b_shadow * q, q_shadow)
        p, q = p | (p_shadow != 0), q | (q_shadow != 0)
        if not is_float(self.dtype):  # a zero cancels whatever it multiplies
            p, q = p & ((a != 0) | (a_shadow != 0)), q & ((b != 0) | (b_shadow != 0))
        elif self.ways == 2:  # a half-active pair multiplies the other half by zero, which may give NaN
            a_shadow, b_shadow = a_shadow.max(-1, keepdims=True) * p, b_shadow.max(-1, keepdims=True) * q
        shadow = np.maximum(_reaching(a_shadow, q), _reaching(b_shadow, p).swapaxes(-1, -2))
        return tainted(result, np.maximum(shadow, shadow_of(acc)))

    def _integers(self, acc: Array, a: Array, b: Array, p: Array, q: Array) -> Array:
        a, b = widened(a, self.lhs_unsigned, self.dtype), widened(b, self.rhs_unsigned, self.dtype)
        total = _matrix_product(a * p, b * q)
        result: Array = acc - total if self.subtract else acc + total
        return result

    def _floats(self, acc: Array, a: Array, b: Array, p: Array, q: Array) -> Array:
        a = negate(a) if self.subtract else a
        active: Any = None if all_true(p) and all_true(q) else (_rows(p) & _columns(q)).any(axis=-1)
        if self.ways == 1:
            return fma_chain(acc, _rows(a)[..., 0], _columns(b)[..., 0], active, default_nans=True)
        if active is not None:
            a, b = np.where(p, a, np.zeros_like(a)), np.where(q, b, np.zeros_like(b))
        for step in range(len(a)):
            rows, columns = _rows(a[step]), _columns(b[step])
            if is_bfloat(a.dtype):
                total = bfloat.accumulate(acc, bfloat.pair_sums(rows, columns)[None])
            else:
                # Products of halves are exact as singles. Their sum is rounded, and then the total.
                rows, columns = rows.astype(F32), columns.astype(F32)
                pairs = rows[..., 0] * columns[..., 0] + rows[..., 1] * columns[..., 1]
                total = with_arm_nans(acc + pairs)
            acc = total if active is None else np.where(active[step], total, acc)
        return acc
