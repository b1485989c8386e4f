"""Ops that no term describes become rows, lanes or loops of ops that one does."""

from functools import partial

from tilesat.ir.code import Cast, Code
from tilesat.ir.core import Op, Value, is_vector
from tilesat.ir.editing import rewrite
from tilesat.ir.linear import Linear
from tilesat.ir.types import I1, I64, Dim, MemRefType, Strided, VectorType
from tilesat.rewrites.encode.elementwise import is_elementwise, is_native
from tilesat.rewrites.encode.shapes import reshape_groups
from tilesat.rewrites.prepare.parts import Results, by_row, extract, looped
from tilesat.rewrites.prepare.printing import print_rows
from tilesat.rewrites.prepare.rolling import dim_to_roll, rolled, scan
from tilesat.rewrites.prepare.slots import Slots, get, put
from tilesat.rewrites.sums import dims_of, masked_op, sum_of
from tilesat.targets import Target

_BY_ROW = (
    "vector.bitcast",
    "vector.gather",
    "vector.scatter",
    "arm_sve.convert_to_svbool",
    "arm_sve.convert_from_svbool",
)


def reshape_in_memory(code: Code, slots: Slots, op: Op) -> list[Value]:
    slot, type_ = slots.holding(code, op.operands[0]), op.result.vector
    sizes, strides = [Linear.extent(dim) for dim in type_.dims], [Linear(1)]
    for size in reversed(sizes[1:]):
        strides.insert(0, code.times(strides[0], size))
    lists = (sizes, strides[: len(sizes)])
    shape, steps = (tuple(None if form.terms else form.constant for form in forms) for forms in lists)
    dynamic = [code.indices([form for form in forms if form.terms]) for forms in lists]
    view = code.value(
        "memref.reinterpret_cast",
        [slot, (), *dynamic],
        MemRefType(shape, slot.memref.element, Strided(steps)),
        static_offsets=(0,),
        static_sizes=shape,
        static_strides=steps,
    )
    return [get(code, view, type_)]


def _packed(code: Code, slots: Slots, op: Op) -> Results:
    """`expandload` and `compressstore` walk the active lanes."""
    loads, base = op.name == "vector.expandload", op.one("base")
    value = op.one("pass_thru" if loads else "valueToStore")
    lanes, mask = slots.holding(code, value), slots.holding(code, op.one("mask"))
    *outer, start = op.many("indices")

    def turn(lane: Linear, carried: list[Value]) -> list[Value]:
        def move() -> list[Value]:
            at = [*map(Linear.of, outer), Linear.of(carried[0])]
            if loads:
                put(code, code.load(base, at), lanes, [lane])
            else:
                code.store(get(code, lanes, value.vector.element, [lane]), base, at)
            return [code.index(at[-1] + 1)]

        return code.either(get(code, mask, I1, [lane]), move, lambda: carried)

    code.accumulate((0, Linear.extent(value.vector.dims[0]), 1), [start], turn)
    return [get(code, lanes, value.vector)] if loads else []


def _by_register(code: Code, op: Op, dim: Dim) -> Results:
    """LLVM takes a scalable gather or scatter only with a power of two of lanes."""
    lanes, results = Dim(dim.size & -dim.size, True), [code.constant(0, x.type) for x in op.results]
    for start in range(0, dim.size, lanes.size):
        parts = {
            x: code.value("vector.scalable.extract", [x], VectorType((lanes,), x.vector.element), pos=start)
            for x in filter(is_vector, op.operands)
        }
        code.block.ops.append(copy := op.clone(parts))
        for part in copy.results:
            part.type = VectorType((lanes,), part.vector.element)
            results = [code.value("vector.scalable.insert", [part, results[0]], op.result.type, pos=start)]
    return results


def _indexed(code: Code, op: Op) -> Results:
    base, offsets, lanes, mask, value = op.operands[0], op.operands[1:-3], *op.operands[-3:]
    lanes = code.convert(lanes, None if lanes.vector.element.bits == 64 else Cast("arith.extsi", I64))
    if op.name == "vector.scatter":
        code.op("tilesat.scatter", [value, base, offsets, lanes, mask])
        return []
    return [
        code.arith(
            "select", mask, code.value("tilesat.gather", [base, offsets, lanes, mask], value.type), value
        )
    ]


def _unmasked(code: Code, op: Op) -> Results:
    """A `vector.mask`'s pass-through is a select, and a gather's two masks are one."""
    (mask, *passthru), inner = op.operands, masked_op(op).clone()
    if inner.name == "vector.gather":
        inner.operands[-2] = code.arith("andi", inner.operands[-2], mask)
    else:
        inner.operands, inner.sizes = [*inner.operands, mask], (*inner.sizes[:3], 1)
    code.block.ops.append(inner)
    if inner.name == "vector.transfer_read":  # Its mask is in the memref's order, and leaves out broadcasts.
        picks, dims = inner.attrs["permutation_map"].picks, inner.result.vector.dims
        order = sorted(range(len(picks)), key=lambda dim: -1 if picks[dim] is None else picks[dim])
        mask = code.value("vector.broadcast", [mask], VectorType(tuple(dims[dim] for dim in order), I1))
        mask = code.transpose(mask, [order.index(dim) for dim in range(len(order))])
    return [code.arith("select", mask, inner.result, *passthru)] if passthru else inner.results


def _psel(code: Code, op: Op) -> Results:
    first, second, index = op.operands
    lane = code.arith("remui", index, code.index(Linear.extent(second.vector.dims[0])))
    return [
        code.arith("select", extract(code, second, [Linear.of(lane)]), first, code.constant(0, first.type))
    ]


def _expand(slots: Slots, target: Target, compact: bool, op: Op, code: Code) -> Results:
    if sum_ := sum_of(op):
        dim = dim_to_roll(sum_, compact)
        return None if dim is None else rolled(code, sum_, dim, op.result)
    vectors = [value.vector for value in (*op.results, *op.operands) if is_vector(value)]
    if not vectors:
        return None
    dims, name = vectors[0].dims, masked_op(op).name
    if is_elementwise(op):
        return None if is_native(op) else looped(code, slots, op, dims)
    if op.name == "vector.mask" and name != "vector.yield" and (op.operands[1:] or name == "vector.gather"):
        return _unmasked(code, op)
    if name in _BY_ROW and len(dims) > 1:
        return by_row(code, slots, op, dims[:-1])
    if name in ("vector.gather", "vector.scatter"):
        odd = dims[0].scalable and dims[0].size.bit_count() > 1
        return _by_register(code, op, dims[0]) if odd else _indexed(code, op)
    if name in ("vector.expandload", "vector.compressstore"):
        return _packed(code, slots, op)
    if name == "vector.shape_cast" and (compact or reshape_groups(dims_of(op.operands[0]), dims) is None):
        return reshape_in_memory(code, slots, op)
    if name == "vector.print" and (len(dims) > 1 or (dims and dims[0].size.bit_count() > 1)):
        return print_rows(code, slots, op)
    if name == "arm_sve.psel" and not target.has("sme"):
        return _psel(code, op)
    return scan(code, slots, op) if name == "vector.scan" else None


def expand(function: Op, target: Target, compact: bool = False) -> None:
    """`compact` also turns every sum into loops, so that no op needs many nodes."""
    slots = Slots(function)
    while rewrite(function, partial(_expand, slots, target, compact)):
        slots.finish()
