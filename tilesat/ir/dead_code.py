"""Removes the ops whose results nothing uses."""

from collections.abc import Callable

from tilesat.ir.core import Block, Op, Value
from tilesat.ir.dominance import postorder
from tilesat.ir.memory_effects import only_reads


def _is_harmless(op: Op) -> bool:
    if op.name in ("scf.for", "scf.if", "vector.mask"):
        return all(_is_harmless(inner) for block in op.blocks() for inner in block.ops[:-1])
    return op.name == "memref.alloca" or (bool(op.results) and not op.regions and only_reads(op))


def remove_unused(root: Op, is_removable: Callable[[Op], bool] = _is_harmless) -> None:
    """`is_removable` is asked once about each unused op, and about users before what they use."""
    used: set[Value] = set()

    def keep_whole(block: Block) -> None:
        used.update(value for op in block.ops for inner in op.walk() for value in inner.operands)

    def sweep(block: Block) -> None:
        kept = []
        for op in reversed(block.ops):
            if not used.isdisjoint(op.results) or not is_removable(op):
                kept.append(op)
                used.update(op.operands)
                if op.regions:
                    sweep_inside(op)
        block.ops = kept[::-1]

    def sweep_inside(op: Op) -> None:
        for region in filter(None, op.regions):
            swept = dict.fromkeys(() if op.name == "vector.mask" else postorder(region[0]))
            for block in region:
                if block not in swept:
                    keep_whole(block)
            for block in swept:
                sweep(block)

    sweep_inside(root)
