"""What the parser makes of text, and where it points when it cannot."""

import pytest

from tilesat.ir import generic_attributes, parse, to_text
from tilesat.ir.attributes import UNIT, AffineMap, Constant, Verbatim
from tilesat.ir.errors import TilesatError
from tilesat.ir.types import F32, Dim, VectorType

ARGUMENTS = "%m: memref<?x?xf32>, %i: index, %x: f32, %v: vector<4xf32>, %t: vector<[4]x[4]xf32>"


def function(body):
    return f"func.func @f({ARGUMENTS}) {{\n{body}\nreturn\n}}"


def first_op(body):
    return parse(function(body), allow_unregistered=True).body.ops[0].body.ops[0]


@pytest.mark.parametrize(
    ("text", "attrs"),
    [
        ("arith.cmpi slt, %i, %i : index", {"predicate": "slt"}),
        ("arith.addf %x, %x fastmath<nnan, nsz> : f32", {"fastmath": frozenset({"nnan", "nsz"})}),
        ("arith.addf %x, %x fastmath<none> : f32", {}),
        ("arith.constant -0.0 : f32", {"value": Constant(F32, (0x80000000,))}),
        (
            "arith.constant dense<[1.0, 1.0]> : vector<2xf32>",
            {"value": Constant(VectorType((Dim(2),), F32), (0x3F800000,))},
        ),
        ("vector.extract %t[2, %i] : f32 from vector<[4]x[4]xf32>", {"static_position": (2, None)}),
        ("vector.outerproduct %v, %v : vector<4xf32>, vector<4xf32>", {"kind": "add"}),
        (
            "vector.transfer_read %m[%i, %i], %x : memref<?x?xf32>, vector<4xf32>",
            {"permutation_map": AffineMap.selecting(2, (1,)), "in_bounds": (False,)},
        ),
        (
            "arm_sme.extract_tile_slice %t[%i] {tile_id = 3 : i32}"
            " : vector<[4]xf32> from vector<[4]x[4]xf32>",
            {"layout": "horizontal", "tile_id": 3},
        ),
        ("vector.vscale {a, b = #other.c<1>}", {"a": UNIT, "b": Verbatim("#other.c<1>")}),
    ],
)
def test_attributes_take_their_plain_forms(text, attrs):
    assert first_op(text).attrs == attrs


@pytest.mark.parametrize(
    ("layout", "strides"),
    [
        ("(i, j) -> (i * 8 + j + 3)", "[8, 1], offset: 3"),
        ("(i, j)[s, t] -> (i * t + s + j * 2)", "[?, 2], offset: ?"),
        ("(i, j) -> ((i * 4 + j) * 2)", "[8, 2]"),
    ],
)
def test_an_affine_layout_is_read_as_its_strides(layout, strides):
    mapped = first_op(f"ub.poison : memref<4x4xf32, affine_map<{layout}>>")
    assert str(mapped.result.type) == f"memref<4x4xf32, strided<{strides}>>"


def test_plain_attributes_can_be_spelled_again():
    assert generic_attributes(first_op("arith.cmpi slt, %i, %i : index")) == {"predicate": "2 : i64"}
    product = first_op("vector.outerproduct %v, %v : vector<4xf32>, vector<4xf32>")
    assert generic_attributes(product) == {"kind": "#vector.kind<add>"}


def test_operands_are_grouped_in_declared_order_whatever_the_syntax():
    op = first_op("vector.store %v, %m[%i, %i] : memref<?x?xf32>, vector<4xf32>")
    assert (op.one("valueToStore").name, op.one("base").name, op.sizes) == ("v", "m", (1, 1, 2))


def test_aliases_are_expanded_inside_what_is_only_carried():
    text = '!v = vector<4xf32>\n#n = [3]\n"other.op"() {a = #other.b<!v, #n, "#n">} : () -> ()'
    assert '#other.b<vector<4xf32>, [3], "#n">' in to_text(parse(text, allow_unregistered=True))


def test_an_unknown_op_may_hold_functions():
    text = '"other.module"() ({\nfunc.func @f() { func.call @f() : () -> ()\nreturn }\n}) : () -> ()'
    assert "func.call @f()" in to_text(parse(text, allow_unregistered=True))


def test_an_error_shows_its_line_and_a_caret():
    with pytest.raises(TilesatError) as raised:
        parse(function("  %0 = arith.addf %x, %y : f32"), "kernel.mlir")
    assert str(raised.value).splitlines() == [
        "kernel.mlir:2:23: error: %y is not defined",
        "  %0 = arith.addf %x, %y : f32",
        "                      ^",
    ]


@pytest.mark.parametrize(
    ("text", "culprit", "message"),
    [
        ("%0 = arith.cmpf oeq, %x, %x : f64", "f64", "%x has the type f32, not f64"),
        ("%x = vector.vscale", "%x", "%x is defined twice"),
        ("%0, %1 = vector.vscale", "vector", "has 1 results, but 2 are named"),
        ("%0 = arith.constant 300 : i8", "300", "out of range for i8"),
        ("%0 = arith.constant 1 : f32", "1", "needs a decimal point"),
        ("%0 = arith.constant dense<[1, 2]> : vector<3xi8>", "dense", "do not have the shape"),
        ("%0 = arith.cmpi less, %i, %i : index", "less", "must be one of eq, ne"),
        ("%0 = ub.poison : f8E4M3FN", "f8", "is not supported"),
        ("%0 = ub.poison : !missing", "!", "alias !missing is not defined"),
        ("%0 = ub.poison : memref<4xf32, affine_map<(i) -> (i mod 2)>>", "memref", "a stride for each"),
        ("%0 = affine.apply affine_map<(i) -> (i * i)>(%i)", "*", "to be affine"),
        ('vector.print str "open', '"', "has no end"),
        ("affine.for %j = 0 to 4 { }", "affine", "mlir-opt --lower-affine"),
        ("cf.br ^nowhere", "^", "is not defined"),
        ('"other.op"() : () -> ()', '"', "with --allow-unregistered-dialect"),
        ("gpu.barrier", "gpu", "in generic form"),
        ("vector.splat %x : vector<4xf32>", "vector", "the vector dialect of MLIR 22 has none"),
        ("arm_sme.intr.cntsd", "arm", "only the generic form"),
    ],
)
def test_errors_point_at_their_cause(text, culprit, message):
    with pytest.raises(TilesatError, match=message) as raised:
        parse(function(text))
    assert raised.value.location[1:3] == (2, text.index(culprit) + 1)


def test_a_named_linalg_op_may_not_hide_another_meaning_in_its_region():
    types = "memref<?x?xf32>"
    text = to_text(parse(function(f"linalg.matmul ins(%m, %m : {types}, {types}) outs(%m : {types})")), True)
    assert parse(text).body.ops[0].body.ops[0].regions == []
    with pytest.raises(TilesatError, match="not the one its name and attributes imply"):
        parse(text.replace("arith.addf", "arith.subf"))


def test_a_bare_print_does_not_take_the_next_result():
    module = parse(function("vector.print\n%y = arith.negf %x : f32\nvector.print %y : f32"))
    assert [len(op.operands) for op in module.walk() if op.name == "vector.print"] == [0, 1]
    assert "vector.print punctuation <newline>" in to_text(module)
