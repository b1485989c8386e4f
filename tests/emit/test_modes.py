import itertools
import re

import numpy as np
import pytest

from tests.emit import kernels
from tests.emit.harness import Built, emitted, lowered
from tilesat.emit import enable_arm_streaming
from tilesat.emit.modes import STREAMING_MODES, ZA_MODES, all_functions
from tilesat.ir import parse
from tilesat.ir.errors import TilesatError
from tilesat.toolchain import mlir_opt, run_tool

CALLS = """
!row = vector<[4]xf32>
!tile = vector<[4]x[4]xf32>
func.func private @square(%x: !row) -> !row {
  %c0 = arith.constant 0 : index
  %tile = arm_sme.outerproduct %x, %x : !row, !row
  %row = arm_sme.extract_tile_slice %tile[%c0] : !row from !tile
  return %row : !row
}
func.func private @plain(%x: f32) -> f32 {
  %y = arith.addf %x, %x : f32
  return %y : f32
}
func.func private @either(%x: f32) -> f32 attributes {arm_streaming_compatible} {
  %y = call @plain(%x) : (f32) -> f32
  return %y : f32
}
func.func @f(%data: memref<?xf32>, %s: f32) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %x = "tilesat.load"(%data, %c0) <{operandSegmentSizes = array<i32: 1, 1, 0>}>
    : (memref<?xf32>, index) -> !row
  %tile = arm_sme.outerproduct %x, %x : !row, !row
  %t = call @either(%s) : (f32) -> f32
  %ts = vector.broadcast %t : f32 to !row
  %y = call @square(%ts) : (!row) -> !row
  vector.print %y : !row
  %sum = arm_sme.outerproduct %y, %x acc(%tile) : !row, !row
  %row = arm_sme.extract_tile_slice %sum[%c3] : !row from !tile
  "tilesat.store"(%row, %data, %c0) <{operandSegmentSizes = array<i32: 1, 1, 1, 0>}>
    : (!row, memref<?xf32>, index) -> ()
  return
}
"""


def modes(module):
    return {
        f.attrs["sym_name"]: {name for name in f.attrs if name.startswith("arm_")}
        for f in all_functions(module)
    }


def test_each_function_gets_what_it_needs():
    assert modes(lowered(CALLS, "sme")) == {
        "square": {"arm_streaming", "arm_new_za"},
        "plain": set(),
        "either": {"arm_streaming_compatible"},
        "f": {"arm_locally_streaming", "arm_new_za"},
    }


@pytest.mark.usefixtures("qemu")
@pytest.mark.parametrize(("vscale", "sve_vscale"), [(1, 4), (4, 1), (16, 2)])
def test_za_survives_a_callee_that_uses_it(vscale, sve_vscale, rng):
    data = rng.standard_normal(4 * vscale).astype(np.float32)
    Built(CALLS, "sme").check("f", data, np.float32(1.5), vscale=vscale, sve_vscale=sve_vscale)


@pytest.mark.usefixtures("qemu")
@pytest.mark.parametrize("triple", ["aarch64-linux-gnu", "arm64-apple-macos"])
def test_objects_need_only_the_c_library(triple):
    undefined = run_tool("llvm-objdump", "-t", "-", stdin=emitted(CALLS, "sme2", "obj", triple)).decode()
    assert re.findall(r"\*UND\*.*?_?([a-z_]+)$", undefined, re.MULTILINE) == ["printf"]


@pytest.mark.parametrize("text", [CALLS, kernels.sme_2x2(True)], ids=["calls", "kernel"])
def test_apple_sees_no_sve_outside_streaming_mode(text):
    assert emitted(text, "sme2", "obj", "arm64-apple-macos")[:4] == b"\xcf\xfa\xed\xfe"
    assembly = emitted(text, "sme2", "asm", "arm64-apple-macos")
    body = re.split(r"^_(?:f|kernel):", assembly, flags=re.MULTILINE)[1]
    outside = re.findall(r"(?:\A|smstop\tsm)(.*?)(?:smstart\tsm|\tret)", body, re.DOTALL)
    assert len(outside) >= 2
    assert not re.search(r"\b([zp]\d+|cnt[bhwd]|addvl|addpl|rdvl)\b", "".join(outside))


@pytest.mark.parametrize(
    ("attribute", "target", "message"),
    [
        ("arm_locally_streaming", "sme", "must be arm_streaming"),
        ("arm_streaming", "sve", "needs SME"),
        ("arm_preserves_za", "sme", "changes ZA"),
    ],
)
def test_impossible_modes_are_refused(attribute, target, message):
    text = CALLS.replace(
        "private @square(%x: !row) -> !row", f"@square(%x: !row) -> !row attributes {{{attribute}}}"
    )
    with pytest.raises(TilesatError, match=message):
        lowered(text, target)


MIXED = """
func.func private @declared(vector<[4]xf32>)
func.func @unused(%x: vector<[4]xf32>) { return }
func.func @ignored() attributes {enable_arm_streaming_ignore} { return }
func.func @length() -> index {
  %n = arm_sme.streaming_vl <word>
  return %n : index
}
func.func @tile() {
  %tile = arm_sme.get_tile : vector<[4]x[4]xi32>
  return
}
func.func @gather(%x: memref<?xi32>, %i: index, %v: vector<[4]xi32>, %m: vector<[4]xi1>) {
  %r = vector.gather %x[%i][%v], %m, %v
    : memref<?xi32>, vector<[4]xi32>, vector<[4]xi1>, vector<[4]xi32> into vector<[4]xi32>
  return
}
module { func.func @nested() { return } }
"""
FILTERS = [None, "if_required_by_ops", "if_scalable_and_supported"]


@pytest.mark.usefixtures("mlir")
@pytest.mark.parametrize(
    ("streaming", "za", "only"),
    [
        *zip(
            itertools.cycle([*STREAMING_MODES, "disabled"]), ["disabled", *ZA_MODES], itertools.cycle(FILTERS)
        )
    ],
)
def test_enable_arm_streaming_agrees_with_upstream(streaming, za, only):
    module = parse(MIXED)
    enable_arm_streaming(module, streaming, za, **({only: True} if only else {}))
    options = f"streaming-mode={streaming} za-mode={za} {(only or '').replace('_', '-')}"
    assert modes(module) == modes(parse(mlir_opt(MIXED, f"--enable-arm-streaming={options}")))


def test_the_two_filters_exclude_each_other():
    with pytest.raises(TilesatError, match="both"):
        enable_arm_streaming(parse(MIXED), if_required_by_ops=True, if_scalable_and_supported=True)
