"""What the checks find."""

import traceback
from typing import NamedTuple

from tilesat.ir.errors import TilesatError
from tilesat.sim.equivalence.cases import Case


class Fault(NamedTuple):
    """Shrinking keeps `kind`. `case` holds the inputs that show the fault, and `rule` is to blame."""

    kind: str
    message: str
    case: Case | None = None
    rule: str | None = None

    @staticmethod
    def of(error: Exception) -> "Fault":
        if isinstance(error, TilesatError):
            return Fault("refusal", error.message)
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return Fault(f"crash in {frame.name}", f"{error!r} at {frame.filename}:{frame.lineno}")
