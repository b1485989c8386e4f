"""However a sum over packed blocks is written, its loop is the same loads and matrix instructions."""

from functools import cache, reduce

import pytest

from tests.rewrites.spelling import Loop
from tests.rewrites.support import compiled

BLOCKS = {
    "neon i8": (4, 8, 8, "i8", "i32"),
    "neon bf16": (4, 4, 4, "bf16", "f32"),
    "sve i8": (4, [4], 8, "i8", "i32"),
    "sme2 i8": ([8], [8], 4, "i8", "i32"),
    "sme f16": ([4], [8], 2, "f16", "f32"),
}


def plain(s, x, y):
    return s.contract("mk,nk->mn", x, y, s.c)


def reduced_along_the_middle(s, x, y):
    return s.reduce(s.arith("mul", *(s.transpose(cube, 0, 2, 1) for cube in s.cubes(x, y))), s.c, 1)


def product_transposed_then_reduced(s, x, y):
    return s.reduce(s.transpose(s.arith("mul", *s.cubes(x, y)), 2, 0, 1), s.c, 0)


def transposed_accumulator(s, x, y):
    return s.transpose(s.contract("nk,mk->nm", y, x, s.transpose(s.c, 1, 0)), 1, 0)


def unit_batch(s, x, y):
    return s.reshape(s.contract("bmk,bnk->bmn", *(s.broadcast(v, 1) for v in (x, y, s.c))), s.m, s.n)


def two_reduced_dimensions(s, x, y):
    return s.contract("mjk,njk->mn", s.reshape(x, s.m, 2, s.k // 2), s.reshape(y, s.n, 2, s.k // 2), s.c)


def outer_products(s, x, y):
    return s.outer_products(x, y, s.c)


def products_added_in_turn(s, x, y):
    products = s.transpose(s.arith("mul", *s.cubes(x, y)), 2, 0, 1)
    return reduce(lambda acc, k: s.arith("add", acc, s.row(products, k)), range(s.k), s.c)


@cache
def hot_loop(block, spelling):
    s = Loop(*BLOCKS[block])
    return compiled(s.source(spelling(s, s.extend(s.a), s.extend(s.b))), block.split()[0], "fast").loop


@pytest.mark.parametrize("block", BLOCKS)
@pytest.mark.parametrize(
    "spelling",
    [
        reduced_along_the_middle,
        product_transposed_then_reduced,
        transposed_accumulator,
        unit_batch,
        two_reduced_dimensions,
        outer_products,
        products_added_in_turn,
    ],
)
def test_the_loop_is_that_of_the_plain_contraction(block, spelling):
    assert all("load" in name or "mmla" in name or "mopa" in name for name in hot_loop(block, plain))
    assert hot_loop(block, spelling) == hot_loop(block, plain)
