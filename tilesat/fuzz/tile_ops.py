"""Writes single random ops on tiles, as MLIR text."""

from collections.abc import Sequence
from random import Random

from tilesat.ir.types import F16, F32, F64, I8, I32, I64, I128, ScalarType, tile_type

ELEMENTS = (I8, F16, F32, I32, F64, I64, I128)
_MAX_VSCALE = 2
SIDE = 16 * _MAX_VSCALE
OUTPUTS = 24  # tiles that each output memref holds
TileName = tuple[str, ScalarType]


def names_of(tiles: Sequence[TileName]) -> str:
    return ", ".join(name for name, _ in tiles)


def types_of(tiles: Sequence[TileName]) -> str:
    return ", ".join(str(tile_type(element)) for _, element in tiles)


def lanes_of(element: ScalarType) -> int:
    return 128 // element.bits


def row_of(element: ScalarType, of: object = None) -> str:
    return f"vector<[{lanes_of(element)}]x{of or element}>"


def memref_of(element: ScalarType) -> str:
    return f"memref<?x?x{element}>"


class OpWriter:
    def __init__(self, random: Random, elements: Sequence[ScalarType]) -> None:
        self.random = random
        self.elements = [element for element in ELEMENTS if element in elements]
        self.lines: list[str] = []
        self.callees: list[str] = []
        self.serial = self.ops = self.stores = 0
        self.salt = "%seed"  # differs on each turn of the enclosing loops

    def name(self, sigil: str = "%") -> str:
        self.serial += 1
        return f"{sigil}v{self.serial}"

    def value(self, text: str) -> str:
        self.lines.append(f"{(name := self.name())} = {text}")
        return name

    def index(self, number: int) -> str:
        return self.value(f"arith.constant {number} : index")

    def vector(self, e: ScalarType) -> str:
        row = self.index(self.random.randrange(SIDE))
        return self.value(f"vector.load %in_{e}[{row}, %c0] : {memref_of(e)}, {row_of(e)}")

    def layout(self) -> str:
        return " layout<vertical>" if self.random.random() < 0.15 else ""

    def load_slice(self, tile: TileName, row: str, slice_: str, mask: str, layout: str) -> str:
        name, e = tile
        operands = f"%in_{e}[{row}, %c0], {mask}, {name}, {slice_}{layout}"
        return self.value(
            f"arm_sme.load_tile_slice {operands} : {memref_of(e)}, {row_of(e, 'i1')}, {tile_type(e)}"
        )

    def new_tile(self, e: ScalarType) -> TileName:
        type_, roll = tile_type(e), self.random.random()
        self.ops += 1
        if roll < 0.3:
            return self.value(f"arm_sme.zero : {type_}"), e
        if roll < 0.45 and e in (F32, F64):
            return self.value(
                f"arm_sme.outerproduct {self.vector(e)}, {self.vector(e)} : {row_of(e)}, {row_of(e)}"
            ), e
        start, row, carried = self.value(f"arm_sme.get_tile : {type_}"), self.name(), self.name()
        shift = self.index(self.random.randrange(SIDE - lanes_of(e) * _MAX_VSCALE + 1))
        filled = self.value(
            f"scf.for {row} = %c0 to %rows_{e} step %c1 iter_args({carried} = {start}) -> {type_} {{"
        )
        source = self.value(f"arith.addi {row}, {shift} : index")
        self.lines.append(
            f"scf.yield {self.load_slice((carried, e), source, row, f'%all_{e}', self.layout())} : {type_} }}"
        )
        return filled, e

    def update(self, tile: TileName) -> TileName:
        (name, e), roll = tile, self.random.random()
        self.ops += 1
        slice_ = self.index(self.random.randrange(lanes_of(e)))
        if roll < 0.5 and e in (F32, F64):
            operands = f"{self.vector(e)}, {self.vector(e)} acc({name})"
            return self.value(f"arm_sme.outerproduct {operands} : {row_of(e)}, {row_of(e)}"), e
        if roll < 0.7:
            mask = self.value(
                f"vector.create_mask {self.index(self.random.randrange(9))} : {row_of(e, 'i1')}"
            )
            return self.load_slice(tile, self.index(self.random.randrange(SIDE)), slice_, mask, ""), e
        vector = self.vector(e)
        if roll > 0.9:
            vector = self.value(
                f"arm_sme.extract_tile_slice {name}[%c0]{self.layout()} : {row_of(e)} from {tile_type(e)}"
            )
        operands = f"{vector}, {name}[{slice_}]{self.layout()}"
        return self.value(f"arm_sme.insert_tile_slice {operands} : {row_of(e)} into {tile_type(e)}"), e

    def store(self, tile: TileName) -> None:
        (name, e), row = tile, self.name()
        self.ops += 1
        self.stores += 1
        first = self.index(self.stores % OUTPUTS * SIDE)
        self.lines.append(f"scf.for {row} = %c0 to %rows_{e} step %c1 {{")
        address = f"%out_{e}[{self.value(f'arith.addi {row}, {first} : index')}, %c0]"
        types = f"{memref_of(e)}, {row_of(e, 'i1')}, {tile_type(e)}"
        self.lines.append(
            f"arm_sme.store_tile_slice {name}, {row}, %all_{e}, {address}{self.layout()} : {types} }}"
        )

    def condition(self) -> str:
        bit = self.value(f"arith.andi {self.salt}, {self.index(1 << self.random.randrange(4))} : index")
        return self.value(f"arith.cmpi eq, {bit}, %c0 : index")

    def fresh(self, like: Sequence[TileName]) -> list[TileName]:
        return [(self.name(), element) for _, element in like]

    def arguments(self, tiles: list[TileName]) -> str:
        return ", ".join(f"{name}: {tile_type(element)}" for name, element in tiles)

    def foreign_op(self, pool: list[TileName]) -> list[TileName]:
        """An op that the compiler never makes, but that `tilesat opt` may meet."""
        tiles = self.random.choices(pool, k=self.random.randint(1, 5))
        (name, e), roll, callee = tiles[0], self.random.random(), self.name("@")
        type_ = tile_type(e)
        self.ops += 1
        if roll < 0.2:
            other, _ = self.random.choice([tile for tile in pool if tile[1] == e])
            return [(self.value(f"arith.select {self.condition()}, {name}, {other} : {type_}"), e)]
        if roll < 0.35:
            return [(self.value(f"arm_sme.copy_tile {name} : {type_}"), e)]
        if roll < 0.5:
            return [(self.value(f"arm_sme.tile_load %in_{e}[%c0, %c0] : {memref_of(e)}, {type_}"), e)]
        if roll < 0.8:
            results, types = self.fresh(tiles), types_of(tiles)
            header = f"func.func {callee}({self.arguments(results)}) -> ({types}) attributes {{arm_new_za}}"
            self.callees.append(f"{header} {{ return {names_of(results)} : {types} }}")
            self.lines.append(
                f"{names_of(results)} = func.call {callee}({names_of(tiles)}) : ({types}) -> ({types})"
            )
            return results
        zeroing = '"arm_sme.intr.zero"() <{{tile_mask = {} : i32}}> : () -> ()'
        if roll < 0.9 and I8 not in self.elements:
            self.lines.append(zeroing.format(4))
        else:
            self.callees.append(
                f"func.func {callee}() attributes {{arm_inout_za}} {{ {zeroing.format(255)} return }}"
            )
            self.lines.append(f"func.call {callee}() : () -> ()")
        return []
