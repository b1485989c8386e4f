"""Contractions, chains of outer products and reductions, with the operands that quantized kernels have."""

from collections.abc import Sequence

from tilesat.fuzz.programs.draft import FLOATS, INTEGERS, PRODUCERS, STATEMENTS, Draft, among
from tilesat.fuzz.programs.elementwise import extended
from tilesat.fuzz.programs.memory import argument, place, read, site_for, write
from tilesat.fuzz.programs.shapes import permuted
from tilesat.ir.attributes import AffineMap
from tilesat.ir.core import Op, Value
from tilesat.ir.types import BF16, F16, F32, I1, I8, I16, I32, I64, Dim, ScalarType, VectorType, element_of

_NARROW = {
    I32: (I8, I8, I8, I8, I16, I32),
    I64: (I16, I16, I8, I64),
    F32: (F16, BF16, F32, F32),
    I16: (I8, I16),
}
_DEPTHS = (1, 2, 2, 3, 4, 4, 4, 5, 8, 8, 8, 12, 16)


def _kind(d: Draft, element: ScalarType) -> str | None:
    if element == I1:
        return d.pick("and", "or", "xor")
    if element.is_float:
        return d.pick("maximumf", "minimumf", "add", "add", "add", "add") if d.whole else None
    return d.pick("mul", "and", "or", "xor", "maxsi", "minsi", "maxui", "minui") if d.chance(0.2) else "add"


def _source(d: Draft, element: ScalarType) -> ScalarType:
    return d.pick(*_NARROW.get(element, (element,)))


def _factor(d: Draft, dims: Sequence[Dim], source: ScalarType, element: ScalarType, signed: bool) -> Value:
    """An extended operand. The extension may come in two steps, before a transpose, or with an offset."""
    type_, order = VectorType(tuple(dims), source), None
    if len(dims) > 1 and d.chance(0.1):
        type_, order = permuted(d, type_)
    value = d.vector(type_)
    if source == I8 and element.bits > 16 and d.chance(0.1):
        value = extended(d, value, I16, d.chance(0.5))
    value = extended(d, value, element, signed)
    if source == I8 and d.chance(0.12):
        point = d.scalar(element) if d.chance(0.4) else d.of(type_.dims[-1:], d.pick(I8, element))
        point = point if point.type == element else extended(d, point, element, d.chance(0.5))
        value = d.arith(
            d.pick("subi", "subi", "addi"), value, d.value("vector.broadcast", [point], value.type)
        )
    if element.is_float and d.chance(0.1):
        value = d.arith("negf", value)
    if order is None:
        return value
    return d.value("vector.transpose", [value], VectorType(tuple(dims), element), permutation=order)


def _dims_of(value: Value) -> tuple[Dim, ...]:
    return value.type.dims if isinstance(value.type, VectorType) else ()


def _perhaps_masked(d: Draft, op: Op, dims: Sequence[Dim]) -> Value:
    if d.chance(0.75):
        return op.result
    d.block.ops.pop()
    mask = d.of(dims, I1)
    d.block.ops.append(op)
    return d.masked(op, mask).result


def _contraction(d: Draft, acc: Value) -> Value | None:
    element, result = element_of(acc.type), _dims_of(acc)
    if not (kind := _kind(d, element)) or element == I1:
        return None
    depths = [Dim(d.pick(*_DEPTHS)), *([Dim(d.pick(1, 2, 3))] if d.chance(0.1) else [])]
    if d.scalable and d.chance(0.06):
        depths[0] = Dim(d.pick(2, 4, 16), True)
    dims, sides = [*result, *depths], (list[int](), list[int]())
    for dim in range(len(dims)):
        usual = [sides[len(result) - dim == 1]] if len(result) - dim in (1, 2) else sides
        for side in usual if dim >= len(result) or d.chance(0.8) else d.pick(sides, sides[:1], sides[1:]):
            side.append(dim)
    if not all(d.fits([dims[dim] for dim in side]) for side in sides):
        return None
    for side in sides:
        if d.chance(0.5):
            d.random.shuffle(side)
    sides = sides if d.chance(0.8) else (sides[1], sides[0])
    source, implicit = _source(d, element), d.chance(0.2)
    factors = [
        _factor(d, [dims[dim] for dim in side], source, source if implicit else element, d.chance(0.5))
        for side in sides
    ]
    order = d.random.sample(range(len(dims)), len(dims)) if d.chance(0.3) else list(range(len(dims)))
    maps = [tuple(map(order.index, side)) for side in (*sides, range(len(result)))]
    op = d.op(
        "vector.contract",
        [*factors, acc],
        [acc.type],
        indexing_maps=tuple(AffineMap.selecting(len(dims), picks) for picks in maps),
        iterator_types=tuple("parallel" if dim < len(result) else "reduction" for dim in order),
        kind=kind,
    )
    return _perhaps_masked(d, op, [dims[dim] for dim in order])


def _chain(d: Draft, acc: Value) -> Value | None:
    element, dims = element_of(acc.type), _dims_of(acc)
    if len(dims) not in (1, 2) or element == I1 or [dim.scalable for dim in dims] == [True, False]:
        return None
    source, signs = _source(d, element), (d.chance(0.5), d.chance(0.5))
    mask = d.of(dims, I1) if d.chance(0.3) else None
    for link in range(d.pick(1, 1, 2, 2, 3, 4, 4, 5)):
        left = _factor(d, dims[:1], source, element, signs[0] != d.chance(0.03))
        right = _factor(d, dims[1:], source, element, signs[1]) if dims[1:] else d.scalar(element)
        kind = (d.chance(0.1) and _kind(d, element)) or "add"
        mask = d.of(dims, I1) if d.chance(0.08) else mask
        starts = link == 0 and not mask and d.chance(0.1)
        op = d.op("vector.outerproduct", [left, right, None if starts else acc], [acc.type], kind=kind)
        acc = (d.masked(op, mask) if mask else op).result
        d.vectors.append(acc)
    return acc


def _reduction(d: Draft, acc: Value) -> Value | None:
    element, dims = element_of(acc.type), list(_dims_of(acc))
    marked = [(dim, False) for dim in dims]
    for _ in range(d.pick(1, 1, 1, 2)):
        marked.insert(d.random.randint(0, len(marked)), (d.dim(0.15 if dims else 0.5), True))
    dims = [dim for dim, _ in marked]
    if not (kind := _kind(d, element)) or not d.fits(dims):
        return None
    if element != I1 and d.chance(0.5):
        source = _source(d, element)
        factors = [_factor(d, dims, source, element, d.chance(0.5)) for _ in range(2)]
        terms = d.arith("mulf" if element.is_float else "muli", *factors)
    else:
        terms = d.of(dims, element)
    if len(dims) == 1:
        op = d.op("vector.reduction", [terms, acc if d.chance(0.7) else None], [element], kind=kind)
    else:
        reduced = tuple(position for position, (_, folded) in enumerate(marked) if folded)
        op = d.op("vector.multi_reduction", [terms, acc], [acc.type], kind=kind, reduction_dims=reduced)
    return _perhaps_masked(d, op, dims)


def accumulated(d: Draft, acc: Value) -> Value:
    """`acc`, plus some sum."""
    if isinstance(acc.type, VectorType) and not acc.type.rank:
        return acc
    for make in d.random.choices([_contraction, _chain, _reduction], [4, 3, 1], k=6):
        if total := make(d, acc):
            return total
    return acc


@among(PRODUCERS, 14)
def _sum(d: Draft, type_: VectorType) -> Value | None:
    if type_.element == I1 and d.chance(0.9):
        return None
    return accumulated(d, d.constant(0, type_) if d.chance(0.3) else d.vector(type_))


@among(PRODUCERS)
def _scan(d: Draft, type_: VectorType) -> Value | None:
    fixed = [dim for dim, extent in enumerate(type_.dims) if not extent.scalable]
    if not fixed or type_.element not in (*INTEGERS, *FLOATS) or not (kind := _kind(d, type_.element)):
        return None
    dim = d.pick(*fixed)
    initial = d.vector(VectorType(type_.dims[:dim] + type_.dims[dim + 1 :], type_.element))
    attributes = dict(kind=kind, reduction_dim=dim, inclusive=d.chance(0.5))
    return d.op("vector.scan", [d.vector(type_), initial], [type_, initial.type], **attributes).result


@among(STATEMENTS, 2)
def _scalar_sum(d: Draft) -> Op:
    element = d.element()
    total, (memory, indices) = accumulated(d, d.scalar(element)), place(d, element, [1])
    return d.op("memref.store", [total, memory.value, indices])


@among(STATEMENTS, 5)
def _update_in_place(d: Draft) -> bool:
    type_ = d.type(d.pick(I32, F32, d.element()))
    site = site_for(d, type_)
    d.vectors.append(old := read(d, type_, site))
    new = accumulated(d, old) if d.chance(0.6) else d.vector(type_)
    return write(d, new, site)


@among(STATEMENTS)
def _matrix_product(d: Draft) -> Op | None:
    element = d.pick(I32, F32) if d.whole else I32
    if d.loop_ends or d.chance(0.7):
        return None
    source, (m, n, k) = _source(d, element), (d.pick(1, 2, 3, 5, 9, 17) for _ in "mnk")
    a, b, c = (argument(d, *x).value for x in ((source, (m, k)), (source, (k, n)), (element, (m, n))))
    d.apart.append(c)  # An output that overlaps an input is undefined.
    cast = {"cast": "cast_unsigned"} if not element.is_float and d.chance(0.3) else {}
    return d.op("linalg.matmul", [[a, b], [c]], (), **cast)
