import numpy as np
import pytest

from tests.emit import kernels
from tests.emit.harness import Built, emitted

pytestmark = pytest.mark.usefixtures("qemu")


def floats(rng, *shape):
    return rng.standard_normal(shape).astype(np.float32)


def int8s(rng, *shape):
    return rng.integers(-128, 128, shape, np.int8)


@pytest.mark.parametrize(("target", "groups"), [("sme2", True), ("sme2", False), ("sme", False)])
def test_sme_loops_have_a_right_remainder(target, groups, rng):
    built = Built(kernels.sme_2x2(groups), target)
    for vscale, depth, padding in [(1, 0, 0), (1, 7, 0), (2, 19, 0), (2, 17, 3), (16, 9, 0)]:
        a, b = (floats(rng, depth, 8 * vscale + padding) for _ in range(2))
        built.check("kernel", a, b, floats(rng, 8 * vscale, 8 * vscale), vscale=vscale, sve_vscale=1)


def overhead(built, make, depth, vscale):
    """Instructions for each further matrix instruction."""
    short, long = (built.program.trace("kernel", *make(n), vscale=vscale) for n in (depth, 2 * depth))
    return (long.instructions - short.instructions) / (long.matrix - short.matrix)


@pytest.mark.parametrize(
    ("target", "padding", "most"), [("sme2", 0, 1.5), ("sme2", 5, 1.65), ("sme", 0, 2.15), ("sme", 5, 2.25)]
)
def test_sme_loops_are_tight(target, padding, most, rng):
    def make(depth):
        return floats(rng, depth, 32 + padding), floats(rng, depth, 32 + padding), floats(rng, 32, 32)

    assert overhead(Built(kernels.sme_2x2(target == "sme2"), target), make, 16, 4) <= most


@pytest.mark.parametrize(("target", "most"), [("neon", 1.6), ("sve", 1.9)])
def test_i8mm_loops_are_right_and_tight(target, most, rng):
    built = Built(kernels.i8mm(target == "sve"), target)

    def make(depth):
        return int8s(rng, depth, 8, 8), int8s(rng, depth, 8, 8), np.zeros((16, 8), np.int32)

    for depth in (0, 1, 11):
        built.check("kernel", *make(depth), vscale=2)
    assert overhead(built, make, 8, 2) <= most


def test_groups_need_no_register_copies():
    assert "mov\tz" not in emitted(kernels.sme_2x2(True), "sme2", "asm")


LOOP = """
func.func @sum(%x: memref<?x?xi64>, %lower: index, %upper: index, %step: index) -> (i64, index) {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %vscale = vector.vscale
  %zero = arith.constant 0 : i64
  %r:2 = scf.for %i = LOWER to UPPER step STEP iter_args(%sum = %zero, %last = %c1) -> (i64, index) {
    %row = arith.addi %i, %c3 : index
    %square = arith.muli %i, %i : index
    %column = arith.remui %square, %c3 : index
    %a = memref.load %x[%row, %c1] : memref<?x?xi64>
    %b = memref.load %x[%row, %column] : memref<?x?xi64>
    %both = arith.xori %a, %b : i64
    %next = arith.addi %both, %sum : i64
    scf.yield %next, %i : i64, index
  }
  return %r#0, %r#1 : i64, index
}
"""


@pytest.mark.parametrize("step", ["%c1", "%c3", "%vscale", "%step"])
@pytest.mark.parametrize(
    ("lower", "upper"), [("%lower", "%upper"), ("%c1", "%upper"), ("%c1", "%c3"), ("%c3", "%c1")]
)
def test_any_bounds(lower, upper, step, rng):
    built = Built(LOOP.replace("LOWER", lower).replace("UPPER", upper).replace("STEP", step), "sve")
    x = rng.integers(0, 1 << 40, (40, 3))
    for bounds in [(-3, 30), (5, -7), (2, 3), (0, -(2**63))]:
        built.check("sum", x, *bounds, 5, vscale=2)
