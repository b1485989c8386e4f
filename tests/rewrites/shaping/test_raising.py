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


def steps(narrow, wide, update, before=""):
    """A loop whose `update` makes `%next` from `%acc` and the widened rows `%x` and `%y`."""
    lanes = 2 if wide == "i64" else 4
    row, tile = f"vector<[{lanes}]x{wide}>", f"[{lanes}]x[{lanes}]x{wide}"
    loaded, extend = f"vector<[{lanes}]x{narrow}>", "arith.extf" if wide[0] == "f" else "arith.extsi"
    rows = "\n".join(
        f"%{x}n = vector.load %{x}s[%k, %c0] : memref<?x?x{narrow}>, {loaded}\n"
        f"%{x} = {extend} %{x}n : {loaded} to {row}"
        for x in "xy"
    )
    body = f"""{before}
    %depth = memref.dim %xs, %c0 : memref<?x?x{narrow}>
    %out = scf.for %k = %c0 to %depth step %c1 iter_args(%acc = %c) -> TILE {{
      {rows}
      {update}
      scf.yield %next : TILE
    }}""".replace("TILE", f"vector<{tile}>").replace("ROW", row)
    return kernel(body, tile, f"%xs: memref<?x?x{narrow}>, %ys: memref<?x?x{narrow}>", c=tile)


PRODUCT = "%p = vector.outerproduct %x, %y : ROW, ROW\n%next = "
NEGATED = "\n%next = vector.outerproduct %minus, %y, %acc : ROW, ROW"


@pytest.mark.parametrize(
    ("narrow", "wide", "update", "mnemonic", "loads"),
    [
        ("i8", "i32", PRODUCT + "arith.addi %p, %acc : TILE", "smopa_4way", 8),
        ("i8", "i32", PRODUCT + "arith.subi %acc, %p : TILE", "smops_4way", 8),
        ("i16", "i64", PRODUCT + "arith.subi %acc, %p : TILE", "smops_4way", 8),
        (
            "i8",
            "i32",
            "%z = arith.constant dense<0> : ROW\n%minus = arith.subi %z, %x : ROW" + NEGATED,
            "smops_4way",
            8,
        ),
        ("f16", "f32", "%minus = arith.negf %x : ROW" + NEGATED, "fmops_2way", 4),
        ("f16", "f32", PRODUCT + "arith.subf %acc, %p : TILE", "fmopa", 2),
        ("f16", "f32", PRODUCT + "arith.addf %p, %acc : TILE", "fmopa", 2),
    ],
)
def test_products_accumulate_in_place_however_they_are_added(narrow, wide, update, mnemonic, loads):
    result = compiled(steps(narrow, wide, update), "sme", "fast")
    assert (result.loop[mnemonic], result.loop["load"], result.ops["insert_tile_slice"]) == (1, loads, 0)


def test_an_accumulator_that_is_subtracted_is_not_continued():
    assert compiled(steps("i8", "i32", PRODUCT + "arith.subi %p, %acc : TILE"), "sme").ops["subi"]


@pytest.mark.parametrize(("compared", "in_za"), [("%c", True), ("%acc", False)])
def test_a_mask_from_data_is_applied_after_the_loop_if_it_never_changes(compared, in_za):
    mask = f"%m = arith.cmpi sgt, {compared}, %zero : TILE"
    update = f"""{"" if in_za else mask}
      %next = vector.mask %m {{ vector.outerproduct %x, %y, %acc : ROW, ROW }} : vector<[4]x[4]xi1> -> TILE"""
    before = f"%zero = arith.constant dense<0> : TILE\n{mask if in_za else ''}"
    assert bool(compiled(steps("i8", "i32", update, before), "sme").ops["smopa_4way"]) == in_za
