"""`arm_sve` and `arm_neon` ops, and scalable masks, become intrinsics."""

from collections.abc import Sequence

from tilesat.emit.lowering.addresses import compute, only_vscale
from tilesat.emit.lowering.building import extent, extract_lane, index_cast, intrinsic, unpack, with_lanes
from tilesat.emit.lowering.handlers import Handler
from tilesat.ir.builder import Builder, constant_integer
from tilesat.ir.core import Op, Value
from tilesat.ir.linear import VSCALE, ZERO, Linear, linear_of
from tilesat.ir.types import I1, I32, I64, Dim, StructType, VectorType, register_type

_SVBOOL = VectorType((Dim(16, True),), I1)
_NATIVE = {
    False: ("i8", "i16", "i32", "i64", "f16", "f32", "f64"),
    True: ("i32", "i64"),
}  # by whether it divides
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
    if type_.element.name in _NATIVE[divides] and type_ == register_type(type_.element):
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


def while_operands(builder: Builder, bound: Value, lanes: Dim) -> list[Value]:
    """The start and the end for a WHILELT of `bound` active lanes. It saturates, so it needs no clamp."""
    form = linear_of(bound)
    start = Linear.of(VSCALE, max(-form.factor(VSCALE), 0))
    end, has_floor = next((x for x in form.symbols if isinstance(x, Value)), bound), False
    while form + start == Linear.of(end) and end.op and end.op.name in ("arith.minsi", "arith.maxsi"):
        inner, limit = end.op.operands
        is_floor = end.op.name == "arith.maxsi"
        slack = linear_of(limit) * -1 if is_floor else linear_of(limit) - start - Linear.extent(lanes)
        if not only_vscale(slack) or min(slack.constant, slack.factor(VSCALE)) < 0:
            break
        end, has_floor = inner, has_floor or is_floor
        form = Linear.of(end) - start
    if form + start != Linear.of(end) or (start != ZERO and not has_floor):  # The subtraction might wrap.
        start, end = ZERO, bound
    return [index_cast(builder, value, I64) for value in (compute(builder, start), end)]


def _create_mask(builder: Builder, op: Op) -> list[Value] | None:
    type_, bound = op.result.vector, op.operands[0]
    lanes = type_.dims[-1].size if type_.rank == 1 and type_.scalable else 0
    if not lanes or lanes & (lanes - 1):
        return None
    part = with_lanes(type_, min(max(lanes, 2), 16))
    if (known := constant_integer(bound)) is not None and not 0 < known < 16 * lanes:
        return [builder.constant(known > 0, type_)]
    if lanes <= 16:
        mask = builder.value("arm_sve.intr.whilelt", while_operands(builder, bound, type_.dims[0]), part)
        return [mask if part == type_ else builder.value("vector.scalable.extract", [mask], type_, pos=0)]
    mask = builder.constant(0, type_)
    for position in range(0, lanes, 16):
        ends = [index_cast(builder, value, I64) for value in (extent(builder, Dim(position, True)), bound)]
        piece = builder.value("arm_sve.intr.whilelt", ends, part)
        mask = builder.value("vector.scalable.insert", [piece, mask], type_, pos=position)
    return [mask]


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
    "vector.create_mask": _create_mask,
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
