"""Wall-clock time of tilesat's interfaces, beside that of MLIR's pipeline in the same run."""

import argparse
import compileall
import os
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial

import tilesat
from bench.catalog import EXAMPLES, KERNELS
from bench.measuring import print_heading, print_row, upstream_pipelines
from tilesat.sim.equivalence import validate
from tilesat.toolchain import ToolError, lower_upstream

CHAIN = EXAMPLES / "sme_i8_chain.mlir"
COMMAND_LINES = [
    ["--help"],
    ["opt", CHAIN],
    ["run", EXAMPLES / "print_outer_product.mlir"],
    ["check", CHAIN, CHAIN],
    ["gemm", "--target", "sme2", "--types", "i8,i8,i32", "--emit", "obj"],
    ["explain", CHAIN, "--target", "sme2"],
    ["fuzz", "--seed", "0", "--time", "1"],
]


def milliseconds(action, repeats):
    """The median."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def command(*arguments):
    subprocess.run([sys.executable, "-m", "tilesat", *map(str, arguments)], check=True, capture_output=True)


def upstream(kernel, repeats):
    """mlir-opt, mlir-translate, opt and llc, with the first pipeline that gives an object."""
    for pipeline in upstream_pipelines(kernel.target):
        with suppress(ToolError):
            return milliseconds(partial(lower_upstream, kernel.peer, pipeline, kernel.target, True), repeats)
    return None


def times(kernel, repeats):
    def warm():
        compiled = tilesat.compile(kernel.source, kernel.target, "fast", validate=False)
        compiled.emit("obj")
        return compiled

    compiled = warm()
    options = ["--target", kernel.target, "--fp", "fast", "--emit", "obj", "-o", os.devnull]
    cold = partial(command, "compile", EXAMPLES / f"{kernel.name}.mlir", *options)
    actions = warm, partial(validate, compiled.input, compiled.module, True), cold
    return [milliseconds(action, repeats) for action in actions]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a part of the names of the kernels to time")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    compileall.compile_dir(tilesat.__path__[0], quiet=1)  # as installing a wheel does
    print_heading("kernel", "warm, ms", "validation, ms", "cold, ms", "MLIR, ms")
    ratios = []
    for kernel in KERNELS:
        if options.only in kernel.name:
            ours, theirs = times(kernel, options.repeats), upstream(kernel, options.repeats)
            print_row(kernel.name, *map(round, ours), round(theirs) if theirs else "fails")
            ratios += [[mine / theirs for mine in ours]] if theirs else []
    if ratios:
        warm, _, cold = map(statistics.geometric_mean, zip(*ratios, strict=True))
        print(f"\nGeometric mean against MLIR's time: warm {warm:.2f}, cold with validation {cold:.2f}\n")
    print_heading("command", "ms")
    for arguments in COMMAND_LINES:
        taken = milliseconds(partial(command, *arguments), options.repeats)
        print_row(f"tilesat {arguments[0]}", round(taken))


if __name__ == "__main__":
    main()
