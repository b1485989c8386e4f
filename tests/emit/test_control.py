import pytest

from tests.emit.harness import Built

pytestmark = pytest.mark.usefixtures("qemu")

BRANCHES = """
func.func @f(%n: i32) -> (i32, i32, index) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %r:2 = scf.while (%x = %n, %steps = %zero) : (i32, i32) -> (i32, i32) {
    %more = arith.cmpi sgt, %x, %one : i32
    scf.condition(%more) %x, %steps : i32, i32
  } do {
  ^bb0(%x: i32, %steps: i32):
    %half = arith.shrsi %x, %one : i32
    %next = arith.addi %steps, %one : i32
    scf.yield %half, %next : i32, i32
  }
  cf.switch %n : i32, [default: ^late(%r#1 : i32), 3: ^late(%one : i32), -1: ^late(%n : i32)]
^last(%out: i32):
  %i = arith.index_cast %twice : i32 to index
  %j = affine.min affine_map<(i) -> (i floordiv 3, i mod 5, (i - 9) ceildiv 2)>(%i)
  return %out, %twice, %j : i32, i32, index
^late(%v: i32):
  %twice = arith.addi %v, %v : i32
  %small = arith.cmpi slt, %v, %one : i32
  cf.cond_br %small, ^last(%zero : i32), ^last(%v : i32)
}
"""


def test_branches_and_blocks_out_of_order():
    built = Built(BRANCHES, "neon")
    for n in (3, -1, 1000):
        built.check("f", n)


PRINTS = """
func.func @f(%n: index) {
  %floats = arith.constant dense<[[1.5, -0.0], [1.0e20, 0x7FC00000]]> : vector<2x2xf32>
  %byte = arith.constant -3 : i8
  %half = arith.constant 0.1 : bf16
  %mask = vector.create_mask %n : vector<[4]xi1>
  vector.print %floats : vector<2x2xf32>
  vector.print %mask : vector<[4]xi1>
  vector.print %byte : i8 punctuation <comma>
  vector.print %half : bf16
  vector.print str "100%s \\"é\\"\\n"
  vector.print %n : index
  return
}
"""


@pytest.mark.parametrize("target", ["sve", "sme"])
def test_printing(target):
    built = Built(PRINTS, target)
    built.check("f", 2, vscale=1)
    assert (
        built.program.output
        == '( ( 1.5, -0 ), ( 1e+20, nan ) )\n( 1, 1, 0, 0 )\n-3, 0.100098\n100%s "é"\n2\n'
    )
    built.check("f", 5, vscale=4, sve_vscale=1 if target == "sme" else None)
