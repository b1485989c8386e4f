import numpy as np
import pytest

from tests.emit.harness import Built
from tests.emit.kernels import constants, load, store
from tilesat.ir.types import I1, INDEX, integer
from tilesat.sim import dtype_of

pytestmark = pytest.mark.usefixtures("qemu")

SHAPES = [("neon", "4"), ("sve", "[4]"), ("sve", "8"), ("sme", "[1]"), ("sme2", "[32]"), ("sme", "16")]


def numbers(rng, element, count):
    if element == "i1":
        return rng.random(count) < 0.5
    dtype = dtype_of(INDEX if element == "index" else I1 if element == "i1" else integer(int(element[1:])))
    return rng.integers(0, 256, count * dtype.itemsize, np.uint8).view(dtype)


def function(target, parameters, body):
    mode = "arm_locally_streaming" if target.startswith("sme") else ""
    return f"func.func @f({parameters}) attributes {{{mode}}} {{ {constants(4)} {body}\n return }}"


@pytest.mark.parametrize("element", ["i1", "i8", "index", "i128"])
@pytest.mark.parametrize(("target", "lanes"), SHAPES)
def test_inactive_lanes_touch_no_memory(target, lanes, element, rng):
    line, vector, mask = f"memref<?x{element}>", f"vector<{lanes}x{element}>", f"vector<{lanes}xi1>"
    body = f"""
      %mask = vector.create_mask %n : {mask}
      %v = "tilesat.load"(%x, %c0, %mask) <{{operandSegmentSizes = array<i32: 1, 1, 1>}}>
        : ({line}, index, {mask}) -> {vector}
      "tilesat.store"(%v, %y, %c0, %mask) <{{operandSegmentSizes = array<i32: 1, 1, 1, 1>}}>
        : ({vector}, {line}, index, {mask}) -> ()
      {store("%v", "%z", ["%c0"], line, vector)}"""
    built = Built(function(target, f"%x: {line}, %y: {line}, %z: {line}, %n: index", body), target)
    full = int(lanes.strip("[]")) * (2 if "[" in lanes else 1)
    for n in (-5, full - 1, 2**32 + 1):
        x, y = (numbers(rng, element, max(min(n, full), 1)) for _ in range(2))
        built.check("f", x, y, numbers(rng, element, full), n, vscale=2)


@pytest.mark.parametrize(("target", "lanes"), [*SHAPES, ("sve", "[16]"), ("neon", "16")])
def test_repeated_loads(target, lanes, rng):
    line, rows, vector = "memref<?xi16>", "memref<?x?xi16>", f"vector<{lanes}xi16>"
    counts = [n for n in (1, 2, 4, 8) if n <= int(lanes.strip("[]"))]
    body = "".join(
        load(f"%v{row}", "%x", ["%c1"], line, vector, "load_repeated", f"{{lanes = {n} : i64}}")
        + store(f"%v{row}", "%y", [f"%c{row}", "%c0"], rows, vector)
        for row, n in enumerate(counts)
    )
    built = Built(function(target, f"%x: {line}, %y: {rows}", body), target)
    built.check("f", numbers(rng, "i16", 1 + counts[-1]), np.zeros((4, 64), np.int16), vscale=2)


@pytest.mark.parametrize(("target", "lanes"), SHAPES)
def test_gathers_and_scatters(target, lanes, rng):
    line, vector, offsets, mask = "memref<?xi32>", *(f"vector<{lanes}x{x}>" for x in ("i32", "index", "i1"))
    body = f"""
      %step = vector.step : {offsets}
      %back = arith.constant dense<-3> : {offsets}
      %offsets = arith.muli %step, %back : {offsets}
      %mask = vector.create_mask %n : {mask}
      %v = "tilesat.gather"(%x, %at, %offsets, %mask) : ({line}, index, {offsets}, {mask}) -> {vector}
      "tilesat.scatter"(%v, %y, %at, %offsets, %mask) : ({vector}, {line}, index, {offsets}, {mask}) -> ()"""
    built = Built(function(target, f"%x: {line}, %y: {line}, %at: index, %n: index", body), target)
    built.check("f", numbers(rng, "i32", 7), numbers(rng, "i32", 7), 6, 3, vscale=2)


VIEWS = """
!strided = memref<?x2xf32, strided<[?, ?], offset: ?>>
memref.global "private" constant @table : memref<2x3xf32> = dense<[[1.0, 2.0, 3.0], [4.0, 5.0, -0.0]]>
memref.global "private" @count : memref<i32> = dense<7>
func.func private @corner(%x: !strided) -> (memref<*xf32>, f32) {
  %c1 = arith.constant 1 : index
  %value = memref.load %x[%c1, %c1] : !strided
  %any = memref.cast %x : !strided to memref<*xf32>
  return %any, %value : memref<*xf32>, f32
}
func.func @f(%x: memref<?x1x?xf32>, %out: memref<?x2xf32>, %n: index) -> (f32, f32, f32, index, index, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %part = memref.subview %x[%c1, 0, 1] [%n, 1, 2] [2, 1, 3] : memref<?x1x?xf32>
    to memref<?x2xf32, strided<[?, 3], offset: ?>>
  %heap = memref.alloc(%n) {alignment = 256} : memref<?x2xf32>
  memref.copy %part, %heap : memref<?x2xf32, strided<[?, 3], offset: ?>> to memref<?x2xf32>
  memref.copy %heap, %out : memref<?x2xf32> to memref<?x2xf32>
  %flat = memref.collapse_shape %heap [[0, 1]] : memref<?x2xf32> into memref<?xf32>
  %a = memref.load %flat[%c5] : memref<?xf32>
  memref.dealloc %heap : memref<?x2xf32>
  %table = memref.get_global @table : memref<2x3xf32>
  %line = memref.collapse_shape %table [[0, 1]] : memref<2x3xf32> into memref<6xf32>
  %tall = memref.expand_shape %line [[0, 1]] output_shape [3, 2] : memref<6xf32> into memref<3x2xf32>
  %left = memref.cast %tall : memref<3x2xf32> to !strided
  %right = memref.cast %part : memref<?x2xf32, strided<[?, 3], offset: ?>> to !strided
  %odd = arith.index_cast %n : index to i1
  %chosen = arith.select %odd, %left, %right : !strided
  %any, %b = call @corner(%chosen) : (!strided) -> (memref<*xf32>, f32)
  %rank = memref.rank %any : memref<*xf32>
  %rows = memref.dim %any, %c0 : memref<*xf32>
  %again = memref.cast %any : memref<*xf32> to !strided
  %c = memref.load %again[%c1, %c0] : !strided
  %counter = memref.get_global @count : memref<i32>
  %count = memref.load %counter[] : memref<i32>
  return %a, %b, %c, %rank, %rows, %count : f32, f32, f32, index, index, i32
}
"""


@pytest.mark.parametrize("n", [3, 4])
def test_views_globals_and_allocations(n, rng):
    x = rng.standard_normal((9, 1, 6)).astype(np.float32)
    Built(VIEWS, "neon").check("f", x, np.zeros((n, 2), np.float32), n)


SCOPED = """
func.func @f(%bytes: memref<64xi8>, %n: index) -> i32 {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %words = memref.view %bytes[%c8][%n] : memref<64xi8> to memref<?x2xi32>
  memref.prefetch %words[%c1, %c1], read, locality<3>, data : memref<?x2xi32>
  %result = memref.alloca_scope -> i32 {
    %copy = memref.alloca(%n) : memref<?x2xi32>
    memref.copy %words, %copy : memref<?x2xi32> to memref<?x2xi32>
    %word = scf.index_switch %n -> i32
    case 3 {
      %x = memref.load %copy[%c1, %c1] : memref<?x2xi32>
      scf.yield %x : i32
    }
    default {
      %none = arith.constant -1 : i32
      scf.yield %none : i32
    }
    memref.alloca_scope.return %word : i32
  }
  return %result : i32
}
"""


def test_views_of_bytes_and_scoped_allocations(rng):
    built, data = Built(SCOPED, "neon"), numbers(rng, "i8", 64)
    assert [built.check("f", data, n)[0] for n in (3, 4)] == [data.view(np.int32)[5], -1]
