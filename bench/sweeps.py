"""Generated kernels beside MLIR's best pipeline, with the main loop's instructions per matrix instruction.

`contractions` varies the shape, layout and signs on Neon and SVE. `tiles` varies the type, the number
of tiles and the length of the chain on SME. `packed` has operands laid out for the instruction.
"""

import argparse
from pathlib import Path

from bench.generated import chain, contraction
from bench.measuring import compare

I8 = "i8,i8,i32"
SIGNS = (I8, "u8,u8,i32", "u8,i8,i32", "i8,u8,i32")
WIDENING = {I8: 4, "u8,i8,i32": 4, "i16,i16,i32": 2, "i16,i16,i64": 4, "f16,f16,f32": 2, "bf16,bf16,f32": 2}


def contractions():
    for target, columns in (("neon", int), ("sve", lambda n: [n])):
        for m, n, k in (
            (2, 4, 8),
            (4, 4, 8),
            (8, 8, 8),
            (16, 8, 8),
            (1, 8, 16),
            (3, 4, 8),
            (4, 4, 4),
            (4, 8, 32),
        ):
            yield contraction(target, I8, m, columns(n), k)
        yield contraction(target, I8, 7, columns(4), 12)
        yield contraction(target, I8, 4, columns(6), 5)
        for layout in ("mk,kn->mn", "km,kn->mn", "km,nk->mn", "mk,nk->nm", "k,nk->n", "k,kn->n"):
            yield contraction(target, I8, 4, columns(4), 8, layout)
        for types in SIGNS[1:]:
            yield contraction(target, types, 4, columns(4), 8)
        yield contraction(target, "bf16,bf16,f32", 4, columns(4), 8)
        yield contraction(target, "i16,i16,i32", 4, columns(4), 4)
        for types, n in (("f32,f32,f32", 8), ("f64,f64,f64", 4)):
            yield contraction(target, types, 4, columns(n), 2, "km,kn->mn")


def tiles():
    for types, depth in {"f32,f32,f32": 1, "f64,f64,f64": 1, **WIDENING}.items():
        side = 128 // int(types[-2:])
        for rows, columns in ((1, 1), (2, 2), (1, 4)):
            yield chain("sme2", types, [rows * side], [columns * side], depth)
        yield chain("sme", types, [2 * side], [2 * side], depth)
    for types, lengths in ((I8, (1, 2, 3, 6, 8, 16)), ("f16,f16,f32", (1, 3, 8)), ("f32,f32,f32", (2, 8))):
        for length in lengths:
            yield chain("sme2", types, [8], [8], length)
    yield chain("sme2", "f32,f32,f32", [12], [8], 1)
    yield chain("sme2", "f32,f32,f32", 8, [8], 1)


def packed():
    for types, depth in ((I8, 8), ("i8,u8,i32", 8), ("bf16,bf16,f32", 4)):
        yield contraction("neon", types, 8, 8, depth)
        yield contraction("neon", types, 8, 12, depth)
        yield contraction("sve", types, 8, [8], depth)
    for target in ("sme", "sme2"):
        for types, depth in WIDENING.items():
            side = [2 * 128 // int(types[-2:])]
            yield contraction(target, types, side, side, depth)
        yield contraction(target, "f32,f32,f32", [8], [8], 1, "km,kn->mn")


SWEEPS = {sweep.__name__: sweep for sweep in (contractions, tiles, packed)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweep", choices=SWEEPS)
    parser.add_argument("only", nargs="?", default="", help="a part of the names of the kernels to measure")
    parser.add_argument("--save", type=Path, metavar="DIR", help="also write each kernel's MLIR there")
    options = parser.parse_args()
    kernels = [kernel for kernel in SWEEPS[options.sweep]() if options.only in kernel.name]
    if options.save:
        options.save.mkdir(parents=True, exist_ok=True)
        for kernel in kernels:
            (options.save / f"{kernel.name}.mlir").write_text(kernel.source)
    raise SystemExit(bool(compare(kernels, per_matrix=True)))
