"""What one walk through a function asks of its free sizes and integer arguments."""

import random
from collections.abc import Hashable, Sequence

from tilesat.sim.equivalence.estimates import DATA, Estimate
from tilesat.sim.equivalence.trials import Trial


class Demands:
    """Number `n` of `numbers` has the source bit `2 << n`. `proposed` is what the next walk should try.

    A need keeps the run defined. A wish only makes it worth running, and is dropped once it is unwelcome.
    """

    def __init__(self, numbers: Sequence[int], trial: Trial) -> None:
        self.trial = trial
        self.numbers = list(numbers)
        self.proposed = list(numbers)
        self.wishing = True
        self.needed = self.wished = self.masking = 0  # the sources that took part
        self._random = random.Random(trial.seed)
        self._draws: dict[Hashable, float] = {}

    def draw(self, key: Hashable, below: int) -> int:
        """A random number that stays the same from walk to walk."""
        if key not in self._draws:
            self._draws[key] = self._random.random()
        return int(self._draws[key] * below)

    def shortfall(self, key: Hashable, extent: int) -> int:
        """How much of an extent a ragged trial leaves out."""
        return 1 + self.draw(key, extent - 1) if self.trial.ragged and extent > 1 else 0

    def _grow(self, sources: int, amount: int) -> None:
        # Sizes have the lowest bits, so they grow in preference to arguments that may be subtracted.
        number = (sources & -sources).bit_length() - 2
        self.proposed[number] = max(self.proposed[number], self.numbers[number] + amount)

    def need(self, larger: Estimate, smaller: Estimate) -> None:
        self.needed |= larger.sources | smaller.sources
        deficit = smaller.value - larger.value
        if deficit > 0 and larger.sources & ~DATA:
            self._grow(larger.sources & ~DATA, deficit)
        elif deficit > 0 and not self.wishing:
            for number, value in enumerate(self.numbers):
                if smaller.sources & 2 << number:
                    self.proposed[number] = min(self.proposed[number], max(value - deficit, value // 2))

    def need_equal(self, first: Estimate, second: Estimate) -> None:
        self.wished |= first.sources | second.sources
        self.need(first, second)
        self.need(second, first)

    def wish(self, larger: Estimate, smaller: int) -> None:
        self.wished |= larger.sources
        if self.wishing and larger.value < smaller and larger.sources & ~DATA:
            self._grow(larger.sources & ~DATA, smaller - larger.value)

    def settled(self) -> bool:
        """Adopts the proposals, and tells whether there were none."""
        unchanged, self.numbers = self.numbers == self.proposed, list(self.proposed)
        return unchanged
