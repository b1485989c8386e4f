"""The table of each machine node's MLIR, and the small ops that its entries share."""

from collections.abc import Callable, Sequence
from typing import Any

from tilesat.ir.code import Cast
from tilesat.ir.core import Value
from tilesat.ir.linear import ZERO, Linear
from tilesat.ir.types import INDEX, Dim, VectorType
from tilesat.rewrites.algebra.windows import register_type
from tilesat.rewrites.schedule.frames import Frame
from tilesat.rewrites.terms import machine
from tilesat.rewrites.terms.language import Constructor
from tilesat.rewrites.terms.machine import Filled

Lowering = Callable[..., Any]  # from a frame, an attribute and the children's values
LOWERINGS: dict[Constructor, Lowering] = {}


def lowers(*ops: Constructor) -> Callable[[Lowering], Lowering]:
    def register(function: Lowering) -> Lowering:
        LOWERINGS.update(dict.fromkeys(ops, function))
        return function

    return register


def broadcast(frame: Frame, scalar: Value, type_: VectorType) -> Value:
    return frame.code.value("vector.broadcast", [scalar], type_)


def lane(frame: Frame, vector: Value, at: Linear = ZERO) -> Value:
    dynamic, static = ([frame.index(at)], None) if at.terms else ([], at.constant)
    return frame.code.value(
        "vector.extract", [vector, dynamic], vector.vector.element, static_position=(static,)
    )


def shuffle(frame: Frame, first: Value, second: Value, lanes: Sequence[int]) -> Value:
    if tuple(lanes) == tuple(range(first.vector.dims[0].size)):
        return first
    type_ = register_type(Dim(len(lanes)), first.vector.element)
    return frame.code.value("vector.shuffle", [first, second], type_, mask=tuple(lanes))


def insert_run(frame: Frame, part: Value, whole: Value, offset: int) -> Value:
    return frame.code.value("vector.scalable.insert", [part, whole], whole.type, pos=offset)


def undefined(frame: Frame, type_: VectorType) -> Value:
    return frame.code.value("ub.poison", (), type_)


def recast(frame: Frame, value: Value, type_: VectorType) -> Value:
    """The same bits in lanes of another size."""
    if value.type == type_:
        return value
    if INDEX in (value.vector.element, type_.element):
        return frame.code.convert(value, Cast("arith.index_cast", type_.element))
    return frame.code.value("vector.bitcast", [value], type_)


def intrinsic(frame: Frame, name: str, operands: Sequence[Value]) -> Value:
    return frame.code.value(
        "llvm.call_intrinsic", [operands], operands[0].type, intrin=f"llvm.aarch64.{name}"
    )


@lowers(machine.Keep)
def _keep(_frame: Frame, _point: object, value: Value) -> Value:
    return value


@lowers(machine.Part)
def _part(_frame: Frame, position: int, group: Sequence[Value]) -> Value:
    return group[position]


@lowers(machine.Fill)
def _fill(frame: Frame, filled: Filled) -> Value:
    value = filled.scalar.value
    return (
        frame.literal(filled.type, value)
        if isinstance(value, int)
        else broadcast(frame, frame.value(value), filled.type)
    )
