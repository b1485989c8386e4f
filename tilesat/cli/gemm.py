"""Writes the MLIR of a row-major product, C += A B. With --emit, --header or an OUT that ends in
.o, .s or .ll, it compiles that too."""

import argparse

from tilesat.cli.compile import BY_SUFFIX, compile_with
from tilesat.cli.options import add_compiling, add_target, whole_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--types", required=True, metavar="A,B,C", help="such as i8,i8,i32 or u8,i8,i32")
    for size, meaning in (("m", "rows of A and C"), ("n", "columns of B and C"), ("k", "depth")):
        parser.add_argument(
            f"--{size}", type=whole_number(0), help=f"the {meaning} (default: set at run time)"
        )
    add_target(parser, required=False)
    add_compiling(parser)


def run(options: argparse.Namespace) -> int:
    from tilesat.cli.files import STANDARD, write_outputs
    from tilesat.gemm import gemm
    from tilesat.ir.errors import TilesatError

    source, output = gemm(options.types, options.m, options.n, options.k), options.output or STANDARD
    if not (options.emit or options.header or output.endswith(tuple(BY_SUFFIX))):
        write_outputs({output: source})
        return 0
    if not options.target:
        raise TilesatError("compiling the product needs --target")
    return compile_with(options, source)
