"""Where a tile value can be: a tile of ZA, or a stack slot.

ZA is 16 cells, its Q tiles. Tile `t` of a type with `n` tiles covers cells `t, t + n, t + 2n, ...`.
"""

from typing import NamedTuple

from tilesat.ir.core import Value
from tilesat.ir.types import VectorType

CELLS = 16
ALL_CELLS = (1 << CELLS) - 1
SUFFIXES = {1: "b", 2: "h", 4: "s", 8: "d", 16: "q"}
# The cells of each tile as a bit mask, by the number of tiles of its type and then by its ID.
MASKS = {n: tuple(sum(1 << cell for cell in range(t, CELLS, n)) for t in range(n)) for n in SUFFIXES}


class Tile(NamedTuple):
    """Tile `id` among the `among` tiles of its element size."""

    among: int
    id: int

    def __repr__(self) -> str:
        return f"za{self.id}.{SUFFIXES[self.among]}"

    @property
    def mask(self) -> int:
        return MASKS[self.among][self.id]


class Slot(NamedTuple):
    type: VectorType
    number: int

    def __repr__(self) -> str:
        return f"slot{self.number}.{self.type.element}"


Place = Tile | Slot


def tile_count(value: Value) -> int:
    """How many tiles of this value's type ZA holds."""
    return value.vector.element.bits // 8


def width(value: Value) -> int:
    """How many cells this value fills."""
    return CELLS // tile_count(value)
