import pytest

from tests.rewrites.support import compiled, contract, kernel


@pytest.mark.parametrize("kind", ["add", "mul", "minsi", "maxui", "and", "xor"])
@pytest.mark.parametrize(("target", "lanes"), [("neon", "7"), ("sve", "[6]")])
def test_masked_lanes_and_lanes_past_the_end_are_neutral(target, lanes, kind):
    body = f"""%m = vector.create_mask %n : vector<{lanes}xi1>
    %r = vector.mask %m {{ vector.reduction <{kind}>, %a, %start : vector<{lanes}xi32> into i32 }}
        : vector<{lanes}xi1> -> i32
    %out = vector.broadcast %r : i32 to vector<1xi32>"""
    assert (
        compiled(kernel(body, "1xi32", "%n: index, %start: i32", a=f"{lanes}xi32"), target).ops["reduction"]
        == 1
    )


@pytest.mark.parametrize(("target", "lanes"), [("neon", "32"), ("sve", "[32]")])
def test_a_dot_product_uses_sdot(target, lanes):
    total = contract("k,k->", f"{lanes}xi8", f"{lanes}xi8", "i32", "%a, %b, %start")
    body = f"%r = {total}\n%out = vector.broadcast %r : i32 to vector<1xi32>"
    assert (
        compiled(kernel(body, "1xi32", "%start: i32", a=f"{lanes}xi8", b=f"{lanes}xi8"), target).ops["sdot"]
        == 2
    )


@pytest.mark.parametrize(
    ("target", "shape", "dim", "left"),
    [
        ("neon", "4x64", 1, "4"),
        ("sve", "4x[8]", 1, "4"),
        ("sve", "5x[4]", 0, "[4]"),
        ("sme", "[4]x[4]", 1, "[4]"),
    ],
)
def test_rows_and_columns_fold(target, shape, dim, left):
    body = f"""%out = vector.multi_reduction <maximumf>, %a, %c [{dim}]
        : vector<{shape}xf32> to vector<{left}xf32>"""
    assert compiled(kernel(body, f"{left}xf32", a=f"{shape}xf32", c=f"{left}xf32"), target).ops["maximumf"]
