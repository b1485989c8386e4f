"""The quick check that every compile gets."""

from dataclasses import dataclass

from tilesat.ir.builder import constant_integer
from tilesat.ir.core import Op
from tilesat.ir.errors import TilesatError
from tilesat.sim.equivalence.evidence import Evidence
from tilesat.sim.equivalence.inputs import may_overlap
from tilesat.sim.equivalence.pairs import Modules, Pair, Result
from tilesat.sim.equivalence.trials import Trial

_ENOUGH_STEPS = 100_000  # after which a function gets no further trial
_UNROLLINGS = (8, 32)  # the least and the most that the long trial allows for


class MiscompileError(TilesatError):
    """The compiled program differs from its input. `case` holds the inputs that show it."""

    def __init__(self, function: Op, result: Result) -> None:
        inputs = "; ".join([f"vscale {result.case.vscale}", *result.case.describe(function)])
        message = f"validation failed: in the compiled @{result.case.function}, {result.difference}"
        super().__init__(f"{message}, with {inputs}", function.location)
        self.case = result.case


@dataclass
class Validation:
    functions: list[Evidence]

    @property
    def validated(self) -> bool:
        """Whether every function was compared."""
        return bool(self.functions) and not any(evidence.reason for evidence in self.functions)

    def __str__(self) -> str:
        lines = [f"@{e.function} {'not validated' if e.reason else 'validated'}: {e}" for e in self.functions]
        return "\n".join(lines) or "not validated: no function has a body"


def _longest_step(function: Op) -> int:
    """Of steps that are plain numbers, leaving out those too long to be an unrolling."""
    steps = (constant_integer(op.operands[2]) for op in function.walk() if op.name == "scf.for")
    return max((step for step in steps if step and step <= 2 * _UNROLLINGS[1]), default=1)


def long_trips(pair: Pair) -> int:
    """Enough for two trips of an unrolled loop, and then the longest remainder."""
    unrolling = _longest_step(pair.candidate) // _longest_step(pair.reference)
    return 3 * min(max(unrolling, _UNROLLINGS[0]), _UNROLLINGS[1]) - 1


def _trials(pair: Pair) -> list[Trial]:
    if not pair.reference.body.args:
        return [Trial(vscale) for vscale in ((1, 2, 4) if pair.modules.scalable else (1,))]
    return [
        Trial(1, long_trips(pair), 2, ragged=True, seed=1),
        Trial(2, 4, 1, slack=True, data="edges", seed=2),
        Trial(2, 2, 2, ragged=True, overlap=may_overlap(pair.reference), data="small", seed=3),
        Trial(4, 1, 1, ragged=True, extreme_masks=True, seed=4),
        Trial(1, 0, 1, seed=5),
    ]


def validate(original: Op, compiled: Op, rounding_differs: bool) -> Validation:
    """Simulates both modules on a few chosen inputs. A difference is a `MiscompileError`.

    Floats must agree bit for bit unless `rounding_differs`. Then inputs are small whole numbers, on
    which any order of summation is exact.
    """
    modules, found = Modules(original, compiled, rounding_differs), []
    for reference, candidate in modules.pairs():
        if candidate is None and reference.attrs.get("sym_visibility") == "private":
            continue  # It was inlined or passes by reference now, and its callers show what it does.
        evidence = Evidence(reference.attrs["sym_name"])
        found.append(evidence)
        if candidate is None or candidate.attrs["function_type"] != reference.attrs["function_type"]:
            evidence.obstacle = "the compiled module has no function of this name and type"
            continue
        pair = Pair(modules, reference, candidate)
        for trial in _trials(pair):
            if failure := evidence.gather(pair, trial):
                raise MiscompileError(reference, failure)
            if evidence.obstacle or (evidence.compared and evidence.steps > _ENOUGH_STEPS):
                break
    return Validation(found)
