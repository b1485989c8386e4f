"""The ops that already are LLVM's: Arm intrinsics, and accesses through pointers."""

from tilesat.emit.llvm.floats import is_fixed_bfloats, lacks_bfloats
from tilesat.emit.llvm.integers import conversion
from tilesat.emit.llvm.syntax import spell
from tilesat.emit.llvm.writer import Translator, Writer
from tilesat.ir.core import OPERAND_NAMES, Op, Value
from tilesat.ir.types import F16, Type, VectorType, with_element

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


def _maskable(type_: Type) -> str:
    """LLVM cannot select a masked access of fixed bf16 lanes."""
    return spell(with_element(type_, F16) if is_fixed_bfloats(type_) else type_)


def _recast(w: Writer, name: str, old: str, new: str) -> str:
    """Between f16 and bf16. The fence is no instruction, and keeps the cast from folding into an access."""
    if old == new:
        return name
    if "half" in old:
        return w.let(f"bitcast {old} {w.intrinsic(old, 'arithmetic.fence', f'{old} {name}')} to {new}")
    return w.intrinsic(new, "arithmetic.fence", f"{new} {w.let(f'bitcast {old} {name} to {new}')}")


def _as_moved(w: Writer, value: Value) -> str:
    moved = _maskable(value.type)
    return f"{moved} {_recast(w, w.name(value), spell(value.type), moved)}"


def _masked_load(w: Writer, op: Op) -> str:
    moved = _maskable(op.result.type)
    others = [*(_as_moved(w, value) for value in op.operands[1:]), f"{moved} poison"][:2]
    loaded = w.intrinsic(moved, op.name.removeprefix("llvm.intr."), _pointer(w, op, 0), *others)
    return _recast(w, loaded, moved, spell(op.result.type))


def _masked_store(w: Writer, op: Op) -> None:
    w.intrinsic(
        "void",
        op.name.removeprefix("llvm.intr."),
        _as_moved(w, op.operands[0]),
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
        moved = (_maskable if lacks_bfloats(w, type_) else spell)(type_)
        loaded = _recast(w, w.let(f"load {moved}, {where}"), moved, spell(type_))
        short = isinstance(type_, VectorType) and type_.dims[-1].size * type_.element.bits <= 64
        return w.for_lanes(op.result.vector, type_, loaded) if short else loaded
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
