import random
import re

import numpy as np
import pytest

from tests.rewrites.shaping.shaped import Shaped
from tilesat.gemm import gemm
from tilesat.ir.errors import TilesatError
from tilesat.rewrites.shaping.linalg import matmul

TARGETS = ["neon", "sve", "sme", "sme2"]
FAMILIES = ["neon", "sve", "sme2"]
TYPES = ["f32,f32,f32", "f64,f64,f64", "f16,f16,f32", "bf16,bf16,f32", "i8,i8,i32", "u8,u8,i32", "u8,i8,i32"]
ODD_TYPES = """i8,u8,i32 i16,i16,i32 i16,u16,i32 i16,i16,i64 i32,i32,i32 f16,f16,f16 i8,i16,i32 u8,i8,i16
i8,i8,i8 bf16,bf16,f32"""
ANY = ", strided<[?, ?], offset: ?>"


def kernel(op, *types, attributes=""):
    names = [f"%{name}" for name in "abc"[: len(types)]]
    arguments = ", ".join(f"{name}: {type_}" for name, type_ in zip(names, types, strict=True))
    return f"""func.func @f({arguments}) {{
      linalg.{op} {attributes} ins({", ".join(names[:-1])} : {", ".join(types[:-1])})
        outs({names[-1]} : {types[-1]})
      return
    }}"""


def maps(*results, dims="m, n, k"):
    return f"indexing_maps = [{', '.join(f'affine_map<({dims}) -> ({x})>' for x in results)}]"


def check_sizes(shaped, m, n, k, **options):
    shaped.check((m, k), (k, n), (m, n), **options)


@pytest.mark.parametrize("target", FAMILIES)
@pytest.mark.parametrize("types", TYPES)
def test_any_size(types, target):
    shaped = Shaped(gemm(types), target, "fast")
    assert "linalg" not in shaped.text
    for m, n, k in [
        (0, 3, 2),
        (3, 0, 2),
        (2, 3, 0),
        (1, 1, 1),
        (1, 19, 11),
        (10, 1, 19),
        (8, 16, 8),
        (9, 17, 11),
    ]:
        check_sizes(shaped, m, n, k)
    check_sizes(shaped, 17, 19, 9, vscale=2)
    check_sizes(shaped, 3, 5, 7, vscale=16)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("types", ODD_TYPES.split())
def test_other_types(types, target):
    check_sizes(Shaped(gemm(types), target), 9, 10, 11)


@pytest.mark.parametrize("target", FAMILIES)
@pytest.mark.parametrize("types", ["f32,f32,f32", "i8,i8,i32"])
@pytest.mark.parametrize(
    "sizes", [(1, 20, 9), (20, 1, 19), (3, 4, 1), (16, 16, 16), (5, 18, 0), (18, 3, 5), (1, 1, 1)]
)
def test_static_sizes(types, target, sizes):
    shaped = Shaped(gemm(types, *sizes), target)
    check_sizes(shaped, *sizes)
    check_sizes(shaped, *sizes, vscale=4)


@pytest.mark.parametrize("target", FAMILIES)
@pytest.mark.parametrize("types", ["i8,i8,i32", "f16,f16,f32"])
def test_operands_larger_than_the_panels(types, target, monkeypatch):
    monkeypatch.setattr(matmul, "PANEL_DEPTH", 16)
    monkeypatch.setattr(matmul, "RIGHT_BYTES", 1 << 14 if target != "neon" else 512)
    check_sizes(Shaped(gemm(types), target), 2, 40 if target == "neon" else 1100, 19)


@pytest.mark.parametrize("target", TARGETS)
def test_scratch_is_bounded_and_shared(target):
    product = "linalg.matmul ins(%a, %a : !m, !m) outs(%c : !c)\n"
    types = "!m = memref<9000x9000xi8>\n!c = memref<9000x9000xi32>\n"
    shaped = Shaped(f"{types}func.func @f(%a: !m, %c: !c) {{ {product * 3} return }}", target)
    buffers = [op.result.memref for op in shaped.ops("memref.alloca")]
    assert 0 < sum(np.prod(x.shape) * x.element.bits // 8 for x in buffers) <= 384 << 10


@pytest.mark.parametrize("target", FAMILIES)
@pytest.mark.parametrize(("narrow", "wide"), [("i8", "i32"), ("f32", "f32")])
@pytest.mark.parametrize(
    "names", [("km", "kn", "mn"), ("mk", "nk", "mn"), ("km", "nk", "mn"), ("k", "kn", "mn")]
)
def test_indexing_maps(narrow, wide, target, names):
    sizes = {"m": 10, "n": 19, "k": 13}
    types = [f"memref<{'?x' * len(x)}{y}>" for x, y in zip(names, (narrow, narrow, wide), strict=True)]
    shaped = Shaped(kernel("matmul", *types, attributes=maps(*map(", ".join, names))), target)
    shaped.check(*([sizes[name] for name in operand] for operand in names), vscale=2)


@pytest.mark.parametrize("target", FAMILIES)
@pytest.mark.parametrize(("narrow", "wide"), [("i8", "i32"), ("f32", "f32")])
def test_strides_known_at_run_time(narrow, wide, target):
    shaped = Shaped(kernel("matmul", *(f"memref<?x?x{x}{ANY}>" for x in (narrow, narrow, wide))), target)
    for view in (lambda x: x[1:10, :9], lambda x: x[::2, ::2], lambda x: x[:9, :9].T, lambda x: x[8::-1, :9]):
        shaped.check((18, 18), (18, 18), (18, 18), view=lambda *arrays, view=view: map(view, arrays))


@pytest.mark.parametrize("target", FAMILIES)
def test_column_major_operands(target):
    shaped = Shaped(kernel("matmul", *["memref<?x?xf32, strided<[1, ?]>>"] * 3), target)
    shaped.check((11, 9), (10, 11), (10, 9), view=lambda *arrays: [x.T for x in arrays])


@pytest.mark.parametrize("target", FAMILIES)
@pytest.mark.parametrize(("op", "narrow"), [("matmul", "f16"), ("matmul", "bf16"), ("matvec", "f32")])
def test_padding_keeps_negative_zero(target, op, narrow):
    ranks = (2, 2, 2) if op == "matmul" else (2, 1, 1)
    types = [f"memref<{'?x' * rank}{x}>" for rank, x in zip(ranks, (narrow, narrow, "f32"), strict=True)]
    shaped = Shaped(kernel(op, *types), target, "fast")
    a, b, c = shaped.arrays(*((3,) * rank for rank in ranks))
    a[...], b[...], c[...] = 0.0, -1.0, -0.0
    shaped.check_on([a, b, c])


@pytest.mark.parametrize("target", FAMILIES)
def test_batches(target):
    types = ["memref<?x?x?xi8>"] * 2 + ["memref<?x?x?xi32>"]
    transposed = maps("b, m, k", "b, n, k", "b, m, n", dims="b, m, n, k")
    Shaped(kernel("batch_matmul", *types), target).check((2, 9, 5), (2, 5, 10), (2, 9, 10))
    Shaped(kernel("batch_matmul", *types, attributes=transposed), target).check(
        (2, 9, 9), (2, 3, 9), (2, 9, 3)
    )


@pytest.mark.parametrize("target", FAMILIES)
@pytest.mark.parametrize(("narrow", "wide"), [("i8", "i32"), ("f32", "f32")])
@pytest.mark.parametrize(
    ("m", "n", "k"), [(8, 8, 8), (12, "?", 4), (8, 16, 1), ("?", "?", "?"), (1, 4, 8), (11, 1, 8), (3, 13, 1)]
)
def test_mmt4d(target, narrow, wide, m, n, k):
    types = [f"memref<?x?x{x}x{y}x{z}>" for x, y, z in ((m, k, narrow), (n, k, narrow), (m, n, wide))]
    shaped = Shaped(kernel("mmt4d", *types), target)
    if (m, n, k) == (8, 8, 8) or (narrow, m, n, k) == ("f32", 8, 16, 1):
        assert not shaped.ops("memref.alloca")
    m, n, k = (5 if size == "?" else size for size in (m, n, k))
    shaped.check((2, 3, m, k), (2, 3, n, k), (2, 2, m, n))


@pytest.mark.parametrize("target", FAMILIES)
@pytest.mark.parametrize(("narrow", "wide"), [("i8", "i32"), ("f32", "f32"), ("f16", "f32")])
def test_matvec(target, narrow, wide):
    vectors = (f"memref<?x{narrow}>", f"memref<?x{wide}>")
    by_rows = Shaped(kernel("matvec", f"memref<?x?x{narrow}>", *vectors), target)
    assert not by_rows.ops("memref.alloca")
    for m, k in [(0, 2), (2, 0), (1, 1), (10, 37)]:
        by_rows.check((m, k), (k,), (m,))
    by_columns = Shaped(kernel("matvec", f"memref<?x?x{narrow}, strided<[1, ?]>>", *vectors), target)
    by_columns.check((9, 21), (9,), (21,), view=lambda a, x, y: (a.T, x, y))


@pytest.mark.parametrize("target", FAMILIES)
def test_fill(target):
    for type_, shape in [("?x?xi32", (2, 23)), ("?x?xi32", (0, 2)), ("f32", ()), ("2x1x70xi8", (2, 1, 70))]:
        Shaped(kernel("fill", type_.split("x")[-1], f"memref<{type_}>"), target).check(-30, shape)
    strided = Shaped(kernel("fill", "i16", f"memref<?x?xi16{ANY}>"), target)
    for view in (lambda x: x[1:, 1:], lambda x: x[:, ::2]):
        strided.check(7, (3, 12), view=lambda value, x, view=view: (value, view(x)))


def test_an_output_that_is_an_input_is_refused():
    text = kernel("matmul", *["memref<4x4xf32>"] * 3).replace("outs(%c", "outs(%a")
    with pytest.raises(TilesatError, match=r"<input>:2:.*writes one of its inputs"):
        Shaped(text)


def test_a_generic_that_is_no_contraction_is_refused():
    with pytest.raises(TilesatError, match="compiles only as a contraction"):
        Shaped(gemm("u8,i8,i32").replace("arith.muli", "arith.subi"))


@pytest.mark.parametrize("target", FAMILIES)
@pytest.mark.parametrize("names", [("km", "kn", "mn"), ("mk", "nk", "mn"), ("mk", "kn", "mn")])
def test_one_row_or_column_at_run_time(target, names):
    types = [f"memref<?x?x{x}, strided<[?, 1]>>" for x in ("i8", "i8", "i32")]
    shaped = Shaped(kernel("matmul", *types, attributes=maps(*map(", ".join, names))), target)
    for sizes in ({"m": 1, "n": 19, "k": 21}, {"m": 19, "n": 1, "k": 21}):
        shaped.check(*([sizes[name] for name in operand] for operand in names))
        wider = ([sizes[rows], sizes[columns] + 1] for rows, columns in names)
        shaped.check(*wider, view=lambda *arrays: [x[:, :-1] for x in arrays])


def filled(text, between=""):
    """The kernel with its output filled first."""
    type_ = re.search(r"outs\(%c : (.*)\)", text)[1]
    fill = f"%x = arith.constant 3 : i32\nlinalg.fill ins(%x : i32) outs(%c : {type_})\n{between}"
    return text.replace("linalg.", f"{fill}\nlinalg.", 1)


@pytest.mark.parametrize("target", FAMILIES)
def test_a_fill_becomes_the_start_of_the_sums(target, monkeypatch):
    monkeypatch.setattr(matmul, "PANEL_DEPTH", 8)
    shaped = Shaped(filled(gemm("i8,i8,i32")), target)
    for sizes in [(9, 10, 0), (9, 10, 8), (9, 10, 19), (1, 19, 0), (9, 1, 0), (9, 1, 19)]:
        check_sizes(shaped, *sizes)
    shallow = Shaped(filled(gemm("i8,i8,i32", 16, 16, 8)), target)
    assert not any(
        op.one("base") is shallow.function.body.args[2] for op in shallow.ops("vector.transfer_read")
    )
    for inner in ("8", "?"):
        packed = Shaped(
            filled(kernel("mmt4d", *(f"memref<?x?x{inner}x{inner}x{x}>" for x in ("i8", "i8", "i32")))),
            target,
        )
        for depth in (0, 2):
            packed.check((1, depth, 8, 8), (2, depth, 8, 8), (1, 2, 8, 8))


def test_a_fill_that_is_seen_before_the_product_stays():
    between = """%c0 = arith.constant 0 : index
    %y = arith.constant 9 : i32
    memref.store %y, %c[%c0, %c0] : memref<3x3xi32>"""
    check_sizes(Shaped(filled(gemm("i8,i8,i32", 3, 3, 3), between)), 3, 3, 3)


@pytest.mark.parametrize("target", ["neon", "sme"])
@pytest.mark.parametrize(("fp", "sums"), [("exact", "f16"), ("fast", "f32")])
def test_half_precision_sums_widen_only_when_allowed(target, fp, sums):
    shaped = Shaped(gemm("f16,f16,f16"), target, fp)
    assert {op.result.vector.element.name for op in shaped.ops("vector.contract")} == {sums}
    for sizes in [(9, 17, 11), (1, 19, 11), (9, 1, 11)]:
        check_sizes(shaped, *sizes)


def test_dot_products_are_not_deepened_to_a_matrix_instruction():
    shaped = Shaped(kernel("matvec", "memref<1x?xi8>", "memref<?xi8>", "memref<1xi32>"), "neon")
    assert len(shaped.ops("vector.contract")) == 1


SUBSCRIPTS = {
    "matmul": "mk kn mn",
    "batch_matmul": "bmk bkn bmn",
    "mmt4d": "MKmk NKnk MNmn",
    "matvec": "mk k m",
}
PAIRS = ["i8 i32", "f32 f32", "f16 f32", "bf16 f32", "i16 i64", "f64 f64", "i8 i16", "i32 i8"]


def random_product(draw):
    """Its text, and for each operand the shape of an array and the step that its last axis is taken at."""
    op, (narrow, wide) = draw.choice(list(SUBSCRIPTS)), draw.choice(PAIRS).split()
    names, attributes = SUBSCRIPTS[op].split(), ""
    if "matmul" in op:
        names[:2] = [x[:-2] + x[-2:][:: draw.choice([1, -1])] for x in names[:2]]
        attributes = maps(*map(", ".join, names), dims="m, n, k" if op == "matmul" else "b, m, n, k")
    sizes = {
        x: draw.choice([0, 1, 2, 2] if x in "bMNK" else [0, 1, 1, 3, 4, 8, 9, 16, 19]) for x in "bMNKmnk"
    }
    types, shapes, steps = [], [], []
    for operand, element in zip(names, (narrow, narrow, wide), strict=True):
        inner = draw.choice([None, None, "1", "?"])
        layout = f", strided<[{'?, ' * (len(operand) - 1)}{inner}], offset: ?>" if inner else ""
        types.append(
            f"memref<{''.join(draw.choice(['?x', f'{sizes[x]}x']) for x in operand)}{element}{layout}>"
        )
        steps.append(draw.choice([1, 2]) if inner == "?" else 1)
        shapes.append([*(sizes[x] for x in operand[:-1]), sizes[operand[-1]] * steps[-1]])
    text = kernel(op, *types, attributes=attributes)
    return filled(text) if wide == "i32" and draw.random() < 0.5 else text, shapes, steps


@pytest.mark.parametrize("seed", range(40))
def test_random_products(seed):
    draw = random.Random(seed)
    text, shapes, steps = random_product(draw)
    Shaped(text, draw.choice(TARGETS), draw.choice(["exact", "fast"])).check(
        *shapes,
        vscale=draw.choice([1, 2, 16]),
        view=lambda *arrays: [x[..., ::step] for x, step in zip(arrays, steps, strict=True)],
    )
