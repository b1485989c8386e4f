import pytest

from tests.emit.harness import emitted
from tilesat.emit import header
from tilesat.ir import parse
from tilesat.toolchain import emulate, link, run_tool

SOURCE = """
!strided = memref<?x3xf32, strided<[?, 1], offset: 2>>
func.func private @twice(memref<?x?xi32>) -> i32 attributes {llvm.emit_c_interface}
func.func @int(%float: !strided, %b: memref<?x?xi32>, %i: index) -> f32 {
  %x = memref.load %float[%i, %i] : !strided
  %n = arith.fptosi %x : f32 to i32
  memref.store %n, %b[%i, %i] : memref<?x?xi32>
  return %x : f32
}
func.func @pair(%b: memref<?x?xi32>) -> (i32, memref<?x?xi32>) attributes {llvm.emit_c_interface} {
  %n = call @twice(%b) : (memref<?x?xi32>) -> i32
  return %n, %b : i32, memref<?x?xi32>
}
func.func @"*/ \\"odd"() { return }
"""
PROGRAM = """
#include <stdio.h>
#include "kernel.h"
struct Matrix { int32_t *allocated, *aligned; int64_t offset, sizes[2], strides[2]; };
struct Pair { int32_t n; struct Matrix matrix; };
void _mlir_ciface_pair(struct Pair *, struct Matrix *);
int32_t _mlir_ciface_twice(struct Matrix *m) { return 2 * m->aligned[m->strides[0] + 1]; }
int main(void) {
  const float a[2][5] = {{0}, {0, 21.5f}};
  int32_t b[2][3] = {{0}};
  float x = tilesat_int(a[0], 2, 5, b[0], 2, 3, 1);
  struct Matrix m = {b[0], b[0], 0, {2, 3}, {3, 1}};
  struct Pair pair;
  _mlir_ciface_pair(&pair, &m);
  printf("%g %d %d %d", x, b[1][1], pair.n, (int)pair.matrix.sizes[1]);
}
"""


@pytest.mark.usefixtures("qemu")
def test_c_calls_through_the_header_and_the_c_interface(tmp_path):
    (tmp_path / "kernel.h").write_text(header(parse(SOURCE)))
    (tmp_path / "kernel.o").write_bytes(emitted(SOURCE, "neon", "obj"))
    (tmp_path / "main.c").write_text(PROGRAM)
    link(tmp_path / "main", tmp_path / "main.c", tmp_path / "kernel.o")
    assert emulate(tmp_path / "main", vscale=1) == b"21.5 21 42 3"
    cpp = ("--target=aarch64-linux-gnu", "-fsyntax-only", "-Wall", "-Werror", "-xc++", "-")
    run_tool("clang", f"-I{tmp_path}", *cpp, stdin=b'#include "kernel.h"')


def test_only_what_is_never_written_is_const():
    text = header(parse(SOURCE))
    assert "const float *float_data, int64_t float_size0, int64_t float_stride0," in text
    assert " int32_t *b_data, int64_t b_size0, int64_t b_size1," in text
    assert "const int32_t" not in text
    assert "odd" not in text
