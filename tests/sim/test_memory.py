import numpy as np
import pytest

from tests.sim.snippets import machine
from tilesat.sim import OutOfBoundsError, PoisonError, UndefinedError

MATRIX, V, M = "memref<?x?xi32>", "vector<4xi32>", "vector<4xi1>"
ANY = "memref<?x?xi32, strided<[?, ?], offset: ?>>"
ROW, PREDICATE = "vector<[4]xi32>", "vector<[4]xi1>"


def matrix(rows=3, columns=5):
    return np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)


def own(name, results, operands, types, sizes=None, attrs=()):
    attrs = [*attrs, *([f"operandSegmentSizes = array<i32: {sizes}>"] if sizes else [])]
    defined = {0: "", 1: "%r = "}.get(len(results), f"%r:{len(results)} = ")
    signature = f"({types}) -> ({', '.join(results)})"
    return f'{defined}"tilesat.{name}"({operands}) <{{{", ".join(attrs)}}}> : {signature}\n'


@pytest.mark.parametrize(
    "access",
    [
        f"%r = vector.load %m[%c1, %j] : {MATRIX}, {V}",
        f"vector.store %v, %m[%c1, %j] : {MATRIX}, {V}",
        f"%r = vector.transfer_read %m[%c1, %j], %pad {{in_bounds = [true]}} : {MATRIX}, {V}",
        f"vector.transfer_write %v, %m[%c1, %j] {{in_bounds = [true]}} : {V}, {MATRIX}",
    ],
)
def test_leaving_a_dimension_is_an_error_even_inside_the_buffer(access):
    runner = machine(f"(%m: {MATRIX}, %j: index, %v: {V}, %pad: i32)", access)
    runner.call("f", matrix(), 1, np.zeros(4, np.int32), 0)
    for column, span in ((2, "2..5"), (-1, "-1..2")):
        with pytest.raises(
            OutOfBoundsError, match=rf":2:\d+: error: 'vector\.\w+' .* \[1, {span}\] of a 3x5"
        ):
            runner.call("f", matrix(), column, np.zeros(4, np.int32), 0)


def test_inactive_lanes_touch_nothing():
    body = f"%r = vector.maskedload %m[%c2, %j], %mask, %v : {MATRIX}, {M}, {V} into {V}  return %r : {V}"
    runner, fill = (
        machine(f"(%m: {MATRIX}, %j: index, %mask: {M}, %v: {V}) -> {V}", body),
        np.full(4, -1, np.int32),
    )
    assert runner.call("f", matrix(), 3, np.arange(4) < 2, fill)[0].tolist() == [13, 14, -1, -1]
    assert runner.call("f", matrix(), 1 << 62, np.zeros(4, bool), fill)[0].tolist() == [-1] * 4
    with pytest.raises(OutOfBoundsError):
        runner.call("f", matrix(), 3, np.arange(4) == 2, fill)


def test_transfers_follow_strides_and_tile_loads_do_not():
    tile = "vector<[4]x[4]xi32>"
    body = f"""%pad = arith.constant 0 : i32
        %r = vector.transfer_read %m[%c0, %c0], %pad : {ANY}, {tile}
        %s = arm_sme.tile_load %m[%c0, %c0] : {ANY}, {tile}
        return %r, %s : {tile}, {tile}"""
    whole = matrix(4, 8)
    outcome = machine(f"(%m: {ANY}, %whole: {MATRIX}) -> ({tile}, {tile})", body).run(
        "f", whole[:, ::2], whole
    )
    assert [result.tolist() for result in outcome.results] == [whole[:, ::2].tolist(), whole[:, :4].tolist()]


def test_an_addressed_load_runs_across_rows_but_not_off_the_buffer():
    load = own("load", [V], "%m, %i, %c3", f"{MATRIX}, index, index", "1, 2, 0")
    runner = machine(f"(%m: {MATRIX}, %i: index) -> {V}", f"{load}return %r : {V}")
    assert runner.call("f", matrix(), 0)[0].tolist() == [3, 4, 5, 6]
    with pytest.raises(OutOfBoundsError, match="bytes 52 to 67 of argument 0, which has 60"):
        runner.call("f", matrix(), 2)


def test_the_gaps_in_a_strided_argument_are_not_its_own():
    load = own("load", [V], "%m, %c0, %c0", f"{ANY}, index, index", "1, 2, 0")
    with pytest.raises(PoisonError, match="between the elements of argument 0"):
        machine(f"(%m: {ANY}) -> {V}", f"{load}return %r : {V}").call("f", matrix()[:, :3])
    store = own("store", [], "%r, %m, %c0, %c0", f"{V}, {ANY}, index, index", "1, 1, 2, 0")
    with pytest.raises(OutOfBoundsError, match="between the elements of argument 0"):
        machine(f"(%m: {ANY})", load + store).call("f", matrix()[:, :3])


def test_repeated_and_grouped_accesses():
    body = own("load_repeated", [ROW], "%m, %c0, %c1", f"{MATRIX}, index, index", "1, 2, 0", ["lanes = 2"])
    assert (
        machine(f"(%m: {MATRIX}) -> {ROW}", f"{body}return %r : {ROW}", 2).call("f", matrix())[0].tolist()
        == [1, 2] * 4
    )
    body = own("load_group", [ROW] * 2, "%m, %c2, %c0, %n", f"{MATRIX}, index, index, index", "1, 2, 1")
    body += own(
        "store_group", [], "%r#1, %r#0, %m, %c0, %c0", f"{ROW}, {ROW}, {MATRIX}, index, index", "2, 1, 2, 0"
    )
    for count, wanted in ((5, [14, 0, 0, 0, 10, 11, 12, 13]), (-3, [0] * 8)):
        data = matrix()
        machine(f"(%m: {MATRIX}, %n: index)", body).call("f", data, count)
        assert data.ravel()[:8].tolist() == wanted


def test_a_gather_takes_signed_offsets_that_cannot_wrap_into_bounds():
    offsets = "vector<4xi64>"
    body = own("gather", [V], "%m, %c1, %c0, %at, %mask", f"{MATRIX}, index, index, {offsets}, {M}")
    runner = machine(f"(%m: {MATRIX}, %at: {offsets}, %mask: {M}) -> {V}", f"{body}return %r : {V}")
    assert runner.call("f", matrix(), np.int64([-5, 9, 1 << 38, 0]), np.arange(4) != 2)[0].tolist() == [
        0,
        14,
        0,
        5,
    ]
    with pytest.raises(OutOfBoundsError):
        runner.call("f", matrix(), np.int64([0, 0, 1 << 38, 0]), np.ones(4, bool))


def test_views_compose():
    window, row = "memref<2x2xi32, strided<[8, 2], offset: 1>>", "memref<2xi32, strided<[2], offset: 9>>"
    body = f"""%flat = memref.collapse_shape %m [[0, 1]] : memref<2x8xi32> into memref<16xi32>
        %square = memref.expand_shape %flat [[0, 1]] output_shape [4, 4] : memref<16xi32> into memref<4x4xi32>
        %window = memref.subview %square[0, 1] [2, 2] [2, 2] : memref<4x4xi32> to {window}
        %row = memref.subview %window[1, 0] [1, 2] [1, 1] : {window} to {row}
        return %window, %row : {window}, {row}"""
    results = machine(f"(%m: memref<2x8xi32>) -> ({window}, {row})", body).call("f", matrix(2, 8))
    assert [result.tolist() for result in results] == [[[1, 3], [9, 11]], [9, 11]]


def test_a_subview_drops_the_unit_dimension_that_its_strides_say():
    kept = "memref<1xi32, strided<[1]>>"
    body = f"""%one = memref.subview %m[0, 0] [1, 1] [1, 1] : memref<3x5xi32> to {kept}
        %base, %offset, %size, %stride = memref.extract_strided_metadata %one
          : {kept} -> memref<i32>, index, index, index
        return %stride : index"""
    assert machine("(%m: memref<3x5xi32>) -> index", body).call("f", matrix()) == [1]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            """%b = memref.alloc() : memref<4xi8>  memref.dealloc %b : memref<4xi8>
            %x = memref.load %b[%c0] : memref<4xi8>""",
            "freed",
        ),
        ("%b = call @escape() : () -> memref<4xi8>  %x = memref.load %b[%c0] : memref<4xi8>", "freed"),
        ("%b = memref.alloca() : memref<4xi8>  memref.dealloc %b : memref<4xi8>", "not from memref.alloc"),
        (
            "%b = memref.get_global @fixed : memref<4xi8>  memref.copy %b, %b : memref<4xi8> to memref<4xi8>",
            "read-only",
        ),
        (
            "%b = memref.alloca(%c3) : memref<?xi8>  %x = memref.cast %b : memref<?xi8> to memref<4xi8>",
            r"sizes \[3\]",
        ),
    ],
)
def test_misuse_of_buffers(body, message):
    rest = """memref.global constant @fixed : memref<4xi8> = dense<1>
        func.func @escape() -> memref<4xi8> {
          %b = memref.alloca() : memref<4xi8>  return %b : memref<4xi8> }"""
    with pytest.raises(UndefinedError, match=message):
        machine("()", body, rest=rest).call("f")


def test_a_write_to_a_tensor_leaves_the_old_one_as_it_was():
    tensor = "tensor<?x?xi32>"
    body = f"""%pad = arith.constant -1 : i32
        %v = vector.transfer_read %t[%c2, %c3], %pad : {tensor}, {V}
        %new = vector.transfer_write %v, %t[%c0, %c2] : {V}, {tensor}
        return %new, %t : {tensor}, {tensor}"""
    new, old = machine(f"(%t: {tensor}) -> ({tensor}, {tensor})", body).call("f", matrix())
    assert (new[0].tolist(), old.tolist()) == ([0, 1, 13, 14, -1], matrix().tolist())


def test_memrefs_of_vectors_and_of_wide_integers():
    body = f"""%v = memref.load %m[%c1] : memref<2x{V}>
        memref.store %v, %m[%c0] : memref<2x{V}>
        %wide = vector.bitcast %v : {V} to vector<1xi128>
        %slot = memref.alloca() : memref<1xi128>
        %on = arith.constant dense<true> : vector<1xi1>
        vector.maskedstore %slot[%c0], %on, %wide : memref<1xi128>, vector<1xi1>, vector<1xi128>
        %r = memref.load %slot[%c0] : memref<1xi128>
        return %r : i128"""
    data = matrix(2, 4)
    assert machine(f"(%m: memref<2x{V}>) -> i128", body).call("f", data) == [
        4 + (5 << 32) + (6 << 64) + (7 << 96)
    ]
    assert data.tolist() == [[4, 5, 6, 7]] * 2


def test_a_pointer_keeps_to_its_own_buffer():
    body = """%base = memref.extract_aligned_pointer_as_index %a : memref<4xi32> -> index
        %number = arith.index_cast %base : index to i64
        %first = llvm.inttoptr %number : i64 to !llvm.ptr
        %there = llvm.getelementptr %first[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i32
        %r = llvm.load %there : !llvm.ptr -> i32
        return %r : i32"""
    runner, data = machine("(%a: memref<4xi32>, %b: memref<4xi32>, %i: i64) -> i32", body), matrix(2, 4)
    assert runner.call("f", data[0], data[1], 3) == [3]
    with pytest.raises(OutOfBoundsError, match=r"llvm\.load"):
        runner.call("f", data[0], data[1], 4)


def test_a_passthru_follows_the_permutation_of_a_masked_read():
    result, mask = "vector<3x2xi32>", "vector<2x3xi1>"
    body = f"""%pad = arith.constant -1 : i32
        %others = arith.constant dense<99> : {result}
        %mask = vector.constant_mask [1, 2] : {mask}
        %r = vector.mask %mask, %others {{ vector.transfer_read %m[%c1, %c0], %pad
          {{permutation_map = affine_map<(i, j) -> (j, i)>}} : {MATRIX}, {result} }} : {mask} -> {result}
        return %r : {result}"""
    (read,) = machine(f"(%m: {MATRIX}) -> {result}", body).call("f", matrix())
    assert read.tolist() == [[5, 99], [6, 99], [99, 99]]
