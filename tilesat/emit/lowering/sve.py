"""`arm_sve` and `arm_neon` ops become intrinsics."""

from collections.abc import Sequence

from tilesat.emit.lowering.building import extent, extract_lane, intrinsic, unpack
from tilesat.emit.lowering.handlers import Handler
from tilesat.emit.lowering.masks import create_mask
from tilesat.ir.builder import Builder
from tilesat.ir.core import Op, Value
from tilesat.ir.types import I1, I32, Dim, StructType, VectorType, register_type

_SVBOOL = VectorType((Dim(16, True),), I1)
_HAVE_DIVISION = ("i32", "i64")
_HAVE_ARITHMETIC = ("i8", "i16", "i32", "i64", "f16", "f32", "f64")
_MASKED = {
    **{f"{name}i": (name, f"{name}i") for name in ("add", "sub", "mul")},
    **{f"{name}f": (f"f{name}", f"{name}f") for name in ("add", "sub", "mul", "div")},
    "divi_signed": ("sdiv", "divsi"),
    "divi_unsigned": ("udiv", "divui"),
}
_RENAMED = {
    **{name: name for name in ("sdot", "udot", "smmla", "ummla", "usmmla", "dupq_lane")},
    **{f"masked.{name}": intrinsic for name, (intrinsic, _) in _MASKED.items()},
}


def _rename(builder: Builder, op: Op) -> list[Value]:
    name = _RENAMED[op.name.removeprefix("arm_sve.")]
    return [builder.value(f"arm_sve.intr.{name}", op.operands, op.result.type, **op.attrs)]


def _masked(builder: Builder, op: Op) -> list[Value]:
    """Inactive lanes keep the first operand. Only whole registers have an instruction."""
    type_, (mask, left, right) = op.result.vector, op.operands
    name = _MASKED[op.name.removeprefix("arm_sve.masked.")][1]
    divides = name in ("divsi", "divui")
    if type_.element.name in (_HAVE_DIVISION if divides else _HAVE_ARITHMETIC) and type_ == register_type(
        type_.element
    ):
        return _rename(builder, op)
    if divides:
        right = builder.arith("select", mask, right, builder.constant(1, type_))
    return [builder.arith("select", mask, builder.arith(name, left, right), left)]


def _convert(builder: Builder, mask: Value, type_: VectorType) -> Value:
    """To or from an svbool, row by row."""
    if mask.type == type_:
        return mask
    if type_.rank == 1:
        return builder.value(
            f"arm_sve.intr.convert.{'to' if type_ == _SVBOOL else 'from'}.svbool", [mask], type_
        )
    result = builder.constant(0, type_)
    for index in range(type_.dims[0].size):
        row = builder.value("vector.extract", [mask], mask.vector.row, static_position=(index,))
        converted = _convert(builder, row, type_.row)
        result = builder.value("vector.insert", [converted, result], type_, static_position=(index,))
    return result


def _svbool(builder: Builder, op: Op) -> list[Value]:
    return [_convert(builder, op.operands[0], op.result.vector)]


def _zip(builder: Builder, op: Op) -> list[Value]:
    type_ = StructType(tuple(result.type for result in op.results))
    return unpack(builder, builder.value(f"arm_sve.intr.zip.x{len(op.results)}", op.operands, type_))


def _interleaved(builder: Builder, vectors: Sequence[Value]) -> list[Value]:
    if len(vectors) == 1:
        return list(vectors)
    pairs = zip(_interleaved(builder, vectors[::2]), _interleaved(builder, vectors[1::2]), strict=True)
    return [intrinsic(builder, f"sve.zip{half}", pair, pair[0].type)[0] for pair in pairs for half in (1, 2)]


def _zip_by_pairs(builder: Builder, op: Op) -> list[Value]:
    if op.result.vector.element.bits > 64:
        raise op.error("on 128-bit elements is undefined at the shortest vector length")
    return _interleaved(builder, op.operands)


def _zip_where_defined(builder: Builder, op: Op) -> list[Value]:
    """The instruction needs a lane of each operand in one register."""
    return (_zip if op.result.vector.dims[0].size >= len(op.results) else _zip_by_pairs)(builder, op)


def _psel(builder: Builder, op: Op) -> list[Value]:
    kept, tested, index = op.operands
    operands = [_convert(builder, kept, _SVBOOL), tested, builder.value("arith.index_castui", [index], I32)]
    return [_convert(builder, builder.value("arm_sve.intr.psel", operands, _SVBOOL), op.result.vector)]


def _psel_by_lane(builder: Builder, op: Op) -> list[Value]:
    kept, tested, index = op.operands
    low = builder.arith("andi", index, builder.constant(0xFFFFFFFF))
    active = extract_lane(
        builder, tested, builder.arith("remui", low, extent(builder, tested.vector.dims[0]))
    )
    return [builder.arith("select", active, kept, builder.constant(0, kept.type))]


def _neon_dot(builder: Builder, op: Op) -> list[Value]:
    accumulator, *matrices = op.operands
    flat = VectorType((Dim(4 * accumulator.vector.dims[0].size),), matrices[0].vector.element)
    rows = [builder.value("vector.shape_cast", [matrix], flat) for matrix in matrices]
    return [builder.value("arm_neon.intr.sdot", [accumulator, *rows], accumulator.type)]


NEON_HANDLERS: dict[str, Handler] = {"arm_neon.2d.sdot": _neon_dot}
SVE_HANDLERS: dict[str, Handler] = {
    **{f"arm_sve.{name}": _rename for name in _RENAMED},
    "arm_sve.convert_to_svbool": _svbool,
    "arm_sve.convert_from_svbool": _svbool,
    "arm_sve.zip.x2": _zip,
    "arm_sve.zip.x4": _zip,
    "arm_sve.psel": _psel,
    "vector.create_mask": create_mask,
}


def vector_handlers(streaming: bool, sme2: bool) -> dict[str, Handler]:
    """As above, but what the target lacks is expanded."""
    zips = _zip_where_defined if streaming and sme2 else _zip_by_pairs
    expanded = {
        "arm_sve.zip.x2": zips,
        "arm_sve.zip.x4": zips,
        "arm_sve.psel": _psel if streaming else _psel_by_lane,
    }
    return {
        **NEON_HANDLERS,
        **SVE_HANDLERS,
        **expanded,
        **{f"arm_sve.masked.{name}": _masked for name in _MASKED},
    }
