"""What a term's value depends on, and what its evaluation notes along the way."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from random import Random
from typing import Any, NamedTuple

import numpy as np

from tilesat.fuzz.numbers import Kind, largest, numbers, precision
from tilesat.ir.core import Value
from tilesat.ir.errors import TilesatError
from tilesat.ir.linear import VSCALE, Linear, Symbol
from tilesat.ir.types import F64, INDEX, ScalarType, VectorType, element_of
from tilesat.rewrites.algebra.access import Address
from tilesat.rewrites.algebra.symbols import Clamped, Counter, Measure
from tilesat.rewrites.terms.language import Constructor, Term
from tilesat.rewrites.terms.logical import Argument, Scalar, Slot
from tilesat.sim.values import Array, dtype_of, from_patterns

_INDICES = (-2, 0, 0, 1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 9, 13, 40)
_MOST_WORK = 4_000_000  # lanes
_APART = 1 << 40  # the distance between the keys of two owners

Meaning = Callable[..., Any]
AT_POINTS: dict[Constructor, Meaning] = {}  # from an evaluator, the points, the element, attribute, children
WHOLE: dict[Constructor, Meaning] = {}  # from an evaluator, the attribute and the children


def means(table: dict[Constructor, Meaning], *ops: Constructor) -> Callable[[Meaning], Meaning]:
    def register(function: Meaning) -> Meaning:
        table.update(dict.fromkeys(ops, function))
        return function

    return register


class IllFormedError(TilesatError):
    """A term that has no meaning."""


class TooLargeError(TilesatError):
    """A term that would take too long to evaluate."""


def expect(condition: object, what: str) -> None:
    if not condition:
        raise IllFormedError(f"needs {what}")


class Stores(NamedTuple):
    """The value of a term that writes. Addresses of different memrefs never meet."""

    addresses: Array
    values: Array


class World:
    """A vector length, and a value for each unknown, argument and element of memory. Memory has no end."""

    def __init__(self, vscale: int = 1, seed: int = 0, kind: Kind = "random") -> None:
        self.vscale, self.seed, self.kind = vscale, seed, kind
        self._random, self._drawn = Random(seed), dict[object, int]()

    def __repr__(self) -> str:
        return f"World(vscale={self.vscale}, seed={self.seed}, kind={self.kind!r})"

    def draw(self, owner: object, count: int = 1 << 20) -> int:
        """A number below `count`, which is the same each time."""
        if owner not in self._drawn:
            self._drawn[owner] = self._random.getrandbits(20)
        return self._drawn[owner] % count

    def data(self, owner: object, element: ScalarType, keys: Array) -> Array:
        return numbers(element, self.kind, keys + self.draw(owner) * _APART)


class Evaluator:
    """Evaluates terms in a world, and notes how they round and what memory they read."""

    def __init__(self, world: World) -> None:
        self.world, self.vscale = world, world.vscale
        self.turns: dict[object, int] = {}  # of the enclosing loops
        self.unknowns: dict[Symbol, int] = {}
        self.asked: dict[Term, tuple[Array, ScalarType]] = {}  # where each logical term was first wanted
        self.fetched = defaultdict[Value, list[Array]](list)  # the addresses read in each memref
        self.notes: set[str] = set()  # of: poison, inexact, ordered, open, bf16
        self.reach, self.roundings, self.narrowest = 0.0, 0, F64
        self.work = 0
        self._known: dict[object, Any] = {}

    def at(self, term: Term, points: Array, element: ScalarType) -> Array:
        """A logical term's elements at some indices, which are the columns of `points`."""
        key = (term, points.shape, points.tobytes(), element.name, *self.turns.items())
        if (value := self._known.get(key)) is None:
            expect(term.op in AT_POINTS, f"a logical value, not {term.op}")
            self.asked.setdefault(term, (points, element))
            self.work += 200 + points.shape[1]
            if self.work > _MOST_WORK:
                raise TooLargeError("the term is too large to evaluate")
            value = self._known[key] = AT_POINTS[term.op](
                self, points, element, term.attribute, *term.children
            )
            expect(value.dtype == dtype_of(element), f"{element} from {term.op}, not {value.dtype}")
        return np.asarray(value)

    def value(self, term: Term, type_: VectorType | None = None) -> Any:
        """A register, a tile, a tuple of registers or `Stores`."""
        key = (term, *self.turns.items())
        if (value := self._known.get(key)) is None:
            expect(term.op in WHOLE, f"a register, a tile or a store, not {term.op}")
            value = self._known[key] = WHOLE[term.op](self, term.attribute, *term.children)
        return value if type_ is None else self.typed(value, type_)

    def typed(self, value: Any, type_: VectorType) -> Array:
        wanted = type_.shape(self.vscale), dtype_of(type_.element)
        expect(isinstance(value, np.ndarray) and (value.shape, value.dtype) == wanted, f"a value of {type_}")
        return np.asarray(value)

    @contextmanager
    def turn(self, loop: object, number: int) -> Iterator[None]:
        outer, self.turns = self.turns, self.turns | {loop: number}
        try:
            yield
        finally:
            self.turns = outer

    def carried(
        self, slot: Slot, final: bool, start: Term, next_: Term, evaluate: Callable[[Term], Array]
    ) -> Array:
        """Loops run up to twice."""
        usual = self.world.draw((slot.inside, final), 3)
        done = usual if final else self.turns.get(slot.inside, usual)
        if not done:
            return evaluate(start)
        with self.turn(slot.inside, done - 1):
            return evaluate(next_)

    def arm(self, slot: Slot, then: Term, otherwise: Term) -> Term:
        return then if self.world.draw(slot.after, 2) else otherwise

    def number(self, form: Linear) -> int:
        return form.constant + sum([self._symbol(symbol) * factor for symbol, factor in form.terms])

    def _symbol(self, symbol: Symbol) -> int:
        if symbol is VSCALE:
            return self.vscale
        if symbol in self.turns:
            return self.turns[symbol]
        if isinstance(symbol, Counter):
            number = self.world.draw(symbol, symbol.turns.at(self.vscale))
        elif isinstance(symbol, Clamped):
            number = max(0, min(self.number(symbol.source), self.number(symbol.top)))
        elif isinstance(symbol, Measure) and symbol.what == "stride":
            number = 101 ** (len(symbol.memref.memref.strides) - symbol.dim) + self.world.draw(symbol, 9)
        else:
            number = _INDICES[self.world.draw(symbol, len(_INDICES))]
        self.unknowns[symbol] = number
        return number

    def index(self, forms: tuple[Linear, ...]) -> Array:
        """As a column."""
        return np.array([self.number(form) for form in forms], np.int64).reshape(-1, 1)

    def splat(self, scalar: Scalar, count: int) -> Array:
        element, value = scalar
        if not isinstance(value, Value):
            expect(0 <= value < 1 << element.bits, f"the bits of an {element}")
            return from_patterns([value], element).repeat(count)
        if element == INDEX:
            return np.full(count, self._symbol(value))
        return self.world.data(value, element, np.zeros(count, np.int64))

    def argument(self, argument: Argument, points: Array) -> Array:
        sizes = np.array([[dim.at(self.vscale)] for dim in argument.dims])
        data = self.world.data(argument[:2], argument.element, np.array([1, 4099][: len(sizes)]) @ points)
        return np.where(((points >= 0) & (points < sizes)).all(axis=0), data, np.zeros_like(data))

    def strides(self, memref: Value) -> Array:
        stated = enumerate(memref.memref.strides)
        return np.array(
            [self._symbol(Measure("stride", memref, d)) if s is None else s for d, s in stated], np.int64
        )

    def address(self, address: Address) -> int:
        """In elements."""
        offset = self.strides(address.memref) @ self.index(address.indices)[:, 0]
        return int(offset) + self.world.draw(address.memref) * _APART

    def load(self, start: Address, offsets: Array, mask: Array) -> Array:
        addresses = self.address(start) + offsets
        self.fetched[start.memref].append(addresses[mask])
        for symbol in (symbol for index in start.indices for symbol in index.symbols):
            if isinstance(symbol, Counter) and symbol.hazard and start.memref in symbol.hazard.memrefs:
                own = isinstance(symbol.hazard.own, tuple) and symbol.hazard.own[0] is start.memref
                expect(own, "memory that its loop does not overwrite through another memref")
        data = self.world.data(start.state, element_of(start.memref.type), addresses)
        return np.where(mask, data, np.zeros_like(data))

    def store(self, start: Address, offsets: Array, values: Array, mask: Array) -> Stores:
        expect(values.dtype == dtype_of(element_of(start.memref.type)), "a value of the memory's elements")
        return Stores((self.address(start) + offsets)[mask], values[mask])

    def rounded(self, element: ScalarType, steps: int, reach: float, result: Array, ordered: bool) -> None:
        """Notes float arithmetic whose partial results are at most `reach`."""
        self.roundings, self.reach = self.roundings + steps, max(self.reach, reach, largest(result))
        self.narrowest = min(self.narrowest, element, key=precision)
        self.notes.add("ordered" if ordered else "open")
        wide = result.astype(float)
        if (
            max(reach, largest(result)) > 2 ** (precision(element) - 1)
            or (abs(wide - wide.round()) > 0).any()
        ):
            self.notes.add("inexact")
