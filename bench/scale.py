"""How the time and memory of a cold, validated `tilesat compile` grow with the input."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench.generated import chain, contraction
from bench.measuring import print_heading, print_row


def straight_line(ops):
    """Blocks of five ops, which add the square of a row to a running sum and store that."""
    memory, vector = "memref<?x?xf32>", "vector<[4]xf32>"
    lines = [
        f"func.func @kernel(%a: {memory}, %b: {memory}) {{",
        "%zero = arith.constant 0 : index",
        f"%sum0 = arith.constant dense<1.0> : {vector}",
    ]
    for n in range(1, ops // 5 + 1):
        lines += [
            f"%row{n} = arith.constant {n} : index",
            f"%x{n} = vector.load %a[%row{n}, %zero] : {memory}, {vector}",
            f"%square{n} = arith.mulf %x{n}, %x{n} : {vector}",
            f"%sum{n} = arith.addf %sum{n - 1}, %square{n} : {vector}",
            f"vector.store %sum{n}, %b[%row{n}, %zero] : {memory}, {vector}",
        ]
    return "\n".join([*lines, "return", "}"])


def many_functions(count):
    source = contraction("sve", "i8,i8,i32", 8, [4], 8).source
    return "".join(source.replace("@kernel", f"@kernel{n}") for n in range(count))


def long_chain(length):
    return chain("sme2", "i8,i8,i32", [4], [4], length).source


SERIES = [
    ("ops in a function", "sve", straight_line, (100, 1_000, 10_000)),
    ("functions", "sve", many_functions, (1, 10, 100)),
    ("products in a chain", "sme2", long_chain, (4, 40, 400)),
]


def compile_cold(path, target):
    """Seconds, and the peak megabytes of the largest process."""
    options = ["--target", target, "--emit", "obj", "-o", os.devnull, "--quiet"]
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "tilesat", "compile", path, *options])
    _, status, usage = os.wait4(process.pid, 0)
    megabytes = usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    return ("FAILS", "") if status else (f"{time.perf_counter() - start:.2f}", megabytes)


if __name__ == "__main__":
    print_heading("input", "size", "seconds", "MB")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "input.mlir"
        for label, target, write, sizes in SERIES:
            for size in sizes:
                path.write_text(write(size))
                print_row(label, f"{size:,}", *compile_cold(path, target))
