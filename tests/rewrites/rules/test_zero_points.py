import pytest

from tests.rewrites.support import compiled, contract, kernel

POINTS = {
    "i32": ("%{0}z = vector.broadcast %{0}_point : i32 to vector<4x8xi32>", "i32"),
    "i8": (
        """%{0}z8 = vector.broadcast %{0}_point : i8 to vector<4x8xi8>
        %{0}z = arith.extsi %{0}z8 : vector<4x8xi8> to vector<4x8xi32>""",
        "i8",
    ),
    "per channel": (
        """%{0}zt = vector.broadcast %z : vector<4xi32> to vector<8x4xi32>
        %{0}z = vector.transpose %{0}zt, [1, 0] : vector<8x4xi32> to vector<4x8xi32>""",
        "i32",
    ),
}


@pytest.mark.parametrize("extension", ["extsi", "extui"])
@pytest.mark.parametrize("point", POINTS)
def test_operands_stay_narrow(point, extension):
    lines, type_ = POINTS[point]
    side = f"""{lines}
    %{{0}}w = arith.{extension} %{{0}} : vector<4x8xi8> to vector<4x8xi32>
    %{{0}}d = arith.subi %{{0}}w, %{{0}}z : vector<4x8xi32>
    """
    total = contract("mk,nk->mn", "4x8xi32", "4x8xi32", "4x4xi32", "%ad, %bd, %c")
    scalars = f"%a_point: {type_}, %b_point: {type_}"
    body = f"{side.format('a')}{side.format('b')}%out = {total}"
    ops = compiled(
        kernel(body, "4x4xi32", scalars, a="4x8xi8", b="4x8xi8", c="4x4xi32", z="4xi32"), "neon"
    ).ops
    assert sum(count for name, count in ops.items() if "mmla" in name or "dot" in name) >= 4
    assert ops["muli"] <= 16  # Product by product, it takes 32.
