import numpy as np
import pytest

import tilesat
from tests.rewrites.support import compiled, contract, kernel, product
from tilesat.sim import Machine


@pytest.mark.parametrize(
    ("m", "n", "tiles"),
    [("[8]", "[8]", 4), ("[6]", "[4]", 2), ("[2]", "[2]", 1), ("4", "[8]", 2), ("[4]", "[12]", 3)],
)
def test_any_shape_splits_into_tiles(m, n, tiles):
    body = "%out = " + contract("km,kn->mn", f"16x{m}xf32", f"16x{n}xf32", f"{m}x{n}xf32")
    source = kernel(body, f"{m}x{n}xf32", a=f"16x{m}xf32", b=f"16x{n}xf32", c=f"{m}x{n}xf32")
    assert compiled(source, "sme").ops["fmopa"] == 16 * tiles


@pytest.mark.parametrize("signs", ["ss", "su", "us", "uu"])
def test_a_packed_contraction_needs_no_zip(signs):
    ops = compiled(product("mk,nk->mn", "[4]x4xi8", "[4]x4xi8", "[4]x[4]xi32", signs), "sme").ops
    assert ops[f"{signs if signs[0] != signs[1] else signs[0]}mopa_4way"] == 1
    assert not any("zip" in name for name in ops)


def test_a_negated_operand_subtracts():
    body = """%n = arith.negf %a : vector<[4]xf32>
    %out = vector.outerproduct %n, %b, %c : vector<[4]xf32>, vector<[4]xf32>"""
    outcome = compiled(kernel(body, "[4]x[4]xf32", a="[4]xf32", b="[4]xf32", c="[4]x[4]xf32"), "sme")
    assert "absorb-left-negation" in outcome.rules
    assert not outcome.ops["negf"]


def test_a_product_without_accumulator_keeps_the_sign_of_zero():
    body = "%out = vector.outerproduct %a, %b : vector<[4]xf32>, vector<[4]xf32>"
    module = tilesat.compile(kernel(body, "[4]x[4]xf32", a="[4]xf32", b="[4]xf32"), "sme").module
    out = np.ones((4, 4), np.float32)
    Machine(module).call("kernel", np.zeros(4, np.float32), -np.ones(4, np.float32), out)
    assert np.signbit(out).all()
    assert not out.any()


def test_a_tile_times_a_tile_is_a_loop_of_outer_products():
    tile = "[4]x[4]xf32"
    source = kernel("%out = " + contract("mk,kn->mn", tile, tile, tile), tile, a=tile, b=tile, c=tile)
    assert compiled(source, "sme").ops["fmopa"] == 1
