"""The named choices behind a drawn term, which can be changed one at a time."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple, TypeVar

from tilesat.ir.core import Value
from tilesat.ir.types import Dim, ScalarType, Type, VectorType
from tilesat.rewrites.algebra.symbols import Counter
from tilesat.targets import Target

T = TypeVar("T")
Tape = dict[tuple[str, str], int]  # by scope and label. The scope "" is shared.
OWN = 1 << 16  # A choice from here up never follows the shared one.


class Misfit(Exception):
    """The choices do not give a well-typed term."""


def fit(condition: object) -> None:
    if not condition:
        raise Misfit


class Logical(NamedTuple):
    """The sort of a logical term. A mask may have to be false outside `within`, and a divisor `small`."""

    element: ScalarType
    rank: int
    within: tuple[Dim, ...] | None = None
    small: bool = False


Sort = Logical | VectorType | None  # None for stores


class Choices:
    """Attributes mostly agree on a label, as those of real terms do. The first option is the simplest."""

    def __init__(self, random: Random, given: Tape, targets: Sequence[Target]) -> None:
        self.random, self.given, self.tape = random, given, Tape()
        self.scope, self.values, self.counters = "", dict[tuple[str, Type], Value](), list[Counter]()
        self.picked: list[tuple[str, str, int]] = []
        self.target = self.pick("target", targets)
        self.agreement = self.pick("agreement", (8, 8, 7, 7, 6, 4, 0))

    def _number(self, key: tuple[str, str]) -> int:
        if (number := self.tape.get(key)) is None:
            number = self.given.get(key)
            number = self.tape[key] = self.random.getrandbits(16) if number is None else number
        return number

    def pick(self, label: str, options: Sequence[T]) -> T:
        number = self._number((self.scope, label))
        if self.scope:
            number = (
                self._number(("", label)) if number < OWN and number % 8 < self.agreement else number // 8
            )
        self.picked.append((self.scope, label, number % len(options)))
        return options[number % len(options)]

    def chance(self, label: str, one_in: int = 2) -> bool:
        return self.pick(label, range(one_in)) == one_in - 1

    def value(self, name: str, type_: Type) -> Value:
        if (name, type_) not in self.values:
            self.values[name, type_] = Value(type_, name=name)
        return self.values[name, type_]
