from pathlib import Path

import pytest

from tests.rewrites.support import compiled, contract, kernel, product, with_mmla

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.mark.parametrize(
    ("signs", "mnemonic"), [("ss", "smmla"), ("uu", "ummla"), ("us", "usmmla"), ("su", "usmmla")]
)
@pytest.mark.parametrize(("target", "n"), [("neon", "4"), ("sve", "[4]")])
def test_every_pair_of_signs_has_its_instruction(target, n, signs, mnemonic):
    assert (
        compiled(product("mk,nk->mn", "4x16xi8", f"{n}x16xi8", f"4x{n}xi32", signs), target).ops[mnemonic]
        == 8
    )


@pytest.mark.parametrize("spec", ["mk,kn->mn", "km,nk->mn", "km,kn->nm", "nk,mk->mn"])
def test_indexing_maps_are_honoured(spec):
    assert with_mmla(product(spec, "8x8xi8", "8x8xi8", "8x8xi32"), "neon").ops["smmla"] == 16


def test_the_contraction_extends_by_sign_itself():
    body = f"%out = {contract('mk,nk->mn', '4x8xi8', '4x8xi8', '4x4xi32')}"
    assert with_mmla(kernel(body, "4x4xi32", a="4x8xi8", b="4x8xi8", c="4x4xi32"), "neon").ops["smmla"] == 4


def test_batch_and_second_reduction_dimensions():
    assert compiled(product("bmk,bnk->bmn", "2x4x8xi8", "2x4x8xi8", "2x4x4xi32"), "neon").ops["smmla"] == 8
    assert compiled(product("smk,snk->mn", "3x4x8xi8", "3x4x8xi8", "4x4xi32"), "neon").ops["smmla"] == 12


@pytest.mark.parametrize(("m", "n", "k"), [(1, 1, 8), (3, 5, 7), (5, 3, 12), (2, 2, 4)])
def test_odd_sizes_use_a_sum_of_products(m, n, k):
    ops = compiled(product("mk,nk->mn", f"{m}x{k}xi8", f"{n}x{k}xi8", f"{m}x{n}xi32"), "neon").ops
    assert ops["smmla"] + ops["sdot"]


def test_another_combining_kind_gets_no_matrix_instruction():
    outcome = compiled(product("mk,nk->mn", "4x8xi8", "4x8xi8", "4x4xi32", kind="maxsi"), "neon")
    assert not outcome.ops["smmla"] + outcome.ops["sdot"]
    assert "combined by maxsi" in outcome.report


def test_bfmmla_needs_the_fast_licence():
    source = product("mk,nk->mn", "4x8xbf16", "4x8xbf16", "4x4xf32")
    exact = compiled(source, "neon")
    assert not exact.ops["bfmmla"] + exact.ops["bfdot"]
    assert "--fp fast" in exact.report
    assert compiled(source, "neon", "fast").ops["bfmmla"] == 8


@pytest.mark.parametrize(
    ("name", "target", "loop"),
    [
        ("sve_i8_8x4", "sve", dict(smmla=8, load=2, load_repeated=4)),
        ("neon_i8_8x8", "neon", dict(smmla=16, load=8)),
    ],
)
def test_no_shuffle_stays_in_a_packed_loop(name, target, loop):
    assert compiled(EXAMPLES / f"{name}.mlir", target).loop == loop


@pytest.mark.parametrize(("target", "n", "blocks"), [("neon", "6", 6), ("sve", "[6]", 6), ("sve", "[2]", 2)])
def test_no_block_is_computed_beyond_the_edge(target, n, blocks):
    assert with_mmla(product("mk,nk->mn", "4x8xi8", f"{n}x8xi8", f"4x{n}xi32"), target).ops["smmla"] == blocks


@pytest.mark.parametrize("depth", ["%c4", "%k"])
def test_a_masked_bf16_contraction_keeps_bfmmla(depth):
    total = contract("mk,nk->mn", "4x4xbf16", "4x4xbf16", "4x4xf32")
    body = f"""%m = vector.create_mask %i, %c3, {depth} : vector<4x4x4xi1>
    %out = vector.mask %m {{ {total} }} : vector<4x4x4xi1> -> vector<4x4xf32>"""
    source = kernel(body, "4x4xf32", "%i: index, %k: index", a="4x4xbf16", b="4x4xbf16", c="4x4xf32")
    assert with_mmla(source, "neon", "fast").ops["bfmmla"] == 4
