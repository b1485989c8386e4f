import numpy as np
import pytest

from tests.alloc.support import ALIASES, allocated, counts, ops, program, read
from tilesat.alloc import allocate
from tilesat.ir import verify
from tilesat.sim import Machine

FOUR = "\n".join(f"%a{n} = load {n}" for n in range(4))
HOT_LOOP = """
%e:4 = scf.for %i = %c0 to %seed step %c1
    iter_args(%w = %a0, %x = %a1, %y = %a2, %z = %a3) -> (!s, !s, !s, !s) {
  %p = mopa %w
  %q = mopa %x
  %s = mopa %y
  %u = mopa %z
  scf.yield %p, %q, %s, %u : !s, !s, !s, !s
}
store %e#0 0
store %e#1 1
store %e#2 2
store %e#3 3
"""


def loop_around(module, name):
    return next(loop for loop in ops(module, "scf.for") if ops(loop, name))


@pytest.mark.parametrize("target", [None, "sme", "sme2"])
def test_a_tile_that_the_hot_loop_does_not_use_is_the_one_spilled(target):
    text = program(f"%cold = load 9\n%warm = mopa %cold\n{FOUR}{HOT_LOOP}%late = mopa %warm\nstore %late 4")
    module, allocation = allocated(text, target, [(3, 1), (2, 2)])
    assert counts(allocation) == {"spills": 1, "reloads": 1}
    assert len(loop_around(module, "arm_sme.outerproduct").body.ops) == 5
    assert ops(module, "memref.alloca")[0] in module.body.ops[0].body.ops


def test_slices_of_a_spilled_tile_are_plain_loads_and_stores():
    module, allocation = allocated(program(f"%cold = load 9\n{FOUR}{HOT_LOOP}store %cold 4"), "sme")
    assert counts(allocation) == {"spills": 1}
    assert allocation.total("slots") == 1
    assert len(ops(module, "tilesat.load")) == len(ops(module, "tilesat.store")) == 2
    assert not ops(module, "arith.remui")


def test_a_slice_number_wraps_in_a_slot_as_it_does_in_za():
    changed = "%late = arm_sme.insert_tile_slice %v, %cold[%seed] : !row into !s"
    text = program(f"%cold = load 9\n{changed}\n{FOUR}{HOT_LOOP}store %late 4")
    module, _ = allocated(text, "sme", [(9, 1), (9, 2)])
    assert ops(module, "arith.remui")


def test_a_reload_goes_before_the_loop_that_reads_columns():
    columns = """scf.for %r = %c0 to %rows step %c1 {
      arm_sme.store_tile_slice %cold, %r, %all, %out_f32[%r, %rows] layout<vertical>
        : !mem, vector<[4]xi1>, !s
    }"""
    module, allocation = allocated(program(f"%cold = load 9\n{FOUR}{HOT_LOOP}{columns}"))
    assert counts(allocation) == {"spills": 1, "reloads": 1}
    assert len(ops(module, "scf.for")[-1].body.ops) == 2


def test_a_zero_is_remade_and_not_spilled():
    _, allocation = allocated(
        program(f"%zero = arm_sme.zero : !s\n{FOUR}{HOT_LOOP}%p9 = mopa %zero\nstore %p9 4")
    )
    assert counts(allocation) == {"remakes": 1}


def test_slots_are_reused():
    twice = f"scf.if %odd {{\n%cold = load 9\n{FOUR}{HOT_LOOP}store %cold 4\n}}\n" * 2
    module, _ = allocated(program(twice))
    assert len(ops(module, "memref.alloca")) == 1


def test_more_arguments_and_results_than_za_holds():
    types = ", ".join(["!s"] * 6)
    module = read(f"""{ALIASES}
    func.func @f({", ".join(f"%t{n}: !s" for n in range(6))}, %v: !row) -> ({types}) {{
      %p = arm_sme.outerproduct %v, %v acc(%t5) : !row, !row
      return %p, %t4, %t3, %t2, %t1, %t0 : {types}
    }}""")
    assert allocate(module).total("spills") == 2
    verify(module)
    tiles = [np.full((4, 4), n, np.float32) for n in range(6)]
    results = Machine(module).call("f", *tiles, np.ones(4, np.float32))
    assert [set(result.flat) for result in results] == [{6}, {4}, {3}, {2}, {1}, {0}]
