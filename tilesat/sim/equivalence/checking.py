"""Tests two versions of a function against each other, at length."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tilesat.ir.core import Op
from tilesat.ir.errors import TilesatError
from tilesat.sim.equivalence.cases import Case
from tilesat.sim.equivalence.evidence import Evidence
from tilesat.sim.equivalence.pairs import Modules, Pair
from tilesat.sim.equivalence.rounding import leaves_rounding_open
from tilesat.sim.equivalence.shrinking import shrink
from tilesat.sim.equivalence.trials import Trial
from tilesat.sim.equivalence.validation import long_trips

VSCALES = (1, 2, 4, 8, 16)
_ENOUGH_STEPS = 1_000_000


@dataclass
class Counterexample:
    case: Case
    difference: str  # in the second version
    inputs: list[str]

    def __str__(self) -> str:
        heading = f"@{self.case.function} differs at vscale {self.case.vscale}: in the second version, "
        return "\n  ".join([heading + self.difference, *self.inputs])


@dataclass
class Verdict:
    """True only if every function was tested and none differed. That is not a proof."""

    functions: list[Evidence]
    counterexample: Counterexample | None = None

    def __bool__(self) -> bool:
        return not self.counterexample and not any(evidence.reason for evidence in self.functions)

    def __str__(self) -> str:
        lines = [f"@{e.function} {'not tested' if e.reason else 'tested'}: {e}" for e in self.functions]
        return "\n".join([*lines, *([str(self.counterexample)] if self.counterexample else [])])


def _trials(pair: Pair, count: int, seed: int, vscales: Sequence[int]) -> Iterator[Trial]:
    draw, longest = random.Random(seed), long_trips(pair)
    if not pair.reference.body.args:
        count = len(vscales) if pair.modules.scalable else 1
    for number in range(count):
        vscale = vscales[number % len(vscales)]
        short = vscale <= 2 or not pair.modules.scalable
        yield Trial(
            vscale,
            inner_trips=draw.choice([1, 2, 3, 4, *([0, longest, draw.randrange(longest)] if short else [])]),
            outer_trips=draw.choice([1, 2, 3] if short else [1]),
            ragged=draw.random() < 0.6,
            slack=draw.random() < 0.4,
            overlap=number % 3 == 2,
            extreme_masks=draw.random() < 0.3,
            data=draw.choice(["random", "random", "edges", "edges", "small"]),
            seed=draw.getrandbits(32),
        )


def _pairs(modules: Modules, entry: str | None) -> list[Pair]:
    pairs = [
        Pair(modules, reference, candidate)
        for reference, candidate in modules.pairs()
        if candidate and entry in (None, reference.attrs["sym_name"])
    ]
    versions = [list(version.functions.values()) for version in (modules.reference, modules.candidate)]
    if not pairs and entry is None and all(len(found) == 1 for found in versions):
        pairs = [Pair(modules, versions[0][0][0], versions[1][0][0])]
    if not pairs:
        raise TilesatError(
            f"the two versions do not both define {f'@{entry}' if entry else 'any one function'}"
        )
    for pair in pairs:
        first, second = (function.attrs["function_type"] for function in (pair.reference, pair.candidate))
        if first != second:
            raise pair.candidate.error(f"has type {second} here, but {first} in the first version")
    return pairs


def check(
    first: Op,
    second: Op,
    entry: str | None = None,
    *,
    rounding_differs: bool = False,
    trials: int = 60,
    seed: int = 0,
    vscales: Sequence[int] = VSCALES,
) -> Verdict:
    """Tests that `second` does what `first` does, wherever `first` is defined.

    Floats must agree bit for bit unless `rounding_differs`, or either version leaves rounding open.
    """
    rounding_differs = rounding_differs or leaves_rounding_open(first) or leaves_rounding_open(second)
    modules, verdict = Modules(first, second, rounding_differs), Verdict([])
    pairs = _pairs(modules, entry)
    for pair in pairs:
        evidence = Evidence(pair.reference.attrs["sym_name"])
        for trial in _trials(pair, trials, seed, vscales):
            if failure := evidence.gather(pair, trial):
                case, difference, *_ = shrink(pair, trial, failure)
                inputs = case.describe(pair.reference, contents=True)
                verdict.counterexample = Counterexample(case, str(difference), inputs)
                return verdict
            if evidence.obstacle or evidence.steps > _ENOUGH_STEPS:
                break
        verdict.functions.append(evidence)
    for reference, candidate in modules.pairs():
        public = reference.attrs.get("sym_visibility", "public") == "public"
        if public and not candidate and entry is None and reference is not pairs[0].reference:
            verdict.functions.append(
                Evidence(reference.attrs["sym_name"], obstacle="the second version lacks it")
            )
    return verdict
