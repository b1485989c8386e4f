"""Tests that B does what A does, on random and edge inputs, vector lengths, sizes and overlapping
arguments. Exits with 0 if they agree, 1 if they differ, and 2 if they could not be compared."""

import argparse
import shlex

from tilesat.cli.options import add_fp, add_unregistered, whole_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(error_status=2)
    parser.add_argument("first", metavar="A.mlir", help="the reference")
    parser.add_argument("second", metavar="B.mlir", help="the version to test")
    parser.add_argument("--entry", metavar="F", help="default: every function that both define")
    add_fp(parser, fast="round differently")
    parser.add_argument(
        "--vscale", type=whole_number(1, 16), action="append", metavar="N", help="default: 1, 2, 4, 8 and 16"
    )
    parser.add_argument(
        "--trials", type=whole_number(1), default=60, metavar="N", help="default: 60 a function"
    )
    parser.add_argument("--seed", type=whole_number(0), default=0, metavar="N", help="default: 0")
    parser.add_argument(
        "--save", default="counterexample.json", metavar="FILE", help="default: counterexample.json"
    )
    add_unregistered(parser)


def run(options: argparse.Namespace) -> int:
    from tilesat.cli.files import read_module, write_outputs, write_stdout
    from tilesat.sim.equivalence import VSCALES, check

    paths = options.first, options.second
    first, second = (read_module(path, options.allow_unregistered_dialect) for path in paths)
    verdict = check(
        first,
        second,
        options.entry,
        rounding_differs=options.fp == "fast",
        trials=options.trials,
        seed=options.seed,
        vscales=options.vscale or VSCALES,
    )
    write_stdout(f"{verdict}\n")
    if not verdict.counterexample:
        return 0 if verdict else 2
    write_outputs({options.save: verdict.counterexample.case.to_json()})
    flags = ["--replay", options.save] + ["--allow-unregistered-dialect"] * options.allow_unregistered_dialect
    commands = [shlex.join(["tilesat", "run", path, *flags]) for path in paths]
    write_stdout("\n  ".join(["replay with:", *commands]) + "\n")
    return 1
