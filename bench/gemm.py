"""Executed instructions of whole row-major products, packing included.

python -m bench.gemm [--targets sme2 neon] [--types i8,i8,i32] [--sizes 512x512x512 1x512x512]

A figure is instructions over the fewest matrix instructions that could do the products. Where a
target has no matrix instruction for the types, it is over the fewest vector multiply-adds instead.
"""

import argparse
import sys

import numpy as np

import tilesat
from bench.catalog import random_array
from bench.measuring import print_heading, print_row
from tilesat.gemm import gemm
from tilesat.toolchain import Executable

GOALS = {"sme2": 2.0, "sme": 2.75, "sve": 2.2, "neon": 2.2}
TYPES = ["f32,f32,f32", "f64,f64,f64", "f16,f16,f32", "bf16,bf16,f32", "i8,i8,i32", "u8,i8,i32"]
LARGE = "512x512x512"
SIZES = [LARGE, "64x64x64", "16x16x16", "101x99x103", "1x512x512", "512x1x512", "512x512x16"]
MMLA_PRODUCTS = {"i8": 32, "u8": 32, "bf16": 16}


def products_per_instruction(target, names):
    narrow, wide = (int(name.lstrip("biuf")) for name in (names[0], names[2]))
    if target.startswith("sme"):
        return (512 // wide) ** 2 * wide // narrow
    return MMLA_PRODUCTS.get(names[0], 128 // wide)


def executed(program, target, names, m, n, k):
    """Checks the result too. The sums are exact in float64."""
    rng = np.random.default_rng(0)
    a, b, c = (random_array(rng, *pair) for pair in zip(names, [(m, k), (k, n), (m, n)], strict=True))
    expected = c + (a.astype(np.float64) @ b.astype(np.float64)).astype(c.dtype)
    trace = program.trace("gemm", a, b, c, vscale=4 if target.startswith("sme") else 1)
    np.testing.assert_array_equal(c, expected)
    return trace


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--targets", nargs="+", choices=GOALS, default=list(GOALS))
    parser.add_argument("--types", nargs="+", default=TYPES)
    parser.add_argument("--sizes", nargs="+", default=SIZES, metavar="MxNxK")
    parser.add_argument("--listing", action="store_true", help="show how often each instruction ran")
    options = parser.parse_args()
    print_heading("target", "types", *options.sizes)
    missed = []
    for target in options.targets:
        for types in options.types:
            names, cells = types.split(","), []
            compiled = tilesat.compile(gemm(types), target, "fast", triple="aarch64-linux-gnu")
            program = Executable(compiled.emit("obj"))
            for size in options.sizes:
                m, n, k = map(int, size.split("x"))
                trace = executed(program, target, names, m, n, k)
                figure = trace.instructions * products_per_instruction(target, names) / (m * n * k)
                cells.append(f"{figure:.2f}")
                if size == LARGE and figure > GOALS[target]:
                    missed.append(f"{target} {types}: {figure:.2f} is over {GOALS[target]}")
                if options.listing:
                    print(trace.listing())
            print_row(target, types, *cells)
    print("\nSizes are MxNxK, set at run time. SME has vscale 4 and SVE vscale 1.", *missed, sep="\n")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
