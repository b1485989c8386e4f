"""The kinds of vector type that the passes tell apart."""

from math import prod

from tilesat.ir.core import Op, Value
from tilesat.ir.types import I1, Dim, Type, VectorType, tile_type
from tilesat.rewrites.encode.timeline import inputs_of


def is_tile_mask(type_: Type) -> bool:
    squares = [(Dim(side, True),) * 2 for side in (1, 2, 4, 8, 16)]
    return isinstance(type_, VectorType) and type_.element == I1 and type_.dims in squares


def is_illegal(type_: Type) -> bool:
    """Whether it is neither a tile, a tile's mask nor rows of registers."""
    scalable = isinstance(type_, VectorType) and any(dim.scalable for dim in type_.dims[:-1])
    return scalable and not type_.is_tile and not is_tile_mask(type_)


def tile_grid(type_: Type) -> tuple[int, int] | None:
    """The rows and columns of tiles in a vector of several."""
    if not isinstance(type_, VectorType) or not is_illegal(type_) or type_.rank != 2:
        return None
    tile = tile_type(type_.element)
    side = tile.dims[0].size
    if not tile.is_tile or any(not dim.scalable or dim.size % side for dim in type_.dims):
        return None
    return type_.dims[0].size // side, type_.dims[1].size // side


def flat_type(type_: VectorType) -> VectorType | None:
    """The 1-D type that an n-D one casts to, unless a dimension after the first is scalable."""
    if type_.rank < 2 or any(dim.scalable for dim in type_.dims[1:]):
        return None
    return VectorType((Dim(prod(dim.size for dim in type_.dims), type_.scalable),), type_.element)


def vectors_of(op: Op) -> list[Value]:
    return [value for value in (*inputs_of(op), *op.results) if isinstance(value.type, VectorType)]
