"""`arm_sme` ops on allocated tiles become intrinsics that name their tile."""

from collections.abc import Sequence

from tilesat.emit.lowering.addresses import Mode, address
from tilesat.emit.lowering.building import all_true, bitcast, extent, index_cast, intrinsic, multiply
from tilesat.emit.lowering.handlers import Handler
from tilesat.emit.lowering.views import Layouts
from tilesat.ir.builder import Builder
from tilesat.ir.core import Op, Value, is_tile
from tilesat.ir.linear import STREAMING_LANES
from tilesat.ir.types import I32, I64, INDEX, Dim, ScalarType, element_of, register_type

SLICE = "tilesat.slice"  # (index) {span} -> i32, where an immediate may add less than `span`
_LETTERS = {8: "b", 16: "h", 32: "w", 64: "d", 128: "q"}
_PRODUCTS = {
    **{f"fmop{kind}_2way": f"mop{kind}.wide" for kind in "as"},
    **{f"{sign}mop{kind}_2way": f"{sign}mop{kind}.za32" for sign in "su" for kind in "as"},
    **{f"{sign}mop{kind}_4way": f"{sign}mop{kind}.wide" for sign in ("s", "u", "su", "us") for kind in "as"},
}


def _tile_id(op: Op) -> int:
    element = next(value for value in (*op.results, *op.operands) if is_tile(value)).vector.element
    tile_id = op.attrs.get("tile_id")
    if tile_id is None:
        raise op.error("has no tile_id: allocate tiles first")
    if not 0 <= tile_id < element.bits // 8:
        raise op.error(f"has tile_id {tile_id}, but ZA has only {element.bits // 8} of {element}")
    return int(tile_id)


def _placeholder(builder: Builder, op: Op) -> list[Value]:
    """Stands for a tile that is now in ZA, until nothing refers to it."""
    return [builder.value("arm_sme.get_tile", (), op.result.type, tile_id=op.attrs["tile_id"])]


def _vertical(op: Op) -> bool:
    return bool(op.attrs.get("layout") == "vertical")


def _slice(builder: Builder, index: Value, element: ScalarType) -> Value:
    return builder.value(SLICE, [index], I32, span=128 // element.bits)


def _clear(builder: Builder, op: Op) -> None:
    """ZERO names tiles of 64-bit elements. Allocation has merged neighbouring ones into one mask."""
    alone = sum(1 << tile for tile in range(_tile_id(op), 8, op.result.vector.element.bits // 8))
    if mask := op.attrs.get("tile_mask", alone):
        builder.op("arm_sme.intr.zero", tile_mask=mask)


def _read(
    builder: Builder, element: ScalarType, tile_id: int, index: Value, count: int, vertical: bool
) -> list[Value]:
    type_, position = register_type(I64 if element.bits == 128 else element), _slice(builder, index, element)
    if count > 1:
        name = f"sme.read.{'ver' if vertical else 'hor'}.vg{count}"
        return intrinsic(builder, name, [builder.constant(tile_id, I32), position], *[type_] * count)
    direction = "vert" if vertical else "horiz"
    merged = [builder.value("llvm.mlir.undef", (), type_), all_true(builder, type_)]
    if element.bits == 128:
        return intrinsic(
            builder, f"sme.readq.{direction}", [*merged, builder.constant(tile_id, I32), position], type_
        )
    return [builder.value(f"arm_sme.intr.read.{direction}", [*merged, position], type_, tile_id=tile_id)]


def _write(
    builder: Builder,
    element: ScalarType,
    tile_id: int,
    index: Value,
    vectors: Sequence[Value],
    vertical: bool,
) -> None:
    position = _slice(builder, index, element)
    if len(vectors) > 1:
        name = f"sme.write.{'ver' if vertical else 'hor'}.vg{len(vectors)}"
        intrinsic(builder, name, [builder.constant(tile_id, I32), position, *vectors])
        return
    direction = "vert" if vertical else "horiz"
    vector = bitcast(builder, vectors[0], register_type(I64 if element.bits == 128 else element))
    operands = [position, all_true(builder, vector.vector), vector]
    if element.bits == 128:
        intrinsic(builder, f"sme.writeq.{direction}", [builder.constant(tile_id, I32), *operands])
    else:
        builder.op(f"arm_sme.intr.write.{direction}", operands, tile_id=tile_id)


def _zero(builder: Builder, op: Op) -> list[Value]:
    _clear(builder, op)
    return _placeholder(builder, op)


def _insert(builder: Builder, op: Op) -> list[Value]:
    element, vectors = op.result.vector.element, op.operands[:-2]
    _write(builder, element, _tile_id(op), op.one("tile_slice_index"), vectors, _vertical(op))
    return _placeholder(builder, op)


def _extract(builder: Builder, op: Op) -> list[Value]:
    type_, index = op.result.vector, op.one("tile_slice_index")
    slices = _read(builder, type_.element, _tile_id(op), index, len(op.results), _vertical(op))
    return [bitcast(builder, vector, type_) for vector in slices]


def _outer_product(builder: Builder, op: Op) -> list[Value]:
    if op.maybe("acc") is None:
        _clear(builder, op)
    plain = "mops" if op.attrs.get("kind") == "sub" else "mopa"
    name = _PRODUCTS.get(op.name.removeprefix("arm_sme."), plain)
    vectors = [op.one("lhs"), op.one("rhs")]
    masks = [op.maybe(group) or all_true(builder, vectors[0].vector) for group in ("lhsMask", "rhsMask")]
    builder.op(f"arm_sme.intr.{name}", [*masks, *vectors], tile_id=_tile_id(op))
    return _placeholder(builder, op)


def tile_handlers(layouts: Layouts, streaming: bool) -> dict[str, Handler]:
    def transfer(builder: Builder, op: Op) -> list[Value]:
        element = element_of(op.one("tile").type)
        pointer = address(builder, layouts[op.one("base")], op.many("indices"), Mode(scale=element.bits // 8))
        name = (
            f"{'ld' if op.results else 'st'}1{_LETTERS[element.bits]}.{'vert' if _vertical(op) else 'horiz'}"
        )
        position = _slice(builder, op.one("tile_slice_index"), element)
        builder.op(f"arm_sme.intr.{name}", [op.one("mask"), pointer, position], tile_id=_tile_id(op))
        return _placeholder(builder, op) if op.results else []

    def streaming_vl(builder: Builder, op: Op) -> list[Value]:
        lanes = STREAMING_LANES[op.attrs["type_size"]]
        if streaming:
            return [extent(builder, Dim(lanes, True))]
        doubles = index_cast(builder, builder.value("arm_sme.intr.cntsd", (), I64), INDEX)
        return [multiply(builder, doubles, builder.constant(lanes // 2))]

    return {
        "arm_sme.zero": _zero,
        "arm_sme.load_tile_slice": transfer,
        "arm_sme.store_tile_slice": transfer,
        "arm_sme.insert_tile_slice": _insert,
        "arm_sme.extract_tile_slice": _extract,
        "tilesat.insert_tile_slices": _insert,
        "tilesat.extract_tile_slices": _extract,
        "arm_sme.streaming_vl": streaming_vl,
        **{f"arm_sme.{name}": _outer_product for name in ("outerproduct", *_PRODUCTS)},
    }
