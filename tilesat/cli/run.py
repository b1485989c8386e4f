"""Simulates a function. It prints what the program prints, then its results and the memrefs that changed."""

import argparse

from tilesat.cli.options import add_input, add_unregistered, whole_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument("arguments", nargs="*", metavar="ARG", help="a .npy file, or a number for a scalar")
    parser.add_argument("-e", "--entry", metavar="F", help="default: @main, or the only public function")
    parser.add_argument(
        "--vscale", type=whole_number(1, 16), metavar="N", help="vectors of 128 N bits (default: 1)"
    )
    parser.add_argument("--save", metavar="DIR", help="save results and memref arguments there as .npy files")
    parser.add_argument("--replay", metavar="FILE", help="take the inputs from a counterexample")
    add_unregistered(parser)


def run(options: argparse.Namespace) -> int:
    from tilesat.cli.files import read_module
    from tilesat.cli.simulating import simulate

    simulate(read_module(options.file, options.allow_unregistered_dialect), options)
    return 0
