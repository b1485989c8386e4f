from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.alloc.support import allocated, outputs, read
from tilesat.alloc import allocate
from tilesat.fuzz.tile_ops import ELEMENTS
from tilesat.fuzz.tile_programs import tile_program, tile_programs
from tilesat.ir import to_text
from tilesat.ir.types import F64
from tilesat.toolchain import mlir_opt


@settings(max_examples=150)
@given(tile_programs(), st.sampled_from([None, "sme", "sme2"]), st.integers(0, 15), st.integers(1, 2))
def test_allocated_programs_compute_the_same(text, target, seed, vscale):
    allocated(text, target, [(seed, vscale)])


@pytest.mark.parametrize("seed", range(5))
def test_programs_that_fit_and_need_no_move_get_none(seed):
    allocation = allocate(read(tile_program(Random(seed), 60, [F64], live=2, copies=False)))
    assert allocation.total("copies") == allocation.total("slots") == 0


def test_the_same_input_gives_the_same_output():
    text = tile_program(Random(1), 150, ELEMENTS, live=8)
    first, second = read(text), read(text)
    assert allocate(first).total("spills") == allocate(second).total("spills") > 0
    assert to_text(first) == to_text(second)


@pytest.mark.usefixtures("mlir")
def test_output_without_a_target_is_valid_upstream():
    module = read(tile_program(Random(2), 150, ELEMENTS, live=8, foreign=True))
    assert allocate(module).total("spills") > 0
    assert "tile_id" in mlir_opt(to_text(module))


@pytest.mark.parametrize("seed", range(20))
def test_any_share_of_given_ids_is_kept(seed):
    random = Random(seed)
    text = tile_program(random, 30, random.sample(ELEMENTS, 2), live=6)
    module, share, kept = read(text), random.random(), {}
    allocate(module)
    for op in module.walk():
        if "tile_id" in op.attrs and random.random() < share:
            kept[op] = op.attrs["tile_id"]
        else:
            op.attrs.pop("tile_id", None)
    allocate(module)
    assert all(op.attrs["tile_id"] == kept[op] for op in module.walk() if op in kept)
    assert outputs(module, text, seed, 1) == outputs(read(text), text, seed, 1)
