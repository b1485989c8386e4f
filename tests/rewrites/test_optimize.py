"""Budgets, fallbacks, switches and repeatability."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import tilesat
from tests.rewrites.support import compiled, contract, kernel
from tilesat.report import mnemonic
from tilesat.rewrites import Budget

EXAMPLES = Path(__file__).parents[2] / "examples"
KERNELS = [("neon_i8_8x8", "neon"), ("sve_i8_8x4", "sve"), ("sme_i8_chain", "sme2"), ("sme_f32_gemm", "sme")]


@pytest.mark.parametrize("budget", [Budget(nodes=20), Budget(iterations=3)])
@pytest.mark.parametrize(("name", "target"), KERNELS)
def test_a_spent_budget_still_gives_a_right_kernel(name, target, budget):
    assert "ran out" in compiled(EXAMPLES / f"{name}.mlir", target, fallback=True, budget=budget).report


def test_a_carried_value_that_no_register_holds_goes_through_the_stack():
    assert "through the stack" in compiled(EXAMPLES / "sme_f32_2x2.mlir", "sve", fallback=True).report


@pytest.mark.parametrize("dim", [0, 1])
def test_an_epilogue_that_needs_the_stack_leaves_the_accumulators_in_za(dim):
    row, block = "vector<[8]xf32>", "vector<[8]x[8]xf32>"
    body = f"""%sum = scf.for %k = %c0 to %turns step %c1 iter_args(%acc = %c) -> {block} {{
      %next = vector.outerproduct %a, %a, %acc : {row}, {row}
      scf.yield %next : {block}
    }}
    %out = vector.multi_reduction <maximumf>, %sum, %a [{dim}] : {block} to {row}"""
    source = kernel(body, "[8]xf32", "%turns: index", a="[8]xf32", c="[8]x[8]xf32")
    loops = (op for op in tilesat.compile(source, "sme").tiled.walk() if op.name == "scf.for")
    bodies = [[mnemonic(op) for op in loop.body.ops] for loop in loops]
    assert [body for body in bodies if "fmopa" in body] == [["fmopa"] * 4 + ["yield"]]


def test_slices_of_slices_of_a_splat_saturate():
    body = """%all = arith.constant dense<3> : vector<32xi32>
    %a, %half = vector.deinterleave %all : vector<32xi32> -> vector<16xi32>
    %b, %quarter = vector.deinterleave %half : vector<16xi32> -> vector<8xi32>
    %c, %out = vector.deinterleave %quarter : vector<8xi32> -> vector<4xi32>"""
    result = tilesat.compile(kernel(body, "4xi32"), "neon", budget=Budget(iterations=20))
    assert result.functions[0].graph.stop == "saturated"


def test_a_huge_contraction_of_arguments():
    big = "vector<48x48xf32>"
    source = f"""func.func @f(%a: {big}, %b: {big}, %c: {big}) -> {big} {{
      %d = {contract("mk,kn->mn", *["48x48xf32"] * 3)}
      return %d : {big}
    }}"""
    assert compiled(source, "neon", fallback=True, budget=Budget(nodes=1000)).ops["for"]


def test_rules_and_groups_can_be_switched_off():
    assert compiled(EXAMPLES / "neon_i8_8x8.mlir", "neon", disable=["mmla", "mmla-swapped"]).ops["sdot"]
    ops = compiled(EXAMPLES / "neon_i8_8x8.mlir", "neon", disable=["i8mm"]).ops
    assert not ops["sdot"] + ops["smmla"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(target="sme3"), "no target 'sme3'"),
        (dict(fp="loose"), "'exact' or 'fast'"),
        (dict(disable=["mmal"]), "nearest are mmla"),
        (dict(costs={"Shufle": 1}), "nearest are Shuffle"),
        (dict(costs={"Shuffle": -1}), "at least 0"),
    ],
)
def test_wrong_options_are_named(options, message):
    with pytest.raises(tilesat.TilesatError, match=message):
        tilesat.compile(kernel(""), **options)


def test_the_same_input_gives_the_same_bytes_in_any_process():
    source = EXAMPLES / "sme_i8_chain.mlir"
    command = [
        sys.executable,
        "-m",
        "tilesat",
        "compile",
        source,
        "--target",
        "sme2",
        "--emit",
        "obj",
        "--no-validate",
    ]
    cold = subprocess.run(command, capture_output=True, check=True, env=os.environ | {"PYTHONHASHSEED": "7"})
    assert {tilesat.compile(source, validate=False).emit("obj") for _ in range(2)} == {cold.stdout}
