import pytest

from tests.rewrites.support import compiled, contract, kernel


def products(spec, a, b, c):
    return kernel("%out = " + contract(spec, a, b, c), c, a=a, b=b, c=c)


@pytest.mark.parametrize(("spec", "a"), [("km,kn->mn", "4x4xf32"), ("mk,kn->mn", "4x4xf32")])
def test_one_load_serves_four_multiplies(spec, a):
    ops = compiled(products(spec, a, "4x[4]xf32", "4x[4]xf32"), "sve").ops
    assert (ops["fmla_lane"], ops["load_repeated"]) == (16, 4)


def test_dot_products_by_lane():
    assert compiled(products("mk,nk->mn", "4x4xi8", "[4]x4xi8", "4x[4]xi32"), "sve").ops["sdot_lane"] == 4
