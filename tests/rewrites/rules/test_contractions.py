import pytest

from tests.rewrites.support import compiled, contract, kernel, with_mmla

BLOCKS = dict(a="4x8xi8", b="4x8xi8", c="4x4xi32")
SUM = "%out = " + contract("mk,nk->mn", "4x8xi32", "4x8xi32", "4x4xi32", "%x, %y, %c")


def twice(name, result, first, second):
    return f"""
    %{name}16 = arith.{first} %{name} : vector<4x8xi8> to vector<4x8xi16>
    %{result} = arith.{second} %{name}16 : vector<4x8xi16> to vector<4x8xi32>
    """


@pytest.mark.parametrize(
    ("first", "second", "mnemonic"),
    [("extsi", "extsi", "smmla"), ("extui", "extsi", "ummla"), ("extui", "extui", "ummla")],
)
def test_extensions_through_i16(first, second, mnemonic):
    body = twice("a", "x", first, second) + twice("b", "y", first, second) + SUM
    assert with_mmla(kernel(body, "4x4xi32", **BLOCKS), "neon").ops[mnemonic] == 4


def test_a_zero_extension_of_a_sign_extension_is_no_8_bit_operand():
    body = twice("a", "x", "extsi", "extui") + twice("b", "y", "extsi", "extui") + SUM
    ops = with_mmla(kernel(body, "4x4xi32", **BLOCKS), "neon").ops
    assert not any("mmla" in name or "dot" in name for name in ops)


def multiply_and_reduce(element, extension, narrow):
    return f"""
    %aw = arith.{extension} %a : vector<4x8x{narrow}> to vector<4x8x{element}>
    %bw = arith.{extension} %b : vector<4x8x{narrow}> to vector<4x8x{element}>
    %ab = vector.broadcast %aw : vector<4x8x{element}> to vector<4x4x8x{element}>
    %at = vector.transpose %ab, [1, 0, 2] : vector<4x4x8x{element}> to vector<4x4x8x{element}>
    %bb = vector.broadcast %bw : vector<4x8x{element}> to vector<4x4x8x{element}>
    %p = arith.mul{element[0]} %at, %bb : vector<4x4x8x{element}>
    """


def test_a_multiply_and_a_reduction_are_a_contraction():
    body = multiply_and_reduce("i32", "extsi", "i8")
    body += "%out = vector.multi_reduction <add>, %p, %c [2] : vector<4x4x8xi32> to vector<4x4xi32>"
    assert with_mmla(kernel(body, "4x4xi32", **BLOCKS), "neon").ops["smmla"] == 4


def test_products_in_i16_widen_first():
    body = multiply_and_reduce("i16", "extsi", "i8")
    body += """%q = arith.extsi %p : vector<4x4x8xi16> to vector<4x4x8xi32>
    %out = vector.multi_reduction <add>, %q, %c [2] : vector<4x4x8xi32> to vector<4x4xi32>"""
    assert with_mmla(kernel(body, "4x4xi32", **BLOCKS), "neon").ops["smmla"] == 4


def test_unsigned_products_that_overflow_a_signed_i16_do_not():
    body = multiply_and_reduce("i16", "extui", "i8")
    body += """%q = arith.extsi %p : vector<4x4x8xi16> to vector<4x4x8xi32>
    %out = vector.multi_reduction <add>, %q, %c [2] : vector<4x4x8xi32> to vector<4x4xi32>"""
    assert not with_mmla(kernel(body, "4x4xi32", **BLOCKS), "neon").ops["ummla"]


@pytest.mark.parametrize(
    ("flags", "fp", "fused"), [("", "exact", 0), ("", "fast", 1), ("fastmath<contract>", "exact", 1)]
)
def test_a_multiply_and_an_add_fuse_only_with_leave(flags, fp, fused):
    body = f"%p = arith.mulf %a, %b {flags} : vector<4xf32>\n%out = arith.addf %p, %c {flags} : vector<4xf32>"
    assert compiled(kernel(body, "4xf32", a="4xf32", b="4xf32", c="4xf32"), "neon", fp).ops["fma"] == fused
