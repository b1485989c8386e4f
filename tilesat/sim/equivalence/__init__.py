"""Tests that two programs do the same, by simulating both on inputs that are chosen to fit the first."""

from tilesat.sim.equivalence.cases import Case
from tilesat.sim.equivalence.checking import VSCALES, Counterexample, Verdict, check
from tilesat.sim.equivalence.rounding import leaves_rounding_open
from tilesat.sim.equivalence.validation import MiscompileError, Validation, validate

__all__ = [
    "VSCALES",
    "Case",
    "Counterexample",
    "MiscompileError",
    "Validation",
    "Verdict",
    "check",
    "leaves_rounding_open",
    "validate",
]
