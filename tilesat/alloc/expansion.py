"""Turns copies into slice loops, and ops on spilled tiles into loads and stores of their slots."""

from collections import Counter
from math import gcd

from tilesat.alloc.edits import Edits
from tilesat.alloc.ops import CHOICES, CONSTANTS, COPY, LOOPS, ROTATE, tile_of
from tilesat.alloc.places import CELLS, Place, Slot, tile_count
from tilesat.alloc.rows import At, Rows
from tilesat.ir.builder import Builder
from tilesat.ir.core import Block, Op, Value
from tilesat.ir.editing import keep_operands
from tilesat.ir.linear import ZERO, Linear, Symbol, linear_of
from tilesat.targets import Target

_JOINS = (*CHOICES, *LOOPS, "cf.br", "scf.yield", "scf.condition")


def _zeroes_q(op: Op) -> bool:
    """ZERO cannot name a Q tile."""
    return op.name == "arm_sme.zero" and tile_count(op.result) == CELLS


class Expansion:
    """`counts` gets the number of spills, reloads and copies."""

    def __init__(self, function: Op, places: dict[Value, Place], target: Target | None) -> None:
        self.function, self.places = function, places
        self.rows = Rows(function, places, target)
        self.edits = Edits(function)
        self.counts: Counter[str] = Counter()
        self._forms: dict[Value, Linear] = {}
        self._loops: dict[Symbol, Op] = {}
        self._slots = {value: place for value, place in places.items() if isinstance(place, Slot)}

    def is_needed(self) -> bool:
        return bool(self._slots) or any(
            op.name in (COPY, ROTATE) or _zeroes_q(op) for op in self.function.walk()
        )

    def run(self) -> None:
        for op in list(self.function.walk()):
            if tile := tile_of(op):
                self._tile_op(op, tile)
            elif self._slots:
                if op.name == "scf.for":
                    self._loops[op.body.args[0]] = op
                self._other_op(op)
        self.edits.apply()
        for value in self._slots:
            del self.places[value]
        self.function.body.ops[:0] = self.rows.prologue.block.ops

    def _tile_op(self, op: Op, tile: Value) -> None:
        if op.name in CONSTANTS and tile in self._slots:
            self.counts["spills"] += 1
        if op.name == COPY:
            results = [self._copy(self.edits.before(op), op.operands[0], tile)]
        elif op.name == ROTATE:
            results = self._rotate(self.edits.before(op), op.operands)
        elif _zeroes_q(op) or (op.name == "arm_sme.zero" and tile in self._slots):
            results = [self._zero(self.edits.before(op), tile)]
        elif tile in self._slots:
            results = self._in_slot(self.edits.before(op), op, tile)
        else:
            return
        self.edits.removed.add(op)
        pairs = zip(op.results, results, strict=True)
        self.edits.replaced.update((old, new) for old, new in pairs if old not in self._slots)

    def _blank(self, builder: Builder, like: Value) -> Value:
        if like in self._slots:
            return like
        return self.rows.update(builder, "arm_sme.get_tile", [], like)

    def _count(self, source: Value, target: Value) -> None:
        if (source in self._slots) == (target in self._slots):
            self.counts["copies"] += 1
        else:
            self.counts["reloads" if source in self._slots else "spills"] += 1

    def _copy(self, builder: Builder, source: Value, target: Value) -> Value:
        if self.places[source] == self.places[target]:
            return source
        self._count(source, target)
        starts = [self._blank(builder, target)]
        return self.rows.loop(
            builder, source.vector, starts, lambda at, tiles: [self.rows.transfer(at, source, tiles[0])]
        )[0]

    def _rotate(self, builder: Builder, tiles: list[Value]) -> list[Value]:
        for source, target in zip(tiles, tiles[1:] + tiles[:1], strict=True):
            self._count(source, target)

        def turn(at: At, carried: list[Value]) -> list[Value]:
            vectors = [self.rows.read(at, tile) for tile in carried]
            return [self.rows.write(at, vectors[position - 1], tile) for position, tile in enumerate(carried)]

        rotated = self.rows.loop(builder, tiles[0].vector, tiles, turn)
        return rotated[1:] + rotated[:1]

    def _zero(self, builder: Builder, tile: Value) -> Value:
        zeros = self.rows.constant(0, tile.vector.row)

        def turn(at: At, tiles: list[Value]) -> list[Value]:
            return [self.rows.write(at, [zeros] * len(at.rows), tiles[0])]

        return self.rows.loop(builder, tile.vector, [self._blank(builder, tile)], turn)[0]

    def _in_slot(self, builder: Builder, op: Op, tile: Value) -> list[Value]:
        if op.name == "arm_sme.get_tile":
            return [tile]
        rows, row = self.rows, self._wrapped(builder, op.one("tile_slice_index"), tile)
        if "extract" in op.name:
            return rows.read(At(builder, [row] * len(op.results)), tile)
        if "insert" in op.name:
            vectors = op.operands[:-2]
            return [rows.write(At(builder, [row] * len(vectors)), vectors, tile)]
        at, memory = At(builder, [row]), (op.one("base"), op.many("indices"), op.one("mask"))
        if op.results:
            return [rows.write(at, [rows.load(builder, *memory, tile.vector.row)], tile)]
        rows.store(builder, rows.read(at, tile)[0], *memory)
        return []

    def _wrapped(self, builder: Builder, row: Value, tile: Value) -> Value:
        """Slice numbers wrap around in ZA, so they must in a slot."""
        form, dim = linear_of(row, self._forms), tile.vector.dims[0]
        room = 0 if form.terms else dim.size
        if len(form.terms) == 1 and form.terms[0][1] == 1 and (loop := self._loops.get(form.terms[0][0])):
            lower, upper, step = (linear_of(bound, self._forms) for bound in loop.operands[:3])
            if lower == ZERO and upper == Linear.extent(dim) and not step.terms:
                room = gcd(step.constant, dim.size)
        if 0 <= form.constant < room:
            return row
        return builder.arith("remui", row, self.rows.height(tile.vector))

    def _other_op(self, op: Op) -> None:
        """Joins stop passing spilled values. Any other op takes and leaves them whole, outside ZA."""
        slots = self._slots
        if op.name in _JOINS:
            keep_operands(op, [value not in slots for value in op.operands])
            op.results = [value for value in op.results if value not in slots]
        else:
            for position, value in enumerate(op.operands):
                if value in slots:
                    op.operands[position] = self.rows.load_whole(self.edits.before(op), slots[value])
                    self.counts["reloads"] += 1
            for value in op.results:
                if value in slots:
                    self._store_whole(self.edits.after(op), value)
        for region in op.regions:
            for block in region:
                self._arguments(block, arrive=op.name not in _JOINS and block is region[0])

    def _arguments(self, block: Block, arrive: bool) -> None:
        if not arrive:
            block.args = [value for value in block.args if value not in self._slots]
        for value in block.args:
            if value in self._slots:
                self._store_whole(self.edits.before(block.ops[0]), value)

    def _store_whole(self, builder: Builder, value: Value) -> None:
        self.rows.store_whole(builder, value, self._slots[value])
        self.counts["spills"] += 1
