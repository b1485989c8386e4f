"""Each transform on a small loop, with what it must leave alone."""

import pytest

from tests.rewrites.shaping.shaped import Shaped

PRELUDE = """
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0 : i32
  %seven = arith.constant 7 : i32
"""


def function(arguments, body, target="sme2", fp="exact"):
    aliases = "!m = memref<?x?xi32>\n!v = vector<4xi32>\n"
    return Shaped(f"{aliases}func.func @f({arguments}) {{ {PRELUDE} {body}\n return }}", target, fp)


def test_views_are_folded_and_keep_their_bounds():
    shaped = function(
        "%a: !m, %b: !m, %i: index, %n: index",
        """%row = memref.subview %a[%i, 1] [1, %n] [2, 1] : !m to memref<?xi32, strided<[1], offset: ?>>
        %x = vector.transfer_read %row[%c1], %seven : memref<?xi32, strided<[1], offset: ?>>, !v
        vector.transfer_write %x, %b[%c0, %c0] : !v, !m""",
    )
    assert not shaped.ops("memref.subview")
    for n in (2, 3, 7):
        shaped.check((3, 8), (1, 3), 2, n)


def test_a_view_that_skips_lanes_stays():
    shaped = function(
        "%a: !m, %b: !m",
        """%odd = memref.subview %a[0, 1] [2, 4] [1, 2] : !m to memref<2x4xi32, strided<[?, 2], offset: 1>>
        %x = vector.transfer_read %odd[%c1, %c0], %zero : memref<2x4xi32, strided<[?, 2], offset: 1>>, !v
        vector.store %x, %b[%c0, %c0] : !m, !v""",
    )
    assert shaped.ops("memref.subview")
    shaped.check((2, 8), (1, 4))


def test_invariants_leave_the_loop_once_and_divisions_stay():
    shaped = function(
        "%a: memref<?xindex>, %n: index, %d: index",
        """scf.for %i = %c0 to %n step %c1 {
          %x = arith.muli %n, %d : index
          %y = arith.muli %n, %d : index
          %dead = arith.xori %x, %i : index
          %q = arith.divui %x, %d : index
          scf.for %once = %c1 to %c2 step %c4 {
            %sum = arith.addi %q, %y : index
            memref.store %sum, %a[%i] : memref<?xindex>
          }
        }""",
    )
    (loop,) = shaped.ops("scf.for")
    assert [op.name for op in loop.body.ops] == ["arith.divui", "arith.addi", "memref.store", "scf.yield"]
    assert len(shaped.ops("arith.muli")) == 1
    shaped.check((3,), 3, 5)


def running_sum(extra="", noalias="{llvm.noalias}"):
    return function(
        f"%a: !m, %c: !m {noalias}, %n: index, %width: index",
        f"""%mask = vector.create_mask %width : vector<4xi1>
        scf.for %k = %c0 to %n step %c1 {{
          %x = vector.load %a[%k, %c0] : !m, !v
          %old = vector.transfer_read %c[%c0, %c0], %seven, %mask {{in_bounds = [true]}} : !m, !v
          %new = arith.addi %old, %x : !v
          vector.transfer_write %new, %c[%c0, %c0], %mask {{in_bounds = [true]}} : !v, !m
          {extra}
        }}""",
    )


def test_an_accumulator_is_carried_and_untouched_by_a_loop_that_does_not_run():
    shaped = running_sum()
    assert len(shaped.sums()) == 1
    shaped.check((3, 4), (1, 3), 3, 3)
    shaped.check((3, 4), (0, 0), 0, 3)


@pytest.mark.parametrize(
    ("extra", "is_carried"),
    [
        ("vector.store %x, %c[%c1, %c0] : !m, !v", True),
        ("vector.store %x, %c[%c0, %c4] : !m, !v", True),
        ("vector.store %x, %c[%c0, %c2] : !m, !v", False),
        ("memref.store %seven, %c[%c0, %k] : !m", False),
        ("vector.store %old, %c[%c1, %c0] : !m, !v", False),  # It shows the padding.
    ],
)
def test_other_accesses_of_the_accumulator(extra, is_carried):
    shaped = running_sum(extra)
    assert bool(shaped.sums()) == is_carried
    shaped.check((3, 4), (2, 8), 3, 3)


def test_an_accumulator_that_may_be_an_operand():
    shaped = running_sum(noalias="")
    assert shaped.sums()
    shaped.check((3, 4), (1, 4), 3, 4)
    shaped.check((3, 4), (1, 4), 3, 4, view=lambda a, c, n, width: (a, a[1:], n, width))


@pytest.mark.parametrize("bounds", [(0, 11, 11), (1, 11, 11), (0, 8, 11), (0, 11, 6), (5, 3, 11), (0, 9, -2)])
def test_peeling(bounds):
    shaped = function(
        "%a: !m, %c: !m, %lower: index, %upper: index, %end: index",
        """%start = vector.load %c[%c0, %c0] : !m, !v
        %sum = scf.for %k = %lower to %upper step %c4 iter_args(%acc = %start) -> !v {
          %left = affine.min affine_map<(k)[end] -> (end - k, 4)>(%k)[%end]
          %mask = vector.create_mask %left : vector<4xi1>
          %x = vector.transfer_read %a[%c0, %k], %seven, %mask {in_bounds = [true]} : !m, !v
          %next = arith.addi %acc, %x : !v
          scf.yield %next : !v
        }
        vector.store %sum, %c[%c0, %c0] : !m, !v""",
    )
    assert [len(shaped.masks(loop)) for loop in shaped.sums()] == [0, 1]
    shaped.check((1, 11), (1, 4), *bounds)


def outer_products(narrow, wide, target, fp):
    extend = "extf" if "f" in narrow else "extsi"
    return function(
        f"%a: memref<?x4x{narrow}>, %c: memref<4x4x{wide}>, %lower: index, %upper: index, %step: index",
        f"""%pad = ub.poison : {wide}
        %start = vector.transfer_read %c[%c0, %c0], %pad : memref<4x4x{wide}>, vector<4x4x{wide}>
        %sum = scf.for %k = %lower to %upper step %step iter_args(%acc = %start) -> vector<4x4x{wide}> {{
          %x = vector.load %a[%k, %c0] : memref<?x4x{narrow}>, vector<4x{narrow}>
          %y = arith.{extend} %x : vector<4x{narrow}> to vector<4x{wide}>
          %next = vector.outerproduct %y, %y, %acc : vector<4x{wide}>, vector<4x{wide}>
          scf.yield %next : vector<4x4x{wide}>
        }}
        vector.transfer_write %sum, %c[%c0, %c0] : vector<4x4x{wide}>, memref<4x4x{wide}>""",
        target,
        fp,
    )


@pytest.mark.parametrize(
    ("narrow", "wide", "target", "fp", "turns"),
    [
        ("i8", "i32", "sme", "exact", 4),
        ("i8", "i32", "neon", "exact", 8),
        ("i16", "i64", "sme", "exact", 4),
        ("i16", "i32", "sme2", "exact", 2),
        ("i16", "i32", "sve", "exact", 1),
        ("f16", "f32", "sme", "fast", 2),
        ("f16", "f32", "sme", "exact", 1),
        ("bf16", "f32", "sve", "fast", 4),
        ("f16", "f32", "sve", "fast", 1),
    ],
)
def test_unrolling_to_the_depth_of_the_instruction(narrow, wide, target, fp, turns):
    shaped = outer_products(narrow, wide, target, fp)
    assert len(shaped.ops("vector.outerproduct", shaped.sums()[0])) == turns
    for bounds in [(0, 0, 1), (4, 1, 1), (0, 3, 1), (0, 8, 1), (1, 19, 1), (0, 15, 2), (1, 19, 3)]:
        shaped.check((19, 4), (4, 4), *bounds)


@pytest.mark.parametrize(
    ("columns", "write_mask", "read_masks", "product_masks"),
    [(4, ", %mask", 0, 0), ("?", ", %mask", 1, 0), (4, "", 1, 1)],
)
def test_limits_go_only_where_no_lane_past_them_is_seen(columns, write_mask, read_masks, product_masks):
    a = f"memref<?x{columns}xi32>"
    shaped = function(
        f"%a: {a}, %c: memref<4x4xi32>, %n: index",
        f"""%lanes = vector.create_mask %n : vector<4xi1>
        %mask = vector.create_mask %n, %n : vector<4x4xi1>
        %depth = memref.dim %a, %c0 : {a}
        %start = arith.constant dense<1> : vector<4x4xi32>
        %sum = scf.for %k = %c0 to %depth step %c1 iter_args(%acc = %start) -> vector<4x4xi32> {{
          %x = vector.transfer_read %a[%k, %c0], %seven, %lanes {{in_bounds = [true]}} : {a}, !v
          %next = vector.mask %mask {{ vector.outerproduct %x, %x, %acc : !v, !v }}
            : vector<4x4xi1> -> vector<4x4xi32>
          scf.yield %next : vector<4x4xi32>
        }}
        vector.transfer_write %sum, %c[%c0, %c0]{write_mask} : vector<4x4xi32>, memref<4x4xi32>""",
    )
    (loop,) = shaped.sums()
    assert (len(shaped.masks(loop)), len(shaped.ops("vector.mask", loop))) == (read_masks, product_masks)
    shaped.check((3, 4 if columns == 4 else 2), (4, 4), 2)


def test_an_accumulator_behind_unit_dimensions_and_views():
    view = "memref<1x?xi32, strided<[?, 1], offset: ?>>"
    shaped = function(
        "%a: !m, %c: memref<2x8xi32> {llvm.noalias}, %n: index, %width: index",
        f"""scf.for %k = %c0 to %n step %c1 {{
          %any = memref.cast %c : memref<2x8xi32> to !m
          %row = memref.subview %any[1, 2] [1, %width] [1, 1] : !m to {view}
          %size = memref.dim %row, %c1 : {view}
          %mask = vector.create_mask %c1, %size : vector<1x4xi1>
          %old = vector.transfer_read %row[%c0, %c0], %seven, %mask : {view}, vector<1x4xi32>
          %flat = vector.shape_cast %old : vector<1x4xi32> to !v
          %three = vector.constant_mask [3] : vector<4xi1>
          %x = vector.transfer_read %a[%k, %c0], %seven, %three {{in_bounds = [true]}} : !m, !v
          %new = arith.addi %flat, %x : !v
          %column = vector.shape_cast %new : !v to vector<4x1xi32>
          %back = vector.transpose %column, [1, 0] : vector<4x1xi32> to vector<1x4xi32>
          vector.transfer_write %back, %row[%c0, %c0], %mask : vector<1x4xi32>, {view}
        }}""",
    )
    assert shaped.sums()
    for width in (2, 4):
        shaped.check((3, 3), (2, 8), 3, width)


def test_a_view_of_nothing_in_a_loop_that_does_not_run():
    view = "memref<4xi32, strided<[2], offset: ?>>"
    shaped = function(
        "%a: memref<?xi32>, %b: !m, %n: index",
        f"""scf.for %i = %c0 to %n step %c1 {{
          %even = memref.subview %a[%c2] [4] [2] : memref<?xi32> to {view}
          %rows = memref.expand_shape %a [[0, 1]] output_shape [%n, 3] : memref<?xi32> into memref<?x3xi32>
          %x = vector.transfer_read %even[%c0], %zero : {view}, !v
          vector.store %x, %b[%i, %c0] : !m, !v
          memref.store %seven, %rows[%i, %c0] : memref<?x3xi32>
        }}""",
    )
    shaped.check((1,), (0, 4), 0)
    shaped.check((9,), (3, 4), 3)
