import pytest

from tests.alloc.support import allocated, counts, ops, program, read
from tilesat.alloc import allocate
from tilesat.ir import to_text
from tilesat.ir.errors import TilesatError


def product(accumulator, tile):
    return f"arm_sme.outerproduct %v, %v acc({accumulator}) {{tile_id = {tile} : i32}} : !row, !row"


def ids(module, name):
    return [op.attrs["tile_id"] for op in ops(module, name)]


def test_a_given_id_spreads_to_the_whole_accumulator_and_others_avoid_it():
    text = program(f"%o = load 1\n%a = load 0\n%b = {product('%a', 0)}\nstore %b 0\nstore %o 1")
    module, allocation = allocated(text)
    assert ids(module, "arm_sme.load_tile_slice") == ids(module, "arm_sme.store_tile_slice")[::-1] == [1, 0]
    assert counts(allocation) == {}


def test_a_copy_moves_a_value_between_two_given_ids():
    copy = "arm_sme.copy_tile %b {tile_id = 1 : i32} : !s"
    module, allocation = allocated(program(f"%a = load 0\n%b = {product('%a', 3)}\n%c = {copy}\nstore %c 0"))
    assert ids(module, "arm_sme.load_tile_slice") + ids(module, "arm_sme.store_tile_slice") == [3, 1]
    assert counts(allocation) == {"copies": 1}


def test_a_copy_without_an_id_may_lead_to_another_id():
    body = f"%a = load 0\n%b = {product('%a', 3)}\n%c = arm_sme.copy_tile %b : !s\n%d = {product('%c', 1)}"
    module = read(program(f"{body}\nstore %d 0"))
    assert counts(allocate(module)) == {"copies": 1}
    assert ids(module, "arm_sme.outerproduct") == [3, 1]


def test_an_allocated_program_is_allocated_again_unchanged():
    module, _ = allocated(
        program("%a = load 0\n%b = mopa %a\n%z = arm_sme.zero : !s\nstore %a 0\nstore %b 1\nstore %z 2")
    )
    before = to_text(module)
    assert counts(allocate(module)) == {}
    assert to_text(module) == before


def test_an_id_that_upstream_gives_to_a_tile_in_memory_is_chosen_anew():
    module = read(program("%a = arm_sme.zero {tile_id = 16 : i32} : !s\nstore %a 0"))
    allocate(module)
    assert ids(module, "arm_sme.zero") == [0]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%a = arm_sme.zero {tile_id = 4 : i32} : !s", "tile"),
        (
            """%a = arm_sme.zero {tile_id = 1 : i32} : !s
            %b = arm_sme.zero {tile_id = 5 : i32} : !d
            store %a 0""",
            "is given za5.d, which overlaps za1.s while both are live",
        ),
        (
            """%a = arm_sme.zero {tile_id = 1 : i32} : !s
            %r = arm_sme.extract_tile_slice %a[%c0] {tile_id = 2 : i32} : !row from !s""",
            "has tile_id 2, but its operand is in za1.s",
        ),
        (
            f"%a = arm_sme.zero {{tile_id = 1 : i32}} : !s\n%b = {product('%a', 0)}",
            "has tile_id 0, but its operand is in za1.s",
        ),
        (
            '"arm_sme.intr.zero"() <{tile_mask = 255 : i32}> : () -> ()\n'
            "%a = load 0\n%b = mopa %a\nstore %b 0",
            "intrinsics leave none",
        ),
    ],
)
def test_impossible_ids_are_refused_at_their_line(body, message):
    with pytest.raises(TilesatError, match=message) as caught:
        allocate(read(program(body)))
    assert caught.value.location.line > 10


def test_tiles_that_intrinsics_name_are_reserved():
    module, _ = allocated(
        program("""
        %a = load 0
        "arm_sme.intr.zero"() <{tile_mask = 16 : i32}> : () -> ()
        "arm_sme.intr.mopa"(%all, %all, %v, %v) <{tile_id = 1 : i32}>
          : (vector<[4]xi1>, vector<[4]xi1>, !row, !row) -> ()
        store %a 0""")
    )
    assert ids(module, "arm_sme.load_tile_slice") == [2]


@pytest.mark.parametrize(("mode", "slots"), [("arm_inout_za", 1), ("arm_preserves_za", 0), ("arm_new_za", 0)])
def test_a_tile_leaves_za_during_a_call_that_may_overwrite_it(mode, slots):
    callee = f"func.func private @g() attributes {{{mode}}}"
    _, allocation = allocated(program("%a = load 0\nfunc.call @g() : () -> ()\nstore %a 0", callee))
    assert allocation.total("slots") == slots
