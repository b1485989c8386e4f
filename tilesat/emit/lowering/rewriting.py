"""What the lowering passes share: one walk that replaces ops, and short ways to build common ones."""

from collections.abc import Callable, Mapping, Sequence

from tilesat.ir.attributes import Constant
from tilesat.ir.builder import Builder, constant_integer
from tilesat.ir.core import Block, Op, Value
from tilesat.ir.dominance import postorder
from tilesat.ir.types import I1, INDEX, Dim, ScalarType, StructType, Type, VectorType

# Builds what stands for an op and returns the new results, or None to keep the op.
Handler = Callable[[Builder, Op], Sequence[Value] | None]


def rewrite(root: Op, handlers: Mapping[str, Handler]) -> None:
    """Applies the handlers once to every op inside `root`, inner ops first. Blocks must be sorted."""
    replaced: dict[Value, Value] = {}

    def visit(block: Block) -> None:
        ops, block.ops = block.ops, []
        builder = Builder(block)
        for op in ops:
            op.operands = [replaced.get(value, value) for value in op.operands]
            if op.regions:
                for inner in op.blocks():
                    visit(inner)
            handler = handlers.get(op.name)
            builder.location = op.location
            results = handler(builder, op) if handler else None
            if results is None:
                block.ops.append(op)
            else:
                replaced.update(zip(op.results, results, strict=True))

    for block in root.blocks():
        visit(block)


def sort_blocks(root: Op) -> None:
    """Drops unreachable blocks and orders the rest so that a walk meets definitions before uses."""
    for op in root.walk():
        for region in op.regions:
            if len(region) > 1:
                region[:] = postorder(region[0])[::-1]


def register_type(element: ScalarType) -> VectorType:
    """The scalable vector that fills one register."""
    return VectorType((Dim(128 // element.bits, True),), element)


def with_lanes(type_: VectorType, lanes: int) -> VectorType:
    return VectorType((Dim(lanes, type_.scalable),), type_.element)


def all_true(builder: Builder, type_: VectorType) -> Value:
    return builder.constant(1, type_.of(I1))


def literal_of(value: Value) -> Constant | None:
    op = value.op
    literal = op.attrs["value"] if op is not None and op.name == "arith.constant" else None
    return literal if isinstance(literal, Constant) else None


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
