"""Loads, stores and copies become LLVM's, through pointers."""

from collections.abc import Callable

from tilesat.emit.lowering.accesses import convert, mask_of, mode_of, stored_type
from tilesat.emit.lowering.addresses import Mode
from tilesat.emit.lowering.building import (
    all_true,
    bitcast,
    compare,
    extent,
    extract_lane,
    intrinsic,
    with_lanes,
)
from tilesat.emit.lowering.gathers import Gathers
from tilesat.emit.lowering.handlers import Handler
from tilesat.ir.builder import Builder, literal_of
from tilesat.ir.core import Op, Value
from tilesat.ir.types import I1, I64, POINTER, Dim, ScalarType, Type, VectorType, integer, register_type

_Arm = Callable[[Builder], list[Value]]


def _leading_lanes(builder: Builder, mask: Value, depth: int = 4) -> Value | None:
    """The number, not clamped, of a fixed mask's active lanes, if they are known to come first."""
    op = mask.op
    if op is None or not depth:
        return None
    if op.name == "vector.create_mask":
        return op.operands[0]
    if op.name == "vector.broadcast":
        return builder.arith(
            "select", op.operands[0], extent(builder, mask.vector.dims[0]), builder.constant(0)
        )
    if op.name == "arith.andi":
        left, right = (_leading_lanes(builder, part, depth - 1) for part in op.operands)
        return builder.arith("minsi", left, right) if left and right else None
    count = _constant_prefix(mask)
    return None if count is None else builder.constant(count)


def _is_plain(type_: Type, memref: Value) -> bool:
    """Whether an access is to one number, or to consecutive ones."""
    element = memref.memref.element
    if not isinstance(element, ScalarType) or element == POINTER:
        return False
    return not isinstance(type_, VectorType) or (type_.rank == 1 and memref.memref.strides[-1:] == (1,))


def _resized(builder: Builder, vector: Value, lanes: int) -> Value:
    """The first lanes of a vector, or the vector repeated."""
    have, type_ = vector.vector.dims[0].size, with_lanes(vector.vector, lanes)
    if lanes == have:
        return vector
    if not type_.scalable:
        return builder.value(
            "vector.shuffle", [vector, vector], type_, mask=tuple(i % have for i in range(lanes))
        )
    if lanes < have:
        return builder.value("vector.scalable.extract", [vector], type_, pos=0)
    whole = builder.value("ub.poison", (), type_)
    for position in range(0, lanes, have):
        whole = builder.value("vector.scalable.insert", [vector, whole], type_, pos=position)
    return whole


def _masks_by_lane(type_: VectorType) -> bool:
    """LLVM has no masked access of 128-bit elements, and aborts on some of a single fixed lane."""
    return type_.element.bits > 64 or type_.dims == (Dim(1),)


def _constant_prefix(mask: Value) -> int | None:
    """How many leading lanes a constant mask has, if it has no others."""
    literal = literal_of(mask)
    if literal is None or mask.vector.scalable:
        return None
    count = sum(literal.bits)
    return count if count and len(literal.bits) > 1 and all(literal.bits[:count]) else None


class Memory(Gathers):
    def handlers(self) -> dict[str, Handler]:
        return {
            "memref.load": self._plain_load,
            "vector.load": self._plain_load,
            "memref.store": self._plain_store,
            "vector.store": self._plain_store,
            "memref.copy": self._copy,
            "tilesat.load": self._load,
            "tilesat.store": self._store,
            "tilesat.load_repeated": self._load_repeated,
            "tilesat.gather": self.gather,
            "tilesat.scatter": self.scatter,
        }

    def _plain_load(self, builder: Builder, op: Op) -> list[Value] | None:
        type_ = op.result.type
        return [self.read(builder, op, type_)] if _is_plain(type_, op.operands[0]) else None

    def _plain_store(self, builder: Builder, op: Op) -> list[Value] | None:
        value, memref = op.operands[:2]
        return self.write(builder, op, value) if _is_plain(value.type, memref) else None

    def _copy(self, builder: Builder, op: Op) -> list[Value] | None:
        """Row-major buffers stay a `memref.copy`, which is one call of memcpy."""
        source, target = (x.op.operands[0] if _hides_rank(x) and x.op else x for x in op.operands)
        if source not in self.layouts or target not in self.layouts:
            raise op.error("needs ranked memrefs")
        if source.memref.layout is None and target.memref.layout is None:
            op.operands = [source, target]
            return None
        sizes, element = self.layouts[source].sizes, source.memref.element

        def copy(inner: Builder, indices: list[Value]) -> None:
            if len(indices) < len(sizes):
                bounds = (inner.constant(0), sizes[len(indices)], inner.constant(1))
                inner.loop(bounds, [], lambda body, index, _: copy(body, [*indices, index]))
            else:
                value = inner.value("memref.load", [source, indices], element)
                inner.op("memref.store", [value, target, indices])

        copy(builder, [])
        return []

    def _load(self, builder: Builder, op: Op) -> list[Value]:
        type_, mask = op.result.vector, mask_of(op)
        if mask is None:
            return [self.read(builder, op, type_)]
        if _masks_by_lane(type_):
            return [self.by_lanes(builder, op, type_, None)]
        lanes = type_.dims[0].size
        if (count := _constant_prefix(mask)) is not None:
            part = self.read(builder, op, with_lanes(type_, count))
            picks = tuple(min(lane, count) for lane in range(lanes))
            return [
                builder.value("vector.shuffle", [part, builder.constant(0, part.type)], type_, mask=picks)
            ]

        def masked(arm: Builder) -> list[Value]:
            stored = stored_type(type_)
            groups = [self.address(arm, op, mode_of(stored, masked=True)), mask, arm.constant(0, stored)]
            return [convert(arm, arm.value("llvm.intr.masked.load", groups, stored, alignment=1), type_)]

        return self._unless_full(builder, op, None, lambda arm: [self.read(arm, op, type_)], masked)

    def _store(self, builder: Builder, op: Op) -> list[Value]:
        value, mask = op.one("value"), mask_of(op)
        if mask is None:
            return self.write(builder, op, value)
        if _masks_by_lane(value.vector):
            return self.store_lanes(builder, op)
        if (count := _constant_prefix(mask)) is not None:
            return self.write(builder, op, _resized(builder, value, count))

        def masked(arm: Builder) -> list[Value]:
            stored = convert(arm, value, stored_type(value.type))
            pointer = self.address(arm, op, mode_of(stored.type, masked=True))
            arm.op("llvm.intr.masked.store", [stored, pointer, mask], alignment=1)
            return []

        return self._unless_full(builder, op, value, lambda arm: self.write(arm, op, value), masked)

    def _unless_full(
        self, builder: Builder, op: Op, stored: Value | None, full: _Arm, masked: _Arm
    ) -> list[Value]:
        """Neon takes a masked access lane by lane, so it first asks whether the mask is full."""
        if self.predicated:
            return masked(builder)
        mask, type_ = op.one("mask"), (stored or op.result).vector
        if (count := _leading_lanes(builder, mask)) is None:
            return builder.branch(builder.value("vector.reduction", [mask], I1, kind="and"), full, masked)
        is_full = compare(builder, "sge", count, extent(builder, type_.dims[0]))
        return builder.branch(
            is_full, full, lambda arm: [self.by_lanes(arm, op, type_, stored, count)][: len(op.results)]
        )

    def _load_repeated(self, builder: Builder, op: Op) -> list[Value]:
        type_, lanes = stored_type(op.result.type), op.attrs["lanes"]
        assert isinstance(type_, VectorType)
        element, wanted = type_.element, type_.dims[0].size
        size = lanes * element.bits // 8
        if size == 16 and type_.scalable:
            register = register_type(I64 if element.bits > 64 else element)
            mask = mask_of(op)
            if mask and element.bits > 64:
                first = extract_lane(builder, mask, builder.constant(0))
                mask = builder.value("vector.broadcast", [first], register.of(I1))
            predicate = (
                _resized(builder, mask, register.dims[0].size) if mask else all_true(builder, register)
            )
            pointer = self.address(builder, op, Mode(16, range(-8, 8), False, register.element.bits // 8))
            [loaded] = intrinsic(builder, "sve.ld1rq", [predicate, pointer], register)
            repeated = bitcast(builder, loaded, register_type(element))
        elif size == 16:
            repeated = self.read(builder, op, with_lanes(type_, lanes))
        else:
            unit = element if lanes == 1 else integer(8 * size)
            pointer = self.address(builder, op, Mode(size, range(64)))
            scalar = builder.value("llvm.load", [pointer], unit, alignment=1)
            units = wanted if lanes == 1 else 16 // size if type_.scalable else max(wanted // lanes, 1)
            spread = builder.value(
                "vector.broadcast", [scalar], VectorType((Dim(units, type_.scalable),), unit)
            )
            repeated = bitcast(builder, spread, with_lanes(type_, units * lanes))
        return [convert(builder, _resized(builder, repeated, wanted), op.result.type)]


def _hides_rank(memref: Value) -> bool:
    return memref.memref.shape is None and memref.op is not None and memref.op.name == "memref.cast"
