"""Tiles that control flow carries. They stay where they are in ZA, so nothing needs to carry them."""

from tilesat.ir.core import Block, Op, Value, is_tile
from tilesat.ir.editing import keep_operands


def drop_carried_tiles(function: Op) -> None:
    """Removes tiles from loops and branches. A placeholder then defines each, until it is found dead."""

    def split(values: list[Value]) -> tuple[list[Value], list[Op]]:
        placeholders = []
        for tile in filter(is_tile, values):
            tile.op = Op("arm_sme.get_tile", results=[tile], location=function.location)
            placeholders.append(tile.op)
        return [value for value in values if not is_tile(value)], placeholders

    def visit(block: Block, has_flows: bool) -> None:
        ops, block.ops = block.ops, []
        if has_flows:
            block.args, block.ops = split(block.args)
        for op in ops:
            block.ops.append(op)
            if op.name.startswith(("scf.", "cf.")):
                keep_operands(op, [not is_tile(value) for value in op.operands])
                op.results, placeholders = split(op.results)
                block.ops += placeholders
                for inner in op.blocks():
                    visit(inner, True)

    for block in function.blocks():
        visit(block, block is not function.body)
