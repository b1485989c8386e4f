"""Lowers MLIR text with upstream's tools."""

from collections.abc import Sequence

from tilesat.targets import TARGETS
from tilesat.toolchain.tools import run_tool

TO_LLVM = ("--convert-vector-to-llvm=enable-arm-sve force-32bit-vector-indices=false", "--test-lower-to-llvm")
"""For one-dimensional vector code, Arm ops and intrinsics."""

GENERIC = (
    "--convert-linalg-to-loops",
    "--lower-vector-mask",
    "--lower-vector-multi-reduction",
    "--convert-vector-to-scf=full-unroll",
    *TO_LLVM,
)
"""The lowering that uses no matrix instruction, and so defines what `vector` ops mean."""

SME = ("--test-lower-to-arm-sme", *TO_LLVM)
"""For code with tile types."""


def mlir_opt(text: str, *flags: str) -> str:
    return run_tool("mlir-opt", *flags, stdin=text.encode()).decode()


def llvm_to_object(
    llvm: bytes, target: str = "sme2", optimize: bool = False, flags: Sequence[str] = ()
) -> bytes:
    """`optimize` is -O3, and `flags` go to `opt` and `llc`. Upstream's SME code needs SVE as well."""
    features = TARGETS[target].features | ({"sve"} if TARGETS[target].scalable else set())
    common = ["-mtriple=aarch64-linux-gnu", "-mattr=" + ",".join(f"+{name}" for name in sorted(features))]
    common += ["-O3" if optimize else "-O1", *flags]
    if optimize:
        llvm = run_tool("opt", *common, stdin=llvm)
    return run_tool("llc", *common, "-filetype=obj", stdin=llvm)


def lower_upstream(
    text: str,
    passes: Sequence[str] = GENERIC,
    target: str = "sme2",
    optimize: bool = False,
    flags: Sequence[str] = (),
) -> bytes:
    """An AArch64 Linux object."""
    llvm = run_tool("mlir-translate", "--mlir-to-llvmir", stdin=mlir_opt(text, *passes).encode())
    return llvm_to_object(llvm, target, optimize, flags)
