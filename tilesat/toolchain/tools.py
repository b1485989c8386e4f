"""Finds and runs the outside programs."""

import os
import re
import shutil
import signal
import subprocess
from functools import cache
from pathlib import Path

from tilesat.ir.errors import TilesatError

LLVM_VERSION = 22
_OLDEST_QEMU = (10, 1)  # the first with SME2
_QEMU_NAMES = ("qemu-aarch64", "qemu-aarch64-static", "qemu-execve-aarch64")
_MLIR_TOOLS = ("mlir-opt", "mlir-translate")
_RUNNING_TOOLS = ("opt", "llc", "clang", "ld.lld", "llvm-objdump", "llvm-mca", "qemu")
_SECONDS = 300


class ToolError(TilesatError):
    """An outside program is absent or failed, or the code that it ran misbehaved."""


def _version(program: str) -> tuple[int, ...]:
    banner = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
    found = re.search(r"(?:version|LLD) (\d+)\.(\d+)", banner)
    return tuple(map(int, found.groups())) if found else (0, 0)


@cache
def find(name: str) -> str | None:
    """The path of a recent enough `qemu`, or of an LLVM tool of the right version."""
    if name == "qemu":
        paths = map(shutil.which, [os.environ["QEMU"]] if "QEMU" in os.environ else _QEMU_NAMES)
        return next((path for path in paths if path and _version(path) >= _OLDEST_QEMU), None)
    if path := shutil.which(f"{name}-{LLVM_VERSION}"):
        return path
    path = shutil.which(name)
    return path if path and _version(path)[0] == LLVM_VERSION else None


def _absence(name: str) -> str:
    if name == "qemu":
        return "needs qemu-aarch64 10.1 or later, on PATH or named by $QEMU"
    return f"needs {name} of LLVM {LLVM_VERSION} on PATH"


def require(name: str) -> str:
    if path := find(name):
        return path
    raise ToolError(_absence(name))


@cache
def missing(running: bool = True) -> str | None:
    """Why MLIR's tools cannot be used here or, with `running`, why AArch64 code cannot be run."""
    for name in _MLIR_TOOLS + (_RUNNING_TOOLS if running else ()):
        if not find(name):
            return _absence(name)
    if running:
        library = run_tool("clang", "--target=aarch64-linux-gnu", "-print-file-name=libc.a")
        if not Path(os.fsdecode(library.strip())).is_absolute():
            return "needs a static C library for AArch64 Linux (Debian: libc6-dev-arm64-cross)"
    return None


def run_tool(name: str, *arguments: object, stdin: bytes = b"") -> bytes:
    """What the program writes to its standard output."""
    command = [require(name), *map(str, arguments)]
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, timeout=_SECONDS)
    except subprocess.TimeoutExpired:
        raise ToolError(f"{name} did not finish in {_SECONDS} seconds") from None
    if done.returncode:
        code = done.returncode
        ending = f"died of {signal.Signals(-code).name}" if code < 0 else "failed"
        raise ToolError(f"{name} {ending}: {done.stderr.decode(errors='replace')[:2000].strip()}")
    return done.stdout
