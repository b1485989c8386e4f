"""Plain reads and writes through pointers, from which the other memory ops are built."""

from collections.abc import Sequence

from tilesat.emit.lowering.addresses import Mode, address
from tilesat.emit.lowering.building import index_cast, is_all_true
from tilesat.emit.lowering.views import Layouts
from tilesat.ir.builder import Builder
from tilesat.ir.core import Op, Value
from tilesat.ir.types import INDEX, Type, VectorType, element_of, integer, with_element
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


def stored_type(type_: Type) -> Type:
    """Booleans, odd widths and indices stand in memory as whole integers."""
    element = element_of(type_)
    return type_ if element.is_float else with_element(type_, integer(8 * element.bytes))


def convert(builder: Builder, value: Value, type_: Type) -> Value:
    old, new = element_of(value.type), element_of(type_)
    if old == new or INDEX in (old, new):
        return index_cast(builder, value, type_)
    return builder.value("arith.extui" if old.bits < new.bits else "arith.trunci", [value], type_)


def mask_of(op: Op) -> Value | None:
    mask = op.maybe("mask")
    return None if mask is None or is_all_true(mask) else mask


class Accesses:
    def __init__(self, layouts: Layouts, target: Target, streaming: bool) -> None:
        self.layouts = layouts
        self.has_gathers = target.has("sve") and not streaming
        self.predicated = streaming or target.has("sve")

    def address(self, builder: Builder, op: Op, mode: Mode, ahead: Sequence[Value] = ()) -> Value:
        base = op.one("memref" if op.name.startswith("memref.") else "base")
        return address(builder, self.layouts[base], op.many("indices"), mode, ahead)

    def read(self, builder: Builder, op: Op, type_: Type, ahead: Sequence[Value] = ()) -> Value:
        stored = stored_type(type_)
        pointer = self.address(builder, op, mode_of(stored), ahead)
        return convert(builder, builder.value("llvm.load", [pointer], stored, alignment=1), type_)

    def write(self, builder: Builder, op: Op, value: Value, ahead: Sequence[Value] = ()) -> list[Value]:
        value = convert(builder, value, stored_type(value.type))
        builder.op("llvm.store", [value, self.address(builder, op, mode_of(value.type), ahead)], alignment=1)
        return []
