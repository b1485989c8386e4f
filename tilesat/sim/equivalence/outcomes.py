"""Compares what two runs left behind."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from tilesat.sim.equivalence.rounding import Rounding
from tilesat.sim.values import Array, bits_of, is_float

_NUMBER = re.compile(r"(-?(?:\d+\.?\d*(?:e[-+]?\d+)?|\binf\b|\bnan\b)|\bpoison\b)")
_ADDRESS = re.compile(r"base@ = \w+")
_PRINTED_PRECISION = 24  # six digits are printed, and the tolerance at this precision covers the last


def _poison_in(value: Any) -> Array:
    """Most runs leave no masked array, and need not wait for `numpy.ma` to be imported."""
    return np.broadcast_to(getattr(value, "mask", False), np.shape(value))


@dataclass
class Comparison:
    """Counts what agreed. Each method gives the first difference, if there is one."""

    rounding: Rounding | None
    compared: int = 0  # elements that the reference changed, returned or printed
    tolerance: float = 0  # the largest that was needed

    def values(self, name: str, expected: Any, actual: Any, before: Array | None = None) -> str | None:
        """Masked elements are poison. `before` is what a memref held before the run."""
        want, got = np.asarray(expected), np.asarray(actual)
        if want.shape != got.shape:
            return f"{name} has shape {got.shape}, but should have {want.shape}"
        if want.dtype == object:  # an integer of more than 64 bits
            return self.text(name, str(expected), str(actual))
        defined, lost = ~_poison_in(expected), _poison_in(actual)
        changed = defined if before is None else defined & (bits_of(want) != bits_of(before))
        self.compared += int(np.count_nonzero(changed))
        wrong = defined & (bits_of(want) != bits_of(got))
        if is_float(want.dtype) and wrong.any():
            wrong = self._wrong_floats(
                wrong, np.where(defined, want.astype(float), 0), got.astype(float), self.rounding
            )
        if not (wrong := wrong | (defined & lost)).any():
            return None
        index = tuple(np.argwhere(wrong)[0].tolist())
        found = "poison" if lost[index] else got[index]
        others = f" ({np.count_nonzero(wrong)} elements differ)" if np.count_nonzero(wrong) > 1 else ""
        return f"{name}{list(index) or ''} is {found!s}, but should be {want[index]!s}{others}"

    def _wrong_floats(self, differ: Array, want: Array, got: Array, rounding: Rounding | None) -> Array:
        differ = np.asarray(differ & ~(np.isnan(want) & np.isnan(got)))
        if rounding is None:
            return differ
        differ &= want != got  # regrouping a sum can change the sign of a zero
        if not differ.any():
            return differ
        wrong: Array = differ & ~rounding.excused(want, got)
        if not wrong.any():
            self.tolerance = max(self.tolerance, rounding.tolerance)
        return wrong

    def text(self, name: str, expected: str, actual: str) -> str | None:
        want, got = (_ADDRESS.sub("", text).split("\n") for text in (expected, actual))
        self.compared += len(_NUMBER.findall(expected)) or bool(expected)
        for number, (first, second) in enumerate(zip(want, got, strict=False), 1):
            if first != second and not self._same_line(first, second):
                return f"line {number} of {name} is {second[:200]!r}, but should be {first[:200]!r}"
        return (
            None
            if len(want) == len(got)
            else f"{name} has {len(got) - 1} lines, but should have {len(want) - 1}"
        )

    def _same_line(self, expected: str, actual: str) -> bool:
        want, got = _NUMBER.split(expected), _NUMBER.split(actual)
        if want[::2] != got[::2]:
            return False
        pairs = [(a, b) for a, b in zip(want[1::2], got[1::2], strict=True) if a != "poison"]
        if any(b == "poison" for _, b in pairs):
            return False
        first, second = np.array(pairs, float).reshape(-1, 2).T
        rounding = self.rounding and Rounding(min(self.rounding.precision, _PRINTED_PRECISION))
        return not self._wrong_floats(
            np.array([a != b for a, b in pairs], bool), first, second, rounding
        ).any()
