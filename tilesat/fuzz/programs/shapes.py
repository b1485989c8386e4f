"""Ops that only move elements."""

from tilesat.fuzz.programs.draft import PRODUCERS, Draft, among, size_of
from tilesat.ir.core import Value
from tilesat.ir.types import Dim, VectorType


def permuted(d: Draft, type_: VectorType) -> tuple[VectorType, tuple[int, ...]]:
    """A type, and the transpose that gives `type_` from it."""
    order = tuple(d.random.sample(range(type_.rank), type_.rank))
    return VectorType(tuple(type_.dims[order.index(dim)] for dim in range(type_.rank)), type_.element), order


@among(PRODUCERS, 3)
def _transpose(d: Draft, type_: VectorType) -> Value | None:
    source, order = permuted(d, type_)
    if order == tuple(sorted(order)):
        return None
    return d.value("vector.transpose", [d.vector(source)], type_, permutation=order)


@among(PRODUCERS, 2)
def _broadcast(d: Draft, type_: VectorType) -> Value:
    dims = tuple(Dim(1) if d.chance(0.3) else dim for dim in type_.dims[d.pick(0, 1, 1, 2) :])
    return d.value("vector.broadcast", [d.vector(VectorType(dims, type_.element))], type_)


@among(PRODUCERS, 2)
def _extract(d: Draft, type_: VectorType) -> Value | None:
    outer = [d.dim() for _ in range(d.pick(1, 1, 1, 2))]
    if not type_.rank or not d.fits([*outer, *type_.dims]):
        return None
    source, (position, dynamic) = d.of([*outer, *type_.dims], type_.element), d.position(outer)
    return d.value("vector.extract", [source, dynamic], type_, static_position=position)


@among(PRODUCERS, 2)
def _insert(d: Draft, type_: VectorType) -> Value | None:
    if not type_.rank:
        return None
    count = d.random.randint(1, type_.rank)
    part, (position, dynamic) = d.of(type_.dims[count:], type_.element), d.position(type_.dims[:count])
    return d.value("vector.insert", [part, d.vector(type_), dynamic], type_, static_position=position)


@among(PRODUCERS)
def _extract_slice(d: Draft, type_: VectorType) -> Value | None:
    margins = [0 if dim.scalable else d.pick(0, 1, 2, 4) for dim in type_.dims]
    dims = [dim._replace(size=dim.size + margin) for dim, margin in zip(type_.dims, margins, strict=True)]
    if not any(margins) or not d.fits(dims):
        return None
    return d.value(
        "vector.extract_strided_slice",
        [d.of(dims, type_.element)],
        type_,
        offsets=tuple(d.random.randint(0, margin) for margin in margins),
        sizes=tuple(dim.size for dim in type_.dims),
        strides=(1,) * type_.rank,
    )


@among(PRODUCERS)
def _insert_slice(d: Draft, type_: VectorType) -> Value | None:
    if not type_.rank:
        return None
    skipped = d.random.randrange(type_.rank)
    dims = [dim if dim.scalable else Dim(d.random.randint(1, dim.size)) for dim in type_.dims[skipped:]]
    sizes = [1] * skipped + [dim.size for dim in dims]
    offsets = tuple(d.random.randint(0, dim.size - size) for dim, size in zip(type_.dims, sizes, strict=True))
    operands = [d.of(dims, type_.element), d.vector(type_)]
    return d.value("vector.insert_strided_slice", operands, type_, offsets=offsets, strides=(1,) * len(dims))


@among(PRODUCERS, 2)
def _shape_cast(d: Draft, type_: VectorType) -> Value | None:
    left, sizes = size_of(type_.dims), []
    scalable = sum(dim.scalable for dim in type_.dims)
    for _ in range(max(scalable - 1, d.pick(0, 1, 1, 2))):
        sizes.append(d.pick(*(size for size in range(1, left + 1) if left % size == 0)))
        left //= sizes[-1]
    marked = d.random.sample(range(len(sizes) + 1), scalable)
    dims = tuple(Dim(size, dim in marked) for dim, size in enumerate([*sizes, left]))
    return None if dims == type_.dims else d.value("vector.shape_cast", [d.of(dims, type_.element)], type_)


@among(PRODUCERS)
def _shuffle(d: Draft, type_: VectorType) -> Value | None:
    sizes = [d.dim(0).size for _ in range(2)]
    if type_.scalable or not type_.rank or not d.fits([Dim(max(sizes)), *type_.dims[1:]]):
        return None
    mask = [d.random.randrange(sum(sizes))]
    while len(mask) < type_.dims[0].size:
        mask.append((mask[-1] + 1) % sum(sizes) if d.chance(0.6) else d.random.randrange(sum(sizes)))
    operands = [d.of([Dim(size), *type_.dims[1:]], type_.element) for size in sizes]
    return d.value("vector.shuffle", operands, type_, mask=tuple(mask))


@among(PRODUCERS, 2)
def _interleaving(d: Draft, type_: VectorType) -> Value | None:
    if not type_.rank:
        return None
    *outer, last = type_.dims
    if last.size % 2 == 0 and d.chance(0.5):
        halves = [d.of([*outer, last._replace(size=last.size // 2)], type_.element) for _ in range(2)]
        return d.value("vector.interleave", halves, type_)
    if not d.fits(dims := [*outer, last._replace(size=2 * last.size)]):
        return None
    results = d.op("vector.deinterleave", [d.of(dims, type_.element)], [type_, type_]).results
    d.vectors += results
    return d.pick(*results)


@among(PRODUCERS)
def _scalable_part(d: Draft, type_: VectorType) -> Value | None:
    if type_.rank != 1 or not d.scalable:
        return None
    (dim,), parts = type_.dims, d.pick(1, 2, 4)
    if dim.scalable and dim.size % parts == 0 and d.chance(0.5):
        part = Dim(dim.size // parts, d.chance(0.7))
        operands = [d.of([part], type_.element), d.vector(type_)]
        return d.value("vector.scalable.insert", operands, type_, pos=part.size * d.random.randrange(parts))
    if not d.fits(dims := [Dim(dim.size * parts, True)]):
        return None
    source = d.of(dims, type_.element)
    return d.value("vector.scalable.extract", [source], type_, pos=dim.size * d.random.randrange(parts))


@among(PRODUCERS)
def _from_elements(d: Draft, type_: VectorType) -> Value | None:
    if type_.scalable or size_of(type_.dims) > 8:
        return None
    elements = d.op("vector.to_elements", [d.vector(type_)], [type_.element] * size_of(type_.dims)).results
    scalars = [*elements, d.scalar(type_.element)]
    return d.value("vector.from_elements", [[d.pick(*scalars) for _ in elements]], type_)
