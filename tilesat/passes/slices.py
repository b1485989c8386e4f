"""Two ops on tiles that have no term, said with ops that have one."""

from tilesat.ir.code import Code
from tilesat.ir.core import Op, Value, functions
from tilesat.ir.editing import rewrite
from tilesat.ir.linear import Linear
from tilesat.passes.requests import is_store


def _row(code: Code, tile: Value, index: Value) -> Value:
    type_ = tile.vector.row
    return code.value("vector.extract", [tile, [index]], type_, static_position=(None,))


def _print_rows(code: Code, tile: Value) -> list[Value]:
    type_ = tile.vector.row
    with code.over(0, Linear.extent(type_.dims[0])) as index:
        row = code.value("arm_sme.extract_tile_slice", [tile, code.index(index)], type_)
        code.op("vector.print", [row])
    return []


def _slice_as_row(code: Code, op: Op) -> list[Value]:
    tile, index = op.operands
    turned = code.transpose(tile, (1, 0)) if op.attrs.get("layout") == "vertical" else tile
    wrapped = code.arith("remui", index, code.index(Linear.extent(tile.vector.dims[0])))
    return [_row(code, turned, wrapped)]


def expose_slices(module: Op) -> None:
    """A tile prints by rows, and a slice that is only stored becomes a row that the store can take in."""
    ops = [op for function in functions(module) for op in function.walk()]
    stored = {value for op in ops if is_store(op) for value in op.operands}
    stored -= {value for op in ops if not is_store(op) for value in op.operands}

    def replace(op: Op, code: Code) -> list[Value] | None:
        if op.name == "vector.print" and op.operands and op.operands[0].type.is_tile:
            return _print_rows(code, op.operands[0])
        if op.name == "arm_sme.extract_tile_slice" and op.result in stored and "tile_id" not in op.attrs:
            return _slice_as_row(code, op)
        return None

    rewrite(module, replace)
