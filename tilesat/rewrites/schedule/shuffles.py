"""The MLIR of each machine node that moves lanes between registers."""

from tilesat.ir.core import Value
from tilesat.ir.linear import ZERO, Linear
from tilesat.ir.types import I64, INDEX, Dim, VectorType, integer
from tilesat.rewrites.algebra.routes import Move
from tilesat.rewrites.algebra.windows import register_type
from tilesat.rewrites.extract.scopes import ANYWHERE
from tilesat.rewrites.schedule.frames import Frame
from tilesat.rewrites.schedule.lanes import indices
from tilesat.rewrites.schedule.registers import (
    broadcast,
    insert_run,
    intrinsic,
    lane,
    lowers,
    recast,
    shuffle,
    undefined,
)
from tilesat.rewrites.terms import machine
from tilesat.rewrites.terms.machine import Indexed, Portion, Progression


@lowers(machine.Given)
def _given(frame: Frame, portion: Portion) -> Value:
    type_, (old, position, dims, element), offset, lanes = portion
    if old.op and old.op.name == "arith.constant":
        bits = old.op.attrs["value"].bits
        return frame.literal(type_, *(0 if at < 0 else bits[at] for at in lanes))
    row = frame.value(old)
    if len(dims) == 2:
        return row
    if row.vector.rank != 1:
        inner = register_type(dims[0], element)
        row = frame.code.value(
            "vector.extract", [row, ()], inner if position else element, static_position=position
        )
        row = row if position else broadcast(frame, row, inner)
    if lanes:
        return shuffle(
            frame, row, frame.literal(row.type, 0), [dims[0].size if at < 0 else at for at in lanes]
        )
    return row if row.type == type_ else frame.code.value("vector.scalable.extract", [row], type_, pos=offset)


@lowers(machine.Pick)
def _pick(frame: Frame, indexed: Indexed, vector: Value) -> Value:
    return broadcast(frame, lane(frame, vector, indexed.at), indexed.type)


def _grained(move: Move) -> VectorType:
    element = move.type.element
    if move.grain == 1:
        return move.type.of(I64) if element == INDEX else move.type
    return register_type(Dim(move.type.dims[0].size // move.grain, True), integer(element.bits * move.grain))


@lowers(machine.Shuffle)
def _shuffle(frame: Frame, move: Move, first: Value, second: Value) -> Value:
    kind, type_, code = move.kind, move.type, frame.code
    if not type_.scalable:
        return shuffle(frame, first, second, move.lanes)
    if kind == "interleave":
        return code.value("vector.interleave", [first, second], type_)
    if kind == "deinterleave":
        return code.op("vector.deinterleave", [first], [type_, type_]).results[move.half]
    if kind == "half":
        return code.value("vector.scalable.extract", [first], type_, pos=move.half * type_.dims[0].size)
    if kind == "concat":
        return insert_run(
            frame, second, insert_run(frame, first, undefined(frame, type_), 0), first.vector.dims[0].size
        )
    if kind == "repeat":
        operands = [insert_run(frame, first, frame.literal(type_, 0), 0)]
    else:
        operands = [first] if kind == "table" else [first, second]
    operands = [recast(frame, operand, _grained(move)) for operand in operands]
    if kind == "repeat":
        result = code.value("arm_sve.dupq_lane", operands, operands[0].type, lane=0)
    elif kind == "table":
        numbers = Progression(type_.of(integer(type_.element.bits)), ZERO, tuple(map(Linear, move.lanes)))
        result = intrinsic(frame, "sve.tbl", [*operands, indices(frame.home(ANYWHERE), numbers)])
    else:
        result = intrinsic(frame, f"sve.{kind}{move.half + 1}", operands)
    return recast(frame, result, type_)


@lowers(machine.ZipGroup2, machine.ZipGroup4)
def _zip_group(frame: Frame, move: Move, *operands: Value) -> list[Value]:
    type_ = _grained(move)
    zipped = frame.code.op(
        f"arm_sve.zip.x{len(operands)}", [recast(frame, x, type_) for x in operands], [type_] * len(operands)
    )
    return [recast(frame, result, move.type) for result in zipped.results]
