"""What the encoding of one op may look up, and the table of encodings."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import product

from tilesat.ir.core import SERIALS, Op, Value
from tilesat.ir.linear import ZERO, Linear, linear_of
from tilesat.ir.types import Dim, ScalarType, VectorType
from tilesat.rewrites.algebra.symbols import Clamped, least
from tilesat.rewrites.algebra.windows import Indexing
from tilesat.rewrites.encode.timeline import Lifetimes, Timeline, inputs_of
from tilesat.rewrites.terms.language import Term
from tilesat.rewrites.terms.logical import Arg, Argument, Concat, Reindex, Scalar, Seam, Splat

Meaning = Callable[["Context", Op], Term | Sequence[Term]]
MEANINGS: dict[str, Meaning] = {}  # The term of each result, or of a store.


def meaning(*names: str) -> Callable[[Meaning], Meaning]:
    def register(function: Meaning) -> Meaning:
        MEANINGS.update(dict.fromkeys(names, function))
        return function

    return register


def reindexed(term: Term, indexing: Indexing) -> Term:
    if term.op is Reindex:
        term, indexing = term.children[0], indexing.then(term.attribute)
    return term if term.op is Splat or indexing.is_identity else Reindex(indexing, term)


def stacked(parts: Sequence[Term], dim: int) -> Term:
    """Parts that each take one index of a dimension, as a balanced tree."""
    if len(parts) == 1:
        return parts[0]
    half = 1 << (len(parts) - 1).bit_length() - 1
    return Concat(Seam(dim, Linear(half)), stacked(parts[:half], dim), stacked(parts[half:], dim))


def gridded(parts: Sequence[Term], dims: Sequence[Dim]) -> Term:
    """Parts in row-major order over the leading dimensions."""
    for dim, (size, _) in reversed(list(enumerate(dims))):
        parts = [stacked(parts[start : start + size], dim) for start in range(0, len(parts), size)]
    return parts[0]


def positions(dims: Sequence[Dim]) -> list[tuple[int, ...]]:
    return list(product(*(range(dim.size) for dim in dims)))


def flattening(dims: Sequence[Dim]) -> Indexing:
    """To the row-major position. Only the first dimension may be scalable."""
    strides = [1]
    for dim in reversed(dims[1:]):
        strides.insert(0, strides[0] * dim.size)
    return Indexing(tuple((stride,) for stride in strides[: len(dims)]), (ZERO,))


def argument(value: Value) -> Term:
    """The term of a vector that the skeleton makes."""
    dims, element = value.vector.dims, value.vector.element
    if value.vector.is_tile:
        return Arg(Argument(value, (), dims, element))
    last = Indexing.picking(len(dims), [len(dims) - 1 if dims else None])
    rows = [
        Arg(Argument(value, position, dims[-1:] or (Dim(1),), element)) for position in positions(dims[:-1])
    ]
    return gridded([reindexed(row, last) for row in rows], dims[:-1])


class Context:
    def __init__(self, timeline: Timeline, lifetimes: Lifetimes, compact: bool) -> None:
        self.timeline, self.lifetimes, self.compact = timeline, lifetimes, compact
        self.terms: dict[Value, Term] = {}
        self.sources: dict[Term, Value] = {}  # whose demotion would remove a read or a merge
        self.links: dict[Value, tuple[object, int]] = {}  # each sum's kind and length of chain so far
        self.uses = Counter(value for op in timeline.ops for value in inputs_of(op))
        self._forms: dict[Value, Linear] = {}
        self._clamps: dict[tuple[Linear, Linear], Clamped] = {}

    def __getitem__(self, value: Value) -> Term:
        """A vector's term, or a scalar as a splat."""
        if isinstance(value.type, VectorType):
            if value not in self.terms:
                self.terms[value] = argument(value)
            return self.terms[value]
        assert isinstance(value.type, ScalarType)
        literal = value.op.attrs["value"] if value.op and value.op.name == "arith.constant" else None
        return Splat(Scalar(value.type, value if literal is None else literal.bits[0]))

    def index(self, value: Value) -> Linear:
        return linear_of(value, self._forms)

    def clamped(self, value: Value, top: Linear) -> Linear:
        """An index, forced into `0..top`."""
        form = self.index(value)
        if least(form * -1) >= 0:
            return ZERO
        if least(form - top) >= 0:
            return top
        if least(form) >= 0 and least(top - form) >= 0:
            return form
        return Linear.of(self._clamps.setdefault((form, top), Clamped(form, top, next(SERIALS))))

    def bound(self, value: Value, dim: Dim) -> Linear:
        """A mask's bound. A small constant needs no clamp, as the shape limits every use of a mask."""
        form = self.index(value)
        return form if least(form) >= 0 else self.clamped(value, Linear.extent(dim))
