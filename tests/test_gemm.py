from itertools import cycle

import numpy as np
import pytest

import tilesat
from tilesat.gemm import gemm
from tilesat.ir import parse
from tilesat.ir.errors import TilesatError
from tilesat.sim import Machine
from tilesat.toolchain import Executable, mlir_opt

SIGNS = {"i8": np.int8, "u8": np.uint8}


@pytest.mark.parametrize("left", SIGNS)
@pytest.mark.parametrize("right", SIGNS)
def test_each_sign_adds_the_product(left, right, rng):
    a, b = (rng.integers(0, 256, shape).astype(SIGNS[x]) for x, shape in ((left, (3, 5)), (right, (5, 4))))
    c = np.ones((3, 4), np.int32)
    Machine(parse(gemm([left, right, "i32"], k=5))).call("gemm", a, b, c)
    np.testing.assert_array_equal(c, 1 + a.astype(int) @ b.astype(int))


@pytest.mark.usefixtures("mlir")
@pytest.mark.parametrize("types", ["u8,u8,i32", "u8,i8,i32", "bf16,bf16,f32"])
def test_upstream_reads_it(types):
    assert "linalg." in mlir_opt(gemm(types, m=4))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("i8,i8",), "three types"),
        (("i8,i7,i32",), "unknown type 'i7'"),
        (("f32,f32,f16",), "f32 does not widen to f16"),
        (("bf16,f16,f16",), "bf16 does not widen to f16"),
        (("i8,i8,f32",), "i8 does not widen to f32"),
        (("f32,f32,f32", -1), "m must be from 0"),
    ],
)
def test_bad_requests(arguments, message):
    with pytest.raises(TilesatError, match=message):
        gemm(*arguments)


@pytest.mark.usefixtures("qemu")
@pytest.mark.parametrize(
    ("target", "types"),
    [("sme2", "u8,i8,i32"), ("sme", "f16,f16,f32"), ("sve", "f32,f32,f32"), ("neon", "i8,i8,i32")],
)
def test_the_object_between_guard_pages(target, types, rng):
    """The larger sizes take several chunks of depth and several bands of columns."""
    program = Executable(tilesat.compile(gemm(types), target, triple="aarch64-linux-gnu").emit("obj"))
    dtypes = [{**SIGNS, "i32": np.int32, "f16": np.float16, "f32": np.float32}[x] for x in types.split(",")]
    sizes = [(0, 2, 2), (2, 2, 0), (1, 1, 1), (1, 37, 21), (37, 1, 21), (35, 600, 1030), (2, 3, 200_001)]
    for (m, n, k), vscale in zip(sizes, cycle([1, 4, 16] if target != "neon" else [1])):
        shapes = ((m, k), (k, n), (m, n))
        a, b, c = (rng.integers(0, 3, shape).astype(x) for shape, x in zip(shapes, dtypes, strict=True))
        expected = c + a.astype(float) @ b.astype(float)
        program.call("gemm", a, b, c, vscale=vscale)
        np.testing.assert_array_equal(c, expected)
