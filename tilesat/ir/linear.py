"""Linear forms over run-time indices, such as `4*vscale + %i - 1`."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

from tilesat.ir.attributes import AffineExpr
from tilesat.ir.builder import Builder, constant_integer
from tilesat.ir.core import Value
from tilesat.ir.types import INDEX, Dim


class Symbol(Protocol):
    """An unknown. Its serial number puts the terms of every form in one order."""

    @property
    def serial(self) -> int: ...


class _VScale:
    serial = -1

    def __repr__(self) -> str:
        return "vscale"

    def __reduce__(self) -> str:
        return "VSCALE"


VSCALE: Symbol = _VScale()


Terms = tuple[tuple[Symbol, int], ...]
_new = tuple.__new__  # Twice as quick as a NamedTuple's constructor, and a compile makes thousands of forms.


def _merged(terms: Terms, added: Terms, factor: int) -> Terms:
    if not terms:
        return added if factor == 1 else tuple([(symbol, factor * n) for symbol, n in added])
    if factor == -1 and terms == added:
        return ()
    factors = dict(terms)
    for symbol, n in added:
        if total := factors.get(symbol, 0) + factor * n:
            factors[symbol] = total
        else:
            del factors[symbol]
    return tuple(sorted(factors.items(), key=_serial))


class Linear(NamedTuple):
    """`constant` plus a multiple of each symbol. Equal forms compare equal."""

    constant: int = 0
    terms: Terms = ()

    @staticmethod
    def of(symbol: Symbol, factor: int = 1) -> "Linear":
        return _new(Linear, (0, ((symbol, factor),) if factor else ()))

    @staticmethod
    def extent(dim: Dim) -> "Linear":
        return Linear.of(VSCALE, dim.size) if dim.scalable else Linear(dim.size)

    def plus(self, other: "Linear | int", factor: int = 1) -> "Linear":
        """`self + factor * other`."""
        constant, terms = self
        if isinstance(other, int):
            return _new(Linear, (constant + factor * other, terms))
        offset, added = other
        if added and factor:
            terms = _merged(terms, added, factor)
        return _new(Linear, (constant + factor * offset, terms))

    def __add__(self, other: "Linear | int") -> "Linear":  # type: ignore[override]
        return self.plus(other)

    def __sub__(self, other: "Linear | int") -> "Linear":
        return self.plus(other, -1)

    def __mul__(self, factor: int) -> "Linear":  # type: ignore[override]
        return ZERO.plus(self, factor)

    def factor(self, symbol: Symbol) -> int:
        for known, factor in self.terms:
            if known is symbol or known == symbol:
                return factor
        return 0

    @property
    def symbols(self) -> list[Symbol]:
        return [symbol for symbol, _ in self.terms]

    def substitute(self, forms: Mapping[Symbol, "Linear"]) -> "Linear":
        result = self
        for symbol, factor in self.terms:
            if symbol in forms:
                result = result.plus(forms[symbol] - Linear.of(symbol), factor)
        return result

    def __repr__(self) -> str:
        parts = [repr(symbol) if factor == 1 else f"{factor}*{symbol!r}" for symbol, factor in self.terms]
        if self.constant or not parts:
            parts.append(str(self.constant))
        return " + ".join(parts).replace("+ -", "- ")


ZERO = Linear()
STREAMING_LANES = {"byte": 16, "half": 8, "word": 4, "double": 2}
_MOST_TERMS = 8  # Longer sums stay one symbol, so that a long chain of additions stays linear work.


def _serial(term: tuple[Symbol, int]) -> int:
    return term[0].serial


def _product(left: Linear, right: Linear) -> Linear | None:
    if not left.terms:
        return right * left.constant
    return None if right.terms else left * right.constant


def _affine(expr: AffineExpr, dims: list[Linear], symbols: list[Linear]) -> Linear | None:
    if not expr.operands:
        return (
            Linear(expr.value)
            if expr.kind == "constant"
            else (dims if expr.kind == "dim" else symbols)[expr.value]
        )
    left, right = (_affine(operand, dims, symbols) for operand in expr.operands)
    if left is None or right is None:
        return None
    return left + right if expr.kind == "+" else _product(left, right) if expr.kind == "*" else None


_COMBINE: dict[str, Callable[[Linear, Linear], Linear | None]] = {
    "arith.addi": Linear.__add__,
    "index.add": Linear.__add__,
    "arith.subi": Linear.__sub__,
    "index.sub": Linear.__sub__,
    "arith.muli": _product,
    "index.mul": _product,
}


def _step(value: Value, known: Mapping[Value, Linear]) -> Linear | None:
    op = value.op
    if op is None or value.type != INDEX:
        return None
    if op.name in _COMBINE:
        return _COMBINE[op.name](known[op.operands[0]], known[op.operands[1]])
    if op.name == "affine.apply":
        forms, map_ = [known[operand] for operand in op.operands], op.attrs["map"]
        return _affine(map_.results[0], forms[: map_.dims], forms[map_.dims :])
    if op.name == "vector.vscale":
        return Linear.of(VSCALE)
    if op.name == "arm_sme.streaming_vl":
        return Linear.of(VSCALE, STREAMING_LANES[op.attrs["type_size"]])
    number = op.attrs["value"] if op.name == "index.constant" else constant_integer(value)
    return None if number is None else Linear(number)


def _small(form: Linear) -> bool:
    """Indices wrap at 64 bits and forms do not, so only small multiples are followed."""
    factors = [factor for _, factor in form.terms]
    return len(factors) <= _MOST_TERMS and all(abs(n) < 1 << 31 for n in (form.constant, *factors))


def linear_of(value: Value, known: dict[Value, Linear] | None = None) -> Linear:
    """An index as a form over the values that are no sum or multiple. Share `known` between calls."""
    known = {} if known is None else known
    if value in known:
        return known[value]
    pending = [value]
    while pending:
        top = pending[-1]
        op = top.op
        follows = op is not None and top.type == INDEX and (op.name in _COMBINE or op.name == "affine.apply")
        if top not in known and op and follows and (missing := [x for x in op.operands if x not in known]):
            pending += missing
        elif pending.pop() not in known:
            form = _step(top, known)
            known[top] = form if form is not None and _small(form) else Linear.of(top)
    return known[value]


def materialize(builder: Builder, form: Linear) -> Value:
    """Ops that compute a form whose symbols are vscale and index values."""
    parts = []
    for symbol, factor in form.terms:
        value = symbol if isinstance(symbol, Value) else builder.value("vector.vscale", (), INDEX)
        parts.append(value if factor == 1 else builder.arith("muli", value, builder.constant(factor)))
    if form.constant or not parts:
        parts.append(builder.constant(form.constant))
    total = parts[0]
    for part in parts[1:]:
        total = builder.arith("addi", total, part)
    return total
