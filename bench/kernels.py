"""The cost of each example's code under tilesat, beside that under MLIR's best pipeline."""

import argparse

from bench.catalog import KERNELS
from bench.measuring import compare

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a part of the names of the kernels to measure")
    only = parser.parse_args().only
    raise SystemExit(bool(compare([kernel for kernel in KERNELS if only in kernel.name])))
