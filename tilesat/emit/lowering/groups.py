"""SME2's loads and stores of two or four registers."""

from tilesat.emit.lowering.accesses import convert, mode_of, stored_type
from tilesat.emit.lowering.addresses import Mode, address
from tilesat.emit.lowering.building import extent, index_cast, intrinsic
from tilesat.emit.lowering.handlers import Handler
from tilesat.emit.lowering.masks import while_operands
from tilesat.emit.lowering.views import Layouts
from tilesat.ir.builder import Builder
from tilesat.ir.core import Op, Value
from tilesat.ir.types import COUNTER, I1, I32, I64, Dim, VectorType

LOAD_REGISTERS = "tilesat.load_registers"  # (address), with every lane active; `merge_loads` removes it


def group_mode(type_: VectorType) -> Mode:
    """The instructions take an immediate too, but LLVM 22 never selects that form."""
    return Mode(scale=type_.element.bits // 8)


def _counter(builder: Builder, type_: VectorType, count: int, active: Value | None) -> Value:
    suffix = f"c{type_.element.bits}"
    if active is None:
        return intrinsic(builder, f"sve.ptrue.{suffix}", [], COUNTER)[0]
    lanes = Dim(count * type_.dims[0].size, True)
    operands = [*while_operands(builder, active, lanes), builder.constant(count, I32)]
    return intrinsic(builder, f"sve.whilelt.{suffix}", operands, COUNTER)[0]


def load_group(
    builder: Builder, pointer: Value, type_: VectorType, count: int, active: Value | None
) -> list[Value]:
    counter = _counter(builder, type_, count, active)
    loaded = intrinsic(builder, f"sve.ld1.pn.x{count}", [counter, pointer], *[stored_type(type_)] * count)
    return [convert(builder, value, type_) for value in loaded]


def _needs_copies(values: list[Value]) -> bool:
    """LLVM stores only consecutive registers, and these belong to other groups."""
    parts = [x.op for x in values if x.op and x.op.name in ("llvm.extractvalue", LOAD_REGISTERS)]
    if len(parts) == len(values) and all(op.operands == parts[0].operands for op in parts):
        return False
    return len(parts) * 2 > len(values)


def group_handlers(layouts: Layouts) -> dict[str, Handler]:
    def load(builder: Builder, op: Op) -> list[Value]:
        type_, count, active = op.result.vector, len(op.results), op.maybe("count")
        pointer = address(builder, layouts[op.one("base")], op.many("indices"), group_mode(type_))
        if active is None:
            return builder.op(LOAD_REGISTERS, [pointer], [type_] * count).results
        return load_group(builder, pointer, type_, count, active)

    def store(builder: Builder, op: Op) -> list[Value]:
        values, active = op.many("values"), op.maybe("count")
        values = [convert(builder, value, stored_type(value.type)) for value in values]
        type_, layout, indices = values[0].vector, layouts[op.one("base")], op.many("indices")
        if not _needs_copies(values):
            pointer = address(builder, layout, indices, group_mode(type_))
            counter = _counter(builder, type_, len(values), active)
            return intrinsic(builder, f"sve.st1.pn.x{len(values)}", [*values, counter, pointer])
        for position, value in enumerate(values):
            ahead = extent(builder, Dim(position * type_.dims[0].size, True))
            pointer = address(builder, layout, indices, mode_of(type_, active is not None), [ahead])
            if active is None:
                builder.op("llvm.store", [value, pointer], alignment=1)
            else:
                bounds = [index_cast(builder, bound, I64) for bound in (ahead, active)]
                mask = builder.value("arm_sve.intr.whilelt", bounds, type_.of(I1))
                builder.op("llvm.intr.masked.store", [value, pointer, mask], alignment=1)
        return []

    return {"tilesat.load_group": load, "tilesat.store_group": store}
