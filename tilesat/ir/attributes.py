"""Attribute values that have no plain Python form.

An attribute that an op declares is held in its plainest form: an enum as its keyword (`"add"`,
`"slt"`, `"vertical"`), flags as a frozenset of keywords, a symbol as a `str`, an integer as an
`int`, an array as a tuple, and a dynamic entry of a static list as None. A unit attribute is `UNIT`.
"""

from dataclasses import dataclass
from typing import NamedTuple

from tilesat.ir.types import ScalarType, Strided, Type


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


def _terms(expr: AffineExpr) -> dict[int | None, int | None] | None:
    """The factor of each dimension, and of None for the rest. A factor with a symbol in it is None."""
    if expr.kind == "dim":
        return {expr.value: 1}
    if not expr.operands:
        return {None: expr.value if expr.kind == "constant" else None}
    left, right = map(_terms, expr.operands)
    if left is None or right is None or expr.kind not in ("+", "*"):
        return None
    if expr.kind == "+":
        pairs = {dim: (left.get(dim, 0), right.get(dim, 0)) for dim in left | right}
        return {dim: None if a is None or b is None else a + b for dim, (a, b) in pairs.items()}
    terms, scale = (left, right[None]) if right.keys() == {None} else (right, left[None])
    return {dim: None if factor is None or scale is None else factor * scale for dim, factor in terms.items()}


class AffineMap(NamedTuple):
    dims: int
    symbols: int
    results: tuple[AffineExpr, ...]

    @staticmethod
    def selecting(dims: int, picks: tuple[int | None, ...]) -> "AffineMap":
        """The map whose results are these dimensions, with 0 for None."""
        results = (AffineExpr("constant") if d is None else AffineExpr("dim", d) for d in picks)
        return AffineMap(dims, 0, tuple(results))

    def strided(self) -> Strided | None:
        """The same layout, if the map is a sum of multiples of its dimensions. Symbols are dynamic."""
        terms = _terms(self.results[0]) if len(self.results) == 1 else None
        if terms is None:
            return None
        return Strided(tuple(terms.get(dim, 0) for dim in range(self.dims)), terms.get(None, 0))

    @property
    def picks(self) -> tuple[int | None, ...]:
        """The dimension of each result of a projected permutation, with None for a constant."""
        return tuple(result.value if result.kind == "dim" else None for result in self.results)
