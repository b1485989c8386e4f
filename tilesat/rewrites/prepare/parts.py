"""An op done row by row, or lane by lane."""

from collections.abc import Sequence
from itertools import product
from math import prod

from tilesat.ir.code import Code
from tilesat.ir.core import Op, Value, is_vector
from tilesat.ir.linear import Linear
from tilesat.ir.types import Dim, ScalarType, VectorType
from tilesat.rewrites.prepare.slots import Slots, each_index, get, put

Results = Sequence[Value] | None
MOST_UNROLLED = 64


def inner_type(type_: VectorType, leading: int) -> VectorType | ScalarType:
    return VectorType(type_.dims[leading:], type_.element) if leading < type_.rank else type_.element


def extract(code: Code, value: Value, position: Sequence[int | Linear]) -> Value:
    static = tuple(at if isinstance(at, int) else None for at in position)
    dynamic = code.indices([at for at in position if not isinstance(at, int)])
    return code.value(
        "vector.extract", [value, dynamic], inner_type(value.vector, len(position)), static_position=static
    )


def _on_parts(code: Code, op: Op, parts: dict[Value, Value], leading: int) -> list[Value]:
    copy = op.clone(parts)
    for result in copy.results:
        result.type = inner_type(result.vector, leading)
    code.block.ops.append(copy)
    return copy.results


def looped(code: Code, slots: Slots, op: Op, dims: Sequence[Dim]) -> Results:
    """The op at each index of these leading dimensions, from slots to slots."""
    sources = {value: slots.holding(code, value) for value in dict.fromkeys(op.operands) if is_vector(value)}
    targets = [slots.new(result.vector) for result in op.results]
    with each_index(code, dims) as index:
        parts = {
            value: get(code, slot, inner_type(value.vector, len(dims)), index)
            for value, slot in sources.items()
        }
        for part, slot in zip(_on_parts(code, op, parts, len(dims)), targets, strict=True):
            put(code, part, slot, index)
    return [get(code, slot, result.vector) for slot, result in zip(targets, op.results, strict=True)]


def by_row(code: Code, slots: Slots, op: Op, leading: Sequence[Dim]) -> Results:
    if any(dim.scalable for dim in leading) or prod(dim.size for dim in leading) > MOST_UNROLLED:
        return looped(code, slots, op, leading)
    results = [code.constant(0, result.type) for result in op.results]
    for position in product(*(range(dim.size) for dim in leading)):
        parts = {value: extract(code, value, position) for value in op.operands if is_vector(value)}
        rows = zip(_on_parts(code, op, parts, len(leading)), results, strict=True)
        results = [code.value("vector.insert", [x, y, ()], y.type, static_position=position) for x, y in rows]
    return results


def to_front(code: Code, value: Value, dim: int) -> Value:
    return code.transpose(value, [dim, *(d for d in range(value.vector.rank) if d != dim)]) if dim else value
