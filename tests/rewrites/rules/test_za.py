import pytest

from tests.rewrites.support import compiled, kernel

TILE = "[4]x[4]xf32"


@pytest.mark.parametrize(("side", "element"), [(16, "i8"), (8, "bf16"), (4, "f32"), (2, "i64"), (1, "i128")])
def test_a_transpose_goes_through_za_and_not_the_stack(side, element):
    tile = f"[{side}]x[{side}]x{element}"
    body = f"%out = vector.transpose %a, [1, 0] : vector<{tile}> to vector<{tile}>"
    ops = compiled(kernel(body, tile, a=tile), "sme").ops
    assert ops["load_tile_slice"] == ops["store_tile_slice"] > 0
    assert not ops["alloca"] + ops["gather"]


def test_neighbouring_tiles_share_their_slice_loops():
    body = "%out = vector.transpose %a, [1, 0] : vector<[8]x[8]xf32> to vector<[8]x[8]xf32>"
    assert compiled(kernel(body, "[8]x[8]xf32", a="[8]x[8]xf32"), "sme").ops["for"] == 2


def test_packing_bytes_moves_them_as_words():
    body = """%s = vector.shape_cast %a : vector<[4]x[16]xi8> to vector<[4]x[4]x4xi8>
    %out = vector.transpose %s, [1, 0, 2] : vector<[4]x[4]x4xi8> to vector<[4]x[4]x4xi8>"""
    assert {"load-packed-rows", "store-packed-slice"} <= compiled(
        kernel(body, "[4]x[4]x4xi8", a="[4]x[16]xi8"), "sme"
    ).rules


PRODUCT = "%p = vector.outerproduct %a, %b, %c : vector<[4]xf32>, vector<[4]xf32>\n"
FACTORS = dict(a="[4]xf32", b="[4]xf32", c=TILE)


@pytest.mark.parametrize("position", ["2", "%i"])
def test_rows_and_elements_come_out_of_a_tile(position):
    body = f"""{PRODUCT}%row = vector.extract %p[{position}] : vector<[4]xf32> from vector<{TILE}>
    %one = vector.extract %p[1, {position}] : f32 from vector<{TILE}>
    %out = vector.insert %one, %row[{position}] : f32 into vector<[4]xf32>"""
    assert not compiled(kernel(body, "[4]xf32", "%i: index", **FACTORS), "sme").ops["alloca"]


@pytest.mark.parametrize("position", ["2", "%i"])
def test_a_row_goes_into_a_tile(position):
    body = f"""{PRODUCT}%q = vector.insert %a, %p[{position}] : vector<[4]xf32> into vector<{TILE}>
    %out = vector.outerproduct %b, %a, %q : vector<[4]xf32>, vector<[4]xf32>"""
    assert "insert-slice" in compiled(kernel(body, TILE, "%i: index", **FACTORS), "sme").rules


def test_a_narrowing_epilogue_runs_on_the_way_out():
    body = f"{PRODUCT}%out = arith.truncf %p : vector<{TILE}> to vector<[4]x[4]xf16>"
    ops = compiled(kernel(body, "[4]x[4]xf16", **FACTORS), "sme").ops
    assert (ops["fmopa"], ops["get_tile"], ops["for"]) == (1, 1, 2)


def test_a_row_at_a_run_time_position_among_four_tiles_moves_one_slice_of_each():
    body = """%rows = arith.minui %at, %c4 : index
    %out = scf.for %j = %c0 to %rows step %c1 iter_args(%acc = %c) -> vector<[8]x[8]xf32> {
      %i = arith.muli %j, %c2 : index
      %next = vector.insert %a, %acc[%i] : vector<[8]xf32> into vector<[8]x[8]xf32>
      scf.yield %next : vector<[8]x[8]xf32>
    }"""
    source = kernel(body, "[8]x[8]xf32", "%at: index", a="[8]xf32", c="[8]x[8]xf32")
    assert compiled(source, "sme").ops["insert_tile_slice"] == 4
