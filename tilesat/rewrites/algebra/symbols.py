"""The unknowns that indices mention besides IR values, and what is known of their ranges."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf
from typing import Literal, NamedTuple

from tilesat.ir.core import Value
from tilesat.ir.linear import VSCALE, Linear, Symbol
from tilesat.ir.types import MAX_VSCALE, Dim


@dataclass(eq=False, slots=True, repr=False)
class Place:
    """A block of the skeleton. `runs` estimates how often it runs in one call."""

    parent: "Place | None" = None
    runs: float = 1.0
    repeats: bool = False  # whether it is the body of a loop
    depth: int = 0


class Point(NamedTuple):
    """A moment in the skeleton. Times rise through the text of the function."""

    time: int
    place: Place

    def __repr__(self) -> str:
        return f"@{self.time}"


@dataclass(eq=False, slots=True, frozen=True, repr=False)
class Hazard:
    """What a store's loop overwrites as it goes: the memrefs that may alias its own."""

    memrefs: frozenset[Value]
    own: object  # the store's `Access.where`


class Counter(NamedTuple):
    """The turn of a slice loop, from 0 up to `turns`. A store's loop walks its dimension `dim`."""

    turns: Dim
    dim: int = -1
    hazard: Hazard | None = None
    nested: bool = False  # whether the store has other loops too

    @property
    def serial(self) -> int:
        return -3 - self.dim

    @property
    def top(self) -> Linear:
        return Linear.extent(self.turns) - 1

    def __repr__(self) -> str:
        return "r" if self.dim < 0 else f"w{self.dim}"


class Clamped(NamedTuple):
    """A run-time index forced into `0..top`, so that arithmetic on it cannot overflow."""

    source: Linear
    top: Linear
    serial: int

    def __repr__(self) -> str:
        return f"clamp({self.source})"


class Measure(NamedTuple):
    """A memref's run-time size or stride, in elements."""

    what: Literal["size", "stride"]
    memref: Value
    dim: int

    @property
    def serial(self) -> int:
        return self.memref.serial

    def __repr__(self) -> str:
        return f"{self.what}({self.memref}, {self.dim})"


def least(form: Linear) -> float:
    """The lowest value that a form can take at any vector length."""
    constant, per_vscale = form.constant, 0
    for symbol, factor in form.terms:
        if symbol is VSCALE:
            per_vscale += factor
        elif not isinstance(symbol, Counter | Clamped):
            return -inf
        elif factor < 0:
            top = symbol.top
            constant += factor * top.constant
            per_vscale += factor * top.factor(VSCALE)
    return constant + min(per_vscale, per_vscale * MAX_VSCALE)


def is_within(index: Linear, extent: Dim) -> bool:
    return least(index) >= 0 and least(Linear.extent(extent) - index) > 0


def unknowns(forms: Iterable[Linear]) -> list[Symbol]:
    """The symbols of these forms, other than vscale."""
    return [symbol for form in forms for symbol, _ in form.terms if symbol is not VSCALE]
