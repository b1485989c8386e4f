"""Stack slots, in which any vector can live."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from math import prod
from typing import Any

from tilesat.ir.attributes import AffineMap
from tilesat.ir.builder import Group
from tilesat.ir.code import Cast, Code, Index
from tilesat.ir.core import Op, Value
from tilesat.ir.linear import Linear
from tilesat.ir.types import I1, I8, Dim, MemRefType, ScalarType, VectorType, element_of

_BYTES, _MOST_BYTES, _USUAL_VSCALE = "tilesat.bytes", 2 << 20, 4


def slot_type(type_: VectorType) -> MemRefType:
    """Row-major, with a byte for each `i1`."""
    shape = tuple(None if dim.scalable else dim.size for dim in type_.dims)
    return MemRefType(shape, I8 if type_.element == I1 else type_.element)


def widened(code: Code, value: Value, element: ScalarType) -> Value:
    return code.convert(value, Cast("arith.extui", I8) if element == I1 else None)


def _narrowed(code: Code, value: Value, element: ScalarType) -> Value:
    return code.convert(value, Cast("arith.trunci", I1) if element == I1 else None)


def _transfer(slot: Value, rank: int) -> dict[str, Any]:
    total = len(slot.memref.strides)
    return dict(
        permutation_map=AffineMap.selecting(total, tuple(range(total - rank, total))),
        in_bounds=(True,) * rank,
    )


def put(code: Code, value: Value, slot: Value, position: Sequence[Index] = ()) -> None:
    """Stores a scalar or a vector under these leading indices."""
    if not isinstance(value.type, VectorType):
        code.store(widened(code, value, element_of(value.type)), slot, position)
        return
    indices = code.indices([*position, *[0] * value.type.rank])
    stored = widened(code, value, value.type.element)
    code.op("vector.transfer_write", [stored, slot, indices, None], **_transfer(slot, value.type.rank))


def get(code: Code, slot: Value, type_: VectorType | ScalarType, position: Sequence[Index] = ()) -> Value:
    if not isinstance(type_, VectorType):
        return _narrowed(code, code.load(slot, position), type_)
    stored = type_.of(I8) if type_.element == I1 else type_
    groups: list[Group] = [
        slot,
        code.indices([*position, *[0] * type_.rank]),
        code.constant(0, stored.element),
        None,
    ]
    return _narrowed(
        code, code.value("vector.transfer_read", groups, stored, **_transfer(slot, type_.rank)), type_.element
    )


@contextmanager
def each_index(code: Code, dims: Sequence[Dim]) -> Iterator[list[Linear]]:
    with ExitStack() as loops:
        yield [loops.enter_context(code.over(0, Linear.extent(dim))) for dim in dims]


class Slots:
    """Makes slots, and allocates them at the start of the function when `finish` is called."""

    def __init__(self, function: Op) -> None:
        self.function = function
        self.code = Code(location=function.location)

    def new(self, type_: VectorType) -> Value:
        size = prod(type_.shape(_USUAL_VSCALE)) * max(8, type_.element.bits) // 8
        sizes = self.code.indices([Linear.extent(dim) for dim in type_.dims if dim.scalable])
        return self.code.value("memref.alloca", [sizes, ()], slot_type(type_), **{_BYTES: size})

    def holding(self, code: Code, value: Value) -> Value:
        slot = self.new(value.vector)
        put(code, value, slot)
        return slot

    def finish(self) -> None:
        self.function.body.ops[:0] = self.code.block.ops
        taken = sum(op.attrs.get(_BYTES, 0) for op in self.function.body.ops)
        if taken > _MOST_BYTES:
            raise self.function.error(
                f"would keep {taken >> 20} MiB of vectors on the stack; use smaller ones"
            )
        self.code = Code(location=self.function.location)
