import pytest

from tests.rewrites.support import compiled, contract, kernel


def copy(source, target, vector, rank=1):
    origin = ", ".join(["%c0"] * rank)
    body = f"""%pad = arith.constant 7 : i32
    %v = vector.transfer_read %from[{origin}], %pad : {source}, vector<{vector}>
    vector.transfer_write %v, %to[{origin}] : vector<{vector}>, {target}"""
    return kernel(body, scalars=f"%from: {source}, %to: {target}")


@pytest.mark.parametrize("target", ["sve", "sme"])
def test_every_other_element_is_a_masked_load(target):
    strided = "memref<?xi32, strided<[2]>>"
    assert {"load-every-other", "store-every-other"} <= compiled(
        copy(strided, strided, "[4]xi32"), target
    ).rules


@pytest.mark.parametrize(("target", "lanes"), [("neon", "4"), ("sve", "[4]"), ("sme", "[4]")])
def test_any_stride_and_padding(target, lanes):
    strided = "memref<?x?xi32, strided<[?, ?], offset: ?>>"
    assert compiled(copy(strided, strided, f"3x{lanes}xi32", rank=2), target).ops["scatter"] == 3


def test_a_row_major_operand_is_gathered_in_whole_runs():
    body = f"""%pad = arith.constant 0 : i8
    %b = vector.transfer_read %rows[%c0, %c0], %pad {{in_bounds = [true, true]}}
        : memref<?x?xi8>, vector<[4]x8xi8>
    %out = {contract("mk,nk->mn", "4x8xi8", "[4]x8xi8", "4x[4]xi32")}"""
    outcome = compiled(kernel(body, "4x[4]xi32", "%rows: memref<?x?xi8>", a="4x8xi8", c="4x[4]xi32"), "sve")
    assert "gather-runs" in outcome.rules
    assert "gather" not in outcome.rules


@pytest.mark.parametrize(("target", "shape"), [("neon", "3x5"), ("sve", "2x[6]"), ("sme2", "[4]x[8]")])
def test_a_mask_that_is_no_box(target, shape):
    body = f"""%zero = arith.constant dense<0> : vector<{shape}xi32>
    %pad = arith.constant 5 : i32
    %m = arith.cmpi sgt, %a, %zero : vector<{shape}xi32>
    %v = vector.transfer_read %b[%c0, %c0], %pad, %m {{in_bounds = [true, true]}}
        : memref<?x?xi32>, vector<{shape}xi32>
    vector.transfer_write %v, %to[%c0, %c0], %m {{in_bounds = [true, true]}}
        : vector<{shape}xi32>, memref<?x?xi32>"""
    source = kernel(
        body, scalars="%b: memref<?x?xi32>, %to: memref<?x?xi32> {llvm.noalias}", a=f"{shape}xi32"
    )
    assert {"load-masked", "store-masked"} <= compiled(source, target).rules


@pytest.mark.parametrize("depth", [3, 5, 7])
def test_short_odd_rows_are_looked_up_in_one_load(depth):
    a, b, c = f"4x{depth}xi8", f"[4]x{depth}xi8", "4x[4]xi32"
    ops = compiled(kernel("%out = " + contract("mk,nk->mn", a, b, c), c, a=a, b=b, c=c), "sve").ops
    assert ops["tbl"]
    assert not ops["gather"]
