"""Makes a counterexample small: first its sizes, then its data."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tilesat.sim.equivalence.cases import Case
from tilesat.sim.equivalence.pairs import Pair, Result
from tilesat.sim.equivalence.trials import Trial
from tilesat.sim.errors import SimulationError
from tilesat.sim.values import Array, bits_of, is_raw

_MOST_RUNS = 600
_MOST_STEPS = 1_000_000
_SEEDS = 3


def _simpler(trial: Trial) -> Iterator[Trial]:
    yield from (trial._replace(vscale=vscale) for vscale in (1, 2, 4, 8) if vscale < trial.vscale)
    for trips in dict.fromkeys([0, 1, 2, trial.inner_trips // 2, trial.inner_trips - 1]):
        if 0 <= trips < trial.inner_trips:
            yield trial._replace(inner_trips=trips)
    plain = (
        trial._replace(outer_trips=min(1, trial.outer_trips)),
        trial._replace(overlap=False),
        trial._replace(slack=False),
        trial._replace(extreme_masks=False),
    )
    yield from (other for other in plain if other != trial)


class _Shrinker:
    def __init__(self, pair: Pair, failure: Result) -> None:
        self.pair, self.best = pair, failure
        self.runs = self.steps = 0

    @property
    def exhausted(self) -> bool:
        return self.runs >= _MOST_RUNS or self.steps >= _MOST_STEPS

    def fails(self, inputs: Case | Trial) -> bool:
        """If it does, it is the new best."""
        if self.exhausted:
            return False
        self.runs += 1
        try:
            result = self.pair.run(inputs if isinstance(inputs, Case) else self.pair.case(inputs))
        except SimulationError:
            return False
        self.steps += result.steps
        if result.difference:
            self.best = result
        return bool(result.difference)

    def sizes(self, trial: Trial | None) -> None:
        while trial:
            variants = (
                other._replace(seed=other.seed + n) for other in _simpler(trial) for n in range(_SEEDS)
            )
            trial = next(filter(self.fails, variants), None)

    def overwrite(self, number: int, positions: Array, value: int) -> None:
        """Sets as many of these elements to the value as it can, in ever smaller groups."""
        groups = [positions] if len(positions) else []
        while groups and not self.exhausted:
            group, buffers = groups.pop(0), list(self.best.case.buffers)
            buffers[number] = buffers[number].copy()
            buffers[number][group] = value
            if not self.fails(replace(self.best.case, buffers=tuple(buffers))) and len(group) > 1:
                groups += np.array_split(group, 2)


def _negative_zeros(buffer: Array) -> Array:
    return np.flatnonzero((buffer == 0) & (bits_of(buffer) != 0))


def _neither_zero_nor_one(buffer: Array) -> Array:
    return np.flatnonzero((buffer != 0) & (buffer != 1))


def shrink(pair: Pair, trial: Trial, failure: Result) -> Result:
    shrinker = _Shrinker(pair, failure)
    shrinker.sizes(trial)
    # Negative zeros go first, or a plain difference would shrink to a puzzling one of signs.
    for value, chosen in ((0, _negative_zeros), (0, np.flatnonzero), (1, _neither_zero_nor_one)):
        for number, buffer in enumerate(shrinker.best.case.buffers):
            if not is_raw(buffer.dtype):
                shrinker.overwrite(number, chosen(buffer), value)
    return shrinker.best
