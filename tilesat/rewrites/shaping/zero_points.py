"""Takes zero points out of a reduction loop: it sums the operands too, and corrects the result once."""

from typing import NamedTuple

from tilesat.ir.attributes import AffineMap
from tilesat.ir.code import Cast, Code
from tilesat.ir.core import Op, Value
from tilesat.ir.editing import defined_in, rewrite
from tilesat.ir.linear import Linear
from tilesat.ir.types import I8, I32, VectorType
from tilesat.rewrites.shaping.loops import is_reduction

_EXTENSIONS = ("arith.extsi", "arith.extui")


class _Shifted(NamedTuple):
    """An operand that is `extended - point`, with the same point in every element and every turn."""

    extended: Op
    point: Value


def _is_uniform(value: Value) -> bool:
    op = value.op
    if op is not None and op.name in _EXTENSIONS:
        return _is_uniform(op.operands[0])
    if op is not None and op.name == "vector.broadcast":
        return not isinstance(op.operands[0].type, VectorType)
    return op is not None and op.name == "arith.constant" and len(op.attrs["value"].bits) == 1


def _shifted(operand: Value, inside: set[Value]) -> _Shifted | None:
    if operand.op is None or operand.op.name != "arith.subi":
        return None
    extended, point = operand.op.operands[0].op, operand.op.operands[1]
    narrow = (
        extended is not None and extended.name in _EXTENSIONS and extended.operands[0].vector.element == I8
    )
    return (
        _Shifted(extended, point)
        if extended and narrow and _is_uniform(point) and _made_outside(point, inside)
        else None
    )


def _made_outside(value: Value, inside: set[Value]) -> bool:
    """Whether a uniform vector's scalar comes from before the loop."""
    while isinstance(value.type, VectorType) and value.op and value.op.operands:
        value = value.op.operands[0]
    return isinstance(value.type, VectorType) or value not in inside


def _spread(code: Code, point: Value, type_: VectorType) -> Value:
    """A uniform vector, made again in another shape."""
    op = point.op
    assert op is not None
    type_ = type_.of(point.vector.element)
    if op.name == "arith.constant":
        return code.constant(op.attrs["value"].bits[0], type_)
    return code.value(
        op.name, [_spread(code, op.operands[0], type_) if op.name in _EXTENSIONS else op.operands[0]], type_
    )


def _total(code: Code, product: Op, side: int, start: Value) -> Value:
    """Adds the sums of one operand along the reduced dimensions, as products with ones."""
    operand, picks = product.operands[side], product.attrs["indexing_maps"][side].picks
    unsigned = operand.op is not None and operand.op.name == "arith.extui"
    own, kept = tuple(range(len(picks))), _kept(product, side)
    reduced = tuple(dim for dim in own if picks[dim] not in kept)
    ones = code.constant(1, VectorType(tuple(operand.vector.dims[dim] for dim in reduced), I8))
    ones = code.convert(ones, Cast(_EXTENSIONS[unsigned], I32))
    maps = tuple(
        AffineMap.selecting(len(own), dims) for dims in (own, reduced, tuple(map(picks.index, kept)))
    )
    kinds = tuple("parallel" if pick in kept else "reduction" for pick in picks)
    return code.value(
        "vector.contract",
        [operand, ones, start],
        start.type,
        indexing_maps=maps,
        iterator_types=kinds,
        kind="add",
    )


def _kept(product: Op, side: int) -> list[int]:
    """The result's iteration dimensions along which an operand varies."""
    maps = product.attrs["indexing_maps"]
    return [pick for pick in maps[2].picks if pick in maps[side].picks]


def _as_result(code: Code, product: Op, side: int, total: Value) -> Value:
    picks, type_, kept = product.attrs["indexing_maps"][2].picks, product.result.vector, _kept(product, side)
    order = [pick for pick in picks if pick not in kept] + kept
    wide = code.value(
        "vector.broadcast", [total], VectorType(tuple(type_.dims[picks.index(x)] for x in order), I32)
    )
    return code.transpose(wide, [order.index(pick) for pick in picks])


def _product(loop: Op, position: int) -> Op | None:
    """The plain integer contraction that alone takes a carried value to its next."""
    carried, result = loop.body.args[1 + position], loop.body.ops[-1].operands[position]
    op, uses = result.op, [value for inner in loop.walk() for value in inner.operands]
    if (
        op not in loop.body.ops
        or op is None
        or op.name != "vector.contract"
        or op.attrs.get("kind", "add") != "add"
    ):
        return None
    left, right, kept = (set(map_.picks) for map_ in op.attrs["indexing_maps"])
    plain = op.operands[2] is carried and left - kept == right - kept and left & kept and right & kept
    alone = uses.count(carried) == uses.count(result) == 1
    return op if plain and alone and all(value.vector.element == I32 for value in op.operands) else None


def _correct(code: Code, loop: Op, position: int, product: Op, shifts: list[_Shifted | None]) -> Value:
    """sum((x - p)(y - q)) = sum(xy) - p sum(y) - q sum(x - p), where the last sum is sum(x) - sum(p)."""
    type_, picks = product.result.vector, product.attrs["indexing_maps"][2].picks
    product.operands[:2] = [
        shift.extended.result if shift else x for shift, x in zip(shifts, product.operands, strict=False)
    ]
    end, inner = loop.body.ops.pop(), Code(loop.body, product.location)

    def carry(start: Value) -> Value:
        loop.operands.append(start)
        loop.results.append(Value(start.type, loop))
        loop.body.args.append(Value(start.type))
        return loop.body.args[-1]

    totals = {}
    for side in (side for side in (0, 1) if shifts[1 - side]):
        dims = tuple(type_.dims[picks.index(pick)] for pick in _kept(product, side))
        end.operands.append(_total(inner, product, side, carry(code.constant(0, VectorType(dims, I32)))))
        totals[side] = loop.results[-1]
    depth = inner.constant(1)
    for pick, dim in zip(
        product.attrs["indexing_maps"][0].picks, product.operands[0].vector.dims, strict=True
    ):
        depth = depth if pick in picks else inner.arith("muli", depth, inner.index(Linear.extent(dim)))
    end.operands.append(inner.arith("addi", carry(code.constant(0)), depth))
    loop.sizes, end.sizes = (1, 1, 1, len(loop.results)), (len(loop.results),)
    loop.body.ops.append(end)
    code.block.ops.append(loop)
    result, points = loop.results[position], [shift and _spread(code, shift.point, type_) for shift in shifts]
    for side, total in totals.items():
        sums, own, other = _as_result(code, product, side, total), points[side], points[1 - side]
        if side == 0 and own:
            count = code.value(
                "vector.broadcast", [code.convert(loop.results[-1], Cast("arith.index_cast", I32))], type_
            )
            sums = code.arith("subi", sums, code.arith("muli", own, count))
        assert other is not None
        result = code.arith("subi", result, code.arith("muli", other, sums))
    return result


def sink_zero_points(function: Op) -> bool:
    def sink(old: Op, code: Code) -> list[Value] | None:
        if not is_reduction(old) or not any(op.name == "arith.subi" for op in old.body.ops):
            return None
        loop = old.clone()
        inside = defined_in(loop)
        for position in range(len(old.results)):
            product = _product(loop, position)
            shifts = [_shifted(operand, inside) for operand in product.operands[:2]] if product else []
            if product and any(shifts):
                corrected = _correct(code, loop, position, product, shifts)
                return [corrected if n == position else loop.results[n] for n in range(len(old.results))]
        return None

    changed = False
    while rewrite(function, sink):
        changed = True
    return changed
