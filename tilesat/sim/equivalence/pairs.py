"""Runs two versions of a function on the same inputs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tilesat.ir.core import Op, functions
from tilesat.ir.types import MAX_VSCALE, MemRefType, VectorType
from tilesat.sim.equivalence.cases import Case, argument_name
from tilesat.sim.equivalence.inputs import make_case
from tilesat.sim.equivalence.outcomes import Comparison
from tilesat.sim.equivalence.rounding import Rounding
from tilesat.sim.equivalence.shaking import settled, shaken
from tilesat.sim.equivalence.sizing import choose_sizes
from tilesat.sim.equivalence.trials import Trial
from tilesat.sim.errors import LimitError, PoisonError, SimulationError, UndefinedError
from tilesat.sim.machine import Machine
from tilesat.sim.state import Limits

_USUAL_WORK = 4_000  # a trial that would take more steps is made smaller, where its sizes are free
_MOST_WORK = 300_000
_SHAKES = 16
_LIMITS = Limits(steps=2_000_000)

Seen = list[tuple[str, int | None, Any]]


class Result(NamedTuple):
    """Of one case on which the reference was defined."""

    case: Case
    difference: str | None
    compared: int
    tolerance: float
    steps: int


class _Version:
    def __init__(self, module: Op) -> None:
        self.module = module
        self._machines: dict[int, Machine] = {}
        self.functions: dict[str, list[Op]] = {}
        for function in functions(module):
            self.functions.setdefault(function.attrs["sym_name"], []).append(function)

    def machine(self, vscale: int) -> Machine:
        if vscale not in self._machines:
            self._machines[vscale] = Machine(self.module, vscale, _LIMITS)
        return self._machines[vscale]

    def is_scalable(self) -> bool:
        return any(
            op.name in ("vector.vscale", "arm_sme.streaming_vl")
            or any(isinstance(x.type, VectorType) and x.type.scalable for x in (*op.results, *op.operands))
            for op in self.module.walk()
        )


class Modules:
    """A reference, and a candidate that must do the same wherever the reference is defined."""

    def __init__(self, reference: Op, candidate: Op, rounding_differs: bool) -> None:
        self.reference, self.candidate = _Version(reference), _Version(candidate)
        self.rounding = Rounding.of(reference) if rounding_differs else None
        self.scalable = self.reference.is_scalable() or self.candidate.is_scalable()
        self.callees = {name: found[0] for name, found in self.reference.functions.items()}

    @cached_property
    def shaken(self) -> list[_Version]:
        return [_Version(shaken(self.reference.module, seed)) for seed in range(_SHAKES)]

    def pairs(self) -> Iterator[tuple[Op, Op | None]]:
        """Each function of the reference with its namesake. Nested modules may repeat a name."""
        for name, found in self.reference.functions.items():
            others = iter(self.candidate.functions.get(name, ()))
            yield from ((function, next(others, None)) for function in found)


@dataclass
class Pair:
    modules: Modules
    reference: Op
    candidate: Op

    def attempt(self, trial: Trial) -> Result:
        """Raises the simulator's error if no defined inputs were found, or a run could not be finished."""
        milder = [trial._replace(data="small", slack=True, extreme_masks=False)]
        milder += [milder[0]._replace(data="positive", ragged=False, outer_trips=1, seed=trial.seed + 1)]
        errors = []
        for variant in [trial, *milder]:
            try:
                return self.run(self.case(variant))
            except (UndefinedError, PoisonError) as error:
                errors.append(error)
                if not self.reference.body.args:
                    break
        raise errors[0]

    def case(self, trial: Trial) -> Case:
        modules = self.modules
        trial = trial if modules.scalable else trial._replace(vscale=1)
        smaller = [trial._replace(outer_trips=1)]
        smaller += [smaller[0]._replace(inner_trips=min(trial.inner_trips, trips)) for trips in (11, 3)]
        for variant in dict.fromkeys([trial, *smaller]):
            sizing = choose_sizes(self.reference, modules.callees, variant)
            if sizing.work <= _USUAL_WORK or not sizing.elastic:
                break
        if sizing.work > _MOST_WORK and modules.scalable:
            variant = variant._replace(vscale=MAX_VSCALE)  # long vectors take fewer steps over fixed sizes
            sizing = choose_sizes(self.reference, modules.callees, variant)
        if sizing.work > _MOST_WORK:
            raise LimitError(
                f"would take about {sizing.work:,} simulated steps, over the {_MOST_WORK:,} allowed"
            )
        return make_case(self.reference, variant, sizing, modules.rounding and modules.rounding.largest_input)

    def run(self, case: Case) -> Result:
        first = self.modules.reference.machine(case.vscale)
        second = self.modules.candidate.machine(case.vscale)
        expected = _observe(first, self.reference, case)
        try:
            actual = _observe(second, self.candidate, case)
        except (UndefinedError, PoisonError) as error:
            return Result(case, f"it is undefined: {reason_of(error)}", 0, 0, first.steps)
        with np.errstate(all="ignore"):
            difference, comparison = self._compare(case, expected, actual)
            if difference and self.modules.rounding and self.modules.rounding.inexact:
                difference, comparison = self._compare(case, self._settled(case, expected, actual), actual)
        return Result(case, difference, comparison.compared, comparison.tolerance, first.steps + second.steps)

    def _compare(self, case: Case, expected: Seen, actual: Seen) -> tuple[str | None, Comparison]:
        comparison, before = Comparison(self.modules.rounding), case.arguments(self.reference)
        for (name, position, want), (_, _, got) in zip(expected, actual, strict=False):
            if isinstance(want, str):
                difference = comparison.text(name, want, got)
            else:
                difference = comparison.values(
                    name, want, got, None if position is None else before[position]
                )
            if difference:
                return difference, comparison
        return None, comparison

    def _settled(self, case: Case, expected: Seen, actual: Seen) -> Seen:
        name = self.reference.attrs["sym_name"]
        twin = self.modules.reference.functions[name].index(self.reference)
        runs = [_observe(x.machine(case.vscale), x.functions[name][twin], case) for x in self.modules.shaken]
        if any(len(run) != len(expected) for run in (actual, *runs)):
            return expected
        return [
            (what, position, settled(want, got[2], [other[2] for other in others]))
            for (what, position, want), got, *others in zip(expected, actual, *runs, strict=True)
        ]


def _observe(machine: Machine, function: Op, case: Case) -> Seen:
    """All that a caller could see: each thing's name, its position if it is an argument, and its value."""
    arguments = case.arguments(function)
    results, poison = machine.run(function, *arguments)
    seen: Seen = [(f"result {n}", None, value) for n, value in enumerate(results)]
    for position, (value, array) in enumerate(zip(function.body.args, arguments, strict=True)):
        if isinstance(value.type, MemRefType):
            contents = np.ma.masked_array(array, poison[position]) if position in poison else array
            seen.append((argument_name(function, position), position, contents))
    effects = "".join(f"{effect.name}\n" for effect in machine.trace)
    seen += [("the printed output", None, machine.output), ("the list of outside calls", None, effects)]
    for number, effect in enumerate(machine.trace, 1):
        seen += [(f"operand {n} of outside call {number}", None, x) for n, x in enumerate(effect.operands)]
    return seen


def reason_of(error: SimulationError) -> str:
    """An error on one line."""
    return error.message + (f" (line {error.location.line})" if error.location else "")
