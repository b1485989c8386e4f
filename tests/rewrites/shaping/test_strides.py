import pytest

from tests.rewrites.shaping.shaped import Shaped
from tilesat.ir.aliasing import root_of

COPY = """
!m = memref<?x?xi32, strided<[?, STRIDE], offset: ?>>
func.func @f(%a: !m, %b: !m) {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 7 : i32
  %x = vector.transfer_read %a[%c0, %c0], %pad : !m, vector<[4]x[4]xi32>
  vector.transfer_write %x, %b[%c0, %c0] : vector<[4]x[4]xi32>, !m
  return
}"""


def inner_strides(shaped):
    return [op.one("base").memref.strides[-1] for op in shaped.ops("vector.transfer_write")]


@pytest.mark.parametrize("steps", [(1, 1), (2, 1), (1, 2), (1, -1)])
def test_an_open_stride_is_tested_on_entry(steps):
    shaped = Shaped(COPY.replace("STRIDE", "?"))
    assert inner_strides(shaped) == [1, None]
    shaped.check((3, 6), (4, 8), view=lambda a, b: (a[:, :: steps[0]], b[:, :: steps[1]]))


def test_a_product_with_open_strides_has_a_copy_that_reads_rows_in_place():
    memory = "memref<?x?xf32, strided<[?, ?], offset: ?>>"
    shaped = Shaped(f"""func.func @f(%a: {memory}, %b: {memory}, %c: {memory}) {{
      linalg.matmul ins(%a, %b : {memory}, {memory}) outs(%c : {memory})
      return
    }}""")
    reads = shaped.ops("vector.transfer_read", shaped.sums()[0])
    assert shaped.function.body.args[1] in [root_of(read.one("base")) for read in reads]
    shaped.check((5, 7), (7, 9), (5, 9))
    shaped.check((7, 5), (7, 9), (9, 5), view=lambda a, b, c: (a.T, b, c.T))


@pytest.mark.parametrize("stride", [1, 2])
def test_a_stated_stride_needs_no_copy(stride):
    assert inner_strides(Shaped(COPY.replace("STRIDE", str(stride)))) == [stride]
