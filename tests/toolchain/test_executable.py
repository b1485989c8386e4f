import numpy as np
import pytest

from tilesat.ir import parse
from tilesat.ir.types import F32, I1, I8, I32, INDEX, Dim, FunctionType, VectorType
from tilesat.toolchain import Executable, ToolError, llvm_to_object, lower_upstream

pytestmark = pytest.mark.usefixtures("qemu")

SOURCE = """
!line = memref<?xf32, strided<[?], offset: ?>>
func.func @axpy(%x: !line, %y: !line, %a: f32, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %xi = memref.load %x[%i] : !line
    %yi = memref.load %y[%i] : !line
    %product = arith.mulf %a, %xi : f32
    %sum = arith.addf %product, %yi : f32
    memref.store %sum, %y[%i] : !line
  }
  return
}
func.func @poke(%x: memref<?xi8>, %i: index) {
  %one = arith.constant 1 : i8
  memref.store %one, %x[%i] : memref<?xi8>
  return
}
func.func @pick(%m: vector<2x[4]xi1>, %a: vector<2x[4]xi32>, %s: i8) -> (vector<2x[4]xi32>, i8, index) {
  %zero = arith.constant dense<0> : vector<2x[4]xi32>
  %picked = arith.select %m, %a, %zero : vector<2x[4]xi1>, vector<2x[4]xi32>
  %vscale = vector.vscale
  return %picked, %s, %vscale : vector<2x[4]xi32>, i8, index
}
func.func @twice(%x: f32) -> f32 {
  %sum = arith.addf %x, %x : f32
  return %sum : f32
}
func.func private @printMemrefI32(memref<*xi32>)
func.func @show(%x: memref<2x2xi32>) {
  %v = arith.constant dense<[1.5, 2.0]> : vector<2xbf16>
  vector.print %v : vector<2xbf16>
  %any = memref.cast %x : memref<2x2xi32> to memref<*xi32>
  call @printMemrefI32(%any) : (memref<*xi32>) -> ()
  return
}
"""
ROWS = VectorType((Dim(2), Dim(4, True)), I32)


@pytest.fixture(scope="module")
def program(qemu):
    signatures = {
        "pick": FunctionType((ROWS.of(I1), ROWS, I8), (ROWS, I8, INDEX)),
        "twice": FunctionType((F32,), (F32,)),
    }
    return Executable(lower_upstream(SOURCE), signatures)


def test_strided_and_overlapping_arrays(program):
    memory = np.arange(12, dtype=np.float32)
    expected = memory.copy()
    for i in range(5):
        expected[2 * i + 2] += 2 * expected[2 * i]
    program.call("axpy", memory[:-2:2], memory[2::2], np.float32(2), 5)
    assert memory.tolist() == expected.tolist()


@pytest.mark.parametrize("vscale", [1, 4])
def test_vectors_and_scalars_in_and_out(program, rng, vscale):
    mask, values = rng.random((2, 4 * vscale)) < 0.5, rng.integers(1, 99, (2, 4 * vscale), np.int32)
    picked, *scalars = program.call("pick", mask, values, -3, vscale=vscale)
    assert np.array_equal(picked, mask * values)
    assert scalars == [-3, vscale]
    assert program.call("twice", 1.25) == [2.5]


@pytest.mark.parametrize(
    ("index", "at_end", "message"), [(8, True, "SIGSEGV"), (-1, True, "outside"), (-1, False, "SIGSEGV")]
)
def test_a_store_beside_an_array_is_caught(program, index, at_end, message):
    with pytest.raises(ToolError, match=message):
        program.call("poke", np.zeros(8, np.int8), index, guard_at_end=at_end)


def test_printing(program):
    program.call("show", np.array([[1, 2], [3, 4]], np.int32))
    assert program.output.startswith("( 1.5, 2 )\nUnranked Memref base@ = 0x")
    assert program.output.endswith("sizes = [2, 2] strides = [2, 1] data = \n[[1,   2], \n [3,   4]]\n")


def test_a_streaming_function_gets_streaming_vectors():
    source = """func.func @f(%x: vector<[4]xi32>) -> vector<[4]xi32> attributes {arm_streaming} {
      %y = arith.addi %x, %x : vector<[4]xi32>
      return %y : vector<[4]xi32>
    }"""
    program, lanes = Executable(lower_upstream(source), parse(source)), np.arange(16, dtype=np.int32)
    assert np.array_equal(program.call("f", lanes, vscale=4, sve_vscale=1)[0], 2 * lanes)


def assembled(*instructions):
    lines = [".globl f", ".type f, @function", "f:", *instructions, "ret", ".size f, .-f"]
    header = 'module asm ".arch armv9-a+sme+i8mm"\n'
    return Executable(llvm_to_object((header + "\n".join(f'module asm "{x}"' for x in lines)).encode()))


@pytest.mark.parametrize("breach", ["fmov d9, xzr", "mov x21, #0", "smstart za"])
def test_a_breach_of_the_calling_convention_is_caught(breach):
    with pytest.raises(ToolError, match="callee-saved"):
        assembled(breach).call("f")


def test_trace_counts_every_instruction():
    trace = assembled("1: smmla v0.4s, v1.16b, v2.16b", "subs x0, x0, #1", "b.ne 1b").trace("f", 100)
    assert (trace.instructions, trace.matrix, trace.mnemonics["subs"]) == (301, 100, 100)
    assert 100 <= trace.cycles <= 400
