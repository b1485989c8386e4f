from pathlib import Path

import numpy as np
import pytest

from tilesat.ir import parse
from tilesat.ir.core import functions
from tilesat.ir.errors import TilesatError
from tilesat.sim import Machine
from tilesat.sim.equivalence import Case, check
from tilesat.sim.values import bits_of
from tilesat.toolchain import mlir_opt

EXAMPLES = Path(__file__).parents[3] / "examples"
PATTERNS = """
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%m: !transform.any_op {transform.readonly}) {
    %f = transform.structured.match ops{["func.func"]} in %m : (!transform.any_op) -> !transform.any_op
    transform.apply_patterns to %f { transform.apply_patterns.NAME } : !transform.any_op
    transform.yield
  }
}"""
NEON, SVE = (f"arm_{name}.vector_contract_to_i8mm" for name in ("neon", "sve"))
TO_SME = "--arm-sme-vector-legalization --canonicalize --convert-vector-to-arm-sme"
TO_SLICES = f"{TO_SME} --convert-arm-sme-to-scf"


def lowered(name, lowering):
    source = (EXAMPLES / f"{name}.mlir").read_text()
    if lowering.startswith("--"):
        return parse(source), parse(mlir_opt(source, *lowering.split()))
    flags = "--transform-interpreter", "--test-transform-dialect-erase-schedule"
    return parse(source), parse(mlir_opt(source + PATTERNS.replace("NAME", lowering), *flags))


def final_arguments(module, case):
    arguments = case.arguments(functions(module)[0])
    Machine(module, case.vscale).call(case.function, *arguments)
    return [np.asarray(argument).tobytes() for argument in arguments]


@pytest.mark.usefixtures("mlir")
@pytest.mark.parametrize(
    ("name", "lowering"),
    [
        ("neon_i8_plain_layout", NEON),
        ("neon_i8_maxsi", NEON),
        ("sme_f32_strided_subview", TO_SME),
        ("sme_f32_strided_subview", TO_SLICES),
    ],
)
def test_upstreams_miscompiles_are_caught_shrunk_and_replayed(name, lowering):
    first, second = lowered(name, lowering)
    verdict = check(first, second)
    assert not verdict
    case = verdict.counterexample.case
    assert case.vscale == 1
    assert sum(np.count_nonzero(bits_of(buffer)) for buffer in case.buffers) <= 4
    saved = Case.from_json(case.to_json())
    assert final_arguments(first, saved) != final_arguments(second, saved)


@pytest.mark.usefixtures("mlir")
@pytest.mark.parametrize(
    ("name", "lowering"),
    [
        ("neon_i8_8x8", NEON),
        ("sve_i8_8x4", SVE),
        ("neon_bf16_8x8", "arm_neon.vector_contract_to_bfmmla"),
        ("neon_bf16_8x8", 'vector.lower_contraction lowering_strategy = "dot"'),
        ("sme_f32_gemm", TO_SLICES),
        ("sme_i8_chain", f"{TO_SME} --arm-sme-outer-product-fusion"),
        ("linalg_sme_f32", "--convert-linalg-to-loops"),
    ],
)
def test_right_lowerings_raise_no_alarm(name, lowering):
    verdict = check(*lowered(name, lowering), trials=12, vscales=(1, 2))
    assert verdict, str(verdict)
    assert str(verdict).startswith("@kernel tested: ")


@pytest.mark.usefixtures("mlir")
def test_fusing_floats_is_a_difference_unless_rounding_may_differ():
    first, second = lowered("sme_f16_chain", f"{TO_SME} --arm-sme-outer-product-fusion")
    assert check(first, second).counterexample
    assert check(first, second, rounding_differs=True, trials=12)


def test_an_overlap_survives_shrinking_and_saving():
    load, store = "%x = memref.load %a[] : memref<i32>\n", "memref.store %y, %b[] : memref<i32>\n"
    first, second = (
        parse(f"func.func @f(%a: memref<i32>, %b: memref<i32>, %y: i32) -> i32 {{ {body} return %x : i32 }}")
        for body in (load + store, store + load)
    )
    case = Case.from_json(check(first, second).counterexample.case.to_json())
    a, b, _ = case.arguments(functions(first)[0])
    assert np.shares_memory(a, b)


def test_a_mask_bound_cut_to_32_bits_is_caught():
    source = """func.func @f(%n: index) -> vector<[4]xi1> {
      %short = arith.index_cast %n : index to i32
      %cut = arith.index_cast %short : i32 to index
      %mask = vector.create_mask %n : vector<[4]xi1>
      return %mask : vector<[4]xi1>
    }"""
    verdict = check(parse(source), parse(source.replace("create_mask %n", "create_mask %cut")))
    assert abs(verdict.counterexample.case.places[0]) >= 2**31


def test_versions_must_have_one_signature():
    with pytest.raises(TilesatError, match="in the first version"):
        check(parse("func.func @f(%x: i32) { return }"), parse("func.func @f(%x: i64) { return }"))
