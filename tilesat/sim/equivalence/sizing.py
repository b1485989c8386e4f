"""Chooses a function's dynamic sizes and integer arguments so that its loops run and stay in bounds."""

import random
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

from tilesat.ir.core import Op
from tilesat.ir.types import I1, INDEX, MemRefType, ScalarType, TensorType, Type
from tilesat.sim.equivalence.accesses import Sizes
from tilesat.sim.equivalence.demands import Demands
from tilesat.sim.equivalence.estimates import DATA, GUESS, Estimate
from tilesat.sim.equivalence.skeleton import Skeleton
from tilesat.sim.equivalence.trials import Trial

_WISHING_WALKS = 6
_SETTLING_WALKS = 16
_EXTREME_BOUNDS = (-3, 0, 1, 1000, 2**32 + 1, -(2**32) + 2)


class Sizing(NamedTuple):
    shapes: dict[int, tuple[int, ...]]  # by argument position
    integers: dict[int, int]  # the scalars that take part in addresses or control
    data_indexes: bool  # whether integers from memory do too
    work: int
    elastic: bool  # whether fewer trips would make anything smaller


def _shape(type_: Type) -> tuple[int | None, ...] | None:
    if isinstance(type_, MemRefType | TensorType):
        return (None, None) if type_.shape is None else type_.shape
    return None


class _Sizer:
    def __init__(self, function: Op, callees: Mapping[str, Op], trial: Trial) -> None:
        self.function, self.callees = function, callees
        self.types = [argument.type for argument in function.body.args]
        self.random = random.Random(trial.seed)
        shapes = [_shape(type_) or () for type_ in self.types]
        axes = [
            (n, axis) for n, shape in enumerate(shapes) for axis, size in enumerate(shape) if size is None
        ]
        scalars = [
            n for n, t in enumerate(self.types) if isinstance(t, ScalarType) and not t.is_float and t != I1
        ]
        self.free = {place: number for number, place in enumerate([*axes, *((n, None) for n in scalars)])}
        self.demands = Demands([0] * len(axes) + [self.random.randrange(4) for _ in scalars], trial)
        self.work = 0

    def estimate(self, position: int, axis: int | None) -> Estimate:
        number = self.free.get((position, axis))
        return GUESS if number is None else Estimate(self.demands.numbers[number], 2 << number)

    def argument(self, position: int) -> Any:
        if (shape := _shape(self.types[position])) is None:
            return self.estimate(position, None)
        return Sizes(
            self.estimate(position, n) if size is None else Estimate(size) for n, size in enumerate(shape)
        )

    def settle(self, walks: int) -> None:
        for _ in range(walks):
            arguments = [self.argument(position) for position in range(len(self.types))]
            skeleton = Skeleton(self.demands)
            skeleton.walk(self.function, arguments, self.callees)
            self.work = skeleton.work
            for type_, sizes in zip(self.types, arguments, strict=True):
                if isinstance(type_, MemRefType) and type_.layout:
                    self.keep_rows_apart(type_, sizes)
            if self.demands.settled():
                return

    def keep_rows_apart(self, type_: MemRefType, sizes: Sizes) -> None:
        stated = sorted((abs(stride), axis) for axis, stride in enumerate(type_.strides) if stride)
        for (stride, axis), (larger, _) in pairwise(stated):
            self.demands.need(Estimate(larger // stride), sizes[axis])

    def vary(self) -> None:
        """Changes the numbers that the function leaves open."""
        demands, trial = self.demands, self.demands.trial
        for (position, axis), number in self.free.items():
            source = 2 << number
            if axis is not None and not source & demands.wished:
                generous = trial.data in ("small", "positive") and not source & demands.needed
                extra = self.random.randrange(1, 4) if trial.slack or not demands.numbers[number] else 0
                demands.proposed[number] += extra + 64 * generous * (axis == len(self.argument(position)) - 1)
            elif (
                self.types[position] == INDEX
                and trial.extreme_masks
                and source & demands.masking & ~demands.needed
            ):
                demands.proposed[number] = self.random.choice(_EXTREME_BOUNDS)


def choose_sizes(function: Op, callees: Mapping[str, Op], trial: Trial) -> Sizing:
    sizer = _Sizer(function, callees, trial)
    demands = sizer.demands
    sizer.settle(_WISHING_WALKS)
    demands.wishing = False
    sizer.vary()
    demands.settled()
    sizer.settle(_SETTLING_WALKS)
    used = demands.needed | demands.wished
    shapes, integers = {}, {}
    for position, type_ in enumerate(sizer.types):
        argument = sizer.argument(position)
        if isinstance(argument, Sizes):
            shapes[position] = tuple(size.value for size in argument)
        elif type_ == INDEX or argument.sources & used & ~DATA:
            integers[position] = argument.value
    return Sizing(shapes, integers, bool(used & DATA), sizer.work, bool(demands.wished))
