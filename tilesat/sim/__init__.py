"""Runs MLIR on numpy, bit for bit as an Arm machine would, at any vector length."""

from tilesat.ir.types import MAX_VSCALE
from tilesat.sim.errors import (
    LimitError,
    OutOfBoundsError,
    PoisonError,
    SimulationError,
    UndefinedError,
    UnsupportedError,
)
from tilesat.sim.machine import Machine, Outcome
from tilesat.sim.state import Effect, Limits, Snapshot
from tilesat.sim.values import dtype_of
from tilesat.sim.za import ZA

__all__ = [
    "MAX_VSCALE",
    "ZA",
    "Effect",
    "LimitError",
    "Limits",
    "Machine",
    "OutOfBoundsError",
    "Outcome",
    "PoisonError",
    "SimulationError",
    "Snapshot",
    "UndefinedError",
    "UnsupportedError",
    "dtype_of",
]
