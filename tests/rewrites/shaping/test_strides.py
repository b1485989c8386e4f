import pytest

from tests.rewrites.shaping.shaped import Shaped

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


@pytest.mark.parametrize("stride", [1, 2])
def test_a_stated_stride_needs_no_copy(stride):
    assert inner_strides(Shaped(COPY.replace("STRIDE", str(stride)))) == [stride]
