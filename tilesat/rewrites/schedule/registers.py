"""The MLIR of each machine node that makes a register."""

from collections.abc import Callable, Sequence
from typing import Any

from tilesat.ir.core import Value
from tilesat.ir.linear import ZERO, Linear
from tilesat.ir.types import I1, I32, I64, INDEX, Dim, VectorType, integer
from tilesat.rewrites.algebra.limits import Predicate
from tilesat.rewrites.algebra.routes import Move
from tilesat.rewrites.algebra.symbols import MAX_VSCALE
from tilesat.rewrites.algebra.windows import SEGMENT_BITS, register_type
from tilesat.rewrites.extract.scopes import ANYWHERE
from tilesat.rewrites.schedule.frames import Frame
from tilesat.rewrites.shaping.code import Cast
from tilesat.rewrites.sums import kind_of
from tilesat.rewrites.terms import machine
from tilesat.rewrites.terms.language import Constructor
from tilesat.rewrites.terms.machine import Filled, Indexed, Instruction, Portion, Progression, Typed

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


def _widened_in_place(frame: Frame, typed: Typed, narrow: Value) -> Value | None:
    """LLVM moves under 64 bits lane by lane, so such a shuffle fills whole lanes, which shift down."""
    (name, source, result, *_), (size, scalable), op = typed.operation, typed.lanes, narrow.op
    if scalable or result.is_float or size * source.bits >= 64 or not op or op.name != "vector.shuffle":
        return None
    copies, type_ = result.bits // source.bits, register_type(typed.lanes, result)
    filled = shuffle(
        frame, op.operands[0], op.operands[1], [n for n in op.attrs["mask"] for _ in range(copies)]
    )
    shift = "shrsi" if name == "arith.extsi" else "shrui"
    return frame.code.arith(
        shift, recast(frame, filled, type_), frame.literal(type_, result.bits - source.bits)
    )


@lowers(machine.Op1, machine.Op2, machine.Op3)
def _elementwise(frame: Frame, typed: Typed, *operands: Value) -> Value:
    (name, source, result, predicate, *_), code = typed.operation, frame.code
    if typed.operation.widens and source == result:
        return operands[0]
    if typed.operation.widens and (widened := _widened_in_place(frame, typed, operands[0])):
        return widened
    if name.startswith("multiply."):
        first, second, acc = operands
        if not result.is_float:
            return code.arith(f"{name[-3:]}i", acc, code.arith("muli", first, second))
        name, operands = (
            "vector.fma",
            (code.arith("negf", first) if name.endswith("sub") else first, second, acc),
        )
    return code.value(
        name, operands, register_type(typed.lanes, result), **({"predicate": predicate} if predicate else {})
    )


@lowers(machine.Across)
def _across(frame: Frame, typed: Typed, vector: Value, acc: Value) -> Value:
    element = typed.operation.result
    flags = {"fastmath": frozenset({"reassoc"})} if element.is_float else {}
    total = frame.code.value(
        "vector.reduction", [vector, None], element, kind=kind_of(typed.operation.name), **flags
    )
    return broadcast(
        frame, frame.code.value(typed.operation.name, [lane(frame, acc), total], element), acc.vector
    )


@lowers(machine.Pick)
def _pick(frame: Frame, indexed: Indexed, vector: Value) -> Value:
    return broadcast(frame, lane(frame, vector, indexed.at), indexed.type)


@lowers(machine.Indices)
def _indices(frame: Frame, progression: Progression) -> Value:
    type_, start, weights = progression
    code, (size, scalable), mask = frame.code, type_.dims[0], (1 << type_.element.bits) - 1
    if not scalable and not any(form.terms for form in (start, *weights)):
        sums = (sum(w.constant for bit, w in enumerate(weights) if n >> bit & 1) for n in range(size))
        return frame.literal(type_, *((start.constant + total) & mask for total in sums))

    def spread(form: Linear) -> Value:
        if not form.terms:
            return frame.literal(type_, form.constant & mask)
        scalar = code.convert(
            frame.index(form), None if type_.element == INDEX else Cast("arith.index_cast", type_.element)
        )
        return broadcast(frame, scalar, type_)

    numbers = code.value("vector.step" if type_.element == INDEX else "llvm.intr.stepvector", (), type_)
    total, low = spread(start), 0
    for high in range(1, len(weights) + 1):
        # Bits whose weights double form one field of the lane's number.
        if high == len(weights) or weights[high] != weights[high - 1] * 2:
            if weights[low] != ZERO:
                field = code.arith("shrui", numbers, spread(Linear(low))) if low else numbers
                field = (
                    code.arith("andi", field, spread(Linear((1 << high - low) - 1)))
                    if high < len(weights)
                    else field
                )
                total = code.arith("addi", total, code.arith("muli", field, spread(weights[low])))
            low = high
    return total


@lowers(machine.While)
def _while(frame: Frame, indexed: Indexed) -> Value:
    return frame.code.value("vector.create_mask", [[frame.index(indexed.at)]], indexed.type)


@lowers(machine.Below)
def _below(frame: Frame, predicate: Predicate) -> Value:
    type_, code = register_type(predicate.lanes, I1), frame.code
    if (static := predicate.static_lanes) is not None:
        return frame.literal(type_, *map(int, static))
    ((weights, bound),) = predicate.limits.items
    if not any(weights):
        return broadcast(
            frame, code.value("arith.cmpi", [frame.index(bound), frame.number(0)], I1, predicate="sgt"), type_
        )
    reach = 1 + sum(map(abs, weights)) + abs(weights[-1]) * (MAX_VSCALE - 1) * predicate.lanes.scalable
    size = predicate.lanes.size
    element = next(
        integer(n)
        for n in (8, 16, 32, 64)
        if reach < 1 << n - 1 and n * size >= min(SEGMENT_BITS, 64 * size) and size * MAX_VSCALE <= 1 << n
    )
    numbers = type_.of(element)
    if bound.terms:
        clamped = code.arith(
            "minsi", code.arith("maxsi", frame.index(bound), frame.number(-reach)), frame.number(reach)
        )
        limit = broadcast(frame, code.convert(clamped, Cast("arith.index_cast", element)), numbers)
    else:
        limit = frame.literal(numbers, max(-reach, min(bound.constant, reach)) % (1 << element.bits))
    sums = _indices(frame, Progression(numbers, ZERO, tuple(map(Linear, weights))))
    return code.value("arith.cmpi", [sums, limit], type_, predicate="slt")


@lowers(machine.Psel)
def _psel(frame: Frame, at: Linear, predicate: Value, slices: Value) -> Value:
    return frame.code.value("arm_sve.psel", [predicate, slices, frame.index(at)], predicate.type)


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
        result = intrinsic(frame, "sve.tbl", [*operands, _indices(frame.home(ANYWHERE), numbers)])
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


@lowers(machine.Mmla, machine.Dot)
def _products(frame: Frame, instruction: Instruction, first: Value, second: Value, acc: Value) -> Value:
    mnemonic, type_, _ = instruction
    unit = "sve" if type_.scalable else "neon"
    if mnemonic in ("usdot", "bfdot") or (mnemonic, unit) == ("udot", "neon"):
        return intrinsic(frame, f"{unit}.{mnemonic}", [acc, first, second])
    level = "" if type_.scalable and mnemonic != "bfmmla" else "intr."
    return frame.code.value(f"arm_{unit}.{level}{mnemonic}", [acc, first, second], type_)


@lowers(machine.ByLane)
def _by_lane(frame: Frame, instruction: Instruction, first: Value, second: Value, acc: Value) -> Value:
    return intrinsic(
        frame, f"sve.{instruction.mnemonic}.lane", [acc, first, second, frame.literal(I32, instruction.lane)]
    )
