"""Puts a function in the form that the later phases expect."""

from tilesat.alloc.edits import Edits
from tilesat.alloc.ops import COPY, tile_of
from tilesat.alloc.places import CELLS
from tilesat.ir.builder import Builder
from tilesat.ir.core import Block, Op, Region, is_tile
from tilesat.ir.dominance import dominators_first
from tilesat.ir.editing import keep_operands
from tilesat.ir.types import I1


def prepare(function: Op) -> None:
    """Afterwards each join is reached by a yield or a `cf.br`, before which copies can go."""
    for op in function.walk():
        for region in op.regions:
            if len(region) > 1:
                _split_edges(region)
    edits, ops = Edits(function), list(function.walk())
    # A copy changes no value, so it matters only where it leads from one given ID to another.
    keeps_copies = any("tile_id" in op.attrs for op in ops)
    for op in ops:
        # Upstream gives IDs from 16 up to the tiles that it leaves in memory.
        if tile_of(op) and op.attrs.get("tile_id", 0) >= CELLS:
            del op.attrs["tile_id"]
        if op.name == "arm_sme.zero":
            op.attrs.pop("tile_mask", None)
        elif op.name == COPY and not keeps_copies:
            edits.replaced[op.result] = op.operands[0]
            edits.removed.add(op)
        elif op.name == "arith.select" and is_tile(op.result) and op.operands[0].type == I1:
            _select_by_branch(op, edits)
    edits.apply()


def _select_by_branch(select: Op, edits: Edits) -> None:
    condition, then, otherwise = select.operands
    [chosen] = edits.before(select).branch(condition, lambda _: [then], lambda _: [otherwise])
    edits.replaced[select.result] = chosen
    edits.removed.add(select)


def _split_edges(region: Region) -> None:
    """Gives each edge of a conditional branch that passes tiles a block, and drops unreachable blocks."""
    blocks, reachable = [], set(dominators_first(region))
    for block in filter(reachable.__contains__, region):
        blocks.append(block)
        if block.ops and block.ops[-1].name != "cf.br":
            blocks += _forwarding_blocks(block.ops[-1])
    region[:] = blocks


def _forwarding_blocks(branch: Op) -> list[Block]:
    passes_tiles = [any(map(is_tile, successor.args)) for successor in branch.successors]
    if not any(passes_tiles):
        return []
    if branch.name not in ("cf.cond_br", "cf.switch"):
        raise branch.error("passes a tile to a block, which only the branches of 'cf' may do")
    blocks, kept = [], [True]
    for position, successor in enumerate(branch.successors):
        if passes_tiles[position]:
            forward = Builder(location=branch.location)
            passed = branch.operands[len(kept) : len(kept) + len(successor.args)]
            forward.op("cf.br", [passed]).successors = [successor]
            branch.successors[position] = forward.block
            blocks.append(forward.block)
        kept += [not passes_tiles[position]] * len(successor.args)
    keep_operands(branch, kept)
    return blocks
