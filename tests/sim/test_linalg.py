import numpy as np
import pytest

from tests.sim.snippets import machine
from tilesat.sim import UndefinedError

TRANSPOSED = (
    "indexing_maps = [" + ", ".join(f"affine_map<(m, n, k) -> ({x})>" for x in ("k, m", "n, k", "m, n")) + "]"
)


def product(op, subscripts, narrow="i8", wide="i32", region=""):
    ranks = map(len, subscripts.replace("->", ",").split(","))
    a, b, c = (
        f"memref<{'?x' * rank}{element}>" for rank, element in zip(ranks, (narrow, narrow, wide), strict=True)
    )
    return machine(
        f"(%a: {a}, %b: {b}, %c: {c})", f"linalg.{op} ins(%a, %b : {a}, {b}) outs(%c : {c}) {region}"
    )


def operands(rng, subscripts, k=5):
    sizes = {"m": 3, "n": 4, "k": k, "b": 2, "M": 2, "N": 1, "K": 3}
    a, b, c = (
        rng.integers(-128, 128, [sizes[dim] for dim in each])
        for each in subscripts.replace("->", ",").split(",")
    )
    return a.astype(np.int8), b.astype(np.int8), c.astype(np.int32)


@pytest.mark.parametrize("k", [0, 1, 5])
@pytest.mark.parametrize(
    ("op", "subscripts"),
    [
        ("matmul", "mk,kn->mn"),
        (f"matmul {TRANSPOSED}", "km,nk->mn"),
        ("matmul {cast = #linalg.type_fn<cast_unsigned>}", "mk,kn->mn"),
        ("batch_matmul", "bmk,bkn->bmn"),
        ("mmt4d", "MKmk,NKnk->MNmn"),
        ("matvec", "mk,k->m"),
    ],
)
def test_named_products(rng, op, subscripts, k):
    a, b, c = operands(rng, subscripts, k)
    wanted = c + np.einsum(
        subscripts, *(x.view("u1" if "unsigned" in op else "i1").astype(int) for x in (a, b))
    )
    product(op, subscripts).call("f", a, b, c)
    assert c.tolist() == wanted.tolist()


def test_a_generic_op_runs_its_body(rng):
    body = """{ ^body(%x: i8, %y: i8, %sum: i32):
        %u = arith.extui %x : i8 to i32
        %s = arith.extsi %y : i8 to i32
        %three = arith.index_cast %c3 : index to i32
        %p = arith.muli %u, %s : i32
        %q = arith.addi %p, %three : i32
        %r = arith.maxsi %sum, %q : i32
        linalg.yield %r : i32 }"""
    op = f'generic {{{TRANSPOSED}, iterator_types = ["parallel", "parallel", "reduction"]}}'
    a, b, c = operands(rng, "km,nk->mn")
    wanted = np.maximum(c, np.einsum("km,nk->mnk", a.view("u1").astype(int), b.astype(int)).max(axis=2) + 3)
    product(op, "km,nk->mn", region=body).call("f", a, b, c)
    assert c.tolist() == wanted.tolist()


def test_float_sums_are_fused():
    a, c = np.float32([[1 + 2**-12]]), np.float32([[-1]])
    product("matmul", "mk,kn->mn", "f32", "f32").call("f", a, a, c)
    assert c.tolist() == [[2**-11 + 2**-24]]


def test_disagreeing_sizes_and_an_overlapping_output_are_undefined():
    runner, square = product("matmul", "mk,kn->mn", "f32", "f32"), np.ones((2, 2), np.float32)
    with pytest.raises(UndefinedError, match="sizes disagree"):
        runner.call("f", square, np.ones((3, 2), np.float32), square.copy())
    with pytest.raises(UndefinedError, match="overlaps an input"):
        runner.call("f", square, square.copy(), square)
