"""Refuses, by name and line, what the target has no instruction for."""

from tilesat.emit.modes import is_streaming, uses_vector_length
from tilesat.ir.core import Op
from tilesat.ir.types import element_of
from tilesat.targets import Target

_ARM = ("arm_sme.", "arm_sve.", "arm_neon.", "tilesat.", "llvm.aarch64.")
_GROUPS = ("load_group", "store_group", "insert_tile_slices", "extract_tile_slices", "za32")
_PLAIN_PRODUCTS = {"f32": "sme", "f64": "sme-f64f64", "f16": "sme-f16f16", "bf16": "sme-b16b16"}


def _sme_feature(op: Op, name: str) -> str:
    last = name.rpartition(".")[2]
    if last in ("outerproduct", "mopa", "mops"):
        element = element_of(op.operands[0 if last == "outerproduct" else 2].type)
        if element.name not in _PLAIN_PRODUCTS:
            raise op.error(f"has no instruction for {element} without widening")
        return _PLAIN_PRODUCTS[element.name]
    if last.endswith("_2way") and not last.startswith("f"):
        return "sme2"
    if last.endswith("_4way") and element_of(op.result.type).bits == 64:
        return "sme-i16i64"
    return "sme"


def _features(op: Op, name: str) -> list[str]:
    last = name.rpartition(".")[2]
    if last in _GROUPS:
        return ["sme2"]
    if "sme." in name:
        return [_sme_feature(op, name)]
    if last.startswith("bf"):
        needs = ["bf16"]
    elif last.endswith("mmla") or last == "usdot":
        needs = ["i8mm"]
    else:
        needs = ["dotprod"] if last.endswith("dot") and "neon." in name else []
    return [*needs, "sve"] if last.endswith("mmla") and "sve." in name else needs


def check_features(function: Op, target: Target) -> None:
    streaming = is_streaming(function) or "arm_streaming_compatible" in function.attrs
    for op in function.walk():
        name = op.attrs["intrin"] if op.name == "llvm.call_intrinsic" else op.name
        if name.startswith(_ARM):
            for feature in _features(op, name):
                if not target.has(feature):
                    raise op.error(f"needs the feature {feature}, which the target {target.name} lacks")
            if streaming and "neon." in name:
                raise op.error("is a Neon instruction, and its function may run in streaming mode")
        if not target.scalable and uses_vector_length(op):
            raise op.error(f"needs scalable vectors, which the target {target.name} lacks")
