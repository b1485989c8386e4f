"""Masks that are a set of linear limits on the index, such as those of `create_mask`."""

from collections.abc import Iterable, Sequence
from operator import mul
from typing import NamedTuple

from tilesat.ir.linear import VSCALE, ZERO, Linear
from tilesat.ir.types import Dim
from tilesat.rewrites.algebra.symbols import least
from tilesat.rewrites.algebra.windows import ONE, Index, Indexing, Step, Window, unit


class Limit(NamedTuple):
    """True where the index, weighted and summed, is below `bound`. Missing weights are 0."""

    weights: Step
    bound: Linear

    def weigh(self, step: Step) -> int:
        return int(sum(map(mul, self.weights, step)))

    def room(self, index: Index) -> Linear:
        """How far below the bound an index is."""
        room = self.bound
        for weight, at in zip(self.weights, index, strict=False):
            if weight:
                room = room.plus(at, -weight)
        return room

    def implies(self, other: "Limit") -> bool:
        return self.weights == other.weights and least(other.bound - self.bound) >= 0

    def __repr__(self) -> str:
        return f"{list(self.weights)} < {self.bound}"


def _order(limit: Limit) -> tuple[object, ...]:
    return limit.weights, limit.bound.constant, [(s.serial, factor) for s, factor in limit.bound.terms]


class Limits(NamedTuple):
    """True where all of its limits are."""

    items: tuple[Limit, ...] = ()

    @staticmethod
    def of(limits: Iterable[Limit]) -> "Limits":
        kept: list[Limit] = []
        for limit in limits:
            if not any(limit.weights):
                if least(limit.bound) > 0:
                    continue
                if least(limit.bound * -1) >= 0:
                    return NOWHERE
            if not any(other.implies(limit) for other in kept):
                kept = [other for other in kept if not limit.implies(other)] + [limit]
        return Limits(tuple(sorted(kept, key=_order)))

    @staticmethod
    def below(bounds: Sequence[Linear | None]) -> "Limits":
        rank = len(bounds)
        return Limits.of(Limit(unit(rank, dim), b) for dim, b in enumerate(bounds) if b is not None)

    @staticmethod
    def shape(dims: Sequence[Dim]) -> "Limits":
        floors = (Limit(unit(len(dims), dim, -1), ONE) for dim in range(len(dims)))
        return Limits.of([*floors, *Limits.below([Linear.extent(dim) for dim in dims]).items])

    def meet(self, other: "Limits") -> "Limits":
        return Limits.of((*self.items, *other.items))

    def through(self, indexing: Indexing) -> "Limits":
        """The limits on an index whose image under `indexing` is inside these."""
        return Limits.of(
            Limit(tuple(map(limit.weigh, indexing.steps)), limit.room(indexing.offset))
            for limit in self.items
        )

    def implies(self, other: "Limits") -> bool:
        return all(any(mine.implies(limit) for mine in self.items) for limit in other.items)

    def __repr__(self) -> str:
        return ", ".join(map(repr, self.items)) or "everywhere"


EVERYWHERE = Limits()
NOWHERE = Limits((Limit((), ZERO),))


class Predicate(NamedTuple):
    """Limits on the lanes of a register: the weights are of the lane's bits, then of its segment."""

    lanes: Dim
    limits: Limits = EVERYWHERE

    @property
    def static_lanes(self) -> tuple[bool, ...] | None:
        """Each lane's truth, when that is known."""
        if self.lanes.scalable or any(limit.bound.terms for limit in self.limits.items):
            return None
        width = self.lanes.size.bit_length() - 1
        numbers = [tuple(lane >> bit & 1 for bit in range(width)) for lane in range(self.lanes.size)]
        return tuple(all(x.weigh(bits) < x.bound.constant for x in self.limits.items) for bits in numbers)

    @property
    def is_uniform(self) -> bool:
        return not any(any(limit.weights) for limit in self.limits.items)

    @property
    def leading_lanes(self) -> Linear | None:
        """How many lanes are true, when those are the first ones."""
        if len(self.limits.items) != 1:
            return None
        weights, bound = self.limits.items[0]
        skipped = weights.count(0)
        counts_up = weights[skipped:] == tuple(1 << bit for bit in range(len(weights) - skipped))
        return bound * (1 << skipped) if counts_up and any(weights) else None


def undecided(window: Window, limits: Limits) -> Limits:
    """What is left of `limits` to test in a window, with weights by step, and by row last."""
    left = []
    steps, bits = window.steps, len(window.bits)
    for limit in limits.items:
        weights = [limit.weigh(step) for step in steps]
        # The weighted sum runs from low + low_scaled * vscale to high + high_scaled * vscale.
        low = high = low_scaled = high_scaled = 0
        reaches = [(weights[bits], 1)] if window.segment is not None else []
        if window.rows is not None:
            weights.append(limit.weigh(window.rows))
            reaches.append((weights[-1], window.side.size))
        for weight in weights[:bits]:
            low, high = (low + weight, high) if weight < 0 else (low, high + weight)
        for weight, size in reaches:
            if weight < 0:
                low, low_scaled = low - weight, low_scaled + weight * size
            else:
                high, high_scaled = high - weight, high_scaled + weight * size
        room = limit.room(window.origin)
        if least(room - _form(high, high_scaled)) > 0:
            continue
        if least(_form(low, low_scaled) - room) >= 0:
            return NOWHERE
        left.append(Limit(tuple(weights), room))
    return Limits.of(left) if left else EVERYWHERE


def _form(constant: int, per_vscale: int) -> Linear:
    return Linear(constant, ((VSCALE, per_vscale),) if per_vscale else ())


def predicate(window: Window, limits: Limits) -> Predicate:
    return Predicate(window.lanes, undecided(window, limits))
