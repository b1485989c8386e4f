"""Terms for MLIR's ops on whole tiles, which only `tilesat opt` stops at."""

from typing import NamedTuple

from tilesat.ir.types import VectorType
from tilesat.rewrites.algebra.access import Address
from tilesat.rewrites.algebra.covers import Cover
from tilesat.rewrites.algebra.limits import Limits
from tilesat.rewrites.terms.language import constructor
from tilesat.rewrites.terms.logical import Scalar


class TileTransfer(NamedTuple):
    """A square of a matrix, whose rows are the tile's columns if `vertical`. Masks follow the matrix."""

    type: VectorType
    address: Address
    vertical: bool
    padding: Scalar

    def __repr__(self) -> str:
        return f"{self.address}{' vertical' * self.vertical} : {self.type}"


class Corner(NamedTuple):
    """Upper limits on the row alone, on the column alone, or on neither."""

    type: VectorType
    limits: Limits


def _transfer(transfer: TileTransfer, _: object) -> float:
    return 2.1 if transfer.vertical else 2


Tiles = constructor("Tiles", Cover, "x mask", "The part of a write that these tiles hold.")
TileMask = constructor("TileMask", Corner, "", "True in the rows and columns within the limits.", 1)
TileLoad = constructor(
    "TileLoad", TileTransfer, "mask", "The elements where the mask is true, and the padding.", _transfer
)
TileStore = constructor(
    "TileStore", TileTransfer, "tile mask", "Stores the elements where the mask is true.", _transfer
)
Outer = constructor("Outer", VectorType, "a b", "The tile of products of `a` and `b`, with no sum.", 2)
