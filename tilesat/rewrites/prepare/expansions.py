"""Ops that no term describes become rows, lanes or loops of ops that one does."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from math import prod

from tilesat.ir.core import Op, Value
from tilesat.ir.linear import Linear
from tilesat.ir.types import I1, I64, Dim, MemRefType, ScalarType, Strided, VectorType
from tilesat.rewrites.encode.elementwise import is_elementwise, is_native
from tilesat.rewrites.encode.shapes import reshape_groups
from tilesat.rewrites.prepare.slots import Slots, each_index, get, put
from tilesat.rewrites.shaping.code import Cast, Code
from tilesat.rewrites.shaping.editing import rewrite
from tilesat.rewrites.sums import Sum, combiner, dims_of, masked_op, sum_of
from tilesat.targets import Target

Results = Sequence[Value] | None
_MOST_LINKS, _MOST_DEPTH = 64, 1024  # Larger sums become loops.
_BY_ROW = (
    "vector.bitcast",
    "vector.gather",
    "vector.scatter",
    "arm_sve.convert_to_svbool",
    "arm_sve.convert_from_svbool",
)


def _is_vector(value: Value) -> bool:
    return isinstance(value.type, VectorType)


def _inner(type_: VectorType, leading: int) -> VectorType | ScalarType:
    return VectorType(type_.dims[leading:], type_.element) if leading < type_.rank else type_.element


def extract(code: Code, value: Value, position: Sequence[int | Linear]) -> Value:
    static = tuple(at if isinstance(at, int) else None for at in position)
    dynamic = code.indices([at for at in position if not isinstance(at, int)])
    return code.value(
        "vector.extract", [value, dynamic], _inner(value.vector, len(position)), static_position=static
    )


def _on_parts(code: Code, op: Op, parts: dict[Value, Value], leading: int) -> list[Value]:
    copy = op.clone(parts)
    for result in copy.results:
        result.type = _inner(result.vector, leading)
    code.block.ops.append(copy)
    return copy.results


def _looped(code: Code, slots: Slots, op: Op, dims: Sequence[Dim]) -> Results:
    """The op at each index of these leading dimensions, from slots to slots."""
    sources = {value: slots.holding(code, value) for value in dict.fromkeys(op.operands) if _is_vector(value)}
    targets = [slots.new(result.vector) for result in op.results]
    with each_index(code, dims) as index:
        parts = {
            value: get(code, slot, _inner(value.vector, len(dims)), index) for value, slot in sources.items()
        }
        for part, slot in zip(_on_parts(code, op, parts, len(dims)), targets, strict=True):
            put(code, part, slot, index)
    return [get(code, slot, result.vector) for slot, result in zip(targets, op.results, strict=True)]


def _by_row(code: Code, slots: Slots, op: Op, leading: Sequence[Dim]) -> Results:
    if any(dim.scalable for dim in leading) or prod(dim.size for dim in leading) > _MOST_LINKS:
        return _looped(code, slots, op, leading)
    results = [code.constant(0, result.type) for result in op.results]
    for position in product(*(range(dim.size) for dim in leading)):
        parts = {value: extract(code, value, position) for value in op.operands if _is_vector(value)}
        rows = zip(_on_parts(code, op, parts, len(leading)), results, strict=True)
        results = [code.value("vector.insert", [x, y, ()], y.type, static_position=position) for x, y in rows]
    return results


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


def _to_front(code: Code, value: Value, dim: int) -> Value:
    return code.transpose(value, [dim, *(d for d in range(value.vector.rank) if d != dim)]) if dim else value


def _rolled(code: Code, sum_: Sum, dim: int, result: Value) -> Results:
    """A sum as a loop over one of its reduced dimensions."""

    def drop(picks: Sequence[int | None]) -> tuple[int | None, ...]:
        return tuple(None if pick is None else pick - (pick > dim) for pick in picks if pick != dim)

    def turn(k: Linear, carried: list[Value]) -> list[Value]:
        def sliced(value: Value, picks: Sequence[int | None]) -> Value:
            return extract(code, _to_front(code, value, picks.index(dim)), [k]) if dim in picks else value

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


def _dim_to_roll(sum_: Sum, compact: bool) -> int | None:
    if sum_.acc is None or not sum_.reduced:
        return None
    *outer, main = sum_.reduced
    sizes = [sum_.dims[dim] for dim in outer]
    if outer and (compact or any(d.scalable for d in sizes) or prod(d.size for d in sizes) > _MOST_LINKS):
        return outer[-1]
    depth, wide = sum_.dims[main], any(sum_.dims[dim].scalable for dim in sum_.result)
    return main if (depth.scalable and wide) or depth.size > (1 if compact else _MOST_DEPTH) else None


def _scan(code: Code, slots: Slots, op: Op) -> Results:
    dim, inclusive = op.attrs["reduction_dim"], op.attrs["inclusive"]
    source, initial = _to_front(code, op.operands[0], dim), op.operands[1]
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
            for x in filter(_is_vector, op.operands)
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


def _print(code: Code, slots: Slots, op: Op) -> Results:
    """A tile prints a row to a line, as upstream's does. Other vectors print nested."""
    type_, mark = op.operands[0].vector, partial(code.op, "vector.print", [None])
    slot, tile = slots.holding(code, op.operands[0]), type_.is_tile

    def rows(index: list[Linear]) -> None:
        if len(index) == type_.rank - 1 and (tile or type_.dims[-1].size.bit_count() == 1):
            row = get(code, slot, _inner(type_, len(index)), index)
            code.op("vector.print", [row], punctuation="newline" if tile else "no_punctuation")
        elif len(index) == type_.rank:
            code.op("vector.print", [get(code, slot, type_.element, index)], punctuation="no_punctuation")
        elif tile:
            with each_index(code, type_.dims[:1]) as row_number:
                rows(row_number)
        else:
            mark(punctuation="open")
            with code.over(0, Linear.extent(type_.dims[len(index)])) as at:
                code.either(code.compare("sgt", at, 0), lambda: mark(punctuation="comma").results)
                rows([*index, at])
            mark(punctuation="close")

    rows([])
    if not tile and op.attrs.get("punctuation", "newline") != "no_punctuation":
        mark(punctuation=op.attrs.get("punctuation", "newline"))
    return []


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
        dim = _dim_to_roll(sum_, compact)
        return None if dim is None else _rolled(code, sum_, dim, op.result)
    vectors = [value.vector for value in (*op.results, *op.operands) if _is_vector(value)]
    if not vectors:
        return None
    dims, name = vectors[0].dims, masked_op(op).name
    if is_elementwise(op):
        return None if is_native(op) else _looped(code, slots, op, dims)
    if op.name == "vector.mask" and name != "vector.yield" and (op.operands[1:] or name == "vector.gather"):
        return _unmasked(code, op)
    if name in _BY_ROW and len(dims) > 1:
        return _by_row(code, slots, op, dims[:-1])
    if name in ("vector.gather", "vector.scatter"):
        odd = dims[0].scalable and dims[0].size.bit_count() > 1
        return _by_register(code, op, dims[0]) if odd else _indexed(code, op)
    if name in ("vector.expandload", "vector.compressstore"):
        return _packed(code, slots, op)
    if name == "vector.shape_cast" and (compact or reshape_groups(dims_of(op.operands[0]), dims) is None):
        return reshape_in_memory(code, slots, op)
    if name == "vector.print" and (len(dims) > 1 or (dims and dims[0].size.bit_count() > 1)):
        return _print(code, slots, op)
    if name == "arm_sve.psel" and not target.has("sme"):
        return _psel(code, op)
    return _scan(code, slots, op) if name == "vector.scan" else None


def expand(function: Op, target: Target, compact: bool = False) -> None:
    """`compact` also turns every sum into loops, so that no op needs many nodes."""
    slots = Slots(function)
    while rewrite(function, partial(_expand, slots, target, compact)):
        slots.finish()
