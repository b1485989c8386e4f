from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.alloc.support import allocated, read
from tilesat.alloc import allocate
from tilesat.fuzz.tile_programs import ELEMENTS, tile_program, tile_programs
from tilesat.ir import to_text
from tilesat.toolchain import mlir_opt


@settings(max_examples=60)
@given(tile_programs(), st.sampled_from([None, "sme", "sme2"]), st.integers(0, 15), st.integers(1, 2))
def test_allocated_programs_compute_the_same(text, target, seed, vscale):
    allocated(text, target, [(seed, vscale)])


@pytest.mark.parametrize("seed", range(5))
def test_tiles_of_one_size_that_fit_never_spill(seed):
    text = tile_program(Random(seed), 30, live=1)
    assert allocate(read(text)).total("spills") == 0


def test_the_same_input_gives_the_same_output():
    text = tile_program(Random(1), 150, ELEMENTS, live=8)
    first, second = read(text), read(text)
    assert allocate(first).total("spills") == allocate(second).total("spills") > 0
    assert to_text(first) == to_text(second)


@pytest.mark.usefixtures("mlir")
def test_output_without_a_target_is_valid_upstream():
    module = read(tile_program(Random(2), 150, ELEMENTS, live=8))
    assert allocate(module).total("spills") > 0
    assert "tile_id" in mlir_opt(to_text(module))
