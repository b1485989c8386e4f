"""Loads, stores, gathers and copies become LLVM's, through pointers."""

from collections.abc import Callable, Sequence

from tilesat.emit.lowering.addresses import Mode, address, storage_bytes
from tilesat.emit.lowering.rewriting import (
    Handler,
    all_true,
    bitcast,
    compare,
    extent,
    extract_lane,
    index_cast,
    intrinsic,
    is_all_true,
    literal_of,
    register_type,
    with_lanes,
)
from tilesat.emit.lowering.views import Layouts
from tilesat.ir.builder import Builder
from tilesat.ir.core import Op, Value
from tilesat.ir.types import I1, I64, INDEX, POINTER, Dim, ScalarType, Type, VectorType, element_of, integer
from tilesat.targets import Target


def mode_of(type_: Type, masked: bool = False) -> Mode:
    """What a plain load or store of this type can add to its base."""
    element = element_of(type_).bits // 8
    size = element * (type_.dims[0].size if isinstance(type_, VectorType) else 1)
    if isinstance(type_, VectorType) and type_.scalable:
        if size > 16:
            return Mode(16, range(-8, 9 - size // 16), True)
        return Mode(size, range(-256, 256) if size == 16 and not masked else range(-8, 8), True, element)
    if masked:
        return Mode(scale=element)
    unit = min(size & -size, 16)
    return Mode(unit, range(-64, 64), False, 0 if size != unit else size if size == element else 1)


def _is_plain(type_: Type, memref: Value) -> bool:
    """Whether an access is to one number, or to consecutive ones."""
    element = memref.memref.element
    if not isinstance(element, ScalarType) or element == POINTER:
        return False
    return not isinstance(type_, VectorType) or (type_.rank == 1 and memref.memref.strides[-1:] == (1,))


def _stored_type(type_: Type) -> Type:
    """Booleans, odd widths and indices stand in memory as whole integers."""
    element = element_of(type_)
    stored = element if element.is_float else integer(8 * storage_bytes(element))
    return type_.of(stored) if isinstance(type_, VectorType) else stored


def _convert(builder: Builder, value: Value, type_: Type) -> Value:
    old, new = element_of(value.type), element_of(type_)
    if old == new or INDEX in (old, new):
        return index_cast(builder, value, type_)
    return builder.value("arith.extui" if old.bits < new.bits else "arith.trunci", [value], type_)


def _mask(op: Op) -> Value | None:
    mask = op.maybe("mask")
    return None if mask is None or is_all_true(mask) else mask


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


def _constant_prefix(mask: Value) -> int | None:
    """How many leading lanes a constant mask has, if it has no others."""
    literal = literal_of(mask)
    if literal is None or mask.vector.scalable:
        return None
    count = sum(literal.bits)
    return count if count and all(literal.bits[:count]) else None


class Memory:
    def __init__(self, layouts: Layouts, target: Target, streaming: bool) -> None:
        self.layouts = layouts
        self.has_gathers = target.has("sve") and not streaming
        self.predicated = streaming or target.has("sve")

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
            "tilesat.gather": self._gather,
            "tilesat.scatter": self._scatter,
        }

    def _address(self, builder: Builder, op: Op, mode: Mode, ahead: Sequence[Value] = ()) -> Value:
        base = op.one("memref" if op.name.startswith("memref.") else "base")
        return address(builder, self.layouts[base], op.many("indices"), mode, ahead)

    def _read(self, builder: Builder, op: Op, type_: Type, ahead: Sequence[Value] = ()) -> Value:
        stored = _stored_type(type_)
        pointer = self._address(builder, op, mode_of(stored), ahead)
        return _convert(builder, builder.value("llvm.load", [pointer], stored, alignment=1), type_)

    def _write(self, builder: Builder, op: Op, value: Value, ahead: Sequence[Value] = ()) -> list[Value]:
        value = _convert(builder, value, _stored_type(value.type))
        builder.op("llvm.store", [value, self._address(builder, op, mode_of(value.type), ahead)], alignment=1)
        return []

    def _plain_load(self, builder: Builder, op: Op) -> list[Value] | None:
        type_ = op.result.type
        return [self._read(builder, op, type_)] if _is_plain(type_, op.operands[0]) else None

    def _plain_store(self, builder: Builder, op: Op) -> list[Value] | None:
        value, memref = op.operands[:2]
        return self._write(builder, op, value) if _is_plain(value.type, memref) else None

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
        type_, mask = op.result.vector, _mask(op)
        if mask is None:
            return [self._read(builder, op, type_)]
        if type_.element.bits > 64:
            return [self._by_lanes(builder, op, type_, None)]
        lanes = type_.dims[0].size
        if (count := _constant_prefix(mask)) is not None:
            part = self._read(builder, op, with_lanes(type_, count))
            picks = tuple(min(lane, count) for lane in range(lanes))
            return [
                builder.value("vector.shuffle", [part, builder.constant(0, part.type)], type_, mask=picks)
            ]

        def masked(arm: Builder) -> list[Value]:
            stored = _stored_type(type_)
            groups = [self._address(arm, op, mode_of(stored, masked=True)), mask, arm.constant(0, stored)]
            return [_convert(arm, arm.value("llvm.intr.masked.load", groups, stored, alignment=1), type_)]

        return self._unless_full(builder, mask, lambda arm: [self._read(arm, op, type_)], masked)

    def _store(self, builder: Builder, op: Op) -> list[Value]:
        value, mask = op.one("value"), _mask(op)
        if mask is None:
            return self._write(builder, op, value)
        if value.vector.element.bits > 64:
            return self._store_lanes(builder, op)
        if (count := _constant_prefix(mask)) is not None:
            return self._write(builder, op, _resized(builder, value, count))

        def masked(arm: Builder) -> list[Value]:
            stored = _convert(arm, value, _stored_type(value.type))
            pointer = self._address(arm, op, mode_of(stored.type, masked=True))
            arm.op("llvm.intr.masked.store", [stored, pointer, mask], alignment=1)
            return []

        return self._unless_full(builder, mask, lambda arm: self._write(arm, op, value), masked)

    def _unless_full(
        self,
        builder: Builder,
        mask: Value,
        full: Callable[[Builder], list[Value]],
        masked: Callable[[Builder], list[Value]],
    ) -> list[Value]:
        """Neon takes a masked access lane by lane, so it first asks whether the mask is full."""
        if self.predicated:
            return masked(builder)
        if mask.op and mask.op.name == "vector.create_mask":
            is_full = compare(builder, "sge", mask.op.operands[0], extent(builder, mask.vector.dims[0]))
        else:
            is_full = builder.value("vector.reduction", [mask], I1, kind="and")
        return builder.branch(is_full, full, masked)

    def _load_repeated(self, builder: Builder, op: Op) -> list[Value]:
        type_, lanes = _stored_type(op.result.type), op.attrs["lanes"]
        assert isinstance(type_, VectorType)
        element, wanted = type_.element, type_.dims[0].size
        size = lanes * element.bits // 8
        if size == 16 and type_.scalable:
            register = register_type(I64 if element.bits > 64 else element)
            mask = _mask(op)
            if mask and element.bits > 64:
                first = extract_lane(builder, mask, builder.constant(0))
                mask = builder.value("vector.broadcast", [first], register.of(I1))
            predicate = (
                _resized(builder, mask, register.dims[0].size) if mask else all_true(builder, register)
            )
            pointer = self._address(builder, op, Mode(16, range(-8, 8), False, register.element.bits // 8))
            [loaded] = intrinsic(builder, "sve.ld1rq", [predicate, pointer], register)
            repeated = bitcast(builder, loaded, register_type(element))
        elif size == 16:
            repeated = self._read(builder, op, with_lanes(type_, lanes))
        else:
            unit = element if lanes == 1 else integer(8 * size)
            pointer = self._address(builder, op, Mode(size, range(64)))
            scalar = builder.value("llvm.load", [pointer], unit, alignment=1)
            units = wanted if lanes == 1 else 16 // size if type_.scalable else max(wanted // lanes, 1)
            spread = builder.value(
                "vector.broadcast", [scalar], VectorType((Dim(units, type_.scalable),), unit)
            )
            repeated = bitcast(builder, spread, with_lanes(type_, units * lanes))
        return [_convert(builder, _resized(builder, repeated, wanted), op.result.type)]

    def _pointers(self, builder: Builder, op: Op, type_: VectorType) -> Value | None:
        """The address of each lane, if one instruction can take them."""
        if not (self.has_gathers and type_.scalable and type_.dims[0].size > 1 and type_.element.bits <= 64):
            return None
        groups = [self._address(builder, op, Mode()), index_cast(builder, op.one("offsets"), type_.of(I64))]
        element = _stored_type(type_.element)
        return builder.value(
            "llvm.getelementptr", groups, type_.of(POINTER), elem_type=element, rawConstantIndices=(None,)
        )

    def _gather(self, builder: Builder, op: Op) -> list[Value]:
        type_ = op.result.vector
        if (pointers := self._pointers(builder, op, type_)) is None:
            return [self._by_lanes(builder, op, type_, None)]
        groups = [pointers, op.one("mask"), builder.constant(0, _stored_type(type_))]
        return [
            _convert(
                builder, builder.value("llvm.intr.masked.gather", groups, groups[2].type, alignment=1), type_
            )
        ]

    def _scatter(self, builder: Builder, op: Op) -> list[Value]:
        value = op.one("value")
        if (pointers := self._pointers(builder, op, value.vector)) is None:
            return self._store_lanes(builder, op)
        stored = _convert(builder, value, _stored_type(value.type))
        builder.op("llvm.intr.masked.scatter", [stored, pointers, op.one("mask")], alignment=1)
        return []

    def _store_lanes(self, builder: Builder, op: Op) -> list[Value]:
        self._by_lanes(builder, op, op.one("value").vector, op.one("value"))
        return []

    def _by_lanes(self, builder: Builder, op: Op, type_: VectorType, stored: Value | None) -> Value:
        """Loads each active lane by itself, or stores it."""
        mask = _mask(op)
        offsets = op.one("offsets") if op.name in ("tilesat.gather", "tilesat.scatter") else None

        def access(arm: Builder, lane: Value, carried: list[Value]) -> list[Value]:
            ahead = [index_cast(arm, extract_lane(arm, offsets, lane), INDEX) if offsets else lane]
            if stored:
                return self._write(arm, op, extract_lane(arm, stored, lane), ahead)
            element = self._read(arm, op, type_.element, ahead)
            return [arm.value("vector.insert", [element, carried[0], [lane]], type_, static_position=(None,))]

        def step(body: Builder, lane: Value, carried: list[Value]) -> list[Value]:
            if mask is None:
                return access(body, lane, carried)
            return body.branch(
                extract_lane(body, mask, lane), lambda arm: access(arm, lane, carried), lambda _: carried
            )

        carried = [] if stored else [builder.constant(0, type_)]
        if type_.scalable or type_.dims[0].size > 16:
            bounds = (builder.constant(0), extent(builder, type_.dims[0]), builder.constant(1))
            carried = builder.loop(bounds, carried, step)
        else:
            for lane in range(type_.dims[0].size):
                carried = step(builder, builder.constant(lane), carried)
        return stored or carried[0]


def _hides_rank(memref: Value) -> bool:
    return memref.memref.shape is None and memref.op is not None and memref.op.name == "memref.cast"
