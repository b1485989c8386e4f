"""The ops of the ArmSME, ArmSVE and ArmNeon dialects, on the targets that have them."""

from tilesat.fuzz.programs.draft import FLOATS, INTEGERS, PRODUCERS, STATEMENTS, Draft, among
from tilesat.fuzz.programs.elementwise import limited
from tilesat.fuzz.programs.memory import place
from tilesat.ir.core import Op, Value
from tilesat.ir.types import BF16, F16, F32, F64, I1, I8, I16, I32, I64, Dim, VectorType, tile_type

_WIDENING = {
    F32: [(source, "f", 2) for source in (F16, BF16)],
    I32: [(I8, signs, 4) for signs in ("s", "u", "su", "us")] + [(I16, signs, 2) for signs in "su"],
    I64: [(I16, signs, 4) for signs in ("s", "u", "su", "us")],
}


def _layout(d: Draft) -> str:
    return d.pick("horizontal", "horizontal", "vertical")


def _tile_place(d: Draft, type_: VectorType) -> list[Value | list[Value]]:
    memory, indices = place(d, type_.element, type_.shape(d.vscale), unit_stride=True)
    return [memory.value, indices]


def _row(type_: VectorType) -> VectorType:
    return VectorType(type_.dims[1:], type_.element)


def _slice_number(d: Draft, type_: VectorType) -> Value:
    return d.index(type_.dims[0].size - 1).value


def _outer_product(d: Draft, type_: VectorType) -> Value | None:
    row, name, attributes = _row(type_), "outerproduct", dict(kind=d.pick("add", "sub"))
    if type_.element in _WIDENING and (type_.element != F32 or d.chance(0.4)):
        source, signs, ways = d.pick(*_WIDENING[type_.element])
        if (source, ways) == (I16, 2) and not d.target.has("sme2"):
            return None
        row, attributes = VectorType((Dim(row.dims[0].size * ways, True),), source), {}
        name = f"{signs}mop{d.pick('a', 's')}_{ways}way"
    elif type_.element not in (F32, F64):
        return None
    masks = [d.vector(row.of(I1)) for _ in range(2)] if d.chance(0.4) else [None, None]
    groups = [d.vector(row), d.vector(row), *masks, d.vector(type_) if d.chance(0.8) else None]
    return d.value(f"arm_sme.{name}", groups, type_, **attributes)


@among(PRODUCERS, 6)
def _tile(d: Draft, type_: VectorType) -> Value | None:
    if not d.target.has("sme") or not type_.is_tile:
        return None
    match d.pick("product", "product", "product", "zero", "load", "insert", "load slice"):
        case "zero":
            return d.value("arm_sme.zero", (), type_)
        case "load":
            rest = [d.scalar(type_.element), d.vector(type_.of(I1))] if d.chance(0.5) else [None, None]
            return d.value("arm_sme.tile_load", [*_tile_place(d, type_), *rest], type_, layout=_layout(d))
        case "insert":
            operands = [d.vector(_row(type_)), d.vector(type_), _slice_number(d, type_)]
            return d.value("arm_sme.insert_tile_slice", operands, type_, layout=_layout(d))
        case "load slice":  # Horizontal, since QEMU gets a masked vertical one wrong.
            base, indices = _tile_place(d, type_)
            groups = [base, d.vector(_row(type_).of(I1)), d.vector(type_), indices, _slice_number(d, type_)]
            return d.value("arm_sme.load_tile_slice", groups, type_)
    return _outer_product(d, type_)


@among(STATEMENTS, 2)
def _tile_store(d: Draft) -> Op | None:
    if not d.target.has("sme"):
        return None
    type_ = tile_type(d.element())
    tile, where = d.vector(type_), _tile_place(d, type_)
    if d.chance(0.3):
        groups = [tile, _slice_number(d, type_), d.vector(_row(type_).of(I1)), *where]
        return d.op("arm_sme.store_tile_slice", groups, layout=_layout(d))
    mask = d.vector(type_.of(I1)) if d.chance(0.5) else None
    return d.op("arm_sme.tile_store", [tile, *where, mask], layout=_layout(d))


def _is_register(type_: VectorType) -> bool:
    return type_.element in (*INTEGERS, *FLOATS) and type_.dims == (Dim(128 // type_.element.bits, True),)


@among(PRODUCERS, 4)
def _register(d: Draft, type_: VectorType) -> Value | None:
    if not _is_register(type_):
        return None
    match d.pick("slice", "slice", "masked", "zip", "repeat"):
        case "slice" if d.target.has("sme"):
            tile = tile_type(type_.element)
            operands = [d.vector(tile), _slice_number(d, tile)]
            return d.value("arm_sme.extract_tile_slice", operands, type_, layout=_layout(d))
        case "zip":
            count = 2 if type_.element.bits == 64 else d.pick(2, 4)
            operands = [d.vector(type_) for _ in range(count)]
            return d.pick(*d.op(f"arm_sve.zip.x{count}", operands, [type_] * count).results)
        case "repeat":
            return d.value("arm_sve.dupq_lane", [d.vector(type_)], type_, lane=0)
    integers = ("addi", "subi", "muli", "divi_signed", "divi_unsigned")
    name = d.pick(*(("addf", "subf", "mulf") if type_.element.is_float else integers))
    second = limited(d, type_, name) if name.startswith("div") else d.vector(type_)
    return d.value(f"arm_sve.masked.{name}", [d.vector(type_.of(I1)), d.vector(type_), second], type_)


@among(PRODUCERS, 2)
def _predicate(d: Draft, type_: VectorType) -> Value | None:
    if type_.element != I1 or type_.dims not in [(Dim(size, True),) for size in (2, 4, 8, 16)]:
        return None
    other = d.of([Dim(d.pick(2, 4, 8, 16), True)], I1)
    if d.chance(0.5):
        return d.value("arm_sve.psel", [d.vector(type_), other, d.index(20).value], type_)
    whole = d.value("arm_sve.convert_to_svbool", [other], VectorType((Dim(16, True),), I1))
    return d.value("arm_sve.convert_from_svbool", [whole], type_)


@among(PRODUCERS, 6)
def _products(d: Draft, type_: VectorType) -> Value | None:
    if type_.element != I32 or type_.rank != 1 or type_.dims[0].size != 4 or not d.target.has("i8mm"):
        return None
    name = d.pick("smmla", "ummla", "usmmla", "sdot", "udot" if type_.scalable else "sdot")
    factors = [d.of([Dim(16, type_.scalable)], I8) for _ in range(2)]
    return d.value(
        f"{'arm_sve' if type_.scalable else 'arm_neon.intr'}.{name}", [d.vector(type_), *factors], type_
    )
