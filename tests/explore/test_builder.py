import numpy as np
import pytest

from tilesat import TilesatError
from tilesat.explore import Exploration
from tilesat.explore import builder as tb
from tilesat.toolchain import mlir_opt

N = 4 * tb.vscale
Floats = tb.Memory[tb.f32, None, None]
Ints = tb.Vector[tb.i32, 2, 4]


@tb.kernel
def gemm(a: Floats, b: Floats, c: tb.Unaliased[tb.f32, None, None]):
    rows, columns = c.shape
    for i in tb.loop(0, rows, N):
        for j in tb.loop(0, columns, N):
            inside = tb.mask((N, N), rows - i, columns - j)
            acc = c.where(inside)[i : i + N, j : j + N]
            for k in tb.loop(a.shape[0]):
                x = a.where(tb.mask(N, rows - i))[k, i : i + N]
                y = b.where(tb.mask(N, columns - j))[k, j : j + N]
                acc += tb.outer(x, y, where=inside)
            c.where(inside)[i : i + N, j : j + N] = acc


@pytest.mark.parametrize("vscale", [1, 2])
def test_a_masked_scalable_gemm_agrees_with_numpy_before_and_after_compiling(rng, vscale):
    a, b, c = (rng.integers(-9, 9, shape).astype(np.float32) for shape in [(3, 9), (3, 6), (9, 6)])
    for version in gemm, Exploration(gemm):
        result = c.copy()
        version(a, b, result, vscale=vscale)
        np.testing.assert_array_equal(result, c + a.T @ b)


@pytest.mark.usefixtures("mlir")
def test_mlir_reads_what_is_built():
    assert "llvm.noalias" in mlir_opt(gemm.text)


def test_a_product_accumulates_in_its_own_op_and_values_have_python_names():
    assert "arith.addf" not in gemm.text
    assert "vector.outerproduct %x, %y, %acc " in gemm.text
    assert "iter_args(%acc = %acc_start)" in gemm.text


EXPRESSIONS = {
    "arithmetic": lambda _, x, y: (3 - x) * y + -x,
    "bits": lambda _, x, y: (x >> 1) & (y << 2) | 1,
    "product": lambda _, x, y: x @ y.T,
    "matvec": lambda _, x, y: x @ y[1],
    "dot": lambda _, x, y: x[0] @ y[1],
    "column": lambda _, x, y: x[:, 2, None] * y,
    "broadcast": lambda _, x, y: (x[:, None, :] * y).sum(axis=-1),
    "total": lambda _, x, y: x.sum() + y[1, 3],
    "where": lambda xp, x, y: xp.where(x[0] < y, x, 7),
    "compare": lambda xp, x, y: xp.where((x == y) | (x >= 3), xp.maximum(x, y), xp.minimum(x, -2)),
    "einsum": lambda xp, x, y: xp.einsum("km,kn->nm", x, y),
    "outer": lambda xp, x, y: xp.outer(x[0], y[:, 1]),
}


@pytest.mark.parametrize("expression", EXPRESSIONS.values(), ids=EXPRESSIONS)
def test_an_expression_means_what_it_does_in_numpy(rng, expression):
    @tb.kernel
    def built(x: Ints, y: Ints):
        return expression(tb, x, y)

    x, y = rng.integers(-5, 5, (2, 2, 4), np.int32)
    np.testing.assert_array_equal(built(x, y), expression(np, x, y))


def test_the_sign_picks_the_conversion():
    @tb.kernel
    def convert(x: tb.Vector[tb.u8, 2], scale: tb.f32):
        return x.astype(tb.i32), x.astype(tb.i8).astype(tb.i32), (x.astype(tb.f32) * scale).astype(tb.i16)

    results = convert(np.uint8([200, 3]), -0.5)
    assert [result.tolist() for result in results] == [[200, 3], [-56, 3], [-100, -1]]


def test_loops_carry_only_what_changes_in_place():
    @tb.kernel
    def fibonacci(step: Ints, turns: tb.Index):
        old, new, start = step.astype(tb.i32), step * 1, step.astype(tb.i32)
        for _ in tb.loop(turns):
            for _ in tb.loop(2):
                following = old + new
                old[...] = new
                new[...] = following
            new += start - step
        return new

    assert fibonacci(np.ones((2, 4), np.int32), 2).tolist() == [[8] * 4] * 2
    assert fibonacci(np.ones((2, 4), np.int32), 0).tolist() == [[1] * 4] * 2


def rebinding(a, x):
    for _ in tb.loop(3):
        x = x + 1
    return x


def breaking(a, x):
    for _ in tb.loop(3):
        break


MISTAKES = {
    "inside a loop that has ended": rebinding,
    "cannot be left by `break`": breaking,
    "`astype` converts": lambda a, x: x + a[0, :4],
    "does not broadcast": lambda a, x: x + x.T,
    "disagree on dimension 'k'": lambda a, x: x @ x,
    "needs an end": lambda a, x: a[0],
    "a positive number, or one times vscale": lambda a, x: a[0, : a.shape[1]],
    "outside dimension 0": lambda a, x: a[-1, :4],
    "`loop` takes the place of `range`": lambda a, x: range(a.shape[0]),
    "`where` takes the place of `if`": lambda a, x: x if x < 1 else None,
    "expected a vector": lambda a, x: tb.outer(a, x),
    "subscripts such as": lambda a, x: tb.einsum("mk", x, x),
    "arith.andi": lambda a, x: a[0, :4] & a[0, :4],
    "returns vectors and scalars": lambda a, x: a,
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_refused_at_its_line(message):
    with pytest.raises(TilesatError, match=message) as refusal:

        @tb.kernel
        def wrong(a: Floats, x: Ints):
            return MISTAKES[message](a, x)

    assert refusal.value.location.file == __file__


def test_arguments_need_types_and_vectors_need_a_kernel():
    with pytest.raises(TilesatError, match="'x' needs a type"):
        tb.kernel(lambda x: x)
    with pytest.raises(TilesatError, match="inside a function that has @kernel"):
        tb.zeros(4, tb.i32)
