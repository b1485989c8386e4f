"""The simulator's time on a 256x256x256 f32 matmul at vscale 4, beside QEMU's on the same object."""

import time

import numpy as np

import tilesat
from bench.catalog import EXAMPLES
from bench.measuring import print_heading, print_row
from tilesat.sim import Machine
from tilesat.toolchain import Executable

SIZE, VSCALE, RUNS = 256, 4, 7


def best_time(call, a, b):
    """Milliseconds for `call(a, b, c)`, and what it leaves in c."""
    times = []
    for _ in range(RUNS):
        c = np.zeros((SIZE, SIZE), np.float32)
        start = time.perf_counter()
        call(a, b, c)
        times.append(time.perf_counter() - start)
    return 1000 * min(times), c


def simulating(module):
    """Preparing the program is timed too."""
    return lambda *arguments: Machine(module, VSCALE).call("kernel", *arguments)


def measure(name, target):
    a, b = np.random.default_rng(0).standard_normal((2, SIZE, SIZE), np.float32)
    compiled = tilesat.compile(EXAMPLES / f"{name}.mlir", target, triple="aarch64-linux-gnu")
    program = Executable(compiled.emit("obj"))
    emulated, wanted = best_time(lambda *arguments: program.call("kernel", *arguments, vscale=VSCALE), a, b)
    cells = []
    for module in (compiled.module, compiled.input):
        simulated, got = best_time(simulating(module), a, b)
        assert got.tobytes() == wanted.tobytes(), "the simulator and QEMU disagree"
        cells += [f"{simulated:.0f}", f"{simulated / emulated:.2f}"]
    print_row(name, target, f"{emulated:.0f}", *cells)


if __name__ == "__main__":
    print_heading("kernel", "target", "QEMU ms", "compiled ms", "ratio", "input ms", "ratio")
    for kernel in ("linalg_sme_f32", "sme_f32_gemm"):
        for machine in ("sme2", "sme"):
            measure(kernel, machine)
    print(f"\nThe best of {RUNS} runs. QEMU's time includes starting it.")
