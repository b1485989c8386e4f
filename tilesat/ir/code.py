"""A builder that computes with linear forms and opens loops and branches by `with`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from tilesat.ir.builder import Builder
from tilesat.ir.core import Block, Value
from tilesat.ir.linear import VSCALE, Linear, materialize
from tilesat.ir.types import I1, INDEX, MAX_VSCALE, Dim, ScalarType, VectorType, with_element

Index = Linear | int
Forms = dict[Value, Linear]  # What `linear_of` has worked out so far.


class Cast(NamedTuple):
    """An `arith` op that changes the element type, and the type that it gives."""

    name: str
    element: ScalarType


def form(index: Index) -> Linear:
    return Linear(index) if isinstance(index, int) else index


def at_most(small: Index, large: Index) -> bool:
    """Whether `small <= large` is known, because they differ by a form in vscale alone."""
    constant, terms = form(large) - small
    if not terms:
        return constant >= 0
    symbol, factor = terms[0]
    return len(terms) == 1 and symbol is VSCALE and constant + min(factor, factor * MAX_VSCALE) >= 0


class Code(Builder):
    """Arithmetic on constants is done at once. Repeated ops are left for the clean-up to merge."""

    def index(self, index: Index) -> Value:
        return materialize(self, form(index))

    def indices(self, indices: Sequence[Index]) -> list[Value]:
        return [self.index(index) for index in indices]

    def _apply(self, name: str, left: Index, right: Index) -> Linear:
        return Linear.of(self.arith(name, self.index(left), self.index(right)))

    def least(self, first: Index, *others: Index) -> Linear:
        result = form(first)
        for other in others:
            if not at_most(result, other):
                result = form(other) if at_most(other, result) else self._apply("minsi", result, other)
        return result

    def greatest(self, left: Index, right: Index) -> Linear:
        if at_most(left, right):
            return form(right)
        return form(left) if at_most(right, left) else self._apply("maxsi", left, right)

    def times(self, left: Index, right: Index) -> Linear:
        """Multiplied out, so that neighbouring addresses still differ by a linear form."""
        left, right = form(left), form(right)
        result = right * left.constant + Linear(0, left.terms) * right.constant
        for one, factor in left.terms:
            for other, multiple in right.terms:
                result += self._apply("muli", Linear.of(one), Linear.of(other)) * (factor * multiple)
        return result

    def quotient(self, left: Index, right: Index) -> Linear:
        """Rounds down. Neither side may be negative."""
        left, right = form(left), form(right)
        if right == Linear(1) or left == Linear(0):
            return left
        if not left.terms and not right.terms and right.constant:
            return Linear(left.constant // right.constant)
        return self._apply("divui", left, right)

    def ceiling(self, left: Index, right: Index) -> Linear:
        return self.quotient(form(left) + right - 1, right)

    def round_down(self, left: Index, right: Index) -> Linear:
        return self.times(self.quotient(left, right), right)

    def round_up(self, left: Index, right: Index) -> Linear:
        return self.times(self.ceiling(left, right), right)

    def compare(self, predicate: str, left: Index, right: Index) -> Value:
        return self.value("arith.cmpi", self.indices([left, right]), I1, predicate=predicate)

    def holds(self, *pairs: tuple[Index, Index]) -> Value:
        """Whether `small <= large` for every pair."""
        if any(at_most(form(large) + 1, small) for small, large in pairs):
            return self.constant(0, I1)
        tests = [self.compare("sle", small, large) for small, large in pairs if not at_most(small, large)]
        result = tests[0] if tests else self.constant(1, I1)
        for test in tests[1:]:
            result = self.arith("andi", result, test)
        return result

    def choose(self, condition: Value, then: Index, otherwise: Index) -> Linear:
        return Linear.of(self.arith("select", condition, self.index(then), self.index(otherwise)))

    def size(self, memref: Value, dim: int) -> Linear:
        size = (memref.memref.shape or ())[dim]
        if size is not None:
            return Linear(size)
        return Linear.of(self.value("memref.dim", [memref, self.constant(dim)], INDEX))

    def stride(self, memref: Value, dim: int) -> Linear:
        strides = memref.memref.strides
        if (stride := strides[dim]) is not None:
            return Linear(stride)
        return Linear.of(self.metadata(memref)[2 + len(strides) + dim])

    def load(self, memref: Value, indices: Sequence[Index]) -> Value:
        return self.value("memref.load", [memref, self.indices(indices)], memref.memref.element)

    def store(self, value: Value, memref: Value, indices: Sequence[Index]) -> None:
        self.op("memref.store", [value, memref, self.indices(indices)])

    def convert(self, value: Value, cast: Cast | None) -> Value:
        return self.value(cast.name, [value], with_element(value.type, cast.element)) if cast else value

    def reshape(self, value: Value, dims: Sequence[Dim]) -> Value:
        type_ = VectorType(tuple(dims), value.vector.element)
        return value if type_ == value.type else self.value("vector.shape_cast", [value], type_)

    def transpose(self, value: Value, order: Sequence[int]) -> Value:
        type_ = VectorType(tuple(value.vector.dims[d] for d in order), value.vector.element)
        return self.value("vector.transpose", [value], type_, permutation=tuple(order))

    @contextmanager
    def within(self, block: Block) -> Iterator[None]:
        outer, self.block = self.block, block
        yield
        self.block = outer

    @contextmanager
    def over(self, lower: Index, upper: Index, step: Index = 1) -> Iterator[Linear]:
        """A loop that carries nothing."""
        body = Block([Value(INDEX)])
        self.op("scf.for", [*self.indices([lower, upper, step]), ()]).regions = [[body]]
        with self.within(body):
            yield Linear.of(body.args[0])
            self.op("scf.yield", [()])

    def accumulate(
        self,
        bounds: tuple[Index, Index, Index],
        starts: Sequence[Value],
        body: Callable[[Linear, list[Value]], Sequence[Value]],
    ) -> list[Value]:
        """A loop that carries values. `body` returns the next ones."""

        def fill(inner: Builder, counter: Value, carried: list[Value]) -> Sequence[Value]:
            with self.within(inner.block):
                return body(Linear.of(counter), carried)

        lower, upper, step = self.indices(bounds)
        return self.loop((lower, upper, step), starts, fill)

    def either(
        self,
        condition: Value,
        then: Callable[[], Sequence[Value] | None],
        otherwise: Callable[[], Sequence[Value] | None] = lambda: None,
    ) -> list[Value]:
        def arm(fill: Callable[[], Sequence[Value] | None]) -> Callable[[Builder], Sequence[Value] | None]:
            def build(inner: Builder) -> Sequence[Value] | None:
                with self.within(inner.block):
                    return fill()

            return build

        return self.branch(condition, arm(then), arm(otherwise))
