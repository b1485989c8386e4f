"""The back end: intrinsic-level IR, and from it MLIR text, LLVM IR, assembly, objects and C headers."""

from collections.abc import Callable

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


def emit(
    module: Op,
    kind: str,
    target: Target,
    triple: str | None = None,
    meanwhile: Callable[[], object] = lambda: None,
) -> str | bytes:
    """What `lower` gave, as text, or as the bytes of an object. `meanwhile` is called while LLVM works."""
    if kind not in KINDS:
        raise TilesatError(f"cannot emit {kind!r}: choose from {', '.join(KINDS)}")
    if kind == "mlir":
        return to_text(module)
    triple = check_triple(triple, target)
    output = run_llvm(to_llvm(module, target, triple), triple, kind, meanwhile)
    return output if kind == "obj" else output.decode(errors="replace")
