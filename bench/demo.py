"""Compiles an example, and shows what was gained."""

import tilesat
from bench.catalog import KERNELS
from bench.measuring import compiled, measure, upstream_cost
from tilesat.ir.core import functions
from tilesat.report import hot_loop
from tilesat.toolchain import missing


def loop_of(module):
    return ", ".join(f"{count} {name}" for name, count in hot_loop(functions(module)[0]).most_common())


def show(name):
    kernel = next(kernel for kernel in KERNELS if kernel.name == name)
    result = tilesat.compile(kernel.source, kernel.target)
    print(f"$ tilesat compile examples/{name}.mlir --target {kernel.target}\n{result.report}\n")
    print(f"before: {loop_of(result.input).replace('fmopa', 'outerproduct')}, on whole vectors of any size")
    print(f"after:  {loop_of(result.tiled)}, on registers and tiles")
    if not missing():
        ours, theirs = measure(kernel, compiled(kernel, "exact")).cost, upstream_cost(kernel).cost
        unit = "instructions" if kernel.target.startswith("sme") else "modelled cycles"
        print(f"gain:   {ours:,} {unit}, where MLIR's best pipeline takes {theirs:,} ({theirs / ours:.1f}x)")
    print()


if __name__ == "__main__":
    show("sme_i8_chain")
    show("sve_i8_8x4")
    if reason := missing():
        print(f"Measuring beside MLIR {reason}. docs/benchmarks.md has those figures.")
