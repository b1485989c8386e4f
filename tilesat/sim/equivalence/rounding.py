"""How floats are compared when two programs may round differently."""

from typing import NamedTuple

import numpy as np

from tilesat.ir.core import Op
from tilesat.ir.numbers import FRACTION_BITS, from_bits
from tilesat.ir.types import ScalarType
from tilesat.sim.equivalence.cases import innermost
from tilesat.sim.values import Array

_OPEN_SUMS = ("vector.contract", "vector.reduction", "vector.multi_reduction", "linalg.")
_ROUNDS = ("arith.addf", "arith.subf", "arith.mulf", "arith.divf", "arith.truncf", "math.", "vector.fma")
_ROUNDS_SUMS = ("vector.outerproduct", "arm_sme.outerproduct", *_OPEN_SUMS)
_ULPS = 256
_LOOSEST = 2**-5


def _float_made_by(op: Op) -> ScalarType | None:
    made = op.results[:1] or op.operands[-1:]
    element = innermost(made[0].type) if made else None
    return element if isinstance(element, ScalarType) and element.is_float else None


def leaves_rounding_open(module: Op) -> bool:
    """Whether it has a float sum of no stated order, or `fastmath` flags."""
    return any(
        (op.name.startswith(_OPEN_SUMS) and op.name != "linalg.fill" and _float_made_by(op))
        or set(op.attrs.get("fastmath", ())) - {"none"}
        for op in module.walk()
    )


def _leaves_whole_numbers(op: Op) -> bool:
    element = _float_made_by(op)
    if element is not None and op.name == "arith.constant":
        return any(abs(from_bits(bits, element)) % 1 > 0 for bits in op.attrs["value"].bits)
    return element is not None and op.name.startswith(("arith.divf", "arith.sitofp", "arith.uitofp", "math."))


class Rounding(NamedTuple):
    """`precision` is that of the narrowest float arithmetic, in bits. `inexact` if whole inputs may round."""

    precision: int
    inexact: bool = False

    @staticmethod
    def of(module: Op) -> "Rounding":
        made = (_float_made_by(op) for op in module.walk() if op.name.startswith(_ROUNDS + _ROUNDS_SUMS))
        precision = min((FRACTION_BITS.get(type_.name, 7) + 1 for type_ in made if type_), default=24)
        return Rounding(precision, any(map(_leaves_whole_numbers, module.walk())))

    @property
    def largest_input(self) -> int:
        """Sums of a hundred products of such whole numbers are exact."""
        return 8 if self.precision >= 24 else 2 if self.precision >= 11 else 1

    @property
    def tolerance(self) -> float:
        """As a share of the largest expected magnitude."""
        return min(_LOOSEST, _ULPS * 2.0 ** (1 - self.precision))

    def excused(self, expected: Array, actual: Array) -> Array:
        """Where a difference may be rounding: nowhere, if small whole numbers show that none took place."""
        finite = np.isfinite(expected)
        scale = abs(expected[finite]).max(initial=0)
        if finite.all() and scale <= 2 ** (self.precision - 2) and (expected == expected.round()).all():
            return np.zeros(expected.shape, bool)
        near = abs(actual - expected) <= self.tolerance * scale
        return np.asarray(near | ~finite)
