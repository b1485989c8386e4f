"""Each test plants a bug in one phase of the allocator, and the checker must catch it."""

from random import Random

import pytest

from tests.alloc.support import program, read
from tilesat.alloc import allocate, allocator, coalescing, colouring, constraints, liveness, moves, places
from tilesat.alloc.checker import AllocationError
from tilesat.fuzz.tile_ops import ELEMENTS
from tilesat.fuzz.tile_programs import tile_program


def no_back_edges(patch):
    solve = liveness._solve

    def forward_only(flow, number):
        for position, run in enumerate(flow.runs):
            run.successors = [other for other in run.successors if flow.runs.index(other) > position]
        return solve(flow, number)

    patch.setattr(liveness, "_solve", forward_only)


def tiles_are_contiguous(patch):
    for among in places.MASKS:
        size = 16 // among
        patch.setitem(places.MASKS, among, tuple(((1 << size) - 1) << size * tile for tile in range(among)))


def coalescing_ignores_overlap(patch):
    patch.setattr(coalescing, "overlaps", lambda *_: False)
    patch.setattr(colouring, "interference", lambda ranges: {key: [] for key in ranges})


def an_edge_is_lost(patch):
    interference = colouring.interference
    patch.setattr(colouring, "interference", lambda r: {key: row[1:] for key, row in interference(r).items()})


def no_copies(patch):
    patch.setattr(allocator, "insert_moves", lambda *_: 0)


def copies_are_sequential(patch):
    patch.setattr(moves, "_cells", lambda _: [])


def one_slot_for_all(patch):
    assign = allocator.assign_slots
    patch.setattr(
        allocator,
        "assign_slots",
        lambda *given: {v: slot._replace(number=0) for v, slot in assign(*given).items()},
    )


def changing_attribute(name, change):
    def plant(patch):
        merge = allocator.merge_zeros

        def merge_and_change(function, where):
            merge(function, where)
            if op := next((op for op in function.walk() if op.attrs.get(name)), None):
                op.attrs[name] = change(op.attrs[name])

        patch.setattr(allocator, "merge_zeros", merge_and_change)

    return plant


BUGS = {
    "no back edges": no_back_edges,
    "tiles are contiguous": tiles_are_contiguous,
    "coalescing ignores overlap": coalescing_ignores_overlap,
    "an edge is lost": an_edge_is_lost,
    "no copies": no_copies,
    "copies are sequential": copies_are_sequential,
    "one slot for all": one_slot_for_all,
    "a wrong id": changing_attribute("tile_id", lambda tile: tile - 1),
    "too small a mask": changing_attribute("tile_mask", lambda mask: mask & mask - 1),
    "too large a mask": changing_attribute("tile_mask", lambda _: 255),
}


@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_is_caught(bug, monkeypatch):
    BUGS[bug](monkeypatch)
    with pytest.raises(AllocationError):
        for seed in range(20):
            allocate(read(tile_program(Random(seed), 40, ELEMENTS[1:5], live=6)))


@pytest.mark.parametrize(
    "intruder", ['"arm_sme.intr.zero"() <{tile_mask = 1 : i32}> : () -> ()', "func.call @g() : () -> ()"]
)
def test_a_tile_left_under_an_intrinsic_or_a_call_is_caught(intruder, monkeypatch):
    monkeypatch.setattr(constraints.Constraints, "barred", lambda *_: 0)
    text = program(f"%a = load 0\n{intruder}\nstore %a 0", "func.func private @g() attributes {arm_out_za}")
    with pytest.raises(AllocationError, match="which was overwritten"):
        allocate(read(text))
