from itertools import permutations

import pytest

from tests.alloc.support import ALIASES, allocated, counts, ops, program, read
from tilesat.alloc import allocate
from tilesat.ir import to_text


def live_together(kinds):
    made = [f'%t{n} = "test.make"() : () -> !{kind}' for n, kind in enumerate(kinds)]
    used = [f'"test.use"(%t{n}) : (!{kind}) -> ()' for n, kind in enumerate(kinds)]
    return read(ALIASES + "\n".join(["func.func @f() {", *made, *used, "return }"]))


@pytest.mark.parametrize("kinds", sorted(set(permutations("hsdqq")))[::5])
def test_mixed_types_fill_za_in_any_order(kinds):
    [function] = allocate(live_together(kinds)).functions
    assert function.spills == 0
    assert sum(tile.mask for tile in function.tiles) == 0xFFFF


@pytest.mark.parametrize("kinds", ["hhd", "sssss", "q" * 17])
def test_one_tile_too_many_is_one_spill(kinds):
    assert counts(allocate(live_together(kinds))) == {"spills": 1, "reloads": 1}


def test_an_accumulator_stays_in_one_tile_through_loops_and_branches():
    module, allocation = allocated(
        program("""
        %a = load 0
        %b = scf.for %i = %c0 to %c4 step %c1 iter_args(%x = %a) -> !s {
          %y = scf.if %odd -> !s {
            %z = mopa %x
            scf.yield %z : !s
          } else {
            scf.yield %x : !s
          }
          scf.yield %y : !s
        }
        cf.cond_br %odd, ^more, ^done(%b : !s)
        ^more:
        %c = mopa %b
        cf.br ^done(%c : !s)
        ^done(%d: !s):
        store %d 0""")
    )
    assert counts(allocation) == {}
    assert {op.attrs["tile_id"] for op in module.walk() if op.name.startswith("arm_sme.")} == {0}


def test_the_allocation_describes_ranges_and_interference():
    _, allocation = allocated(
        program("%a = load 0\n%b = load 1\nstore %a 0\nstore %b 1\n%c = load 2\nstore %c 2")
    )
    [function] = allocation.functions
    assert [(live.name, str(live.place)) for live in function.ranges] == [
        ("a_blank", "za0.s"),
        ("b_blank", "za1.s"),
        ("c_blank", "za0.s"),
    ]
    assert function.interference == [(0, 1)]
    assert function.steps[function.ranges[2].segments[0][0] // 2] == "arm_sme.get_tile"


def test_a_function_without_tiles_is_left_alone():
    module = read(program(""))
    before = to_text(module)
    assert allocate(module).functions == []
    assert to_text(module) == before


def test_blocks_may_be_out_of_order_and_unreachable_ones_are_dropped():
    module, _ = allocated(
        program("""
        cf.br ^make
        ^use:
        store %a 0
        cf.br ^end
        ^never(%unknown: !s):
        %b = mopa %unknown
        store %b 1
        cf.br ^use
        ^make:
        %a = load 3
        cf.br ^use
        ^end:""")
    )
    assert not ops(module, "arm_sme.outerproduct")


def test_a_tile_used_in_the_region_of_an_unknown_op_survives_every_run_of_it():
    module = read(
        program("""
        %a = load 0
        %e = "test.repeat"() ({
        ^bb0(%given: !s):
          %b = mopa %a
          %c = mopa %given
          "test.yield"(%b, %c) : (!s, !s) -> ()
        }) : () -> !s
        store %e 0""")
    )
    assert counts(allocate(module)) == {"copies": 1}
    assert [op.attrs["tile_id"] for op in ops(module, "arm_sme.outerproduct")] == [2, 1]
