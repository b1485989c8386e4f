from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

SCALE = """
func.func @scale(%x: memref<?xbf16>, %by: bf16, %at: index) -> i8 {
  %old = memref.load %x[%at] : memref<?xbf16>
  %new = arith.mulf %old, %by : bf16
  memref.store %new, %x[%at] : memref<?xbf16>
  %whole = arith.fptosi %new : bf16 to i8
  return %whole : i8
}
"""


@pytest.fixture(autouse=True)
def files(folder):
    Path("scale.mlir").write_text(SCALE)
    np.save("x.npy", np.array([1, 2, 3], ml_dtypes.bfloat16))


def test_results_and_changed_memrefs_are_shown(cli):
    assert cli("run scale.mlir x.npy -2.5 1") == (0, b"result0 = -5\n%x =\n[1, -5, 3]\n", "")


def test_results_are_saved_and_inputs_kept(cli):
    before = Path("x.npy").read_bytes()
    assert cli("run scale.mlir --save out x.npy 2 --entry scale 0").status == 0
    assert np.load("out/x.npy").view(ml_dtypes.bfloat16).tolist() == [2, 2, 3]
    assert np.load("out/result0.npy").dtype == np.int8
    assert Path("x.npy").read_bytes() == before


def test_any_order_sign_and_byte_order_of_array(cli, rng):
    a, b = rng.integers(0, 100, (2, 4, 16), np.uint8)
    np.save("a.npy", np.asfortranarray(a))
    np.save("b.npy", b)
    np.save("c.npy", np.ones((16, 16), ">i4"))
    assert cli("run kernel.mlir a.npy b.npy c.npy --vscale 2 --save out").status == 0
    assert np.array_equal(np.load("out/c.npy"), 1 + a.T.astype(int) @ b)


def test_main_prints_as_the_runner_does(cli):
    Path("main.mlir").write_text(
        "func.func @main() -> f32 { %x = arith.constant 1.5 : f32\n vector.print %x : f32\n return %x : f32 }"
    )
    assert cli("run main.mlir").out == b"1.5\n1.500000e+00\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("x.npy 2", "takes 3 arguments (%x: memref<?xbf16>, %by: bf16, %at: index), but got 2"),
        ("x.npy 2 1.5", "'1.5' is neither a number of type index"),
        ("x.npy 2 3", "scale.mlir:3:10: error: 'memref.load' is out of bounds"),
        ("absent.npy 2 0", "cannot read absent.npy: No such file"),
        ("scale.mlir 2 0", "scale.mlir is not a .npy file"),
        ("wide.npy 2 0", "needs memref<?xbf16> as argument 0, but got an array of float64"),
        ("square.npy 2 0", "shape (2, 2)"),
        ("cut.npy 2 0", "cut.npy is not a .npy file"),
        ("pickled.npy 2 0", "pickled.npy is not a .npy file"),
        ("--entry other", "there is no @other: choose from @scale"),
        ("--replay x.npy", "not a counterexample"),
        ("--replay outside.json", "does not hold inputs for @scale"),
    ],
)
def test_bad_arguments_are_explained(cli, arguments, message):
    np.save("wide.npy", np.zeros(3))
    np.save("square.npy", np.zeros((2, 2), ml_dtypes.bfloat16))
    np.save("pickled.npy", np.array([None]))
    Path("cut.npy").write_bytes(Path("x.npy").read_bytes()[:-1])
    window = '{"buffer": 0, "offset": 64, "shape": [9], "strides": [2]}'
    fields = f'"function": "scale", "vscale": 1, "arguments": [{window}, 1, 0], "buffers": ["00"]'
    Path("outside.json").write_text(f"{{{fields}}}")
    status, out, err = cli(f"run scale.mlir {arguments}")
    assert (status, out) == (1, b"")
    assert message in err
