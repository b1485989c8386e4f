"""Test values as a pure function of a key, so that memory without end needs no storage."""

from functools import cache
from typing import Literal

import numpy as np

from tilesat.ir.types import ScalarType
from tilesat.sim.numerics.floats import format_of
from tilesat.sim.values import Array, dtype_of

# Of floats: ordinary ones; with zeros, subnormals, infinities and NaNs; small whole numbers, whose sums
# are exact in any order; and those with infinities and NaNs.
Kind = Literal["random", "edges", "whole", "whole edges"]
_TABLE_BITS = 10
_SPREAD = np.uint64(0x9E3779B97F4A7C15)


def precision(element: ScalarType) -> int:
    return format_of(dtype_of(element)).fraction_bits + 1


def smallest_normal(element: ScalarType) -> float:
    return float(2.0 ** (2 - 2 ** (element.bits - precision(element) - 1)))


def _floats(element: ScalarType, kind: Kind, rng: np.random.Generator) -> Array:
    count, least = 1 << _TABLE_BITS, smallest_normal(element)
    if kind.startswith("whole"):
        table = rng.choice([-2.0, -1.0, -0.0, 0.0, 1.0, 2.0, 3.0 if element.bits > 16 else 1.0], count)
    else:
        table = rng.standard_normal(count)
    edges = {
        "edges": [np.nan, np.inf, -np.inf, least, least / 4, 2 / least, -2 / least] * 12
        + [0.0, -0.0, -0.0] * 120,
        "whole edges": [np.nan, np.inf, -np.inf] * 6,
    }.get(kind, [])
    table[: len(edges)] = edges
    return table.astype(dtype_of(element))


@cache
def _table(element: ScalarType, kind: Kind) -> Array:
    rng, count, dtype = np.random.default_rng(element.bits), 1 << _TABLE_BITS, dtype_of(element)
    if element.is_float:
        return _floats(element, kind, rng)
    if element.bits == 1:
        return rng.random(count) < 0.65
    table = np.frombuffer(rng.bytes(count * dtype.itemsize), dtype).copy()
    if element.bits <= 64:
        top = (1 << element.bits - 1) - 1
        edges = [0, 0, 1, -1, 2, 3, 5, top, -top - 1] * (60 if kind.endswith("edges") else 20)
        table[: len(edges)] = edges
    return table


def largest(floats: Array) -> float:
    """The greatest finite magnitude."""
    sizes = np.abs(np.asarray(floats).astype(float))
    return float(sizes[np.isfinite(sizes)].max(initial=0))


def numbers(element: ScalarType, kind: Kind, keys: Array) -> Array:
    """One value for each integer key."""
    mixed = np.array(keys, np.int64, ndmin=1).view(np.uint64) * _SPREAD
    mixed = (mixed ^ mixed >> np.uint64(29)) * _SPREAD
    values: Array = _table(element, kind)[mixed >> np.uint64(64 - _TABLE_BITS)]
    return values.reshape(np.shape(keys))
