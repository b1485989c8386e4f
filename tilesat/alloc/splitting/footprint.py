"""What an op depends on and touches, with everything inside it."""

from math import prod
from typing import NamedTuple

from tilesat.alloc.places import width
from tilesat.ir import effects
from tilesat.ir.aliasing import may_alias, root_of
from tilesat.ir.core import Op, Value, is_tile
from tilesat.ir.types import I1, REGISTER_BITS, VectorType

# A memref that is no view of another, or None for any memory at all.
Memory = Value | None


class Footprint(NamedTuple):
    inputs: list[Value]
    reads: list[Memory]
    writes: list[Memory]


def footprint(op: Op) -> Footprint:
    """An op whose effects are unknown or ordered, or that names a tile of ZA itself, writes everything."""
    used: dict[Value, None] = {}
    defined: set[Value] = set()
    for inner in op.walk():
        used.update(dict.fromkeys(inner.operands))
        defined.update(inner.results, *(block.args for block in inner.blocks()))
    inputs = [value for value in used if value not in defined]
    touched = effects(op)
    if touched is None or touched.ordered or any("tile_id" in inner.attrs for inner in op.walk()):
        return Footprint(inputs, [], [None])
    reads, writes = (dict.fromkeys(map(root_of, memrefs)) for memrefs in (touched.reads, touched.writes))
    return Footprint(inputs, list(reads), list(writes))


def conflict(first: Memory, second: Memory, function: Op) -> bool:
    return first is None or second is None or may_alias(first, second, function)


class Load(NamedTuple):
    """A demand for cells of ZA and for vector registers."""

    cells: int = 0
    registers: int = 0

    def plus(self, other: "Load") -> "Load":
        return Load(self.cells + other.cells, self.registers + other.registers)

    def fits(self, room: "Load") -> bool:
        return self.cells <= room.cells and self.registers <= room.registers


def load_of(*values: Value) -> Load:
    cells = registers = 0
    for value in values:
        if is_tile(value):
            cells += width(value)
        elif isinstance(type_ := value.type, VectorType) and type_.element != I1 and type_.dims:
            *rows, lanes = (dim.size for dim in type_.dims)
            registers += prod(rows) * max(1, lanes * type_.element.bits // REGISTER_BITS)
    return Load(cells, registers)
