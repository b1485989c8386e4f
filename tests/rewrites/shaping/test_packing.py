import pytest

from tests.rewrites.shaping.shaped import Shaped
from tilesat.ir.aliasing import root_of
from tilesat.rewrites.shaping import packing

FROM_MEMORY = "vector.transfer_read %c[%c0, %j], %pad : !m, !tile"
ZERO = "arith.constant dense<0.0> : !tile"


@pytest.fixture(autouse=True)
def shallow_panels(monkeypatch):
    monkeypatch.setattr(packing, "PANEL_DEPTH", 6)


def row_major(start, offsets=(0,), stride="%side", inside="", step=None):
    """One row of tiles. Each turn reads columns of `a`."""
    products = "".join(
        f"""%k{n} = affine.apply affine_map<(k) -> (k + {offset})>(%k)
        %x{n} = vector.transfer_read %a[%c0, %k{n}], %pad
          {{permutation_map = affine_map<(i, k) -> (i)>}} : !m, vector<[4]xf32>
        %y{n} = vector.transfer_read %b[%k{n}, %j], %pad : !m, vector<[4]xf32>
        %acc{n + 1} = vector.outerproduct %x{n}, %y{n}, %acc{n} : vector<[4]xf32>, vector<[4]xf32>
        """
        for n, offset in enumerate(offsets)
    )
    return Shaped(f"""
    !m = memref<?x?xf32>
    !tile = vector<[4]x[4]xf32>
    func.func @f(%a: !m, %b: !m, %c: !m, %lower: index, %upper: index) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %step = arith.constant {step or len(offsets)} : index
      %pad = arith.constant 0.0 : f32
      %side = arm_sme.streaming_vl <word>
      %columns = memref.dim %c, %c1 : !m
      scf.for %j = %c0 to %columns step {stride} {{
        %start = {start}
        %sum = scf.for %k = %lower to %upper step %step iter_args(%acc0 = %start) -> !tile {{
          {products}
          scf.yield %acc{len(offsets)} : !tile
        }}
        vector.transfer_write %sum, %c[%c0, %j] : !tile, !m
        {inside}
      }}
      return
    }}""")


def reads_a_panel(shaped):
    reads = shaped.ops("vector.transfer_read", shaped.sums()[0])
    return any(root_of(read.one("base")).op in shaped.ops("memref.alloca") for read in reads)


@pytest.mark.parametrize("start", [FROM_MEMORY, ZERO])
@pytest.mark.parametrize("offsets", [(0,), (0, 1), (2, 1)])
def test_columns_come_from_a_panel(start, offsets):
    shaped = row_major(start, offsets)
    assert reads_a_panel(shaped)
    for lower, upper, vscale in [(0, 4, 1), (1, 15, 1), (0, 14, 2), (3, 3, 1), (4, 2, 1)]:
        shaped.check((3, 17), (17, 9), (3, 9), lower, upper, vscale=vscale)


def test_a_panel_serves_the_whole_row_of_tiles():
    shaped = row_major(FROM_MEMORY)
    row = next(op for op in shaped.ops("scf.for") if any(x in shaped.sums() for x in op.body.ops))
    assert not shaped.ops("vector.transpose", row)


@pytest.mark.parametrize("start", [FROM_MEMORY, ZERO])
def test_nothing_is_packed_for_a_row_without_tiles(start):
    row_major(start).check((3, 0), (0, 0), (3, 0), 0, 5)


@pytest.mark.parametrize("start", [FROM_MEMORY, ZERO])
def test_an_operand_that_is_also_the_result(start):
    shaped = row_major(start)
    shaped.check((1, 1), (8, 8), (4, 8), 0, 8, view=lambda a, b, c, *bounds: (c, b, c, *bounds))


def test_tiles_that_overlap_keep_their_order():
    doubling = """%x = memref.load %c[%c0, %j] : !m
    %y = arith.addf %x, %x : f32
    memref.store %y, %c[%c0, %j] : !m"""
    row_major(FROM_MEMORY, stride="%c1").check((4, 9), (9, 6), (4, 6), 0, 9)
    row_major(FROM_MEMORY, inside=doubling).check((4, 9), (9, 6), (4, 6), 0, 9)


def test_an_operand_that_changes_between_tiles_is_packed_again():
    shaped = row_major(ZERO, inside="memref.store %pad, %a[%c0, %c1] : !m")
    arrays = shaped.arrays((4, 5), (5, 9), (4, 9), 0, 5)
    arrays[0][...] = 1
    shaped.check_on(arrays)


def test_columns_that_the_loop_skips_are_not_read():
    shaped = row_major(FROM_MEMORY, step=2)
    assert not reads_a_panel(shaped)
    shaped.check((4, 5), (5, 4), (4, 4), 0, 5)
