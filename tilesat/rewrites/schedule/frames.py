"""The blocks that are being filled, and the indices computed in them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from tilesat.ir.attributes import Constant
from tilesat.ir.code import Code
from tilesat.ir.core import Block, Value
from tilesat.ir.linear import VSCALE, ZERO, Linear, Symbol
from tilesat.ir.types import INDEX, Type
from tilesat.rewrites.algebra.access import Address
from tilesat.rewrites.algebra.symbols import Clamped, Counter, Measure, Point
from tilesat.rewrites.extract.scopes import Scope, scope_of


class Turn(NamedTuple):
    """In an unrolled slice loop, the counter is `ahead` of the loop's own variable, `first`."""

    counter: Counter
    first: Value
    ahead: int


class Frame:
    """A block, or one turn of a slice loop. It remembers what has been computed in it.

    A loop's op is added to its parent after its body is filled, so what the body hoists precedes it.
    """

    def __init__(
        self, parent: "Frame | None", depth: int, repeats: bool = False, code: Code | None = None
    ) -> None:
        self.parent, self.depth, self.repeats = parent, depth, repeats
        self.code: Code = code or Code(location=parent.code.location if parent else None)
        self.known: dict[object, Any] = {}
        self.turn: Turn | None = None
        self.entry: Frame = parent.entry if parent else self
        self.born: Mapping[Value, Point] = parent.born if parent else {}
        self.values: dict[Value, Value] = parent.values if parent else {}  # from the input's to the output's

    @property
    def block(self) -> Block:
        return self.code.block

    def find(self, key: object) -> Any:
        frame: Frame | None = self
        while frame:
            if key in frame.known:
                return frame.known[key]
            frame = frame.parent
        return None

    def home(self, scope: Scope, stays: bool = False) -> "Frame":
        """Outside every loop that a value does not depend on. One that `stays` leaves only slice loops."""
        home = frame = self
        while frame.parent and not (frame.turn and frame.turn.counter in scope.counters):
            sliced = frame.depth == frame.parent.depth
            if not sliced and (stays or frame.depth <= scope.point.place.depth):
                break
            home = frame.parent if frame.repeats else home
            frame = frame.parent
        return home

    def value(self, old: Value) -> Value:
        return self.values.get(old, old)

    def literal(self, type_: Type, *bits: int) -> Value:
        """A constant. Scalars are made once, at the start of the function."""
        constant = Constant(type_, bits)
        frame = self.entry if type_ == INDEX else self
        if (found := frame.find(constant)) is None:
            found = frame.known[constant] = frame.code.value("arith.constant", (), type_, value=constant)
        return found  # type: ignore[no-any-return]

    def number(self, number: int) -> Value:
        return self.literal(INDEX, number % (1 << 64))

    def index(self, form: Linear) -> Value:
        """The oldest terms are summed first, so that the sums hoist as far as they can."""
        if not form.terms:
            return self.number(form.constant)
        home = self.home(scope_of(form, self.born))
        if (found := home.find(form)) is None:
            found = home.known[form] = home._compute(form)
        return found  # type: ignore[no-any-return]

    def _compute(self, form: Linear) -> Value:
        if form.constant:
            return self.code.arith("addi", self.index(Linear(0, form.terms)), self.number(form.constant))
        symbol, factor = max(form.terms, key=lambda term: (isinstance(term[0], Counter), term[0].serial))
        if (rest := form - Linear.of(symbol, factor)) != ZERO:
            return self.code.arith("addi", self.index(rest), self.index(Linear.of(symbol, factor)))
        if factor != 1:
            return self.code.arith("muli", self.index(Linear.of(symbol)), self.number(factor))
        return self._symbol(symbol)

    def _symbol(self, symbol: Symbol) -> Value:
        if symbol is VSCALE:
            return self.code.value("vector.vscale", (), INDEX)
        if isinstance(symbol, Clamped):
            floored = self.code.arith("maxsi", self.index(symbol.source), self.number(0))
            return self.code.arith("minsi", floored, self.index(symbol.top))
        if isinstance(symbol, Measure):
            rank = len(symbol.memref.memref.strides)
            return self.code.metadata(self.value(symbol.memref))[
                2 + symbol.dim + rank * (symbol.what == "stride")
            ]
        if isinstance(symbol, Counter):
            assert self.turn is not None
            _, first, ahead = self.turn
            return self.code.arith("addi", first, self.number(ahead)) if ahead else first
        assert isinstance(symbol, Value)
        return self.value(symbol)

    def address(self, address: Address, ahead: int = 0) -> tuple[Value, list[Value]]:
        """A memref and indices, for the element `ahead` of an address."""
        indices = list(address.indices)
        if ahead:
            strides = address.memref.memref.strides
            indices[len(strides) - 1 - strides[::-1].index(1)] += ahead
        return self.value(address.memref), [self.index(index) for index in indices]
