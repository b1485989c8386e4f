"""Streaming mode and ZA state, which are attributes of functions."""

from collections.abc import Iterable

from tilesat.ir.attributes import UNIT
from tilesat.ir.core import Op, has_body, members
from tilesat.ir.errors import TilesatError
from tilesat.ir.types import MemRefType, Type, VectorType
from tilesat.targets import Target

STREAMING_MODES = {
    "streaming": "arm_streaming",
    "streaming-locally": "arm_locally_streaming",
    "streaming-compatible": "arm_streaming_compatible",
}
ZA_MODES = {f"{name}-za": f"arm_{name}_za" for name in ("new", "in", "out", "inout", "preserves")}


def all_functions(module: Op) -> list[Op]:
    """Declarations too, and those of nested modules."""
    return [op for op in members(module) if op.name == "func.func"]


def is_streaming(function: Op) -> bool:
    """Whether its body always runs in streaming mode."""
    return "arm_streaming" in function.attrs or "arm_locally_streaming" in function.attrs


def has_za(function: Op) -> bool:
    return any(name in function.attrs for name in ZA_MODES.values())


def shares_za(function: Op) -> bool:
    """Whether it is called with ZA on."""
    return has_za(function) and "arm_new_za" not in function.attrs


def _any_scalable(types: Iterable[Type]) -> bool:
    return any(isinstance(type_, VectorType) and type_.scalable for type_ in types)


def _value_types(op: Op) -> list[Type]:
    return [value.type for value in (*op.operands, *op.results)]


def _has_scalable_signature(function: Op) -> bool:
    return _any_scalable((*function.attrs["function_type"].inputs, *function.attrs["function_type"].results))


def uses_vector_length(op: Op) -> bool:
    if op.name == "func.func":
        return _has_scalable_signature(op)
    if op.name == "vector.vscale" or op.name.startswith("arm_sme."):
        return True
    if op.name == "llvm.getelementptr":
        return _any_scalable([op.attrs["elem_type"]])
    return _any_scalable(
        type_.element if isinstance(type_, MemRefType) else type_ for type_ in _value_types(op)
    )


def _is_tile_op(op: Op) -> bool:
    return op.name.startswith("arm_sme.") and not op.name.startswith(
        ("arm_sme.intr.", "arm_sme.streaming_vl")
    )


def touches_za(op: Op, sharing: set[str]) -> bool:
    """`sharing` names the functions that share ZA with their callers."""
    if op.name == "func.call":
        return op.attrs["callee"] in sharing
    name = op.attrs["intrin"] if op.name == "llvm.call_intrinsic" else op.name
    return "sme." in name and not name.endswith(("streaming_vl", "cntsd"))


def assign_modes(module: Op, target: Target) -> None:
    """Adds the attributes that each function needs to those that it has."""
    declared = all_functions(module)
    sharing = {function.attrs["sym_name"] for function in declared if shares_za(function)}
    for function in declared:
        if target.has("sme"):
            _assign_streaming(function)
            _assign_za(function, sharing)
            continue
        for name in (*STREAMING_MODES.values(), *ZA_MODES.values()):
            if name in function.attrs:
                raise function.error(
                    f"is marked {name}, which needs SME, and the target {target.name} lacks it"
                )


def _assign_streaming(function: Op) -> None:
    attrs = function.attrs
    if "arm_streaming" in attrs or not any(map(uses_vector_length, function.walk())):
        return
    if not _has_scalable_signature(function):
        attrs["arm_locally_streaming"] = UNIT
        return
    # These targets have scalable registers only in streaming mode, so the caller is already in it.
    if not has_body(function) and "arm_streaming_compatible" in attrs:
        return
    for name in ("arm_locally_streaming", "arm_streaming_compatible"):
        if attrs.pop(name, None) and attrs.get("sym_visibility") != "private":
            raise function.error(
                f"takes or returns scalable vectors, so it must be arm_streaming and not {name}"
            )
    attrs["arm_streaming"] = UNIT


def _assign_za(function: Op, sharing: set[str]) -> None:
    ops = list(function.walk())
    if "arm_preserves_za" in function.attrs:
        for op in ops:
            if _is_tile_op(op) and op.name != "arm_sme.get_tile" and op.results and op.result.vector.is_tile:
                raise op.error("changes ZA in a function that is marked arm_preserves_za")
    if not has_za(function) and any(touches_za(op, sharing) for op in ops):
        function.attrs["arm_new_za"] = UNIT


def enable_arm_streaming(
    module: Op,
    streaming_mode: str = "streaming",
    za_mode: str = "disabled",
    if_required_by_ops: bool = False,
    if_scalable_and_supported: bool = False,
) -> None:
    """MLIR's `--enable-arm-streaming`, in place. As there, it leaves nested modules alone."""
    for option, value, choices in (
        ("streaming-mode", streaming_mode, STREAMING_MODES),
        ("za-mode", za_mode, ZA_MODES),
    ):
        if value != "disabled" and value not in choices:
            raise TilesatError(f"{option} is one of disabled, {', '.join(choices)}; got {value!r}")
    for function in (op for op in module.body.ops if op.name == "func.func"):
        if if_required_by_ops and if_scalable_and_supported:
            raise function.error("cannot be given both if-required-by-ops and if-scalable-and-supported")
        ops = list(function.walk())
        if streaming_mode == "disabled" or "enable_arm_streaming_ignore" in function.attrs:
            continue
        if if_required_by_ops and not any(map(_is_tile_op, ops)):
            continue
        if if_scalable_and_supported and (
            any(op.name in ("vector.gather", "vector.scatter") for op in ops)
            or not any(_any_scalable(_value_types(op)) for op in ops)
        ):
            continue
        function.attrs[STREAMING_MODES[streaming_mode]] = UNIT
        if za_mode != "disabled":
            function.attrs[ZA_MODES[za_mode]] = UNIT
