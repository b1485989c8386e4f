"""The MLIR of each machine node that computes on registers."""

from tilesat.ir.core import Value
from tilesat.ir.types import I32
from tilesat.rewrites.algebra.windows import register_type
from tilesat.rewrites.schedule.frames import Frame
from tilesat.rewrites.schedule.registers import broadcast, intrinsic, lane, lowers, recast, shuffle
from tilesat.rewrites.sums import kind_of
from tilesat.rewrites.terms import machine
from tilesat.rewrites.terms.machine import Instruction, Typed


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
