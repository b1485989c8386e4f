"""Gathers and scatters: one instruction on SVE, and elsewhere an access for each active lane."""

from tilesat.emit.lowering.accesses import Accesses, convert, mask_of, stored_type
from tilesat.emit.lowering.addresses import Mode
from tilesat.emit.lowering.building import compare, extent, extract_lane, index_cast
from tilesat.ir.builder import Builder
from tilesat.ir.core import Op, Value
from tilesat.ir.types import I64, INDEX, POINTER, VectorType

_MOST_UNROLLED = 16


class Gathers(Accesses):
    def _pointers(self, builder: Builder, op: Op, type_: VectorType) -> Value | None:
        """The address of each lane, if one instruction can take them."""
        if not (self.has_gathers and type_.scalable and type_.dims[0].size > 1 and type_.element.bits <= 64):
            return None
        groups = [self.address(builder, op, Mode()), index_cast(builder, op.one("offsets"), type_.of(I64))]
        element = stored_type(op.one("base").memref.element)
        return builder.value(
            "llvm.getelementptr", groups, type_.of(POINTER), elem_type=element, rawConstantIndices=(None,)
        )

    def gather(self, builder: Builder, op: Op) -> list[Value]:
        type_ = op.result.vector
        if (pointers := self._pointers(builder, op, type_)) is None:
            return [self.by_lanes(builder, op, type_, None)]
        groups = [pointers, op.one("mask"), builder.constant(0, stored_type(type_))]
        return [
            convert(
                builder, builder.value("llvm.intr.masked.gather", groups, groups[2].type, alignment=1), type_
            )
        ]

    def scatter(self, builder: Builder, op: Op) -> list[Value]:
        value = op.one("value")
        if (pointers := self._pointers(builder, op, value.vector)) is None:
            return self.store_lanes(builder, op)
        stored = convert(builder, value, stored_type(value.type))
        builder.op("llvm.intr.masked.scatter", [stored, pointers, op.one("mask")], alignment=1)
        return []

    def store_lanes(self, builder: Builder, op: Op) -> list[Value]:
        self.by_lanes(builder, op, op.one("value").vector, op.one("value"))
        return []

    def by_lanes(
        self, builder: Builder, op: Op, type_: VectorType, stored: Value | None, count: Value | None = None
    ) -> Value:
        """Loads each active lane by itself, or stores it.

        With a `count`, the vector is fixed and that many leading lanes are active, but not all."""
        mask = mask_of(op)
        offsets = op.one("offsets") if op.name in ("tilesat.gather", "tilesat.scatter") else None

        def access(arm: Builder, lane: Value, carried: list[Value]) -> list[Value]:
            ahead = [index_cast(arm, extract_lane(arm, offsets, lane), INDEX) if offsets else lane]
            if stored:
                return self.write(arm, op, extract_lane(arm, stored, lane), ahead)
            element = self.read(arm, op, type_.element, ahead)
            return [arm.value("vector.insert", [element, carried[0], [lane]], type_, static_position=(None,))]

        def step(body: Builder, lane: Value, carried: list[Value]) -> list[Value]:
            if mask is None:
                return access(body, lane, carried)
            return body.branch(
                extract_lane(body, mask, lane), lambda arm: access(arm, lane, carried), lambda _: carried
            )

        def onwards(arm: Builder, lane: int, carried: list[Value]) -> list[Value]:
            if count is None or lane == type_.dims[0].size - 1:
                return carried
            index = arm.constant(lane)
            active = compare(arm, "slt", index, count)
            return arm.branch(
                active, lambda then: onwards(then, lane + 1, access(then, index, carried)), lambda _: carried
            )

        carried = [] if stored else [builder.constant(0, type_)]
        if count is not None and type_.dims[0].size <= _MOST_UNROLLED:
            carried = onwards(builder, 0, carried)
        elif type_.scalable or type_.dims[0].size > _MOST_UNROLLED:
            bounds = (builder.constant(0), extent(builder, type_.dims[0]), builder.constant(1))
            carried = builder.loop(bounds, carried, step)
        else:
            for lane in range(type_.dims[0].size):
                carried = step(builder, builder.constant(lane), carried)
        return stored or carried[0]
