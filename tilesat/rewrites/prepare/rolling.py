"""Sums and scans as loops."""

from collections.abc import Sequence
from math import prod

from tilesat.ir.code import Code
from tilesat.ir.core import Op, Value
from tilesat.ir.linear import Linear
from tilesat.rewrites.prepare.parts import MOST_UNROLLED, Results, extract, to_front
from tilesat.rewrites.prepare.slots import Slots, get, put
from tilesat.rewrites.sums import Sum, combiner

_MOST_DEPTH = 1024


def rolled(code: Code, sum_: Sum, dim: int, result: Value) -> Results:
    """A sum as a loop over one of its reduced dimensions."""

    def drop(picks: Sequence[int | None]) -> tuple[int | None, ...]:
        return tuple(None if pick is None else pick - (pick > dim) for pick in picks if pick != dim)

    def turn(k: Linear, carried: list[Value]) -> list[Value]:
        def sliced(value: Value, picks: Sequence[int | None]) -> Value:
            return extract(code, to_front(code, value, picks.index(dim)), [k]) if dim in picks else value

        rest = sum_._replace(
            dims=sum_.dims[:dim] + sum_.dims[dim + 1 :],
            factors=list(map(sliced, sum_.factors, sum_.picks)),
            picks=list(map(drop, sum_.picks)),
            result=tuple(d - (d > dim) for d in sum_.result),
            acc=carried[0],
            mask=sum_.mask and sliced(sum_.mask, range(len(sum_.dims))),
        )
        return [rest.build(code, result.type)]

    assert sum_.acc is not None  # Only a 1-D reduction to a scalar may lack one.
    return code.accumulate((0, Linear.extent(sum_.dims[dim]), 1), [sum_.acc], turn)


def dim_to_roll(sum_: Sum, compact: bool) -> int | None:
    if sum_.acc is None or not sum_.reduced:
        return None
    *outer, main = sum_.reduced
    sizes = [sum_.dims[dim] for dim in outer]
    if outer and (compact or any(d.scalable for d in sizes) or prod(d.size for d in sizes) > MOST_UNROLLED):
        return outer[-1]
    depth, wide = sum_.dims[main], any(sum_.dims[dim].scalable for dim in sum_.result)
    return main if (depth.scalable and wide) or depth.size > (1 if compact else _MOST_DEPTH) else None


def scan(code: Code, slots: Slots, op: Op) -> Results:
    dim, inclusive = op.attrs["reduction_dim"], op.attrs["inclusive"]
    source, initial = to_front(code, op.operands[0], dim), op.operands[1]
    name, slot = combiner(op.attrs["kind"], source.vector.element.is_float), slots.new(source.vector)
    first = (
        extract(code, source, [0])
        if inclusive
        else initial
        if initial.vector.rank
        else extract(code, initial, [])
    )
    put(code, first, slot, [0])

    def turn(k: Linear, carried: list[Value]) -> list[Value]:
        total = code.arith(name, carried[0], extract(code, source, [k if inclusive else k - 1]))
        put(code, total, slot, [k])
        return [total]

    (last,) = code.accumulate((1, Linear.extent(source.vector.dims[0]), 1), [first], turn)
    order = [*range(1, dim + 1), 0, *range(dim + 1, source.vector.rank)]
    return [
        code.transpose(get(code, slot, source.vector), order),
        code.value("vector.broadcast", [last], initial.type),
    ]
