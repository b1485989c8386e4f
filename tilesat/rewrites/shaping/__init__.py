"""Reshapes a function's loops, at the vector level, into ones that the rules compile well."""

from collections.abc import Callable

from tilesat.ir.core import Op
from tilesat.rewrites.shaping.accumulators import hoist_accumulators
from tilesat.rewrites.shaping.cleanup import clean_up, drop_unchanged
from tilesat.rewrites.shaping.interior import separate_interior
from tilesat.rewrites.shaping.linalg import tile_linalg
from tilesat.rewrites.shaping.overlap import Overlap, guard
from tilesat.rewrites.shaping.packing import pack_operands
from tilesat.rewrites.shaping.partial_sums import carry_partial_sums
from tilesat.rewrites.shaping.peeling import peel_reductions
from tilesat.rewrites.shaping.raising import continue_sums, raise_outer_products
from tilesat.rewrites.shaping.relaxing import relax_masks
from tilesat.rewrites.shaping.scratch import Scratch
from tilesat.rewrites.shaping.sinking import sink_masks
from tilesat.rewrites.shaping.strides import add_dense_copy
from tilesat.rewrites.shaping.structuring import structured
from tilesat.rewrites.shaping.sweeps import vectorize_copies
from tilesat.rewrites.shaping.unrolling import unroll_to_fuse
from tilesat.rewrites.shaping.widening import widen_sums
from tilesat.rewrites.shaping.zero_points import sink_zero_points
from tilesat.targets import Target


def _apply(function: Op, *transforms: Callable[[], bool]) -> None:
    for transform in transforms:
        if transform():
            clean_up(function)


def _move_memory(function: Op, overlap: Overlap, scratch: Scratch, target: Target) -> None:
    """The transforms that depend on which memrefs overlap."""
    clean_up(function)
    _apply(function, lambda: continue_sums(function))
    while hoist_accumulators(function, overlap):
        clean_up(function)
    _apply(function, lambda: relax_masks(function), lambda: pack_operands(function, overlap, scratch, target))


def shape_loops(function: Op, target: Target, fp: str) -> Op:
    """A shaped copy of a `func.func`."""
    function = structured(function)
    drop_unchanged(function)
    add_dense_copy(function)
    shaped, scratch = function.clone(), Scratch()
    overlap = Overlap(shaped, hopeful=True)
    _move_memory(shaped, overlap, scratch, target)
    if overlap.assumed:
        hopeful, shaped = shaped, function
        _move_memory(shaped, Overlap(shaped, hopeful=False), scratch, target)
        guard(hopeful, shaped, overlap.assumed)
        clean_up(shaped)
    _apply(
        shaped,
        lambda: raise_outer_products(shaped, fp),
        lambda: sink_masks(shaped),
        lambda: separate_interior(shaped),
        lambda: tile_linalg(shaped, scratch, target, fp),
        lambda: vectorize_copies(shaped, target),
        lambda: peel_reductions(shaped),
        lambda: sink_zero_points(shaped),
        lambda: carry_partial_sums(shaped, target, fp),
        lambda: widen_sums(shaped, target),
        lambda: unroll_to_fuse(shaped, target, fp),
    )
    scratch.allocate_in(shaped)
    return shaped
