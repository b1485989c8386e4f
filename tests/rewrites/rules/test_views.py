import pytest

from tests.rewrites.support import compiled, kernel

# The result's type, the input's, and the body. {n} is a length that may be scalable.
SHAPES = [
    ("{n}x4xi16", "4x{n}xi16", "%out = vector.transpose %a, [1, 0] : vector<4x{n}xi16> to vector<{n}x4xi16>"),
    ("3x{n}xf64", "{n}xf64", "%out = vector.broadcast %a : vector<{n}xf64> to vector<3x{n}xf64>"),
    ("{n}x3xi32", "{n}x1xi32", "%out = vector.broadcast %a : vector<{n}x1xi32> to vector<{n}x3xi32>"),
    ("{nn}xi8", "{n}x2xi8", "%out = vector.shape_cast %a : vector<{n}x2xi8> to vector<{nn}xi8>"),
    ("{nn}xf32", "2x{n}xf32", "%out = vector.shape_cast %a : vector<2x{n}xf32> to vector<{nn}xf32>"),
    ("{nn}xf16", "{n}xf16", "%out = vector.interleave %a, %a : vector<{n}xf16> -> vector<{nn}xf16>"),
    ("{n}xi32", "{nn}xi32", "%even, %out = vector.deinterleave %a : vector<{nn}xi32> -> vector<{n}xi32>"),
    (
        "4x{n}xi32",
        "4x{n}xi32",
        """%s = vector.extract_strided_slice %a {{offsets = [1], sizes = [2], strides = [1]}}
            : vector<4x{n}xi32> to vector<2x{n}xi32>
        %out = vector.insert_strided_slice %s, %a {{offsets = [2, 0], strides = [1, 1]}}
            : vector<2x{n}xi32> into vector<4x{n}xi32>""",
    ),
    (
        "{n}xi32",
        "{n}xi32",
        """%s = vector.step : vector<{n}xindex>
        %t = arith.index_cast %s : vector<{n}xindex> to vector<{n}xi32>
        %m = arith.cmpi ult, %a, %t : vector<{n}xi32>
        %out = arith.select %m, %a, %t : vector<{n}xi1>, vector<{n}xi32>""",
    ),
]


@pytest.mark.parametrize(("out", "a", "body"), SHAPES, ids=[f"{a} to {out}" for out, a, _ in SHAPES])
@pytest.mark.parametrize(("target", "n"), [("neon", 4), ("neon", 6), ("sve", 8), ("sme2", 4)])
def test_shape_ops_need_no_fallback(target, n, out, a, body):
    sizes = dict(n=n, nn=2 * n) if target == "neon" else dict(n=[n], nn=[2 * n])
    outcome = compiled(kernel(body.format(**sizes), out.format(**sizes), a=a.format(**sizes)), target)
    assert "cover-write" in outcome.rules


def test_a_4x4_transpose_is_eight_zips():
    body = "%out = vector.transpose %a, [1, 0] : vector<4x4xf32> to vector<4x4xf32>"
    assert compiled(kernel(body, "4x4xf32", a="4x4xf32"), "neon").ops["shuffle"] == 8


def test_lanes_beyond_the_shape_do_not_divide_by_zero():
    body = """%one = arith.constant dense<1> : vector<3xi32>
    %odd = arith.ori %b, %one : vector<3xi32>
    %out = arith.divui %a, %odd : vector<3xi32>"""
    assert compiled(kernel(body, "3xi32", a="3xi32", b="3xi32"), "neon").ops["select"] == 1
