from itertools import product

import pytest

from tests.alloc.support import allocated, counts, ops, program


def shuffled_in_a_loop(order):
    """A loop that accumulates on its first tile and then passes its tiles on in this order."""
    every = range(len(order))
    types = ", ".join("!s" for _ in every)
    passed = ", ".join("%p" if n == 0 else f"%x{n}" for n in order)
    return program(
        "\n".join(f"%a{n} = load {n}" for n in every)
        + f"""
        %e:{len(order)} = scf.for %i = %c0 to %c4 step %c1
            iter_args({", ".join(f"%x{n} = %a{n}" for n in every)}) -> ({types}) {{
          %p = mopa %x0
          scf.yield {passed} : {types}
        }}"""
        + "\n".join(f"\nstore %e#{n} {n}" for n in every)
    )


@pytest.mark.parametrize("order", list(product(range(3), repeat=3)))
def test_every_parallel_copy_of_three_tiles(order):
    _, allocation = allocated(shuffled_in_a_loop(order), runs=[(0, 1)])
    assert allocation.total("spills") == 0


@pytest.mark.parametrize("target", ["sme", "sme2"])
def test_a_full_za_rotates_in_place(target):
    module, allocation = allocated(shuffled_in_a_loop([1, 2, 3, 0]), target)
    assert counts(allocation) == {"copies": 4}
    assert not ops(module, "memref.alloca")


def test_a_rotation_may_pass_through_the_stack():
    _, allocation = allocated(shuffled_in_a_loop([1, 2, 3, 4, 5, 0]), "sme2")
    assert allocation.total("spills") > 0


SHARED = "%a = load 0\n%b = mopa %a\nstore %a 0\nstore %b 1"


def test_a_loaded_tile_that_lives_on_is_copied_four_rows_a_turn():
    module, allocation = allocated(program(SHARED), "sme")
    assert counts(allocation) == {"copies": 1}
    assert len(ops(module, "arm_sme.extract_tile_slice")) == 4


def test_sme2_copies_with_multi_vector_moves():
    module, _ = allocated(program(SHARED), "sme2")
    assert [len(op.results) for op in ops(module, "tilesat.extract_tile_slices")] == [4]


@pytest.mark.parametrize("start", ["arm_sme.zero : !s", "arm_sme.outerproduct %v, %v : !row, !row"])
def test_a_cheap_tile_that_lives_on_is_remade(start):
    _, allocation = allocated(program(SHARED.replace("load 0", start)))
    assert counts(allocation) == {"remakes": 1}


def test_a_needless_copy_is_dropped():
    _, allocation = allocated(program("%a = load 0\n%b = arm_sme.copy_tile %a : !s\nstore %b 0\nstore %a 1"))
    assert counts(allocation) == {}


def test_a_select_of_tiles_becomes_a_branch():
    module, allocation = allocated(
        program("%a = load 0\n%b = load 1\n%c = arith.select %odd, %a, %b : !s\n%d = mopa %c\nstore %d 0")
    )
    assert counts(allocation) == {"copies": 1}
    assert not ops(module, "arith.select")


def test_a_switch_passes_tiles():
    _, allocation = allocated(
        program("""
        %a = load 0
        %b = load 1
        cf.switch %bits : i64, [default: ^end(%a, %b : !s, !s),
          1: ^end(%b, %a : !s, !s), 2: ^other(%c1 : index)]
        ^other(%n: index):
        cf.br ^end(%a, %a : !s, !s)
        ^end(%x: !s, %y: !s):
        store %x 0
        store %y 1"""),
        runs=[(0, 1), (1, 1), (2, 1)],
    )
    assert counts(allocation) == {"copies": 3}


def test_an_index_switch_and_a_nested_region_pass_tiles():
    _, allocation = allocated(
        program("""
        %a = load 0
        %e = scf.index_switch %seed -> !s
        case 1 {
          %b = scf.execute_region -> !s {
            %c = mopa %a
            scf.yield %c : !s
          }
          scf.yield %b : !s
        }
        default { scf.yield %a : !s }
        store %e 0
        store %a 1""")
    )
    assert counts(allocation) == {"copies": 2}
