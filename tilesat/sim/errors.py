"""What stops a simulation."""

from tilesat.ir.core import Op
from tilesat.ir.errors import TilesatError


class SimulationError(TilesatError):
    """Raised with a message that lacks its subject; the op that was running is filled in."""

    op: Op | None = None

    def blame(self, op: Op) -> "SimulationError":
        if self.op is None:
            self.op, self.location = op, op.location
            self.message = f"'{op.name}' {self.message}"
            self.args = (self.message, self.location)
        return self


class UndefinedError(SimulationError):
    """The program did something that has no meaning, on these inputs."""


class OutOfBoundsError(UndefinedError):
    """An active lane touched memory that is not there."""


class PoisonError(SimulationError):
    """Poison or uninitialized data reached a result, a branch or an address."""


class LimitError(SimulationError):
    """The program needs more steps, memory or call depth than it was given."""


class UnsupportedError(SimulationError):
    """An op or a callee that the simulator has no meaning for."""
