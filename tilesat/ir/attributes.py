"""Attribute values that have no plain Python form.

An attribute that an op declares is held in its plainest form: an enum as its keyword (`"add"`,
`"slt"`, `"vertical"`), flags as a frozenset of keywords, a symbol as a `str`, an integer as an
`int`, an array as a tuple, and a dynamic entry of a static list as None. A unit attribute is `UNIT`.
"""

from dataclasses import dataclass
from typing import NamedTuple

from tilesat.ir.types import ScalarType, Type


@dataclass(frozen=True)
class Unit:
    pass


UNIT = Unit()


class Constant(NamedTuple):
    """A scalar or dense literal, as unsigned bit patterns in row-major order. One is a splat."""

    type: Type
    bits: tuple[int, ...]


class DenseArray(NamedTuple):
    """`array<i32: 1, 2>` where no op declares it, as unsigned bit patterns."""

    element: ScalarType
    bits: tuple[int, ...]


class Verbatim(NamedTuple):
    """An attribute that means nothing to tilesat, kept as text with its aliases expanded."""

    text: str


class AffineExpr(NamedTuple):
    """`kind` is dim, symbol or constant, with `value`; or +, *, mod, floordiv or ceildiv."""

    kind: str
    value: int = 0
    operands: tuple["AffineExpr", ...] = ()


class AffineMap(NamedTuple):
    dims: int
    symbols: int
    results: tuple[AffineExpr, ...]

    @staticmethod
    def selecting(dims: int, picks: tuple[int | None, ...]) -> "AffineMap":
        """The map whose results are these dimensions, with 0 for None."""
        results = (AffineExpr("constant") if d is None else AffineExpr("dim", d) for d in picks)
        return AffineMap(dims, 0, tuple(results))

    @property
    def picks(self) -> tuple[int | None, ...]:
        """The dimension of each result of a projected permutation, with None for a constant."""
        return tuple(result.value if result.kind == "dim" else None for result in self.results)
