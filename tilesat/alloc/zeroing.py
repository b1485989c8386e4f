"""Merges neighbouring zeroings into one mask."""

from tilesat.alloc.places import Place, Tile
from tilesat.ir.core import Block, Op, Value


def merge_zeros(function: Op, places: dict[Value, Place]) -> None:
    """The first zero of a run gets the whole run's `tile_mask`, and the others get 0."""
    for op in function.walk():
        for block in op.blocks():
            if any(inner.name == "arm_sme.zero" for inner in block.ops):
                _merge(block, places)


def _merge(block: Block, places: dict[Value, Place]) -> None:
    """A zero moves up to an earlier one when nothing between them touches its tile."""
    runs: list[list[Op]] = []
    zeros: list[Op] = []
    touched = 0
    for op in block.ops:
        cells = 0
        for value in (*op.operands, *op.results):
            if isinstance(place := places.get(value), Tile):
                cells |= place.mask
        if op.name != "arm_sme.zero":
            runs.append([op])
            if op.regions or op.name in ("func.call", "llvm.call_intrinsic") or ".intr." in op.name:
                zeros = []
        else:
            if not zeros or cells & touched:
                zeros, touched = [], 0
                runs.append(zeros)
            zeros.append(op)
            op.attrs["tile_mask"] = 0
            zeros[0].attrs["tile_mask"] |= cells & 0xFF  # one bit for each D tile
        touched |= cells
    block.ops = [op for run in runs for op in run]
