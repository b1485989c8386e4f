"""What cannot be compiled at all, refused by name."""

from math import prod

from tilesat.ir.core import Op
from tilesat.ir.dialects.vector import check_scalable_iterators
from tilesat.ir.types import TensorType, VectorType
from tilesat.targets import Target

_BUFFERIZE = (
    'mlir-opt --one-shot-bufferize="bufferize-function-boundaries '
    'function-boundary-type-conversion=identity-layout-map"'
)
MOST_COMPILED, MOST_PASSED, MOST_SCALABLE, MOST_IN_A_DIMENSION = 1 << 20, 1 << 12, 1 << 12, 1 << 12
_ELEMENTS = frozenset("i1 i8 i16 i32 i64 i128 index f16 bf16 f32 f64".split())


def _check_size(op: Op, type_: VectorType) -> None:
    """Code grows with these, as no loop walks along scalable lanes or a vector that is passed."""
    passed = op.name.startswith("func.") or (op.name == "arith.constant" and len(op.attrs["value"].bits) > 1)
    for what, sizes, most in (
        ("elements", type_.dims, MOST_PASSED if passed else MOST_COMPILED),
        ("elements in one dimension", sorted(type_.dims)[-1:], MOST_IN_A_DIMENSION),
        ("scalable elements", [dim for dim in type_.dims if dim.scalable], MOST_SCALABLE),
    ):
        if prod(dim.size for dim in sizes) > most:
            raise op.error(f"uses {type_}, but a vector here compiles only up to {most:,} {what}")


def check_support(function: Op, target: Target) -> None:
    for op in function.walk():
        if op.name.startswith("arm_sme.") and not target.has("sme"):
            raise op.error(f"needs SME, which the target {target.name} lacks")
        if (op.name.startswith("arm_sve.") or op.name == "vector.vscale") and not target.scalable:
            raise op.error(f"needs SVE or SME, which the target {target.name} lacks")
        if op.name == "vector.contract":
            check_scalable_iterators(op)
        for value in (*op.results, *(argument for block in op.blocks() for argument in block.args)):
            type_ = value.type
            if isinstance(type_, TensorType):
                raise op.error(f"uses {type_}, but only memrefs compile; first run: {_BUFFERIZE}")
            if isinstance(type_, VectorType):
                if type_.scalable and not target.scalable:
                    raise op.error(f"uses {type_}, but the target {target.name} has no scalable vectors")
                if type_.element.name not in _ELEMENTS:
                    raise op.error(f"uses {type_}, whose elements no Arm register holds")
                _check_size(op, type_)
