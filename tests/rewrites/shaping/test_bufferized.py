"""A matmul that was tiled and vectorized on tensors, and then bufferized with its default layouts."""

import pytest

from tests.rewrites.shaping.shaped import Shaped
from tilesat.toolchain import mlir_opt

pytestmark = pytest.mark.usefixtures("mlir")

CONTRACTIONS = "lower_masked_transfers;transfer_permutation_patterns;reduction_to_contract;sink_ops"
LOWERED = 'drop_unit_dims_with_shape_cast;lower_contraction lowering_strategy = "outerproduct";lower_masks'
FLOWS = {"raw": [], "contractions": [CONTRACTIONS], "lowered masks": [CONTRACTIONS, LOWERED]}


def bufferized(narrow, wide, sizes, stages, clean_up):
    a, c, op = f"tensor<?x?x{narrow}>", f"tensor<?x?x{wide}>", "!transform.any_op"
    groups = (" ".join(f"transform.apply_patterns.vector.{x}" for x in stage.split(";")) for stage in stages)
    script = f"""
    func.func @f(%a: {a}, %b: {a}, %c: {c}) -> {c} {{
      %sum = linalg.matmul ins(%a, %b : {a}, {a}) outs(%c : {c}) -> {c}
      return %sum : {c}
    }}
    module attributes {{transform.with_named_sequence}} {{
      transform.named_sequence @__transform_main(%root: {op} {{transform.readonly}}) {{
        %op = transform.structured.match ops{{["linalg.matmul"]}} in %root : ({op}) -> {op}
        %tile, %loops:3 = transform.structured.tile_using_for %op tile_sizes {sizes}
          : ({op}) -> ({op}, {op}, {op}, {op})
        transform.structured.vectorize %tile vector_sizes {sizes} : {op}
        %f = transform.structured.match ops{{["func.func"]}} in %root : ({op}) -> {op}
        {" ".join(f"transform.apply_patterns to %f {{ {group} }} : {op}" for group in groups)}
        transform.yield
      }}
    }}"""
    schedule = "--transform-interpreter", "--test-transform-dialect-erase-schedule"
    after = ["--canonicalize", "--cse", "--canonicalize"] * clean_up
    return mlir_opt(script, *schedule, "--one-shot-bufferize=bufferize-function-boundaries", *after)


@pytest.mark.parametrize(
    ("flow", "clean_up"), [("raw", False), ("raw", True), ("contractions", False), ("lowered masks", True)]
)
@pytest.mark.parametrize(
    ("target", "narrow", "wide", "sizes"),
    [
        ("sme2", "f32", "f32", "[[4], [4], 1]"),
        ("sme", "i8", "i32", "[[4], [4], 4]"),
        ("neon", "i8", "i32", "[4, 4, 8]"),
    ],
)
def test_the_usual_call_runs_a_loop_of_plain_products(target, narrow, wide, sizes, flow, clean_up):
    shaped = Shaped(bufferized(narrow, wide, sizes, FLOWS[flow], clean_up), target, "fast")
    usual = shaped.sums()[0]
    assert {read.one("base").memref.strides[-1] for read in shaped.ops("vector.transfer_read", usual)} == {1}
    for name in ("vector.transfer_write", "vector.create_mask", "arith.select", "memref.copy"):
        assert not shaped.ops(name, usual)
    for m, n, k, vscale in [(5, 9, 11, 1), (9, 5, 16, 2), (3, 2, 0, 1)]:
        shaped.check((m, k), (k, n), (m, n), vscale=vscale)
    shaped.check((9, 5), (9, 6), (5, 6), view=lambda a, b, c: (a.T, b, c))
