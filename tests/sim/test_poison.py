import numpy as np
import pytest

from tests.sim.snippets import machine
from tilesat.sim import PoisonError

V, M = "vector<4xi32>", "vector<4xi1>"
HALF = f"""%p = ub.poison : {V}
    %ones = arith.constant dense<1> : {V}
    %low = vector.constant_mask [2] : {M}
    %half = arith.select %low, %ones, %p : {M}, {V}
"""
EDGES = f"%n = arith.constant dense<[2147483647, -1, 0, 1]> : {V}\n"


def poison_lanes(body, type_=V):
    """Where %r is poison, given %half, of which the last two lanes are."""
    (result,) = machine(f"() -> {type_}", f"{HALF}{body}\nreturn %r : {type_}").run("f").results
    return np.ma.getmaskarray(result).astype(int).tolist()


@pytest.mark.parametrize(
    ("body", "type_", "wanted"),
    [
        (f"%r = arith.addi %half, %ones : {V}", V, [0, 0, 1, 1]),
        (f"%r = arith.select %low, %half, %ones : {M}, {V}", V, [0, 0, 0, 0]),
        (
            f"%m = arith.cmpi eq, %half, %ones : {V}  %r = arith.select %m, %ones, %ones : {M}, {V}",
            V,
            [0, 0, 1, 1],
        ),
        (f"%r = vector.shuffle %half, %ones [3, 0, -1, 7] : {V}, {V}", V, [1, 0, 1, 0]),
        (f"%r = vector.bitcast %half : {V} to vector<2xi64>", "vector<2xi64>", [0, 1]),
        (f"%r = vector.extract %half[%c1] : i32 from {V}", "i32", 0),
        (f"%r = vector.extract %ones[%c4] : i32 from {V}", "i32", 1),
        (f"%r = vector.reduction <add>, %half : {V} into i32", "i32", 1),
        (f"%r = vector.mask %low {{ vector.reduction <add>, %half : {V} into i32 }} : {M} -> i32", "i32", 0),
        (
            f"%n = arith.constant dense<[0, 31, 32, -1]> : {V}  %r = arith.shli %ones, %n : {V}",
            V,
            [0, 0, 1, 1],
        ),
        (f"%n = arith.constant dense<[0, 1, 2, 3]> : {V}  %r = arith.divsi %ones, %n : {V}", V, [1, 0, 0, 0]),
        (
            f"{EDGES}%r = arith.addi %ones, %n overflow<nsw> : {V}",
            V,
            [1, 0, 0, 0],
        ),
        (
            f"{EDGES}%r = arith.addi %ones, %n overflow<nuw> : {V}",
            V,
            [0, 1, 0, 0],
        ),
        ("%x = arith.constant 3.0e9 : f32  %r = arith.fptosi %x : f32 to i32", "i32", 1),
        ("%x = arith.constant 3.0e38 : f32  %r = arith.addf %x, %x fastmath<ninf> : f32", "f32", 1),
    ],
)
def test_poison_is_tracked_lane_by_lane(body, type_, wanted):
    assert poison_lanes(body, type_) == wanted


def test_a_masked_product_ignores_the_lanes_that_are_off():
    square, mask = "vector<4x4xi32>", "vector<4x4xi1>"
    body = f"""%acc = arith.constant dense<0> : {square}
        %m = vector.constant_mask [3, 2] : {mask}
        %r = vector.mask %m {{ vector.outerproduct %half, %half, %acc : {V}, {V} }} : {mask} -> {square}"""
    assert poison_lanes(body, square) == [[0] * 4, [0] * 4, [1, 1, 0, 0], [0] * 4]


def test_a_zero_cancels_poison_in_an_integer_instruction():
    body = f"""%junk = vector.bitcast %half : {V} to vector<16xi8>
        %factors = arith.constant dense<[1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 1, 0]> : vector<16xi8>
        %r = arm_neon.intr.sdot %ones, %junk, %factors : vector<16xi8>, vector<16xi8> to {V}"""
    assert poison_lanes(body) == [0, 0, 0, 1]


@pytest.mark.parametrize(
    ("element", "op", "wanted"), [("f16", "fmopa", [1, 1, 0, 0]), ("i16", "smopa", [1, 0, 0, 0])]
)
def test_a_half_active_pair_of_floats_passes_poison_on(element, op, wanted):
    data, mask = f"vector<[8]x{element}>", "vector<[8]xi1>"
    tile = f"vector<[4]x[4]x{element[0]}32>"
    body = f"""%p = ub.poison : {element}
        %x = vector.insert %p, %a[0] : {element} into {data}
        %r = arm_sme.{op}_2way %x, %a masks(%rows, %columns) : {data}, {data} into {tile}
        return %r : {tile}"""
    runner = machine(f"(%a: {data}, %rows: {mask}, %columns: {mask}) -> {tile}", body)
    columns = np.array([1, 0, 0, 1, 0, 0, 0, 0], bool)
    (result,) = runner.run("f", np.ones(8, f"{element[0]}2"), np.ones(8, bool), columns).results
    assert result.mask.astype(int).tolist() == [wanted, *[[0] * 4] * 3]


def test_poison_may_be_stored_if_it_is_overwritten():
    store = f"vector.store {{}}, %out[%c0] : memref<4xi32>, {V}\n"
    out = np.zeros(4, np.int32)
    machine("(%out: memref<4xi32>)", HALF + store.format("%half") + store.format("%ones")).call("f", out)
    assert out.tolist() == [1] * 4
    runner = machine("(%out: memref<4xi32>)", HALF + store.format("%half"))
    with pytest.raises(
        PoisonError, match=r":2:\d+: error: 'ub.poison' gives poison, which reaches argument 0 at \[2\]"
    ):
        runner.call("f", out)
    assert runner.run("f", out).poison[0].tolist() == [False, False, True, True]


def test_the_error_names_the_source_of_the_lane_that_got_through():
    body = f"""{HALF}%slot = memref.alloca() : memref<4xi32>
        %unset = vector.load %slot[%c0] : memref<4xi32>, {V}
        %both = vector.shuffle %half, %unset [3, 4] : {V}, {V}
        %r = vector.extract %both[1] : i32 from vector<2xi32>
        return %r : i32"""
    with pytest.raises(
        PoisonError, match=r":6:\d+: error: 'memref.alloca' gives uninitialized data, which reaches result 0"
    ):
        machine("() -> i32", body).call("f")


@pytest.mark.parametrize(
    ("use", "message"),
    [
        ("vector.print %p : index", "'vector.print' prints"),
        ("scf.for %i = %c0 to %p step %c1 { }", "'scf.for' branches on"),
        ("%b = arith.cmpi eq, %p, %c0 : index  scf.if %b { }", "'scf.if' branches on"),
        ("%x = memref.load %m[%p] : memref<4xi32>", "'memref.load' depends on"),
    ],
)
def test_uses_that_need_a_defined_value(use, message):
    runner = machine("(%m: memref<4xi32>)", f"%p = ub.poison : index\n{use}")
    with pytest.raises(PoisonError, match=rf":3:\d+: error: {message} poison from 'ub.poison' on line 2"):
        runner.call("f", np.zeros(4, np.int32))


def test_a_gather_ignores_poison_offsets_that_are_off():
    body = f"""{HALF}%r = vector.gather %m[%c1][%half], %mask, %ones : memref<4xi32>, {V}, {M}, {V} into {V}
        return %r : {V}"""
    runner, data = machine(f"(%m: memref<4xi32>, %mask: {M}) -> {V}", body), np.int32([5, 6, 7, 8])
    assert runner.call("f", data, np.arange(4) < 2)[0].tolist() == [7, 7, 1, 1]
    with pytest.raises(PoisonError, match="gather"):
        runner.call("f", data, np.arange(4) < 3)


def test_run_prints_poison_by_name():
    runner = machine("()", f"{HALF}vector.print %half : {V}")
    runner.run("f")
    assert runner.output == "( 1, 1, poison, poison )\n"
