"""Short ways to build the ops that the lowering often needs."""

from collections.abc import Sequence

from tilesat.ir.builder import Builder, constant_integer, literal_of
from tilesat.ir.core import Value
from tilesat.ir.types import I1, INDEX, Dim, StructType, Type, VectorType


def with_lanes(type_: VectorType, lanes: int) -> VectorType:
    return VectorType((Dim(lanes, type_.scalable),), type_.element)


def all_true(builder: Builder, type_: VectorType) -> Value:
    return builder.constant(1, type_.of(I1))


def is_all_true(mask: Value) -> bool:
    literal = literal_of(mask)
    return literal is not None and all(literal.bits)


def index_cast(builder: Builder, value: Value, type_: Type) -> Value:
    return value if value.type == type_ else builder.value("arith.index_cast", [value], type_)


def bitcast(builder: Builder, value: Value, type_: VectorType) -> Value:
    return value if value.type == type_ else builder.value("vector.bitcast", [value], type_)


def compare(builder: Builder, predicate: str, left: Value, right: Value) -> Value:
    return builder.value("arith.cmpi", [left, right], I1, predicate=predicate)


def add(builder: Builder, left: Value, right: Value) -> Value:
    if constant_integer(left) == 0:
        return right
    return left if constant_integer(right) == 0 else builder.arith("addi", left, right)


def multiply(builder: Builder, left: Value, right: Value) -> Value:
    if constant_integer(left) == 1 or constant_integer(right) == 0:
        return right
    if constant_integer(right) == 1 or constant_integer(left) == 0:
        return left
    return builder.arith("muli", left, right)


def extent(builder: Builder, dim: Dim) -> Value:
    size = builder.constant(dim.size)
    return multiply(builder, builder.value("vector.vscale", (), INDEX), size) if dim.scalable else size


def extract_lane(builder: Builder, vector: Value, lane: Value) -> Value:
    return builder.value("vector.extract", [vector, [lane]], vector.vector.element, static_position=(None,))


def intrinsic(builder: Builder, name: str, operands: Sequence[Value], *types: Type) -> list[Value]:
    """Calls `llvm.aarch64.NAME`, which MLIR has no op for."""
    packed = types if len(types) < 2 else (StructType(types),)
    call = builder.op("llvm.call_intrinsic", [operands], packed, intrin=f"llvm.aarch64.{name}")
    return call.results if len(types) < 2 else unpack(builder, call.result)


def unpack(builder: Builder, struct: Value) -> list[Value]:
    assert isinstance(struct.type, StructType)
    fields = enumerate(struct.type.fields)
    return [builder.value("llvm.extractvalue", [struct], type_, position=(i,)) for i, type_ in fields]
