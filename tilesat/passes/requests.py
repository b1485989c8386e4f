"""Encodes the ops that a stage concerns. Each requests its result where it stands."""

from collections.abc import Container, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

from tilesat.ir.builder import Builder
from tilesat.ir.core import Op, Value
from tilesat.ir.dialects.vector import check_scalable_iterators
from tilesat.ir.errors import TilesatError
from tilesat.ir.linear import Linear
from tilesat.ir.memory_effects import only_reads
from tilesat.ir.types import TensorType, VectorType, element_of, tile_type
from tilesat.passes.shapes import flat_type, is_illegal, is_tile_mask, tile_grid, vectors_of
from tilesat.passes.stages import Stage
from tilesat.passes.tiling import Tiles
from tilesat.rewrites.algebra.windows import Window, tile_layout
from tilesat.rewrites.encode.context import MEANINGS, Context, Meaning, argument, flattening, reindexed
from tilesat.rewrites.encode.elementwise import is_elementwise, is_native
from tilesat.rewrites.encode.function import Part, meaning_of, parts_of
from tilesat.rewrites.encode.memory import READS, WRITES
from tilesat.rewrites.encode.shapes import reshape_groups
from tilesat.rewrites.encode.timeline import Lifetimes, Timeline, inputs_of
from tilesat.rewrites.sums import dims_of, masked_op, sum_of
from tilesat.rewrites.terms.language import Term
from tilesat.rewrites.terms.logical import Arg, Argument, Concat, Seam, View

_LONGEST_CHAIN = 32  # A multiple of every instruction's depth. Longer terms would take more iterations.
_MOST_PRODUCTS = 256


class Encoding(NamedTuple):
    """`taken` lists the producers that are part of the term. `era` is that of the memory it reads."""

    term: Term
    taken: list[Op]
    era: int | None
    chain: int


class Request(NamedTuple):
    """`type` is what the parts make up: the result's, or its flat form. A store has none."""

    op: Op
    parts: list[Part]
    type: VectorType | None = None


def is_store(op: Op) -> bool:
    return masked_op(op).name in WRITES


def _meaning(op: Op) -> Meaning | None:
    """The encoder's, for the ops that it takes with no preparation."""
    inner, sum_ = masked_op(op), sum_of(op)
    if len(op.results) > 1 or any(isinstance(value.type, TensorType) for value in inputs_of(op)):
        return None
    if any(value.vector.element.bits not in (1, 8, 16, 32, 64, 128) for value in vectors_of(op)):
        return None
    if is_elementwise(op) and not is_native(op):
        return None
    if op.name == "vector.shape_cast" and reshape_groups(dims_of(op.operands[0]), dims_of(op.result)) is None:
        return None
    if sum_:
        depths = [sum_.dims[dim] for dim in sum_.reduced]
        if any(dim.scalable for dim in depths) or prod(dim.size for dim in depths) > _MOST_PRODUCTS:
            return None
    if inner.name == "vector.contract":
        check_scalable_iterators(inner)
    return meaning_of(op)


def _joined(terms: Sequence[Term], dim: int, each: Linear) -> Term:
    if len(terms) == 1:
        return terms[0]
    half = len(terms) // 2
    return Concat(Seam(dim, each * half), _joined(terms[:half], dim, each), _joined(terms[half:], dim, each))


class Requests:
    """`stand_ins` gives what terms call each value that arrives whole. It may have the flat type."""

    def __init__(self, function: Op, stage: Stage, tiles: Tiles, only: Container[Op] | None) -> None:
        self.stage, self.tiles, self.only, self.timeline = stage, tiles, only, Timeline(function)
        self.context = Context(self.timeline, Lifetimes(dict(self.timeline.starts)), False)  # type: ignore[arg-type]
        self.stand_ins: dict[Value, Value] = {}
        self.encodings: dict[Op, Encoding] = {}
        self._arguments: dict[Value, Term | None] = {}
        self._blocks = {op: block for block in self.timeline.blocks for op in block.ops}
        self._eras: dict[Op, int] = {}
        for block in self.timeline.blocks:
            era = self.timeline.starts[block].time
            for op in block.ops:
                self._eras[op] = era
                era = era if only_reads(op) else self.timeline.ends[op].time
        for op in self.timeline.ops:
            if stage.concerns(op) or stage.folds(op) or stage.chains(op):
                self._encode(op)

    def _stand_in(self, value: Value, type_: VectorType) -> Value:
        """It hides the producer, which the scheduler would otherwise look at."""
        self.stand_ins[value] = Value(type_)
        return self.stand_ins[value]

    def _argument(self, value: Value) -> Term | None:
        type_, grid = value.vector, tile_grid(value.type)
        if grid and self.stage.splits:
            side, tiles = (
                Linear.extent(tile_type(type_.element).dims[0]),
                list(map(argument, self.tiles[value])),
            )
            rows = [
                _joined(tiles[start : start + grid[1]], 1, side) for start in range(0, len(tiles), grid[1])
            ]
            return _joined(rows, 0, side)
        if is_tile_mask(type_):
            return Arg(Argument(self._stand_in(value, type_), (), type_.dims, type_.element))
        if flat := flat_type(type_):
            return reindexed(argument(self._stand_in(value, flat)), flattening(type_.dims))
        return None if is_illegal(type_) else argument(self._stand_in(value, type_))

    def _takes_in(self, op: Op, value: Value) -> bool:
        producer = value.op
        if producer is None or producer not in self.encodings:
            return False
        _, _, era, chain = self.encodings[producer]
        if era is not None and (era != self._eras[op] or is_store(op)):
            return False  # Memory may change first.
        if self.stage.folds(producer):
            return True
        alone = self.context.uses[value] == 1 and self._blocks[producer] is self._blocks[op]
        return self.only is None and alone and chain < _LONGEST_CHAIN and self.stage.chains(producer)

    def _encode(self, op: Op) -> None:
        taken = []
        for value in inputs_of(op):
            if value.op and self._takes_in(op, value):
                taken.append(value.op)
                self.context.terms[value] = self.encodings[value.op].term
            elif isinstance(value.type, VectorType):
                if value not in self._arguments:
                    self._arguments[value] = self._argument(value)
                if (term := self._arguments[value]) is None:
                    return
                self.context.terms[value] = term
                self.context.links.pop(value, None)
        try:
            meaning = _meaning(op)
            meant = meaning and meaning(self.context, op)
        except TilesatError:
            return  # What `compile` refuses stays as it came.
        if meant:
            reads = masked_op(op).name in READS or any(self.encodings[x].era is not None for x in taken)
            chain = 1 + max((self.encodings[x].chain for x in taken if not self.stage.folds(x)), default=0)
            term = meant if isinstance(meant, Term) else meant[0]
            self.encodings[op] = Encoding(term, taken, self._eras[op] if reads else None, chain)

    def _request(self, op: Op) -> Request | None:
        term = self.encodings[op].term
        if is_store(op):
            return Request(op, [Part((), 0, term)])
        type_, element = op.result.type, element_of(op.result.type)
        if not isinstance(type_, VectorType):
            return Request(op, [Part((), 0, View(Window.single(element, 0), term))])
        grid = tile_grid(type_) if self.stage.splits else None
        if grid or is_tile_mask(type_):
            side = tile_type(element).dims[0] if grid else type_.dims[0]
            places = product(*map(range, grid or (1, 1)))
            origins = (tuple(Linear.extent(side) * at for at in place) for place in places)
            views = (View(Window(element, origin, *tile_layout(side)), term) for origin in origins)
            return Request(op, [Part((), 0, view) for view in views], type_)
        if not is_illegal(type_):
            return Request(op, parts_of(type_, term), type_)
        if flat := flat_type(type_):
            self.context.terms[op.result] = term
            flattened = MEANINGS["vector.shape_cast"](self.context, Builder().op("", [op.result], [flat]))
            assert isinstance(flattened, Term)
            return Request(op, parts_of(flat, flattened), flat)
        return None

    def made(self) -> list[Request]:
        """For the stores, and the values that some user needs whole."""
        needed = {
            value
            for op in self.timeline.ops
            for value in inputs_of(op)
            if op not in self.encodings or value.op not in self.encodings[op].taken
        }
        requests = []
        for op in reversed(self.timeline.ops):
            if op in self.encodings and (is_store(op) or op.result in needed):
                chosen = self.stage.concerns(op) and (self.only is None or op in self.only)
                if request := self._request(op) if chosen else None:
                    requests.append(request)
                else:
                    needed.update(inputs_of(op))
        return requests[::-1]

    def cone(self, ops: Sequence[Op]) -> set[Op]:
        """These ops and all that their terms take in."""
        pending, found = list(ops), set(ops)
        while pending:
            fresh = [op for op in self.encodings[pending.pop()].taken if op not in found]
            found.update(fresh)
            pending += fresh
        return found
