from random import Random

import ml_dtypes
import numpy as np
import pytest

from tests.emit import kernels
from tests.emit.harness import LINUX, Built, emitted, same
from tilesat.alloc import allocate
from tilesat.emit import emit, lower_arm_sme, lower_arm_vectors
from tilesat.fuzz.tile_programs import ELEMENTS, program_arguments, tile_program
from tilesat.ir import parse, to_text, verify
from tilesat.ir.errors import TilesatError
from tilesat.ir.types import integer
from tilesat.sim import Machine, dtype_of
from tilesat.targets import TARGETS
from tilesat.toolchain import Executable, lower_upstream, mlir_opt

pytestmark = pytest.mark.usefixtures("qemu")

TRANSPOSE = """
!tile = vector<[N]x[N]xT>
!row = vector<[N]xT>
!matrix = memref<?x?xT>
func.func @f(%in: !matrix, %out: !matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %lanes = arith.constant N : index
  %vscale = vector.vscale
  %n = arith.muli %vscale, %lanes : index
  %all = arith.constant dense<true> : vector<[N]xi1>
  %new = arm_sme.zero : !tile
  %full = scf.for %i = %c0 to %n step %c1 iter_args(%tile = %new) -> !tile {
    %next = arm_sme.load_tile_slice %in[%i, %c0], %all, %tile, %i : !matrix, vector<[N]xi1>, !tile
    scf.yield %next : !tile
  }
  %row = arm_sme.extract_tile_slice %full[%c0] layout<vertical> : !row from !tile
  %changed = arm_sme.insert_tile_slice %row, %full[%c0] : !row into !tile
  scf.for %i = %c0 to %n step %c1 {
    arm_sme.store_tile_slice %changed, %i, %all, %out[%i, %c0] layout<vertical>
      : !matrix, vector<[N]xi1>, !tile
  }
  return
}
"""


def transpose(bits):
    return TRANSPOSE.replace("N", str(128 // bits)).replace("xT>", f"xi{bits}>")


@pytest.mark.parametrize("bits", [8, 16, 32, 64, 128])
def test_every_tile_type(bits, rng):
    built, side = Built(transpose(bits), "sme"), 256 // bits
    source = rng.integers(0, 256, (side, 32), np.uint8).view(dtype_of(integer(bits)))
    built.check("f", source, np.zeros_like(source), vscale=2, sve_vscale=1)


@pytest.mark.parametrize("seed", range(4))
def test_random_programs_with_copies_and_spills(seed):
    text = tile_program(Random(seed), 30, ELEMENTS)
    Built(text.replace("@main", "@f"), ("sme", "sme2")[seed % 2]).check(
        "f", *program_arguments(text, seed), vscale=2, sve_vscale=1
    )


MASKED_ROWS = """
!tile = vector<[4]x[4]xi32>
!mask = vector<[4]xi1>
!matrix = memref<?x?xi32>
func.func @f(%in: !matrix, %out: !matrix, %read: index, %written: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %n = arm_sme.streaming_vl <word>
  %columns = vector.create_mask %c2 : !mask
  %reads = vector.create_mask %read : !mask
  %writes = vector.create_mask %written : !mask
  %new = arm_sme.get_tile : !tile
  %full = scf.for %i = %c0 to %n step %c2 iter_args(%tile = %new) -> !tile {
    %j = arith.addi %i, %c1 : index
    %p = arm_sve.psel %columns, %reads[%i] : !mask, !mask
    %q = arm_sve.psel %columns, %reads[%j] : !mask, !mask
    %half = arm_sme.load_tile_slice %in[%i, %c0], %p, %tile, %i : !matrix, !mask, !tile
    %next = arm_sme.load_tile_slice %in[%j, %c0], %q, %half, %j : !matrix, !mask, !tile
    scf.yield %next : !tile
  }
  scf.for %i = %c0 to %n step %c1 {
    %p = arm_sve.psel %columns, %writes[%i] : !mask, !mask
    arm_sme.store_tile_slice %full, %i, %p, %out[%i, %c0] : !matrix, !mask, !tile
  }
  return
}
"""


def test_full_rows_need_no_psel(rng):
    built = Built(MASKED_ROWS, "sme")
    for rows in [(-3, 99), (5, 7), (99, -1), (7, 3), (2**40, 2**40)]:
        source, output = (rng.integers(1, 99, (min(max(n, 1), 8), 2), np.int32) for n in rows)
        built.check("f", source, output, *rows, vscale=2)
    assert built.program.trace("f", source, output, 8, 8, vscale=2).mnemonics["psel"] == 0


def two_rows(memref, vector):
    rows = (kernels.load(f"%v{i}", "%in", [f"%c{i}", "%c0"], memref, vector) for i in range(2))
    return kernels.constants(2) + "".join(rows)


PRODUCT = f"""
func.func @f(%in: memref<2x?xE>, %out: memref<?xR>, %n: index) {{
  {two_rows("memref<2x?xE>", "vector<[L]xE>")}%mask = vector.create_mask %n : vector<[L]xi1>
  %tile = arm_sme.OP %v0, %v1 masks(%mask, %mask) : vector<[L]xE>, vector<[L]xE> into vector<[N]x[N]xR>
  %row = arm_sme.extract_tile_slice %tile[%c1] : vector<[N]xR> from vector<[N]x[N]xR>
  {kernels.store("%row", "%out", ["%c0"], "memref<?xR>", "vector<[N]xR>")}
  return
}}"""


def product(name, element, result):
    bits, wide = (int(type_.lstrip("bfi")) for type_ in (element, result))
    fills = {
        "OP": name,
        "[L]": f"[{128 // bits}]",
        "[N]": f"[{128 // wide}]",
        "xE": f"x{element}",
        "xR": f"x{result}",
    }
    text = PRODUCT
    for hole, filling in fills.items():
        text = text.replace(hole, filling)
    return text


@pytest.mark.parametrize(
    ("name", "element", "result", "dtype"),
    [
        ("fmopa_2way", "bf16", "f32", ml_dtypes.bfloat16),
        ("fmops_2way", "f16", "f32", np.float16),
        ("umops_2way", "i16", "i32", np.int16),
        ("sumopa_4way", "i8", "i32", np.int8),
        ("usmops_4way", "i16", "i64", np.int16),
    ],
)
def test_widening_products(name, element, result, dtype, rng):
    lanes = 32 // np.dtype(dtype).itemsize
    operands = rng.integers(-100, 100, (2, lanes)).astype(dtype)
    row = np.zeros(256 // int(result[1:]), f"{result[0]}{int(result[1:]) // 8}")
    assert (
        Built(product(name, element, result), "sme2").check("f", operands, row, lanes - 3, vscale=2)[1].any()
    )


@pytest.mark.parametrize(
    ("text", "target", "message"),
    [
        (
            product("smopa_2way", "i16", "i32"),
            "sme",
            r":8:\d+: error: 'arm_sme.smopa_2way' needs the feature sme2",
        ),
        (kernels.sme_2x2(True), "sme", "'tilesat.load_group' needs the feature sme2"),
        (kernels.i8mm(True), "sme2", "'arm_sve.smmla' needs the feature i8mm"),
        (kernels.i8mm(True), "neon", "'vector.vscale' needs scalable vectors"),
    ],
)
def test_what_the_target_lacks_is_refused_by_name(text, target, message):
    with pytest.raises(TilesatError, match=message):
        emitted(text, target, "obj")


EXPORT = (
    "--convert-vector-to-llvm=enable-arm-sve force-32bit-vector-indices=false",
    *("--convert-scf-to-cf", "--expand-strided-metadata", "--arith-expand", "--convert-to-llvm"),
    "--reconcile-unrealized-casts",
)


def test_upstream_exports_our_mlir_with_its_tile_ids(rng):
    built = Built(kernels.sme_2x2(True), "sme2")
    text = emit(built.module, "mlir", TARGETS["sme2"], LINUX)
    program = Executable(lower_upstream(text, EXPORT), built.input, sme_runtime=True)
    a, b, c = (rng.standard_normal((rows, 16)).astype(np.float32) for rows in (11, 11, 16))
    wanted = built.check("kernel", a, b, c, vscale=2)[-1]
    program.call("kernel", a, b, c, vscale=2)
    assert same(c, wanted)


def test_tile_ops_alone(rng):
    module = parse(transpose(32))
    allocate(module, TARGETS["sme"])
    lower_arm_sme(module)
    verify(module)
    text = mlir_opt(to_text(module))
    assert text.count("arm_sme.") == text.count("arm_sme.intr.") == 5
    source, outputs = rng.integers(0, 99, (4, 4), np.int32), np.zeros((2, 4, 4), np.int32)
    for program, output in zip((module, parse(transpose(32))), outputs, strict=True):
        Machine(program).call("f", source, output)
    assert same(*outputs)


SVE = """
!words = vector<[4]xi32>
!mask = vector<[4]xi1>
func.func @f(%a: !words, %b: !words, %n: index)
    -> (!words, !words, !words, !words, !mask, vector<2x[16]xi1>, vector<[2]xi32>) {
  %mask = vector.create_mask %n : !mask
  %sum = arm_sve.masked.addi %mask, %a, %b : !mask, !words
  %copies = arm_sve.dupq_lane %a[1] : !words
  %z:4 = arm_sve.zip.x4 %a, %b, %sum, %copies : !words
  %less = arith.cmpi slt, %a, %b : !words
  %picked = arm_sve.psel %less, %mask[%n] : !mask, !mask
  %none = arith.constant dense<false> : vector<2x[4]xi1>
  %rows = vector.insert %less, %none[1] : !mask into vector<2x[4]xi1>
  %wide = arm_sve.convert_to_svbool %rows : vector<2x[4]xi1>
  %half = vector.scalable.extract %a[2] : vector<[2]xi32> from !words
  %few = vector.create_mask %n : vector<[2]xi1>
  %product = arm_sve.masked.muli %few, %half, %half : vector<[2]xi1>, vector<[2]xi32>
  return %z#0, %z#1, %z#2, %z#3, %picked, %wide, %product
    : !words, !words, !words, !words, !mask, vector<2x[16]xi1>, vector<[2]xi32>
}
"""


SVE_TYPES = ["vector<[4]xi32>"] * 4 + ["vector<[4]xi1>", "vector<2x[16]xi1>", "vector<[2]xi32>"]
PRINTED = f"""{SVE}
func.func @show(%in: memref<2x?xi32>, %n: index) {{
  {two_rows("memref<2x?xi32>", "!words")}
  %r:7 = call @f(%v0, %v1, %n) : (!words, !words, index) -> ({", ".join(SVE_TYPES)})
  {" ".join(f"vector.print %r#{i} : {type_}" for i, type_ in enumerate(SVE_TYPES))}
  return
}}"""


@pytest.mark.parametrize("target", ["sve", "sme", "sme2"])
def test_sve_ops_are_selected_or_expanded(target, rng):
    built = Built(PRINTED, target)
    for n in (3, 9):
        built.check(
            "show",
            rng.integers(-99, 99, (2, 8), np.int32),
            n,
            vscale=2,
            sve_vscale=None if target == "sve" else 1,
        )


def test_sve_ops_alone():
    module = parse(SVE)
    lower_arm_vectors(module)
    text = mlir_opt(to_text(module))
    assert text.count("arm_sve.") == text.count("arm_sve.intr.")
    assert text.count("whilelt") == 2


CLAMPED = """
func.func @f(%n: index) -> (vector<[4]xi1>, vector<[4]xi1>, vector<[4]xi1>, vector<[4]xi1>) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %vscale = vector.vscale
  %one = arith.muli %vscale, %c4 : index
  %two = arith.addi %one, %one : index
  %floored = arith.maxsi %n, %c0 : index
  %clamped = arith.minsi %floored, %two : index
  %few = arith.minsi %floored, %c4 : index
  %rest = arith.subi %clamped, %one : index
  %wrapping = arith.subi %n, %one : index
  %a = vector.create_mask %clamped : vector<[4]xi1>
  %b = vector.create_mask %rest : vector<[4]xi1>
  %c = vector.create_mask %few : vector<[4]xi1>
  %d = vector.create_mask %wrapping : vector<[4]xi1>
  return %a, %b, %c, %d : vector<[4]xi1>, vector<[4]xi1>, vector<[4]xi1>, vector<[4]xi1>
}
"""


def test_whilelt_keeps_only_the_clamps_that_matter():
    built = Built(CLAMPED, "sve")
    assert to_text(built.module).count("arith.minsi") == 1
    for n in (-(2**63), -1, 6, 11, 2**63 - 1):
        built.check("f", n, vscale=2)
