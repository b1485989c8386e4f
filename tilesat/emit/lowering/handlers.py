"""The walk by which each lowering pass replaces ops."""

from collections.abc import Callable, Mapping, Sequence

from tilesat.ir.builder import Builder
from tilesat.ir.core import Block, Op, Value
from tilesat.ir.dominance import dominators_first

# Builds what stands for an op and returns the new results, or None to keep the op.
Handler = Callable[[Builder, Op], Sequence[Value] | None]


def apply_handlers(root: Op, handlers: Mapping[str, Handler]) -> None:
    """Applies the handlers once to every op inside `root`, inner ops first. Blocks must be sorted."""
    replaced: dict[Value, Value] = {}

    def visit(block: Block) -> None:
        ops, block.ops = block.ops, []
        builder = Builder(block)
        for op in ops:
            if replaced:
                op.operands = [replaced.get(value, value) for value in op.operands]
            if op.regions:
                for inner in op.blocks():
                    visit(inner)
            handler = handlers.get(op.name)
            builder.location = op.location
            results = handler(builder, op) if handler else None
            if results is None:
                block.ops.append(op)
            else:
                replaced.update(zip(op.results, results, strict=True))

    for block in root.blocks():
        visit(block)


def sort_blocks(root: Op) -> None:
    """Drops unreachable blocks and orders the rest so that a walk meets definitions before uses."""
    for op in root.walk():
        for region in op.regions:
            if len(region) > 1:
                region[:] = dominators_first(region)
