import pytest

from tests.passes.support import MATRIX, TILE, converted, counts, named
from tilesat.ir import parse, to_text

TO_SME, TO_SCF = "--convert-vector-to-arm-sme", "--convert-arm-sme-to-scf"
INSIDE = "{in_bounds = [true, true]}"


def function(body, memref=MATRIX):
    return f"""func.func @f(%a: {memref}, %t: {TILE}, %v: vector<[4]xf32>, %x: f32, %m: index, %n: index,
                            %any: vector<[4]x[4]xi1>) -> {TILE} {{
      %c0 = arith.constant 0 : index
      %box = vector.create_mask %m, %n : vector<[4]x[4]xi1>
      {body}
      return %r : {TILE}
    }}"""


def read(name="%r", tail="", memref=MATRIX):
    return f"{name} = vector.transfer_read %a[%c0, %c0], %x{tail} {INSIDE} : {memref}, {TILE}\n"


TURN = f"%r = vector.transpose %s, [1, 0] : {TILE} to {TILE}"
WRITE = f"vector.transfer_write %t, %a[%c0, %c0] {INSIDE} : {TILE}, {MATRIX}\n"


@pytest.mark.parametrize("mask", ["", ", %box", ", %any"])
def test_a_transposed_read_is_one_vertical_load(mask):
    result = converted(function(read("%s", mask) + TURN), TO_SME)
    (load,) = named(result, "arm_sme.tile_load")
    assert load.attrs["layout"] == "vertical" and bool(load.maybe("mask")) == bool(mask)
    assert not counts(result)["scf.for"]


def test_a_read_stays_before_a_write():
    result = converted(function(read("%s") + WRITE + TURN), TO_SME)
    order = [op.name for op in result.walk() if op.name.startswith("arm_sme.tile_")]
    assert order == ["arm_sme.tile_load", "arm_sme.tile_store"]


def test_what_no_rule_reaches_stays_as_it_came():
    product = "vector.outerproduct %v, %v, %t : vector<[4]xf32>, vector<[4]xf32>"
    text = f"""func.func @f(%t: {TILE}, %v: vector<[4]xf32>, %any: vector<[4]x[4]xi1>) -> {TILE} {{
      %unused = arith.addf %v, %v : vector<[4]xf32>
      %p = vector.mask %any {{ {product} }} : vector<[4]x[4]xi1> -> {TILE}
      %r = math.exp %p : {TILE}
      return %r : {TILE}
    }}"""
    assert to_text(converted(text, TO_SME)) == to_text(parse(text))


def test_a_read_is_converted_though_its_user_cannot_be():
    body = read("%s") + f"%r = arith.select %any, %s, %t : vector<[4]x[4]xi1>, {TILE}"
    found = counts(converted(function(body), TO_SME))
    assert (found["arm_sme.tile_load"], found["arith.select"]) == (1, 1)


def test_an_inner_stride_never_becomes_a_tile_load():
    strided = "memref<?x?xf32, strided<[?, 2]>>"
    found = counts(converted(function(read(memref=strided), strided), TO_SME))
    assert not found["arm_sme.tile_load"] and not found["arm_sme.load_tile_slice"]


@pytest.mark.parametrize(
    "row",
    [
        f"vector.extract %t[%m] : vector<[4]xf32> from {TILE}",
        f"arm_sme.extract_tile_slice %t[%m] layout<vertical> : vector<[4]xf32> from {TILE}",
    ],
)
def test_a_slice_is_stored_straight_from_its_tile(row):
    body = f"""%row = {row}
      vector.transfer_write %row, %a[%c0, %c0] {{in_bounds = [true]}} : vector<[4]xf32>, {MATRIX}
      %r = arith.constant dense<0.0> : {TILE}"""
    found = counts(converted(function(body), TO_SME))
    assert found["arm_sme.store_tile_slice"] == found["arm_sme.zero"] == 1
    assert not found["arm_sme.extract_tile_slice"]


def test_a_tile_prints_by_rows():
    found = counts(converted(function(f"vector.print %t : {TILE}\n" + read()), TO_SME))
    assert found["arm_sme.extract_tile_slice"] == found["scf.for"] == 1


@pytest.mark.parametrize("layout", ["", " layout<vertical>"])
@pytest.mark.parametrize("mask", ["", ", %x, %box"])
def test_tile_transfers_become_slice_loops_in_the_same_tile(layout, mask):
    tail = f"{layout} {{tile_id = 2 : i32}} : {MATRIX}, {TILE}"
    text = f"""func.func @f(%a: {MATRIX}, %b: {MATRIX}, %x: f32, %m: index, %n: index) {{
      %c0 = arith.constant 0 : index
      %box = vector.create_mask %m, %n : vector<[4]x[4]xi1>
      %r = arm_sme.tile_load %a[%c0, %c0]{mask}{tail}
      arm_sme.tile_store %r, %b[%c0, %c0]{tail}
      return
    }}"""
    result = converted(text, TO_SCF)
    assert counts(result)["scf.for"] == 2
    assert {op.attrs["tile_id"] for op in result.walk() if op.name.startswith("arm_sme.")} == {2}


@pytest.mark.parametrize(("element", "side"), [("i8", 16), ("f16", 8), ("f64", 2), ("i128", 1)])
def test_an_argument_is_inserted_as_a_slice_of_any_tile(element, side):
    row, tile = f"vector<[{side}]x{element}>", f"vector<[{side}]x[{side}]x{element}>"
    source = f"""func.func @f(%v: {row}, %t: {tile}, %i: index) -> {tile} {{
      %r = vector.insert %v, %t[%i] : {row} into {tile}
      return %r : {tile}
    }}"""
    assert counts(converted(source, TO_SME))["arm_sme.insert_tile_slice"] == 1
