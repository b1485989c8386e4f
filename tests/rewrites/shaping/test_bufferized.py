"""A matmul that was tiled and vectorized on tensors, and then bufferized with its default layouts."""

import pytest

from tests.rewrites.shaping.shaped import Shaped
from tests.rewrites.shaping.upstream import tiled_and_vectorized

pytestmark = pytest.mark.usefixtures("mlir")

CONTRACTIONS = "lower_masked_transfers;transfer_permutation_patterns;reduction_to_contract;sink_ops"
LOWERED = 'drop_unit_dims_with_shape_cast;lower_contraction lowering_strategy = "outerproduct";lower_masks'
FLOWS = {"raw": [], "contractions": [CONTRACTIONS], "lowered masks": [CONTRACTIONS, LOWERED]}


def bufferized(narrow, wide, sizes, stages, clean_up):
    a, c = f"tensor<?x?x{narrow}>", f"tensor<?x?x{wide}>"
    groups = (" ".join(f"transform.apply_patterns.vector.{x}" for x in stage.split(";")) for stage in stages)
    function = f"""
    func.func @f(%a: {a}, %b: {a}, %c: {c}) -> {c} {{
      %sum = linalg.matmul ins(%a, %b : {a}, {a}) outs(%c : {c}) -> {c}
      return %sum : {c}
    }}"""
    after = ["--canonicalize", "--cse", "--canonicalize"] * clean_up
    bufferize = "--one-shot-bufferize=bufferize-function-boundaries"
    return tiled_and_vectorized(function, sizes, groups, bufferize, *after)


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
