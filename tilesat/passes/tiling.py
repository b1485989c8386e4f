"""A vector of several tiles crosses functions, loops and branches as its tiles, in row-major order."""

from collections.abc import Sequence
from typing import Any

from tilesat.ir.core import Op, Value
from tilesat.ir.editing import splice_operands
from tilesat.ir.types import FunctionType, Type, element_of, tile_type
from tilesat.passes.shapes import tile_grid

_STRUCTURAL = ("func.", "scf.", "cf.")


def _tile_types(type_: Type) -> list[Type]:
    grid = tile_grid(type_)
    return [tile_type(element_of(type_))] * (grid[0] * grid[1]) if grid else [type_]


class Tiles(dict[Value, list[Value]]):
    """The values that stand for the tiles of each such vector, made when first asked for."""

    def __missing__(self, value: Value) -> list[Value]:
        self[value] = [Value(type_, None, value.name) for type_ in _tile_types(value.type)]
        return self[value]

    def of(self, values: Sequence[Value]) -> list[Value]:
        return [tile for value in values for tile in (self[value] if tile_grid(value.type) else [value])]


def _repeated(items: Sequence[Any], types: Sequence[Type]) -> tuple[Any, ...]:
    return tuple(item for item, type_ in zip(items, types, strict=True) for _ in _tile_types(type_))


def shares_grids(function: Op) -> bool:
    """Whether it takes, returns or passes a vector of several tiles."""
    calls = [op for op in function.walk() if op.name.startswith("func.")]
    values = [*function.body.args, *(value for op in calls for value in (*op.operands, *op.results))]
    return any(map(tile_grid, (*function.attrs["function_type"].results, *(x.type for x in values))))


def split_signature(function: Op) -> None:
    attrs, old = function.attrs, function.attrs["function_type"]
    for name, types in (("arg_attrs", old.inputs), ("res_attrs", old.results)):
        if attrs.get(name):
            attrs[name] = _repeated(attrs[name], types)
    sides = (
        tuple(tile for type_ in side for tile in _tile_types(type_)) for side in (old.inputs, old.results)
    )
    attrs["function_type"] = FunctionType(*sides)


def split_structure(function: Op, tiles: Tiles) -> None:
    for op in function.walk():
        if not op.name.startswith(_STRUCTURAL):
            continue
        splice_operands(op, [tiles.of([value]) for value in op.operands])
        op.results = tiles.of(op.results)
        for result in op.results:
            result.op = op
        for block in op.blocks():
            block.args = tiles.of(block.args)


def check_split(function: Op, tiles: Tiles) -> None:
    """Names the first op that still takes such a vector, or whose tiles nothing has made."""
    wholes = {tile: value for value, parts in tiles.items() for tile in parts if not tile.op and value.op}
    for op in function.walk():
        for value in (*op.operands, *(argument for block in op.blocks() for argument in block.args)):
            if tile_grid(value.type):
                raise op.error(f"takes {value.type}, and no rule splits that into tiles")
            if value in wholes and (maker := wholes[value].op):
                raise maker.error(f"gives {wholes[value].type}, and no rule splits that into tiles")
