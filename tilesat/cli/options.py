"""Options that several commands share."""

import argparse
from collections.abc import Callable

from tilesat.targets import TARGETS


def whole_number(least: int, most: int | None = None) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not text.isdecimal() or int(text) < least or (most is not None and int(text) > most):
            limits = f"from {least} " + ("up" if most is None else f"to {most}")
            raise argparse.ArgumentTypeError(f"expected a whole number {limits}, not '{text}'")
        return int(text)

    return convert


def add_input(parser: argparse.ArgumentParser, default: str | None = None) -> None:
    count = "?" if default else None
    parser.add_argument(
        "file", nargs=count, default=default, metavar="FILE", help="MLIR text, or - for stdin"
    )


def add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="OUT", help="the file to write (default: stdout)")


def add_unregistered(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--allow-unregistered-dialect",
        action="store_true",
        help="accept unknown ops in generic form, as opaque effects",
    )


def add_target(parser: argparse.ArgumentParser, required: bool = True) -> None:
    parser.add_argument("--target", choices=TARGETS, required=required, help="the instructions to use")


def add_fp(
    parser: argparse.ArgumentParser, fast: str = "fuse ordered sums and use the bf16 instructions"
) -> None:
    parser.add_argument(
        "--fp", choices=("exact", "fast"), default="exact", help=f"fast may {fast} (default: exact)"
    )


def _cost(text: str) -> tuple[str, float]:
    op, _, number = text.rpartition("=")
    if not op or not number.replace(".", "", 1).isdecimal():
        raise argparse.ArgumentTypeError(f"expected an op, = and a number from 0 up, not '{text}'")
    return op, float(number)


def add_rules(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("rules", "Each of these may be repeated.")
    group.add_argument("--rules", action="append", default=[], metavar="FILE.py", help="add the file's rules")
    group.add_argument("--disable", action="append", default=[], metavar="RULE", help="switch a rule off")
    group.add_argument(
        "--cost", action="append", default=[], type=_cost, metavar="OP=N", help="set an op's cost"
    )


def add_compiling(parser: argparse.ArgumentParser) -> None:
    """The options that `tilesat.cli.compile.compile_with` reads."""
    add_fp(parser)
    parser.add_argument("--triple", metavar="T", help="default: the host's on Arm, else aarch64-linux-gnu")
    parser.add_argument(
        "--emit",
        choices=("mlir", "llvm", "asm", "obj"),
        help="default: obj, asm or llvm if OUT ends in .o, .s or .ll, else mlir",
    )
    add_output(parser)
    parser.add_argument("--header", metavar="OUT.h", help="also write a C header")
    parser.add_argument(
        "--no-validate", action="store_true", help="do not simulate the result against the input"
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="do not write the report to stderr")
    add_rules(parser)
