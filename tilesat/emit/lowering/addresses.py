"""Addresses as polynomials, and what each instruction can add to a base register for free.

Between passes, the address of every access is an `ADDRESS` op. `pointers` removes them all.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from math import gcd
from typing import NamedTuple

from tilesat.emit.lowering.building import add, multiply
from tilesat.emit.lowering.views import Layout
from tilesat.ir.builder import Builder, constant_integer
from tilesat.ir.core import SERIALS, Op, Value
from tilesat.ir.linear import VSCALE, Linear, Symbol, linear_of
from tilesat.ir.types import INDEX, POINTER, ScalarType

ADDRESS = "tilesat.address"  # (pointer, indices, strides) {bytes, mode}
_MOST_TERMS = 12
_DEEPEST_PRODUCT = 4


class Mode(NamedTuple):
    """An instruction takes an immediate of `unit` bytes times a number in `multiples`, and times vscale
    when `scalable`. Or it takes a register that counts `scale` bytes, unless that is 0."""

    unit: int = 1
    multiples: range = range(1)
    scalable: bool = False
    scale: int = 0

    def takes_immediate(self, offset: Linear) -> bool:
        size, terms = offset
        if terms:
            if size or not self.scalable or len(terms) > 1 or terms[0][0] is not VSCALE:
                return False
            size = terms[0][1]
        elif size and self.scalable:
            return False
        return size % self.unit == 0 and size // self.unit in self.multiples

    def takes_register(self, offset: Linear) -> bool:
        return self.scale > 0 and _is_multiple(offset, self.scale)


def _is_multiple(form: Linear, divisor: int) -> bool:
    return gcd(form.constant, *[factor for _, factor in form.terms]) % divisor == 0


def divided(form: Linear, divisor: int) -> Linear | None:
    if not _is_multiple(form, divisor):
        return None
    return Linear(form.constant // divisor, tuple((symbol, n // divisor) for symbol, n in form.terms))


def address(
    builder: Builder, layout: Layout, indices: Sequence[Value], mode: Mode, ahead: Sequence[Value] = ()
) -> Value:
    """The address of `indices`, plus each of `ahead` elements."""
    element = layout.buffer.memref.element
    assert isinstance(element, ScalarType)
    pairs = [pair for pair in zip(indices, layout.strides, strict=True) if constant_integer(pair[0]) != 0]
    pairs += [(n, builder.constant(1)) for n in (layout.offset, *ahead) if constant_integer(n) != 0]
    groups = [[layout.pointer], [index for index, _ in pairs], [stride for _, stride in pairs]]
    return builder.value(ADDRESS, groups, POINTER, bytes=element.bytes, mode=mode)


def terms_of(op: Op) -> Iterator[tuple[Value, Value]]:
    """Each index of an `ADDRESS`, with its stride."""
    return zip(op.operands[1 : 1 + op.sizes[1]], op.operands[1 + op.sizes[1] :], strict=True)


@dataclass(eq=False, slots=True)
class Product:
    """A product of two or more values, which a linear form takes for one symbol."""

    factors: tuple[Symbol, ...]
    serial: int = field(default_factory=SERIALS.__next__)


def factors_of(symbol: Symbol) -> tuple[Symbol, ...]:
    return symbol.factors if isinstance(symbol, Product) else (symbol,)


class Polynomials:
    """Reads indices and addresses as sums of products. They wrap at 64 bits, as the machine's do."""

    def __init__(self) -> None:
        self._linear: dict[Value, Linear] = {}
        self._expanded: dict[Value, Linear] = {}
        self._scaled: dict[tuple[Value, Value, int], Linear] = {}
        self._products: dict[tuple[Symbol, ...], Product] = {}

    def of(self, value: Value, depth: int = _DEEPEST_PRODUCT) -> Linear:
        if value not in self._expanded:
            form = linear_of(value, self._linear)
            products: dict[Symbol, Linear] = {}
            for symbol, _ in form.terms if depth else ():
                if isinstance(symbol, Value) and symbol.op and symbol.op.name == "arith.muli":
                    products[symbol] = self.multiply(*(self.of(x, depth - 1) for x in symbol.op.operands))
            expanded = form.substitute(products) if products else form
            self._expanded[value] = expanded if len(expanded.terms) <= _MOST_TERMS else form
        return self._expanded[value]

    def of_address(self, op: Op) -> Linear:
        """In bytes. The pointer is one of the symbols."""
        total, size = Linear.of(op.operands[0]), op.attrs["bytes"]
        for index, stride in terms_of(op):
            if (term := self._scaled.get((index, stride, size))) is None:
                term = self._scaled[index, stride, size] = (
                    self.multiply(self.of(index), self.of(stride)) * size
                )
            total = total.plus(term)
        return total

    def symbol(self, factors: Sequence[Symbol]) -> Linear:
        if len(factors) < 2:
            return Linear.of(factors[0]) if factors else Linear(1)
        key = tuple(sorted(factors, key=lambda factor: factor.serial))
        if key not in self._products:
            self._products[key] = Product(key)
        return Linear.of(self._products[key])

    def multiply(self, left: Linear, right: Linear) -> Linear:
        if not right.terms:
            return left * right.constant
        total = right * left.constant
        for first, m in left.terms:
            total = total.plus(Linear.of(first), m * right.constant)
            for second, n in right.terms:
                total = total.plus(self.symbol(factors_of(first) + factors_of(second)), m * n)
        return total


def compute(builder: Builder, form: Linear) -> Value:
    """Ops for a polynomial. Older values are combined first, so those parts can leave a loop."""

    def value_of(symbol: Symbol) -> Value:
        return symbol if isinstance(symbol, Value) else builder.value("vector.vscale", (), INDEX)

    total = None
    for symbol, factor in sorted(form.terms, key=lambda term: factors_of(term[0])[-1].serial):
        parts = [value_of(part) for part in factors_of(symbol)]
        scaled = parts[0] if factor == 1 else builder.arith("muli", parts[0], builder.constant(factor))
        term = reduce(lambda left, right: multiply(builder, left, right), parts[1:], scaled)
        total = term if total is None else builder.arith("addi", total, term)
    if total is None:
        return builder.constant(form.constant)
    return add(builder, total, builder.constant(form.constant)) if form.constant else total


def only_vscale(form: Linear) -> bool:
    """Whether a form is known once the vector length is."""
    return all(symbol is VSCALE for symbol, _ in form.terms)
