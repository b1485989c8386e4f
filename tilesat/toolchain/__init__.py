"""Outside tools for tests, benchmarks and fuzzing: upstream MLIR, Clang and QEMU. Compiling needs none."""

from tilesat.toolchain.executable import Executable, emulate, link
from tilesat.toolchain.tools import ToolError, missing, run_tool
from tilesat.toolchain.trace import Trace
from tilesat.toolchain.upstream import GENERIC, SME, TO_LLVM, llvm_to_object, lower_upstream, mlir_opt

__all__ = [
    "GENERIC",
    "SME",
    "TO_LLVM",
    "Executable",
    "ToolError",
    "Trace",
    "emulate",
    "link",
    "llvm_to_object",
    "lower_upstream",
    "missing",
    "mlir_opt",
    "run_tool",
]
