"""Kernels that the compiler once got wrong, shrunk from random programs."""

import ml_dtypes
import numpy as np
import pytest

import tilesat
from tests.rewrites.support import kernel
from tilesat.ir import verify
from tilesat.ir.errors import TilesatError
from tilesat.toolchain import Executable

ROWS = "vector<8x[8]xi32>"
BFLOATS = """
func.func @kernel(%a: memref<11xbf16>, %x: vector<8xf32>, %n: index) -> vector<8xbf16>
    attributes {arm_locally_streaming} {
  %c3 = arith.constant 3 : index
  %mask = vector.create_mask %n : vector<8xi1>
  %old = vector.load %a[%c3] : memref<11xbf16>, vector<8xbf16>
  %new = arith.truncf %x : vector<8xf32> to vector<8xbf16>
  vector.maskedstore %a[%c3], %mask, %new : memref<11xbf16>, vector<8xi1>, vector<8xbf16>
  %out = vector.maskedload %a[%c3], %mask, %old
    : memref<11xbf16>, vector<8xi1>, vector<8xbf16> into vector<8xbf16>
  return %out : vector<8xbf16>
}"""
KERNELS = {
    "interleaved tiles": (
        "sme",
        kernel(
            """%half = arith.trunci %a : vector<[4]x[2]xi64> to vector<[4]x[2]xi32>
            %zero = arith.constant dense<0> : vector<[4]x[2]xi32>
            %tile = vector.interleave %half, %zero : vector<[4]x[2]xi32> -> vector<[4]x[4]xi32>
            %row = arm_sme.extract_tile_slice %tile[%c1] : vector<[4]xi32> from vector<[4]x[4]xi32>
            %out = arm_sme.insert_tile_slice %row, %tile[%c0] : vector<[4]xi32> into vector<[4]x[4]xi32>""",
            out="[4]x[4]xi32",
            a="[4]x[2]xi64",
        ),
    ),
    "transposed indices": (
        "sme2",
        """func.func @kernel(%a: memref<?x?xindex>) {
          %c0 = arith.constant 0 : index
          %x = vector.load %a[%c0, %c0] : memref<?x?xindex>, vector<[2]x[2]xindex>
          %y = vector.transpose %x, [1, 0] : vector<[2]x[2]xindex> to vector<[2]x[2]xindex>
          vector.store %y, %a[%c0, %c0] : memref<?x?xindex>, vector<[2]x[2]xindex>
          return
        }""",
    ),
    "groups of indices": (
        "sme2",
        """func.func @kernel(%a: memref<?xindex>, %b: memref<?xindex>) {
          %c0 = arith.constant 0 : index
          %x = vector.load %a[%c0] : memref<?xindex>, vector<[8]xindex>
          vector.store %x, %b[%c0] : memref<?xindex>, vector<[8]xindex>
          return
        }""",
    ),
    "gather of six lanes a segment": (
        "sve",
        kernel(
            """%step = vector.step : vector<[6]xindex>
            %all = arith.constant dense<true> : vector<[6]xi1>
            %out = vector.gather %a_memory[%c0] [%step], %all, %a
              : memref<?xi64>, vector<[6]xindex>, vector<[6]xi1>, vector<[6]xi64> into vector<[6]xi64>""",
            out="[6]xi64",
            a="[6]xi64",
        ),
    ),
    "masked lanes apart": (
        "sme",
        """func.func @kernel(%a: memref<3xi64, strided<[2]>>, %x: vector<3xi8>, %y: vector<3xi8>)
            -> vector<3xi64> {
          %c0 = arith.constant 0 : index
          %pad = arith.constant 0 : i64
          %mask = arith.cmpi ugt, %x, %y : vector<3xi8>
          %out = vector.transfer_read %a[%c0], %pad, %mask {in_bounds = [true]}
            : memref<3xi64, strided<[2]>>, vector<3xi64>
          return %out : vector<3xi64>
        }""",
    ),
    "fixed bf16 in streaming mode": ("sme", BFLOATS),
    "masked fixed bf16 on SVE": ("sve", BFLOATS.replace("attributes {arm_locally_streaming}", "")),
    "more results than registers": (
        "sve",
        kernel(f"%out = func.call @twice(%a) : ({ROWS}) -> {ROWS}", out="8x[8]xi32", a="8x[8]xi32")
        + f"""func.func private @twice(%x: {ROWS}) -> {ROWS} {{
          %y = arith.addi %x, %x : {ROWS}
          return %y : {ROWS}
        }}""",
    ),
}


@pytest.mark.parametrize("name", KERNELS)
def test_it_validates_and_reaches_an_object(name):
    target, text = KERNELS[name]
    compiled = tilesat.compile(text, target, triple="aarch64-linux-gnu")
    assert compiled.validation.functions[0].compared
    verify(compiled.module)
    assert compiled.emit("obj").startswith(b"\x7fELF")


@pytest.mark.parametrize(
    "text",
    [
        f"func.func @f(%x: {ROWS}) -> {ROWS} {{ return %x : {ROWS} }}",
        "func.func @f(%mask: vector<16x[8]xi1>) { return }",
    ],
)
def test_a_signature_that_llvm_aborts_on_is_refused_by_name(text):
    with pytest.raises(TilesatError, match=r"no calling convention.*pass a memref"):
        tilesat.compile(text, "sve")


@pytest.mark.usefixtures("qemu")
def test_bf16_rounds_to_nearest_even_in_streaming_mode():
    compiled = tilesat.compile(BFLOATS, "sme", triple="aarch64-linux-gnu")
    bits = [0x3F808000, 0x3F818000, 0x3F808001, 0xBF807FFF, 0x7F7FFFFF, 0x00008001, 0x80000000, 0x7FC00000]
    singles, memory = np.array(bits, np.uint32).view(np.float32), np.zeros(11, ml_dtypes.bfloat16)
    (result,) = Executable(compiled.emit("obj"), compiled.module).call("kernel", memory, singles, 8)
    assert result.view(np.uint16).tolist() == [0x3F80, 0x3F82, 0x3F81, 0xBF80, 0x7F80, 1, 0x8000, 0x7FC0]


def test_validation_does_not_try_rows_that_overlap_each_other():
    text = """func.func @f(%a: memref<?x?xi32>, %b: memref<?x?xi32>, %c: memref<9x?xi32, strided<[4, 1]>>) {
      linalg.matmul ins(%a, %b : memref<?x?xi32>, memref<?x?xi32>) outs(%c : memref<9x?xi32, strided<[4, 1]>>)
      return
    }"""
    assert "validated" in str(tilesat.compile(text, "neon").validation)


def test_no_lane_is_loaded_by_neon_in_streaming_mode():
    text = """func.func @f(%a: memref<?x?xi16>, %n: index, %start: vector<3xi16>) -> vector<3xi16>
        attributes {arm_locally_streaming} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %product = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %start) -> vector<3xi16> {
        %rows = vector.load %a[%i, %c0] : memref<?x?xi16>, vector<6x3xi16>
        %next = vector.multi_reduction <mul>, %rows, %acc [0] : vector<6x3xi16> to vector<3xi16>
        scf.yield %next : vector<3xi16>
      }
      return %product : vector<3xi16>
    }"""
    assembly = tilesat.compile(text, "sme", triple="aarch64-linux-gnu").emit("asm")
    assert "smstart" in assembly and "{ v" not in assembly
