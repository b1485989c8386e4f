"""The values of terms, from their constructors' stated meanings. No rule's logic is used here."""

from typing import Any

import numpy as np

from tilesat.fuzz.evaluation import products, transfers  # noqa: F401  (for their meanings)
from tilesat.fuzz.evaluation.logical import grid
from tilesat.fuzz.evaluation.world import AT_POINTS, Evaluator, IllFormedError, Stores, TooLargeError, World
from tilesat.ir.types import ScalarType
from tilesat.rewrites.terms.language import Term
from tilesat.sim.values import Array, bits_of, is_float, is_raw

__all__ = [
    "Evaluator",
    "IllFormedError",
    "Stores",
    "TooLargeError",
    "World",
    "difference",
    "evaluate",
    "grid",
]

Where = tuple[Array, ScalarType]  # the indices, one to a column, and the element type


def evaluate(evaluator: Evaluator, term: Term, where: Where | None = None) -> Any:
    """A logical term's elements `where` they are wanted, or another term's register, tile or stores."""
    try:
        with np.errstate(all="ignore"):
            return evaluator.at(term, *where) if where and term.op in AT_POINTS else evaluator.value(term)
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        raise IllFormedError(f"has parts that do not fit each other ({error})") from error


def _settled(stores: Stores) -> Stores:
    """By address, and without repeats."""
    addresses, values = stores
    keys = np.nan_to_num(values.astype(float)) if is_float(values.dtype) else values
    keys = np.frombuffer(values.tobytes(), np.int64)[::2] if is_raw(values.dtype) else keys
    order = np.lexsort((keys, addresses))
    fresh = np.ones(len(order), bool)
    fresh[1:] = (addresses[order][1:] != addresses[order][:-1]) | (keys[order][1:] != keys[order][:-1])
    return Stores(addresses[order][fresh], values[order][fresh])


@np.errstate(all="ignore")
def difference(
    left: Any, right: Any, tolerance: float | None = None, where: Where | None = None
) -> str | None:
    """How two values differ. NaNs are alike, and with any `tolerance` so are the two zeros."""
    if type(left) is not type(right):
        return f"a {type(right).__name__} stands for a {type(left).__name__}"
    if isinstance(left, Stores):
        left, right = _settled(left), _settled(right)
        if not np.array_equal(left.addresses, right.addresses):
            extra, lost = (
                len(np.setdiff1d(a.addresses, b.addresses)) for a, b in ((right, left), (left, right))
            )
            return f"it stores to {extra} other elements, and leaves out {lost}"
        left, right = left.values, right.values
    want, got = np.ascontiguousarray(left), np.ascontiguousarray(right)
    if (want.shape, want.dtype) != (got.shape, got.dtype):
        return f"it has {got.shape} lanes of {got.dtype}, but should have {want.shape} of {want.dtype}"
    wrong = bits_of(want) != bits_of(got)
    if is_float(want.dtype) and wrong.any():
        first, second = want.astype(float), got.astype(float)
        wrong &= ~(np.isnan(first) & np.isnan(second))
        if tolerance is not None:
            wrong &= ~(abs(first - second) <= tolerance)
    if not wrong.any():
        return None
    lane = tuple(np.argwhere(wrong)[0].tolist())
    place = f"element {where[0][:, lane[0]].tolist()}" if where else f"lane {list(lane)}"
    return f"{place} is {got[lane]!s}, but should be {want[lane]!s}"
