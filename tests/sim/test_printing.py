"""The expected text is what `mlir-runner` 22 printed, with its addresses zeroed."""

import pytest

from tests.sim.snippets import machine
from tilesat.ir import parse
from tilesat.sim import Machine, UndefinedError, UnsupportedError

PROGRAM = """
func.func private @printMemrefF32(memref<*xf32>)
func.func private @printMemrefI8(memref<*xi8>)
func.func private @printMemrefI64(memref<*xi64>)
memref.global constant @cube : memref<2x2x3xf32> = dense<[
  [[1.0, 2.5, -0.0], [1.0e10, 1.0e-7, 123456.789]], [[0x7F800000, 0x7FC00000, 0xFFC00000], [4.0, 5.0, 6.0]]]>
memref.global constant @letters : memref<2xi8> = dense<[72, 105]>
memref.global constant @one : memref<i64> = dense<-7>
func.func @main() {
  %floats = arith.constant dense<[[0.1, -0.0, 1.0e6], [0x7F800000, 0xFFC00000, 100000.0]]> : vector<2x3xf32>
  vector.print %floats : vector<2x3xf32>
  %half = arith.constant 0.1 : f16
  vector.print %half : f16
  %brain = arith.constant dense<3.14159> : vector<bf16>
  vector.print %brain : vector<bf16>
  %double = arith.constant 0.1234567891 : f64
  vector.print %double : f64 punctuation <comma>
  %index = arith.constant -1 : index
  vector.print %index : index
  %bytes = arith.constant dense<[-128, 127]> : vector<2xi8>
  vector.print %bytes : vector<2xi8> punctuation <no_punctuation>
  vector.print punctuation <open>
  vector.print str "text"
  vector.print punctuation <close>
  %mask = vector.constant_mask [1] : vector<3xi1>
  vector.print %mask : vector<3xi1>
  %cube = memref.get_global @cube : memref<2x2x3xf32>
  %any_cube = memref.cast %cube : memref<2x2x3xf32> to memref<*xf32>
  call @printMemrefF32(%any_cube) : (memref<*xf32>) -> ()
  %letters = memref.get_global @letters : memref<2xi8>
  %any_letters = memref.cast %letters : memref<2xi8> to memref<*xi8>
  call @printMemrefI8(%any_letters) : (memref<*xi8>) -> ()
  %one = memref.get_global @one : memref<i64>
  %any_one = memref.cast %one : memref<i64> to memref<*xi64>
  call @printMemrefI64(%any_one) : (memref<*xi64>) -> ()
  return
}
"""
PRINTED = [
    "( ( 0.1, -0, 1e+06 ), ( inf, -nan, 100000 ) )",
    "0.0999756",
    "( 3.14062 )",
    "0.123457, 18446744073709551615",
    "( -128, 127 )( text )( 1, 0, 0 )",
    "Unranked Memref base@ = 0x0 rank = 3 offset = 0 sizes = [2, 2, 3] strides = [6, 3, 1] data = ",
    "[[[1,    2.5,    -0], ",
    "  [1e+10,    1e-07,    123457]], ",
    " [[inf,    nan,    -nan], ",
    "  [4,    5,    6]]]",
    "Unranked Memref base@ = 0x0 rank = 1 offset = 0 sizes = [2] strides = [1] data = ",
    "[H,  i]",
    "Unranked Memref base@ = 0x0 rank = 0 offset = 0 sizes = [] strides = [] data = ",
    "[-7]",
]
SET_LENGTH = "func.func private @setArmSVLBits(i32)\n"


def test_prints_as_the_runner_does():
    runner = Machine(parse(PROGRAM))
    runner.call("main")
    assert runner.output.splitlines() == PRINTED


def test_a_tile_prints_a_row_to_a_line():
    runner = machine("()", "%t = arm_sme.zero : vector<[2]x[2]xi64>  vector.print %t : vector<[2]x[2]xi64>")
    runner.call("f")
    assert runner.output == "( 0, 0 )\n( 0, 0 )\n"


def test_a_new_vector_length_holds_for_later_callees_until_the_call_ends():
    show = "func.func @show() { %n = arm_sme.streaming_vl <word>  vector.print %n : index  return }"
    body = "call @show() : () -> ()  call @setArmSVLBits(%bits) : (i32) -> ()  call @show() : () -> ()"
    runner = machine("(%bits: i32)", body, vscale=2, rest=SET_LENGTH + show)
    for _ in range(2):
        runner.call("f", 1024)
        assert runner.output == "8\n32\n"
    with pytest.raises(UndefinedError, match="power of two"):
        runner.call("f", 384)


def test_a_scalable_vector_cannot_cross_a_change_of_length():
    use = "func.func @use(%v: vector<[4]xi32>) { return }"
    body = """%v = arith.constant dense<1> : vector<[4]xi32>
        call @setArmSVLBits(%bits) : (i32) -> ()
        call @use(%v) : (vector<[4]xi32>) -> ()"""
    with pytest.raises(UndefinedError, match="change of vector length"):
        machine("(%bits: i32)", body, rest=SET_LENGTH + use).call("f", 256)


def test_a_helper_declared_with_other_types_is_refused():
    runner = machine(
        "()", "call @printMemrefF32(%c0) : (index) -> ()", rest="func.func private @printMemrefF32(index)"
    )
    with pytest.raises(UnsupportedError, match="signature"):
        runner.call("f")
