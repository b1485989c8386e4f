"""What a kernel costs when tilesat compiles it, and at best when upstream MLIR does."""

import statistics
from functools import partial
from pathlib import Path
from typing import NamedTuple

import tilesat
from tilesat.ir.errors import TilesatError
from tilesat.toolchain import Executable, llvm_to_object, mlir_opt, run_tool

_SCHEDULE = Path(__file__).with_name("to_outer_products.mlir")
_OUTER_PRODUCTS = [
    f"--transform-preload-library=transform-library-paths={_SCHEDULE}",
    "--transform-interpreter",
]
_UNROLL_TRANSFERS = ["--convert-vector-to-scf=full-unroll lower-scalable", "--canonicalize"]


class Cost(NamedTuple):
    """`cost` is instructions on SME, and modelled Neoverse V2 cycles elsewhere. Neither is a time."""

    cost: int
    instructions: int
    matrix: int


def upstream_pipelines(target):
    """The usual one comes first."""
    if target.startswith("sme"):
        legalized = [*_OUTER_PRODUCTS, "--arm-sme-vector-legalization", "--canonicalize", *_UNROLL_TRANSFERS]
        starts = [[], _OUTER_PRODUCTS, legalized]
        rest = ["--canonicalize", "--cse", "--loop-invariant-code-motion"]
        rest += ["--test-lower-to-arm-sme=fuse-outer-products", "--convert-vector-to-llvm=enable-arm-sve"]
    else:
        storage = ["--arm-sve-legalize-vector-storage"] * (target == "sve")
        flattened = [*storage, "--test-vector-transfer-flatten-patterns"]
        starts = [flattened, storage, _OUTER_PRODUCTS + flattened]
        rest = [
            *_UNROLL_TRANSFERS,
            f"--convert-vector-to-llvm=enable-arm-{target} enable-arm-i8mm enable-arm-bf16",
        ]
        rest += ["--convert-vector-to-scf=full-unroll"]
    return [[*start, *rest, "--test-lower-to-llvm"] for start in starts]


def _tunings(target):
    if target.startswith("sme"):
        return [[], ["-unroll-runtime", "-unroll-count=4"]]
    return [[], ["-mcpu=neoverse-v2", "-mattr=-sve2" if target == "sve" else "-mattr=-sve"]]


def measure(kernel, program, trips=None):
    """Checks the result against numpy too, on the measured run and on an odd one."""
    kernel.run(partial(program.call, "kernel", vscale=2), 2, 5)
    trace = kernel.run(
        partial(program.trace, "kernel", vscale=kernel.vscale), kernel.vscale, trips or kernel.trips
    )
    cost = trace.instructions if kernel.target.startswith("sme") else trace.cycles
    return Cost(cost, trace.instructions, trace.matrix)


def compiled(kernel, fp="fast"):
    return Executable(
        tilesat.compile(kernel.source, kernel.target, fp, triple="aarch64-linux-gnu").emit("obj")
    )


def upstream_cost(kernel):
    """The cheapest right result of each pipeline at -O3, tuned and not. None if there is no right one."""
    costs, tried = [], set()
    for pipeline in upstream_pipelines(kernel.target):
        try:
            lowered = mlir_opt(kernel.peer or kernel.source, *pipeline)
            if lowered not in tried:
                tried.add(lowered)
                llvm = run_tool("mlir-translate", "--mlir-to-llvmir", stdin=lowered.encode())
                for flags in _tunings(kernel.target):
                    obj = llvm_to_object(llvm, kernel.target, True, flags)
                    costs.append(measure(kernel, Executable(obj, sme_runtime=True)))
        except (TilesatError, AssertionError):
            continue
    return min(costs, default=None)


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_heading(*cells):
    print_row(*cells)
    print_row("---", *["---:"] * (len(cells) - 1))


def compare(kernels, per_matrix=False):
    """Prints a table, and returns the kernels that tilesat refused or got wrong.

    `per_matrix` adds the main loop's instructions per matrix instruction, from two depths.
    """
    print_heading("kernel", "target", "tilesat", "MLIR", "ratio", "matrix", *["main loop"] * per_matrix)
    ratios, failures = {}, {}
    for kernel in kernels:
        try:
            ours = measure(kernel, program := compiled(kernel))
        except (TilesatError, AssertionError) as error:
            failures[kernel.name] = str(error).splitlines()[0]
            print_row(kernel.name, kernel.target, "FAILS", *[""] * (3 + per_matrix))
            continue
        cells = ["no right result", ""]
        if theirs := upstream_cost(kernel):
            ratios[kernel.name] = theirs.cost / ours.cost
            cells = [f"{theirs.cost:,}", f"{ratios[kernel.name]:.2f}"]
        cells.append(f"{ours.matrix:,}")
        if per_matrix:
            deeper = measure(kernel, program, 2 * kernel.trips)
            added = deeper.matrix - ours.matrix
            cells.append(f"{(deeper.instructions - ours.instructions) / added:.2f}" if added else "")
        print_row(kernel.name, kernel.target, f"{ours.cost:,}", *cells)
    print("\nCosts are modelled Neoverse V2 cycles at vscale 1, or for SME instructions at vscale 4.")
    if ratios:
        worst = ", ".join(f"{name} {ratios[name]:.2f}" for name in sorted(ratios, key=ratios.get)[:5])
        print(f"Geometric mean of {len(ratios)} ratios: {statistics.geometric_mean(ratios.values()):.2f}")
        print(f"Worst: {worst}")
    for name, reason in failures.items():
        print(f"{name} FAILS: {reason}")
    return list(failures)
