"""The kernels of examples/, each with its inputs and its meaning in numpy."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import ml_dtypes
import numpy as np

EXAMPLES = Path(__file__).parent.parent / "examples"


def dtype(name):
    return np.dtype(ml_dtypes.bfloat16 if name == "bf16" else f"{name[0]}{int(name[1:]) // 8}")


def random_array(rng, name, shape):
    """Floats are small whole numbers, so that any order of summation gives the same bits."""
    if name[0] in "iu":
        limits = np.iinfo(dtype(name))
        return rng.integers(limits.min, limits.max, shape, dtype(name), endpoint=True)
    return rng.integers(-4, 5, shape).astype(dtype(name))


def einsum(spec, a, b):
    wide = np.int64 if a.dtype.kind in "iu" else np.float64
    return np.einsum(spec, a.astype(wide), b.astype(wide))


@dataclass(frozen=True)
class Kernel:
    """A function @kernel. `inputs(rng, vscale, trips)` makes arguments for that many trips of its sum.

    `meaning(*arguments)` is what argument `output` must become. `peer` is what MLIR gets, if not `source`.
    """

    name: str
    target: str
    source: str
    inputs: Callable
    meaning: Callable
    trips: int = 64
    output: int = 2
    peer: str | None = None

    @property
    def vscale(self):
        """The vector length at which it is measured."""
        return 4 if self.target.startswith("sme") else 1

    def run(self, call, vscale, trips):
        """Checks `call(*arguments)` against numpy, and returns what it returned."""
        arguments = self.inputs(np.random.default_rng(trips), vscale, trips)
        expected = [np.copy(argument) for argument in arguments]
        expected[self.output] = self.meaning(*expected).astype(arguments[self.output].dtype)
        returned = call(*arguments)
        for position, (got, want) in enumerate(zip(arguments, expected, strict=True)):
            if not np.array_equal(got, want):
                raise AssertionError(f"argument {position} is wrong at vscale {vscale} after {trips} trips")
        return returned


def operands(types, spec, sizes):
    """Inputs for an einsum. `sizes(vscale, trips)` gives the size of each of its letters."""

    def inputs(rng, vscale, trips):
        size, indices = sizes(vscale, trips), spec.replace("->", ",").split(",")
        pairs = zip(types.split(","), indices, strict=True)
        return [random_array(rng, name, [size[letter] for letter in letters]) for name, letters in pairs]

    return inputs


def product(types, spec, sizes):
    """The inputs and the meaning of c += einsum(spec, a, b)."""
    return operands(types, spec, sizes), lambda a, b, c: c + einsum(spec, a, b)


def _block(types, m, n, k, scalable=False, spec="smk,snk->mn"):
    return product(types, spec, lambda vs, trips: dict(s=trips, m=m, n=n * (vs if scalable else 1), k=k))


def _tiles(types, m, n, chain=1):
    return product(types, "km,kn->mn", lambda vs, trips: dict(k=trips * chain, m=m * vs, n=n * vs))


def _ragged(types, spec, m, n):
    return product(types, spec, lambda vs, trips: dict(m=m * vs - 3, n=n * vs - 1, k=trips))


def _with(inputs, more):
    return lambda rng, vscale, trips: inputs(rng, vscale, trips) + more(rng, vscale)


def _masked(a, b, c, m, n, k):
    return c + np.pad(einsum("smk,snk->mn", a[:, :m, :k], b[:, :n, :k]), [(0, 4 - m), (0, 4 - n)])


def _largest(a, b, c):
    return np.maximum(c, einsum("smk,snk->mnsk", a, b).max(axis=(2, 3), initial=-(2**31)))


def _largest_inputs(rng, vscale, trips):
    a, b, c = _block("i8,i8,i16", 4, 4, 8)[0](rng, vscale, trips)
    return [a, b, c.astype(np.int32)]


def _quantized_inputs(rng, vscale, trips):
    a, b, out = _block("i8,i8,i8", 4, 8, 8)[0](rng, vscale, trips)
    bias, scale = rng.integers(-9999, 9999, 8, np.int32), rng.integers(2**21, 2**22, 8, np.int32)
    return [a, b, bias, scale, out, np.int32(-5)]


def _quantized(a, b, bias, scale, _, zero_point):
    return np.clip((((bias + einsum("smk,snk->mn", a, b)) * scale + 2**30) >> 31) + zero_point, -128, 127)


def _window_inputs(rng, vs, trips):
    shapes = (2 * trips + 3, 4 * vs + 3), (trips, 4 * vs), (8 * vs + 2, 8 * vs + 1)
    return [*(random_array(rng, "f32", shape) for shape in shapes), 3, 2]


def _window(a, b, c, i, j):
    c, side = c.copy(), b.shape[1]
    c[i::2, j::2] += einsum("km,kn->mn", a[i::2, j : j + side], b)
    return c


def _transpose_inputs(rng, vs, _):
    return [random_array(rng, "f32", shape) for shape in ((4 * vs, 16 * vs), (16 * vs, 4 * vs))]


def _example(name, target, inputs, meaning, peer=None, **details):
    source, peer = ((EXAMPLES / f"{stem}.mlir").read_text() for stem in (name, peer or name))
    return Kernel(name, target, source, inputs, meaning, peer=peer, **details)


_I8, _BF16, _F32 = "i8,i8,i32", "bf16,bf16,f32", "f32,f32,f32"
_MMT4D = product(_I8, "MKmk,NKnk->MNmn", lambda _, trips: dict(M=2, N=3, K=trips, m=8, n=8, k=8))
KERNELS = [
    _example("neon_i8_8x8", "neon", *_block(_I8, 8, 8, 8)),
    _example("neon_bf16_8x8", "neon", *_block(_BF16, 8, 8, 4)),
    _example("neon_i8_plain_layout", "neon", *_block(_I8, 8, 8, 8, spec="smk,skn->mn")),
    _example("neon_i8_maxsi", "neon", _largest_inputs, _largest, trips=4),
    _example(
        "neon_i8_masked_contract",
        "neon",
        _with(_block(_I8, 4, 4, 8)[0], lambda *_: [3, 2, 5]),
        _masked,
        trips=16,
    ),
    _example("neon_i8_requantize", "neon", _quantized_inputs, _quantized, trips=16, output=4),
    _example("vectorized_neon_mmt4d", "neon", *_MMT4D, trips=32),
    _example("linalg_neon_mmt4d", "neon", *_MMT4D, peer="vectorized_neon_mmt4d", trips=32),
    _example("sve_i8_8x4", "sve", *_block(_I8, 8, 4, 8, scalable=True)),
    _example("sve_bf16_8x4", "sve", *_block(_BF16, 8, 4, 4, scalable=True)),
    _example("sve_i8_odd_rows", "sve", *_block("u8,i8,i32", 5, 4, 8, scalable=True)),
    _example("sve_i8_vecmat", "sve", *_block(_I8, 1, 4, 8, scalable=True, spec="sk,snk->n"), trips=32),
    _example("sme1_bf16_chain", "sme", *_tiles(_BF16, 8, 8, chain=2), trips=128),
    _example("sme_f32_2x2", "sme2", *_tiles(_F32, 8, 8), trips=256),
    _example("sme_f64_2x4", "sme2", *_tiles("f64,f64,f64", 4, 8), trips=256),
    _example("sme_f16_chain", "sme2", *_tiles("f16,f16,f32", 4, 4, chain=2), trips=128),
    _example("sme_i8_chain", "sme2", *_tiles(_I8, 8, 8, chain=4)),
    _example(
        "sme_i8_packed",
        "sme2",
        operands(_I8, "smk,snk->mn", lambda vs, trips: dict(s=trips, m=8 * vs, n=8 * vs, k=4)),
        lambda a, b, _: einsum("smk,snk->mn", a, b),
    ),
    _example(
        "sme_f32_bias_relu",
        "sme2",
        _with(_tiles(_F32, 8, 8)[0], lambda rng, vs: [random_array(rng, "f32", 8 * vs)]),
        lambda a, b, _, bias: np.maximum(bias + einsum("km,kn->mn", a, b), 0),
        trips=256,
    ),
    _example("sme_f32_gemm", "sme2", *_ragged(_F32, "km,kn->mn", 16, 16)),
    _example("sme_f32_eight_tiles", "sme2", *_tiles(_F32, 8, 16)),
    _example("sme_f32_strided_subview", "sme2", _window_inputs, _window, trips=16),
    _example("sme_transpose", "sme2", _transpose_inputs, lambda a, _: a.T, output=1),
    _example("vectorized_sme_f32", "sme2", *_ragged(_F32, "mk,kn->mn", 16, 32)),
    _example("vectorized_sme_i8", "sme2", *_ragged(_I8, "mk,kn->mn", 16, 32), trips=126),
    _example("linalg_sme_f32", "sme2", *_ragged(_F32, "mk,kn->mn", 16, 32), peer="vectorized_sme_f32"),
]
