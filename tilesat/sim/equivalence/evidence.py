"""What the trials of one function showed."""

from dataclasses import dataclass, field

from tilesat.sim.equivalence.pairs import Pair, Result, reason_of
from tilesat.sim.equivalence.trials import Trial
from tilesat.sim.errors import LimitError, SimulationError, UnsupportedError


@dataclass
class Evidence:
    function: str
    trials: int = 0
    vscales: set[int] = field(default_factory=set)  # empty when nothing depends on the vector length
    compared: int = 0
    overlapping: int = 0
    tolerance: float = 0
    steps: int = 0
    obstacle: str | None = None  # what stopped the trials
    undefined: str | None = None  # what the reference did on inputs that had to be dropped

    def gather(self, pair: Pair, trial: Trial) -> Result | None:
        """Runs a trial, and returns it if the versions differed."""
        try:
            result = pair.attempt(trial)
        except (LimitError, UnsupportedError) as error:
            self.obstacle = reason_of(error)
            return None
        except SimulationError as error:
            self.undefined = self.undefined or reason_of(error)
            return None
        self.trials += 1
        self.vscales |= {result.case.vscale} if pair.modules.scalable else set()
        self.compared += result.compared
        self.overlapping += bool(result.case.overlaps())
        self.tolerance = max(self.tolerance, result.tolerance)
        self.steps += result.steps
        return result if result.difference else None

    @property
    def reason(self) -> str | None:
        """Why this is no evidence that the versions agree."""
        if self.obstacle or self.compared:
            return self.obstacle
        if self.undefined:
            return f"no inputs were found on which it is defined and has an effect: {self.undefined}"
        return "it changed no argument, and returned and printed nothing that is defined"

    def __str__(self) -> str:
        if self.reason:
            return self.reason
        text = f"{self.compared:,} values agreed in {self.trials} trial{'s' * (self.trials != 1)}"
        if self.overlapping:
            text += f" ({self.overlapping} with overlapping arguments)"
        if self.vscales:
            text += f" at vscale {', '.join(map(str, sorted(self.vscales)))}"
        if self.tolerance:
            text += f"; rounded floats to within {self.tolerance:.1g} of the largest"
        return text
