"""Integers that remember which of a function's sizes and integer arguments they came from."""

import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tilesat.ir.attributes import AffineExpr, AffineMap

DATA = 1  # the source bit of a number that was read from memory, and so is only a guess
LARGEST_INDEX_DATUM = 4


class Estimate(NamedTuple):
    """`sources` has a bit for each free number that this one depends on. A vector is its largest lane."""

    value: int
    sources: int = 0

    def plus(self, other: "Estimate | int") -> "Estimate":
        return combine(operator.add, self, Estimate(other) if isinstance(other, int) else other)


GUESS = Estimate(LARGEST_INDEX_DATUM, DATA)


def combine(function: Callable[[int, int], int], left: Estimate, right: Estimate) -> Estimate:
    if function in (min, max):
        return left if function(left.value, right.value) == left.value else right
    try:
        value = int(function(left.value, right.value))
    except (ArithmeticError, ValueError):
        return GUESS
    return Estimate(value, left.sources | right.sources) if value.bit_length() < 64 else GUESS


def _ceiling(left: int, right: int) -> int:
    return -(-left // right)


_BY_SUFFIXES: dict[str, Callable[[int, int], int]] = {
    "addi add +": operator.add,
    "subi sub": operator.sub,
    "muli mul *": operator.mul,
    "divsi divui divs divu floordivsi floordivs floordiv": operator.floordiv,
    "ceildivsi ceildivui ceildivs ceildivu ceildiv": _ceiling,
    "remsi remui rems remu mod": operator.mod,
    "minsi minui mins minu": min,
    "maxsi maxui maxs maxu": max,
    "andi and": operator.and_,
    "ori or": operator.or_,
    "xori xor": operator.xor,
    "shli shl": lambda left, right: left << min(right, 64),
    "shrsi shrui shrs shru": operator.rshift,
}
ARITHMETIC = {suffix: function for suffixes, function in _BY_SUFFIXES.items() for suffix in suffixes.split()}


def apply_map(map_: AffineMap, operands: Sequence[Estimate]) -> list[Estimate]:
    def evaluate(expr: AffineExpr) -> Estimate:
        if expr.operands:
            return combine(ARITHMETIC[expr.kind], *map(evaluate, expr.operands))
        if expr.kind == "constant":
            return Estimate(expr.value)
        return operands[expr.value + (map_.dims if expr.kind == "symbol" else 0)]

    return [evaluate(result) for result in map_.results]
