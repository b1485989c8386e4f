import pytest

from tests.rewrites.support import compiled, kernel


def broadcast_products(narrow, wide):
    """A loop of outer products, written with broadcasts, a multiply and an add."""
    row, tile, kind = f"vector<[4]x{wide}>", f"vector<[4]x[4]x{wide}>", wide[0]
    lines = []
    for x in "ab":
        lines.append(f"%{x}n = vector.load %{x}[%k, %c0] : memref<?x?x{narrow}>, vector<[4]x{narrow}>")
        lines.append(f"%{x}w = arith.ext{'f' if kind == 'f' else 'si'} %{x}n : vector<[4]x{narrow}> to {row}")
        lines.append(f"%{x}b = vector.broadcast %{x}w : {row} to {tile}")
    body = f"""%depth = memref.dim %a, %c0 : memref<?x?x{narrow}>
    %out = scf.for %k = %c0 to %depth step %c1 iter_args(%acc = %c) -> {tile} {{
      {chr(10).join(lines)}
      %at = vector.transpose %ab, [1, 0] : {tile} to {tile}
      %p = arith.mul{kind} %at, %bb : {tile}
      %next = arith.add{kind} %acc, %p : {tile}
      scf.yield %next : {tile}
    }}"""
    return kernel(
        body, f"[4]x[4]x{wide}", f"%a: memref<?x?x{narrow}>, %b: memref<?x?x{narrow}>", c=f"[4]x[4]x{wide}"
    )


@pytest.mark.parametrize(
    ("narrow", "wide", "mnemonic", "loads"), [("i8", "i32", "smopa_4way", 8), ("f16", "f32", "fmopa_2way", 4)]
)
def test_they_are_unrolled_and_fused(narrow, wide, mnemonic, loads):
    loop = compiled(broadcast_products(narrow, wide), "sme", "fast").loop
    assert (loop[mnemonic], loop["load"]) == (1, loads)


def test_exact_floats_keep_their_multiply():
    assert compiled(broadcast_products("f16", "f32"), "sme").ops["mulf"]
