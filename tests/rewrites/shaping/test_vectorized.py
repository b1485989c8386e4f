"""All the transforms together, on what upstream's tiling and vectorization make of a matmul."""

import pytest

from tests.rewrites.shaping.shaped import Shaped
from tests.rewrites.shaping.upstream import tiled_and_vectorized
from tests.rewrites.support import compiled
from tilesat.ir.aliasing import root_of

pytestmark = pytest.mark.usefixtures("mlir")

PATTERNS = """vector.lower_masked_transfers vector.transfer_permutation_patterns vector.reduction_to_contract
vector.sink_ops vector.cast_away_vector_leading_one_dim canonicalization"""
CONTRACTIONS = " ".join(f"transform.apply_patterns.{name}" for name in PATTERNS.split())
CASES = [
    ("sme2", "f32", "f32", "[[8], [8], 1]"),
    ("sme2", "i8", "i32", "[[8], [8], 4]"),
    ("sme2", "i8", "i32", "[[4], [8], 16]"),
    ("sme", "i8", "i32", "[[4], [4], 1]"),
    ("sme", "f16", "f32", "[[4], [8], 2]"),
    ("sme", "f64", "f64", "[[4], [4], 2]"),
    ("sve", "i8", "i32", "[8, [4], 8]"),
    ("sve", "f32", "f32", "[8, [8], 1]"),
    ("neon", "i8", "i32", "[8, 8, 8]"),
    ("neon", "i8", "i32", "[4, 8, 16]"),
    ("neon", "bf16", "f32", "[8, 8, 1]"),
]


def vectorized(narrow, wide, sizes, patterns="", noalias="", shape="?x?"):
    a, c = f"memref<{shape}x{narrow}>", f"memref<{shape}x{wide}>"
    function = f"""
    func.func @f(%a: {a}, %b: {a}, %c: {c} {noalias}) {{
      linalg.matmul ins(%a, %b : {a}, {a}) outs(%c : {c})
      return
    }}"""
    return tiled_and_vectorized(function, sizes, [patterns])


@pytest.mark.parametrize("patterns", ["", CONTRACTIONS], ids=["raw", "contractions"])
@pytest.mark.parametrize(("target", "narrow", "wide", "sizes"), CASES)
def test_same_result_with_the_accumulator_in_registers(target, narrow, wide, sizes, patterns):
    shaped = Shaped(vectorized(narrow, wide, sizes, patterns, "{llvm.noalias}"), target, "fast")
    assert shaped.sums()
    assert not shaped.ops("memref.subview")
    assert not any(shaped.ops("vector.transfer_write", loop) for loop in shaped.sums())
    for m, n, k, vscale in [(9, 17, 11, 1), (17, 9, 16, 2), (3, 2, 0, 1), (3, 0, 2, 1), (2, 2, 1, 16)]:
        shaped.check((m, k), (k, n), (m, n), vscale=vscale)


@pytest.mark.parametrize(("target", "sizes"), [("sme2", "[[4], [4], 1]"), ("neon", "[4, 4, 2]")])
def test_arguments_that_overlap(target, sizes):
    shaped = Shaped(vectorized("i32", "i32", sizes), target)
    assert shaped.sums()
    square = [(6, 6)] * 3
    for view in (lambda a, b, c: (a, b, c), lambda a, b, c: (c, b, c), lambda a, b, c: (a, c, c)):
        shaped.check(*square, view=view)
    for start in (35, 36):  # The last element of a is the first of c, or just before it.
        shaped.check(
            (72,), (6, 6), (1, 1),
            view=lambda x, b, _, at=start: (x[:36].reshape(6, 6), b, x[at : at + 36].reshape(6, 6)),
        )  # fmt: skip


def test_interior_blocks_have_no_masks_on_neon():
    shaped = Shaped(vectorized("i8", "i32", "[8, 8, 8]", CONTRACTIONS, "{llvm.noalias}"), "neon")
    hottest = shaped.sums()[0]
    assert not shaped.masks(hottest)
    assert not shaped.ops("vector.mask", hottest)


def test_a_static_operand_is_packed_whatever_its_padding():
    shaped = Shaped(vectorized("i8", "i32", "[8, 8, 8]", CONTRACTIONS, "{llvm.noalias}", "32x32"), "neon")
    reads = shaped.ops("vector.transfer_read", shaped.sums()[0])
    assert any(root_of(read.one("base")).op in shaped.ops("memref.alloca") for read in reads)
    shaped.check((32, 32), (32, 32), (32, 32))


def test_a_turn_deeper_than_the_instruction_is_packed_for_the_instruction():
    source = vectorized("i8", "i32", "[[8], [8], 16]", CONTRACTIONS, "{llvm.noalias}")
    assert compiled(source, "sme2").ops["uzp1"] == 0
