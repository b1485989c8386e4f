"""A scalable `vector.create_mask` becomes WHILELT."""

from tilesat.emit.lowering.addresses import compute, only_vscale
from tilesat.emit.lowering.building import extent, index_cast, with_lanes
from tilesat.ir.builder import Builder, constant_integer
from tilesat.ir.core import Op, Value
from tilesat.ir.linear import VSCALE, ZERO, Linear, linear_of
from tilesat.ir.types import I64, Dim


def while_operands(builder: Builder, bound: Value, lanes: Dim) -> list[Value]:
    """The start and the end for a WHILELT of `bound` active lanes. It saturates, so it needs no clamp."""
    form = linear_of(bound)
    start = Linear.of(VSCALE, max(-form.factor(VSCALE), 0))
    end, has_floor = next((x for x in form.symbols if isinstance(x, Value)), bound), False
    while form + start == Linear.of(end) and end.op and end.op.name in ("arith.minsi", "arith.maxsi"):
        inner, limit = end.op.operands
        is_floor = end.op.name == "arith.maxsi"
        slack = linear_of(limit) * -1 if is_floor else linear_of(limit) - start - Linear.extent(lanes)
        if not only_vscale(slack) or min(slack.constant, slack.factor(VSCALE)) < 0:
            break
        end, has_floor = inner, has_floor or is_floor
        form = Linear.of(end) - start
    if form + start != Linear.of(end) or (start != ZERO and not has_floor):  # The subtraction might wrap.
        start, end = ZERO, bound
    return [index_cast(builder, value, I64) for value in (compute(builder, start), end)]


def create_mask(builder: Builder, op: Op) -> list[Value] | None:
    type_, bound = op.result.vector, op.operands[0]
    lanes = type_.dims[-1].size if type_.rank == 1 and type_.scalable else 0
    if not lanes or lanes & (lanes - 1):
        return None
    part = with_lanes(type_, min(max(lanes, 2), 16))
    if (known := constant_integer(bound)) is not None and not 0 < known < 16 * lanes:
        return [builder.constant(known > 0, type_)]
    if lanes <= 16:
        mask = builder.value("arm_sve.intr.whilelt", while_operands(builder, bound, type_.dims[0]), part)
        return [mask if part == type_ else builder.value("vector.scalable.extract", [mask], type_, pos=0)]
    mask = builder.constant(0, type_)
    for position in range(0, lanes, 16):
        ends = [index_cast(builder, value, I64) for value in (extent(builder, Dim(position, True)), bound)]
        piece = builder.value("arm_sve.intr.whilelt", ends, part)
        mask = builder.value("vector.scalable.insert", [piece, mask], type_, pos=position)
    return [mask]
