"""The ops that already are LLVM's: Arm intrinsics, and accesses through pointers."""

from tilesat.emit.llvm.integers import conversion
from tilesat.emit.llvm.syntax import spell
from tilesat.emit.llvm.writer import Translator, Writer
from tilesat.emit.modes import is_streaming
from tilesat.ir.core import OPERAND_NAMES, Op
from tilesat.ir.types import BF16, F16, VectorType

_FAMILIES = {"arm_sme.intr.": "sme", "arm_sve.intr.": "sve", "arm_neon.intr.": "neon"}
# Where an attribute stands among the intrinsic's arguments.
_IMMEDIATES = {"tile_id": "i32", "tile_mask": "i32", "lane": "i64"}
_TILE_THIRD = ("ld1", "st1", "read")


def _call(w: Writer, op: Op, name: str, arguments: list[str]) -> str | None:
    return w.intrinsic(spell(op.result.type) if op.results else "void", name, *arguments) or None


def _arm(family: str, name: str) -> Translator:
    place = 2 if name.startswith(_TILE_THIRD) else 1 if name == "dupq_lane" else 0

    def translate(w: Writer, op: Op) -> str | None:
        arguments = [w.typed(value) for value in op.operands]
        arguments[place:place] = [
            f"{type_} {op.attrs[key]}" for key, type_ in _IMMEDIATES.items() if key in op.attrs
        ]
        return _call(w, op, f"aarch64.{family}.{name.replace('_', '.')}", arguments)

    return translate


def _call_intrinsic(w: Writer, op: Op) -> str | None:
    name = op.attrs["intrin"]
    if (
        not name.startswith("llvm.")
        or not name.replace(".", "").replace("_", "").isalnum()
        or not name.isascii()
    ):
        raise op.error(f"names {name!r}, which is no intrinsic")
    return _call(w, op, name.removeprefix("llvm."), [w.typed(value) for value in op.operands])


def _pointer(w: Writer, op: Op, position: int) -> str:
    pointer = op.operands[position]
    return f"{spell(pointer.type)} align {op.attrs.get('alignment', 1)} {w.name(pointer)}"


def _masked_load(w: Writer, op: Op) -> str:
    type_ = spell(op.result.type)
    others = [*map(w.typed, op.operands[1:]), f"{type_} poison"][:2]
    return w.intrinsic(type_, op.name.removeprefix("llvm.intr."), _pointer(w, op, 0), *others)


def _masked_store(w: Writer, op: Op) -> None:
    w.intrinsic(
        "void",
        op.name.removeprefix("llvm.intr."),
        w.typed(op.operands[0]),
        _pointer(w, op, 1),
        w.typed(op.operands[2]),
    )


def _getelementptr(w: Writer, op: Op) -> str:
    dynamic = iter(op.operands[1:])
    indices = [
        w.typed(next(dynamic)) if index is None else f"i32 {index}"
        for index in op.attrs["rawConstantIndices"]
    ]
    return w.let(
        f"getelementptr {spell(op.attrs['elem_type'])}, {w.typed(op.operands[0])}, {', '.join(indices)}"
    )


def _access(w: Writer, op: Op) -> str | None:
    where = f"{w.typed(op.operands[-1])}, align {op.attrs.get('alignment', 1)}"
    if op.results:
        type_ = op.result.type
        fixed_bfloats = isinstance(type_, VectorType) and not type_.scalable and type_.element == BF16
        if fixed_bfloats and (is_streaming(w.function) or "arm_streaming_compatible" in w.function.attrs):
            # Without Neon, LLVM cannot select some such loads. The fence keeps the cast from folding away.
            halves = spell(op.result.vector.of(F16))
            loaded = w.intrinsic(halves, "arithmetic.fence", f"{halves} {w.let(f'load {halves}, {where}')}")
            return w.let(f"bitcast {halves} {loaded} to {spell(type_)}")
        return w.let(f"load {spell(type_)}, {where}")
    w.do(f"store {w.typed(op.operands[0])}, {where}")
    return None


def _extractvalue(w: Writer, op: Op) -> str:
    return w.let(f"extractvalue {w.typed(op.operands[0])}, {', '.join(map(str, op.attrs['position']))}")


INTRINSICS: dict[str, Translator] = {
    **{
        name: _arm(family, name.removeprefix(prefix))
        for name in OPERAND_NAMES
        for prefix, family in _FAMILIES.items()
        if name.startswith(prefix)
    },
    "llvm.call_intrinsic": _call_intrinsic,
    "llvm.intr.masked.load": _masked_load,
    "llvm.intr.masked.store": _masked_store,
    "llvm.intr.masked.gather": _masked_load,
    "llvm.intr.masked.scatter": _masked_store,
    "llvm.getelementptr": _getelementptr,
    "llvm.load": _access,
    "llvm.store": _access,
    "llvm.extractvalue": _extractvalue,
    "llvm.inttoptr": conversion("inttoptr"),
    "llvm.bitcast": conversion("bitcast"),
}
