import numpy as np
import pytest

from tests.sim.snippets import machine
from tilesat.sim import PoisonError, UndefinedError

ROW, TILE, MASK = "vector<[4]xf32>", "vector<[4]x[4]xf32>", "vector<[4]xi1>"
ALL = f"%all = arith.constant dense<true> : {MASK}  %first = arith.constant 0 : i32\n"
MOPA = f""""arm_sme.intr.mopa"(%all, %all, %v, %v) <{{tile_id = 1 : i32}}>
    : ({MASK}, {MASK}, {ROW}, {ROW}) -> ()
"""
READ = f"""%r = "arm_sme.intr.read.horiz"(%v, %all, %first) <{{tile_id = 1 : i32}}>
    : ({ROW}, {MASK}, i32) -> {ROW}
"""
VALUES = np.float32([1, 2, 3, 4])


def tile_id(number):
    return f"{{tile_id = {number} : i32}}"


def product_then(between, read_from=1, vscale=1):
    """Row 1 of a product that was made in tile 1, with something else done meanwhile."""
    body = f"""%t = arm_sme.outerproduct %v, %v {tile_id(1)} : {ROW}, {ROW}
        {between}
        %r = arm_sme.extract_tile_slice %t[%c1] {tile_id(read_from)} : {ROW} from {TILE}
        return %r : {ROW}"""
    return machine(f"(%v: {ROW}) -> {ROW}", body, vscale).call("f", np.tile(VALUES, vscale))[0].tolist()[:4]


@pytest.mark.parametrize("vscale", [1, 4])
@pytest.mark.parametrize(
    ("type_", "number", "survives"),
    [
        ("[4]x[4]xi32", 0, True),
        ("[4]x[4]xi32", 1, False),
        ("[8]x[8]xi16", 0, True),
        ("[8]x[8]xi16", 1, False),
        ("[2]x[2]xi64", 1, True),
        ("[2]x[2]xi64", 5, False),
        ("[1]x[1]xi128", 5, False),
        ("[16]x[16]xi8", 0, False),
    ],
)
def test_tiles_of_every_size_alias(type_, number, survives, vscale):
    row = product_then(f"%z = arm_sme.zero {tile_id(number)} : vector<{type_}>", vscale=vscale)
    assert row == ([2, 4, 6, 8] if survives else [0] * 4)


def test_an_op_reads_the_tile_that_its_own_id_names():
    assert product_then(f"%z = arm_sme.zero {tile_id(2)} : {TILE}", read_from=2) == [0] * 4
    with pytest.raises(PoisonError, match="unset contents of ZA"):
        product_then("", read_from=2)


def test_a_copy_moves_between_tiles():
    between = f"%copy = arm_sme.copy_tile %t {tile_id(3)} : {TILE}  %z = arm_sme.zero {tile_id(1)} : {TILE}"
    assert product_then(between, read_from=3) == [2, 4, 6, 8]


def test_an_id_out_of_range_is_an_error():
    with pytest.raises(UndefinedError, match="only 4 of 32-bit"):
        product_then("", read_from=4)


@pytest.mark.parametrize(("attribute", "times"), [("arm_new_za", 1), ("arm_inout_za", 2)])
def test_a_callee_has_its_own_za_unless_it_shares(attribute, times):
    callee = f"func.func @g(%v: {ROW}) attributes {{{attribute}}} {{ {ALL}{MOPA} return }}"
    body = f"{ALL}{MOPA}call @g(%v) : ({ROW}) -> ()\n{READ}return %r : {ROW}"
    runner = machine(f"(%v: {ROW}) -> {ROW} attributes {{arm_new_za}}", body, rest=callee)
    assert runner.call("f", VALUES)[0].tolist() == (times * VALUES).tolist()


def test_a_long_run_of_products_is_summed_in_order():
    body = f"{ALL}scf.for %i = %c0 to %n step %c1 {{ {MOPA} }}"
    runner = machine(f"(%v: {ROW}, %n: index) attributes {{arm_new_za}}", body)
    values = np.float32([1 + 2**-10, 3, 2**-11 + 1, 0.75])  # whose products are exact
    runner.call("f", values, 2500)
    wanted = np.add.accumulate(np.broadcast_to(np.outer(values, values), (2500, 4, 4)))[-1]
    assert runner.za.tile(np.float32, 1).tolist() == wanted.tolist()


def test_the_hook_sees_za_and_values_after_each_op():
    seen = []

    def watch(now):
        if now.op.name == "arm_sme.intr.mopa":
            seen.append(
                (now.za.tile(np.float32, 1)[1, 1], now.value(now.op.operands[2])[1], now.za.bytes.shape)
            )

    machine(f"(%v: {ROW}) attributes {{arm_new_za}}", ALL + MOPA * 2, after_op=watch).call("f", VALUES)
    assert seen == [(4, 2, (16, 16)), (8, 2, (16, 16))]


def test_groups_of_slices():
    body = f"""%z = arm_sme.zero : {TILE}
        %t = "tilesat.insert_tile_slices"(%v, %w, %z, %c2) : ({ROW}, {ROW}, {TILE}, index) -> {TILE}
        %r:2 = "tilesat.extract_tile_slices"(%t, %c0) <{{layout = #arm_sme.layout<vertical>}}>
          : ({TILE}, index) -> ({ROW}, {ROW})
        return %r#0, %r#1 : {ROW}, {ROW}"""
    results = machine(f"(%v: {ROW}, %w: {ROW}) -> ({ROW}, {ROW})", body).call("f", VALUES, -VALUES)
    assert [column.tolist() for column in results] == [[0, 0, 1, -1], [0, 0, 2, -2]]


def test_a_subtracting_outer_product():
    body = f"%r = arm_sme.outerproduct %v, %v kind<sub> acc(%t) : {ROW}, {ROW}  return %r : {TILE}"
    (result,) = machine(f"(%v: {ROW}, %t: {TILE}) -> {TILE}", body).call(
        "f", VALUES, np.ones((4, 4), np.float32)
    )
    assert result.tolist() == (1 - np.outer(VALUES, VALUES)).tolist()


def test_f16_and_bf16_products_in_a_row_keep_their_own_types():
    def widening(element):
        halves, mask = f"vector<[8]x{element}>", "vector<[8]xi1>"
        return f"""%{element} = arith.constant dense<1.5> : {halves}
        "arm_sme.intr.mopa.wide"(%pairs, %pairs, %{element}, %{element}) <{{tile_id = 1 : i32}}>
          : ({mask}, {mask}, {halves}, {halves}) -> ()
        """

    body = f"""{ALL} %pairs = arith.constant dense<true> : vector<[8]xi1>
    "arm_sme.intr.zero"() <{{tile_mask = 255 : i32}}> : () -> ()
    {widening("f16")} {widening("bf16")} {READ} return %r : {ROW}"""
    assert machine(f"(%v: {ROW}) -> {ROW}", body).call("f", VALUES)[0].tolist() == [9.0] * 4
