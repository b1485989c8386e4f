"""The MLIR of predicates, and of registers that are computed from their lanes' numbers."""

from tilesat.ir.code import Cast
from tilesat.ir.core import Value
from tilesat.ir.linear import ZERO, Linear
from tilesat.ir.types import I1, INDEX, MAX_VSCALE, integer
from tilesat.rewrites.algebra.limits import Predicate
from tilesat.rewrites.algebra.windows import SEGMENT_BITS, register_type
from tilesat.rewrites.schedule.frames import Frame
from tilesat.rewrites.schedule.registers import broadcast, lowers
from tilesat.rewrites.terms import machine
from tilesat.rewrites.terms.machine import Indexed, Progression


@lowers(machine.Indices)
def indices(frame: Frame, progression: Progression) -> Value:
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
    sums = indices(frame, Progression(numbers, ZERO, tuple(map(Linear, weights))))
    return code.value("arith.cmpi", [sums, limit], type_, predicate="slt")


@lowers(machine.Psel)
def _psel(frame: Frame, at: Linear, predicate: Value, slices: Value) -> Value:
    return frame.code.value("arm_sve.psel", [predicate, slices, frame.index(at)], predicate.type)
