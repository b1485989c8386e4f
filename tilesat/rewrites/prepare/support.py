"""What cannot be compiled at all, refused by name."""

from tilesat.ir.core import Op
from tilesat.ir.dialects.vector import check_scalable_iterators
from tilesat.ir.types import TensorType, VectorType
from tilesat.targets import Target

_BUFFERIZE = (
    'mlir-opt --one-shot-bufferize="bufferize-function-boundaries '
    'function-boundary-type-conversion=identity-layout-map"'
)
_ELEMENTS = frozenset("i1 i8 i16 i32 i64 i128 index f16 bf16 f32 f64".split())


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
