"""Folds and sums of products along the first axis, under `vector`'s combining kinds."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tilesat.ir.types import ScalarType
from tilesat.sim.numerics import floats, integers
from tilesat.sim.numerics.fused import fma_chain
from tilesat.sim.values import (
    Array,
    Poisoned,
    all_true,
    any_poison,
    any_true,
    data_of,
    dtype_of,
    from_patterns,
    shadow_of,
    tainted,
)

_PRODUCT_LANES = 1 << 20  # products made at a time


def combiner(kind: str, element: ScalarType) -> Callable[[Any, Any], Any]:
    if element.is_float:
        return floats.BINARY[kind if kind.endswith("f") else f"{kind}f"]
    return integers.binary(kind if kind.endswith("i") else f"{kind}i", element.bits, True)


def neutral(kind: str, element: ScalarType) -> Array:
    """The value that changes nothing when combined."""
    if element.is_float:
        number = {"add": -0.0, "mul": 1.0, "minimumf": np.inf, "maximumf": -np.inf}.get(kind, np.nan)
        return np.array(number, dtype_of(element))
    ones = (1 << element.bits) - 1
    pattern = {"mul": 1, "and": ones, "minui": ones, "minsi": ones >> 1, "maxsi": ones - (ones >> 1)}
    return from_patterns([pattern.get(kind, 0)], element).reshape(())


def _fold(kind: str, element: ScalarType, acc: Array, terms: Array, active: Array | None) -> Any:
    combine = combiner(kind, element)
    padded = terms if active is None else np.where(active, terms, neutral(kind, element))
    if element.is_float:
        if kind in ("add", "mul"):
            # `accumulate` goes strictly in order, whereas `reduce` adds in pairs.
            ordered = np.add if kind == "add" else np.multiply
            total = ordered.accumulate(np.concatenate([acc[None], padded]), axis=0)[-1]
        else:
            total = combine(acc, _fold_in_halves(combine, padded))
        if not any_true(np.isnan(total)) and not any_true(floats.is_signalling(padded)):
            return total
        for k, term in enumerate(terms):  # which NaN comes out depends on the order
            acc = combine(acc, term) if active is None else np.where(active[k], combine(acc, term), acc)
        return acc
    if kind == "add" and element.bits in (8, 16, 32, 64):
        return acc + padded.sum(axis=0, dtype=acc.dtype)
    return combine(acc, _fold_in_halves(combine, padded))


def _fold_in_halves(combine: Callable[[Any, Any], Any], terms: Array) -> Any:
    while len(terms) > 1:
        half = len(terms) // 2
        terms = np.concatenate([combine(terms[:half], terms[half : 2 * half]), terms[2 * half :]])
    return terms[0, ...]


def _with_poison(result: Any, acc: Any, active: Any, *factors: Any) -> Any:
    """Poison reaches a lane from its accumulator, from its mask, and from its active terms."""
    shadow = shadow_of(acc)
    for factor in factors:
        if type(factor) is Poisoned:
            reaching = factor.shadow if active is None else factor.shadow * data_of(active)
            shadow = np.maximum(shadow, reaching.max(axis=0))
    if type(active) is Poisoned:
        shadow = np.maximum(shadow, active.shadow.max(axis=0))
    return tainted(result, shadow)


def fold(kind: str, element: ScalarType, acc: Any, terms: Any, active: Any) -> Any:
    """Combines `acc` with terms[0], terms[1] and so on, in the lanes where active[k] is true."""
    result = _fold(kind, element, data_of(acc), data_of(terms), data_of(active))
    return _with_poison(result, acc, active, terms) if any_poison(acc, terms, active) else result


def fold_products(kind: str, element: ScalarType, acc: Any, a: Any, b: Any, active: Any) -> Any:
    """As `fold`, of a[k] * b[k], which broadcast to `acc`. Float sums are fused."""
    if any_poison(acc, a, b, active):
        result = fold_products(kind, element, *map(data_of, (acc, a, b, active)))
        return _with_poison(result, acc, active, a, b)
    if active is not None and all_true(active):
        active = None
    if kind == "add" and element.is_float:
        return fma_chain(acc, a, b, active)
    if kind == "add" and active is None and element.bits in (8, 16, 32, 64):
        return acc + (a[0] * b[0] if len(a) == 1 else np.einsum("k...,k...->...", a, b))
    multiply = combiner("mul", element)
    stride = max(1, _PRODUCT_LANES // max(1, acc.size))
    for start in range(0, len(a), stride):
        steps = slice(start, start + stride)
        terms = multiply(a[steps], b[steps])
        if terms.shape[1:] != acc.shape:
            terms = np.broadcast_to(terms, (len(terms), *acc.shape))
        acc = _fold(kind, element, acc, terms, None if active is None else active[steps])
    return acc
