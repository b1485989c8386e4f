"""Reads and writes consecutive rows of tiles and stack slots."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tilesat.alloc.places import Place, Slot, Tile
from tilesat.ir.builder import Builder, Group
from tilesat.ir.core import Op, Value
from tilesat.ir.types import I1, INDEX, MemRefType, Type, VectorType
from tilesat.targets import Target

_ROWS_A_TURN = 4


def rows_a_turn(tile: VectorType) -> int:
    return min(_ROWS_A_TURN, tile.dims[0].size)


class At(NamedTuple):
    """A builder, and the numbers of the rows that its code works on."""

    builder: Builder
    rows: list[Value]


class Rows:
    """Without a target, it builds only upstream's ops."""

    def __init__(self, function: Op, places: dict[Value, Place], target: Target | None) -> None:
        self.places = places
        self.portable = target is None
        self.groups = target is not None and target.has("sme2")
        self.prologue = Builder(location=function.location)
        self._constants: dict[tuple[int, Type], Value] = {}
        self._heights: dict[int, Value] = {}
        self._slots: dict[Slot, Value] = {}

    def constant(self, number: int, type_: Type = INDEX) -> Value:
        if (number, type_) not in self._constants:
            self._constants[number, type_] = self.prologue.constant(number, type_)
        return self._constants[number, type_]

    def height(self, tile: VectorType) -> Value:
        size = tile.dims[0].size
        if size not in self._heights:
            vscale = self.prologue.value("vector.vscale", (), INDEX)
            self._heights[size] = self.prologue.arith("muli", vscale, self.constant(size))
        return self._heights[size]

    def _address(self, slot: Slot, row: Value) -> tuple[Value, list[Value]]:
        if slot not in self._slots:
            sizes, type_ = [self.height(slot.type)] * 2, MemRefType((None, None), slot.type.element)
            self._slots[slot] = self.prologue.value("memref.alloca", [sizes, None], type_, alignment=16)
        return self._slots[slot], [row, self.constant(0)]

    def loop(
        self,
        builder: Builder,
        type_: VectorType,
        starts: list[Value],
        body: Callable[[At, list[Value]], list[Value]],
    ) -> list[Value]:
        """A loop over all rows. `body` updates `starts`, of which only those in ZA are really carried."""
        in_za = [value for value in starts if isinstance(self.places[value], Tile)]
        count = rows_a_turn(type_)

        def merged(carried: list[Value]) -> list[Value]:
            self.places.update(zip(carried, (self.places[value] for value in in_za), strict=True))
            current = dict(zip(in_za, carried, strict=True))
            return [current.get(value, value) for value in starts]

        def turn(inner: Builder, row: Value, carried: list[Value]) -> list[Value]:
            updated = body(At(inner, [row] * count), merged(carried))
            return [value for value in updated if isinstance(self.places[value], Tile)]

        return merged(builder.loop((self.constant(0), self.height(type_), self.constant(count)), in_za, turn))

    def _numbers(self, at: At) -> list[Value]:
        """Rows start out as repeats of the first, because multi-vector ops need no other."""
        for offset, row in enumerate(at.rows):
            if offset and row is at.rows[0]:
                at.rows[offset] = at.builder.arith("addi", row, self.constant(offset))
        return at.rows

    def update(self, builder: Builder, name: str, groups: Sequence[Group], tile: Value) -> Value:
        result = builder.value(name, groups, tile.type)
        self.places[result] = self.places[tile]
        return result

    def read(self, at: At, tile: Value) -> list[Value]:
        builder, place, type_ = at.builder, self.places[tile], tile.vector.row
        if self.groups and len(at.rows) > 1:
            types = [type_] * len(at.rows)
            if isinstance(place, Slot):
                return builder.op(
                    "tilesat.load_group", [*self._address(place, at.rows[0]), None], types
                ).results
            return builder.op("tilesat.extract_tile_slices", [tile, at.rows[0]], types).results
        if isinstance(place, Slot):
            return [self.load(builder, *self._address(place, row), None, type_) for row in self._numbers(at)]
        return [builder.value("arm_sme.extract_tile_slice", [tile, row], type_) for row in self._numbers(at)]

    def write(self, at: At, vectors: list[Value], tile: Value) -> Value:
        builder, place = at.builder, self.places[tile]
        if self.groups and len(at.rows) > 1:
            if isinstance(place, Tile):
                return self.update(builder, "tilesat.insert_tile_slices", [vectors, tile, at.rows[0]], tile)
            builder.op("tilesat.store_group", [vectors, *self._address(place, at.rows[0]), None])
            return tile
        for vector, row in zip(vectors, self._numbers(at), strict=True):
            if isinstance(place, Slot):
                self.store(builder, vector, *self._address(place, row), None)
            else:
                tile = self.update(builder, "arm_sme.insert_tile_slice", [vector, tile, row], tile)
        return tile

    def transfer(self, at: At, source: Value, target: Value) -> Value:
        """Copies rows. Between ZA and memory, single rows need no vector register."""
        origin, place = self.places[source], self.places[target]
        if type(origin) is type(place) or (self.groups and len(at.rows) > 1):
            return self.write(at, self.read(at, source), target)
        mask = self.constant(1, source.vector.row.of(I1))
        for row in self._numbers(at):
            if isinstance(place, Slot):
                at.builder.op("arm_sme.store_tile_slice", [source, row, mask, *self._address(place, row)])
            elif isinstance(origin, Slot):
                base, indices = self._address(origin, row)
                operands: list[Group] = [base, mask, target, indices, row]
                target = self.update(at.builder, "arm_sme.load_tile_slice", operands, target)
        return target

    def load(
        self, builder: Builder, base: Value, indices: list[Value], mask: Value | None, row: Type
    ) -> Value:
        if not self.portable:
            return builder.value("tilesat.load", [base, indices, mask], row)
        if mask is None:
            return builder.value("vector.load", [base, indices], row)
        return builder.value("vector.maskedload", [base, indices, mask, self.constant(0, row)], row)

    def store(
        self, builder: Builder, row: Value, base: Value, indices: list[Value], mask: Value | None
    ) -> None:
        if not self.portable:
            builder.op("tilesat.store", [row, base, indices, mask])
        elif mask is None:
            builder.op("vector.store", [row, base, indices])
        else:
            builder.op("vector.maskedstore", [base, indices, mask, row])

    def load_whole(self, builder: Builder, slot: Slot) -> Value:
        return builder.value("vector.load", self._address(slot, self.constant(0)), slot.type)

    def store_whole(self, builder: Builder, value: Value, slot: Slot) -> None:
        builder.op("vector.store", [value, *self._address(slot, self.constant(0))])
