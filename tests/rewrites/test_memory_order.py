"""Reads float in the e-graph, but never past a store that may change what they read."""

import numpy as np
import pytest

import tilesat
from tests.rewrites.support import compiled, kernel
from tilesat.sim import Machine

WHOLE = "{in_bounds = [true, true]}"


def run(source, target, *arguments, vscale=2):
    Machine(tilesat.compile(source, target).module, vscale).call("kernel", *arguments)


@pytest.mark.parametrize(
    ("target", "side", "size"), [("neon", "4", 4), ("sve", "[4]", 8), ("sme2", "[4]", 8)]
)
def test_two_buffers_swap(target, side, size):
    types = f"memref<{'4x4' if target == 'neon' else '?x?'}xi32>"
    block = f"{side}x{side}xi32"
    body = f"""vector.transfer_write %a, %b_memory[%c0, %c0] {WHOLE} : vector<{block}>, {types}
    vector.transfer_write %b, %a_memory[%c0, %c0] {WHOLE} : vector<{block}>, {types}"""
    first = np.arange(size * size, dtype=np.int32).reshape(size, size)
    a, b = first.copy(), -first
    run(kernel(body, a=block, b=block), target, a, b)
    assert (a == -first).all()
    assert (b == first).all()


@pytest.mark.parametrize("target", ["sve", "sme", "sme2"])
def test_a_store_loop_does_not_read_its_own_rows(target):
    body = f"vector.transfer_write %a, %a_memory[%c1, %c0] {WHOLE} : vector<[4]x[4]xi32>, memref<?x?xi32>"
    before = np.arange(72, dtype=np.int32).reshape(9, 8)
    rows = before.copy()
    run(kernel(body, a="[4]x[4]xi32"), target, rows)
    assert (rows[1:] == before[:-1]).all()


def test_an_update_in_place_needs_no_tile():
    body = f"""%twice = arith.addi %a, %a : vector<[8]x[8]xi32>
    vector.transfer_write %twice, %a_memory[%c0, %c0] {WHOLE} : vector<[8]x[8]xi32>, memref<?x?xi32>"""
    assert not compiled(kernel(body, a="[8]x[8]xi32"), "sme").ops["get_tile"]


def test_a_read_before_a_loop_keeps_its_value():
    body = """scf.for %i = %c0 to %c3 step %c1 {
      %now = vector.load %a_memory[%c0] : memref<4xi32>, vector<4xi32>
      %sum = arith.addi %now, %a : vector<4xi32>
      vector.store %sum, %a_memory[%c0] : memref<4xi32>, vector<4xi32>
    }"""
    values = np.arange(4, dtype=np.int32)
    run(kernel(body, a="4xi32"), "neon", values)
    assert values.tolist() == [0, 4, 8, 12]


def test_a_read_in_a_loop_that_never_runs_touches_nothing():
    body = """%zero = arith.constant dense<0> : vector<4xi32>
    %out = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> vector<4xi32> {
      %v = vector.load %empty[%c0] : memref<?xi32>, vector<4xi32>
      %next = arith.addi %sum, %v : vector<4xi32>
      scf.yield %next : vector<4xi32>
    }"""
    out = np.ones(4, np.int32)
    run(kernel(body, "4xi32", "%empty: memref<?xi32>, %n: index"), "neon", out, np.zeros(0, np.int32), 0)
    assert not out.any()
