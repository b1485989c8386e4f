"""The back end: intrinsic-level IR, and from it MLIR text, LLVM IR, assembly, objects and C headers."""

from typing import Literal, overload

from tilesat.emit.c_header import header
from tilesat.emit.codegen import run_llvm, warm_up
from tilesat.emit.llvm.module import to_llvm
from tilesat.emit.lowering import lower, lower_arm_sme, lower_arm_vectors
from tilesat.emit.modes import enable_arm_streaming
from tilesat.emit.triples import check_triple
from tilesat.ir import to_text
from tilesat.ir.core import Op
from tilesat.ir.errors import TilesatError
from tilesat.targets import Target

__all__ = [
    "KINDS",
    "emit",
    "enable_arm_streaming",
    "header",
    "lower",
    "lower_arm_sme",
    "lower_arm_vectors",
    "warm_up",
]
KINDS = ("mlir", "llvm", "asm", "obj")


@overload
def emit(module: Op, kind: Literal["obj"], target: Target, triple: str | None = None) -> bytes: ...
@overload
def emit(
    module: Op, kind: Literal["mlir", "llvm", "asm"], target: Target, triple: str | None = None
) -> str: ...
@overload
def emit(module: Op, kind: str, target: Target, triple: str | None = None) -> str | bytes: ...
def emit(module: Op, kind: str, target: Target, triple: str | None = None) -> str | bytes:
    """What `lower` gave, as text, or as the bytes of an object."""
    if kind not in KINDS:
        raise TilesatError(f"cannot emit {kind!r}: choose from {', '.join(KINDS)}")
    if kind == "mlir":
        return to_text(module)
    triple = check_triple(triple, target)
    output = run_llvm(to_llvm(module, target, triple), triple, kind)
    return output if kind == "obj" else output.decode(errors="replace")
