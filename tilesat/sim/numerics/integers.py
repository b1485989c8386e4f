"""Wrapping integer arithmetic, written once for Python ints and for arrays of any width."""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from tilesat.ir.types import integer
from tilesat.sim.values import array_of, bits_of, dtype_of, is_raw, scalar_of

Binary = Callable[[Any, Any], Any]


class Scalars:
    """One integer type as Python ints. `open` gives signed numbers, and `close` wraps any number."""

    def __init__(self, bits: int) -> None:
        self.bits = bits
        self.lowest = -(1 << (bits - 1))
        self.ones = (1 << bits) - 1
        self.dtype = dtype_of(integer(bits))

    def open(self, value: Any) -> Any:
        return -value if self.bits == 1 else value

    def close(self, number: Any) -> Any:
        return number & 1 if self.bits == 1 else ((number - self.lowest) & self.ones) + self.lowest

    def unsigned(self, number: Any) -> Any:
        return number & self.ones

    def where(self, condition: Any, chosen: Any, other: Any) -> Any:
        return chosen if condition else other

    def lift(self, function: Binary) -> Binary:
        """A function of numbers as a function of values."""
        return lambda a, b: self.close(function(self.open(a), self.open(b)))


class Lanes(Scalars):
    """Arrays of a width that numpy lacks, opened into a type in which products fit."""

    def _roomy(self, number: Any) -> Any:
        array = np.asarray(number)
        return array.astype(np.int64 if self.bits < 32 and array.dtype != object else object, copy=False)

    def open(self, value: Any) -> Any:
        if is_raw(self.dtype):
            return np.array([scalar_of(lane) for lane in value.flat], object).reshape(value.shape)
        return super().open(self._roomy(value))

    def close(self, number: Any) -> Any:
        wrapped = self._roomy(super().close(self._roomy(number)))
        if is_raw(self.dtype):
            return array_of(wrapped.ravel().tolist(), self.dtype).reshape(wrapped.shape)
        return wrapped.astype(self.dtype)

    def where(self, condition: Any, chosen: Any, other: Any) -> Any:
        return np.where(condition, self._roomy(chosen), self._roomy(other))


class NativeLanes(Scalars):
    """Arrays that wrap by themselves."""

    def open(self, value: Any) -> Any:
        return value

    def close(self, number: Any) -> Any:
        return number.astype(self.dtype, copy=False)

    def unsigned(self, number: Any) -> Any:
        return bits_of(number)

    def where(self, condition: Any, chosen: Any, other: Any) -> Any:
        return np.where(condition, chosen, other)


@cache
def integers(bits: int, vector: bool) -> Scalars:
    return (Scalars if not vector else NativeLanes if bits in (8, 16, 32, 64) else Lanes)(bits)


def _divide(a: Any, b: Any) -> Any:
    """Rounds towards zero."""
    floor = a // b
    return floor + ((floor < 0) & (a % b != 0))


def _divide_up(a: Any, b: Any) -> Any:
    return a // b + (a % b != 0)


_SIGNED: dict[str, Binary] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "divsi": _divide,
    "floordivsi": operator.floordiv,
    "ceildivsi": _divide_up,
    "remsi": lambda a, b: a - _divide(a, b) * b,
    "shli": operator.lshift,
    "shrsi": operator.rshift,
}
_UNSIGNED: dict[str, Binary] = {
    "divui": operator.floordiv,
    "ceildivui": _divide_up,
    "remui": operator.mod,
    "shrui": operator.rshift,
}
BINARY = (*_SIGNED, *_UNSIGNED, "maxsi", "minsi", "maxui", "minui")


@cache
def binary(name: str, bits: int, vector: bool) -> Binary:
    """`arith`'s op of this name, for operands on which it is defined."""
    kind = integers(bits, vector)
    beats = operator.gt if name.startswith("max") else operator.lt
    function = _SIGNED.get(name) or _UNSIGNED.get(name) or (lambda a, b: kind.where(beats(a, b), a, b))
    if name.endswith("ui"):
        return kind.lift(lambda a, b: function(kind.unsigned(a), kind.unsigned(b)))
    if name in ("andi", "ori", "xori") and bits <= 64:
        return function
    if type(kind) is NativeLanes:
        return function
    if vector or bits == 1:
        return kind.lift(function)
    lowest, highest = kind.lowest, -kind.lowest - 1

    def wrapping(a: int, b: int) -> Any:
        exact = function(a, b)
        return exact if lowest <= exact <= highest else kind.close(exact)

    return wrapping


def undefined_where(name: str, kind: Scalars) -> Binary | None:
    """The test, on opened numbers, for operands that give poison."""
    if name.startswith("sh"):
        return lambda _, b: kind.unsigned(b) >= kind.bits
    if name.endswith("divsi"):
        return lambda a, b: (b == 0) | ((a == kind.lowest) & (b == -1))
    if "div" in name or "rem" in name:
        return lambda _, b: b == 0
    return None


@cache
def resize(old_bits: int, new_bits: int, unsigned: bool, vector: bool) -> Callable[[Any], Any]:
    """Extends or truncates."""
    old, new = integers(old_bits, vector), integers(new_bits, vector)
    if type(old) is type(new) is NativeLanes:
        return (lambda x: bits_of(x).astype(new.dtype)) if unsigned else (lambda x: x.astype(new.dtype))

    def convert(value: Any) -> Any:
        number = old.unsigned(old.open(value)) if unsigned else old.open(value)
        if type(new) is NativeLanes and np.asarray(number).dtype == object:
            return Lanes(new_bits).close(number)
        return new.close(np.asarray(number) if vector else number)

    return convert
