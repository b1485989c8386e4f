"""Memrefs, reads and writes. A new memref is often no larger than its first access, so overruns show."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tilesat.fuzz.programs.draft import LEAVES, PRODUCERS, STATEMENTS, Draft, Memory, among
from tilesat.fuzz.programs.elementwise import limited
from tilesat.ir.attributes import AffineMap
from tilesat.ir.builder import Group
from tilesat.ir.core import Value
from tilesat.ir.types import (
    I1,
    I8,
    I32,
    I64,
    I128,
    INDEX,
    MemRefType,
    ScalarType,
    Strided,
    VectorType,
    tile_type,
)

_ROOM = 40  # for the indices into a new memref


def argument(d: Draft, element: ScalarType, shape: Sequence[int], unit_stride: bool = False) -> Memory:
    strided, dynamic = d.chance(0.3), d.pick(0.0, 0.5, 1.0)
    strides, span = list[int](), d.pick(1, 1, 2, 2, 3) if strided and not unit_stride else 1
    for size in reversed(shape):
        strides.insert(0, span)
        span = span * size + strided * d.pick(0, 1, 4)
    stated = [None if d.chance(dynamic) else stride for stride in strides]
    if stated and (unit_stride or d.chance(0.7)):
        stated[-1] = strides[-1]
    layout = Strided(tuple(stated), d.pick(0, None)) if strided else None
    type_ = MemRefType(tuple(None if d.chance(dynamic) else size for size in shape), element, layout)
    memory = Memory(Value(type_), tuple(shape), tuple(strides))
    d.parameters[memory.value] = memory
    return memory


def _subview(d: Draft, element: ScalarType, shape: Sequence[int], unit_stride: bool) -> Memory:
    steps = [d.pick(1, 1, 1, 2) for _ in shape]
    steps[-1] = 1 if unit_stride else steps[-1]
    spans = [(size - 1) * step + 1 for size, step in zip(shape, steps, strict=True)]
    whole, offsets = place(d, element, spans, unit_stride)
    sizes = tuple(None if d.chance(0.3) else size for size in shape)
    strides = tuple(s and s * step for s, step in zip(whole.value.memref.strides, steps, strict=True))
    dynamic = [d.constant(size) for size, stated in zip(shape, sizes, strict=True) if stated is None]
    view = d.value(
        "memref.subview",
        [whole.value, offsets, dynamic, ()],
        MemRefType(sizes, element, Strided(strides, None)),
        static_offsets=(None,) * len(shape),
        static_sizes=sizes,
        static_strides=tuple(steps),
    )
    return Memory(view, tuple(shape), tuple(s * step for s, step in zip(whole.strides, steps, strict=True)))


def _local(d: Draft, element: ScalarType, shape: Sequence[int], _: bool) -> Memory:
    """A copy of an argument on the stack."""
    type_ = MemRefType(tuple(shape), element)
    local = d.value("memref.alloca", [(), ()], type_)
    d.op("memref.copy", [argument(d, element, shape).value, local])
    return Memory(local, tuple(shape), tuple(stride or 0 for stride in type_.strides))


def place(
    d: Draft, element: ScalarType, spans: Sequence[int], unit_stride: bool = False
) -> tuple[Memory, list[Value]]:
    """A memref, and indices from which it has at least `spans` elements in each dimension."""
    known = [*d.memories, *(given for given in d.parameters.values() if isinstance(given, Memory))]
    fitting = [
        memory
        for memory in known
        if memory.value.memref.element == element
        and len(memory.shape) == len(spans)
        and all(size >= span for size, span in zip(memory.shape, spans, strict=True))
        and (not unit_stride or memory.value.memref.strides[-1] == 1)
    ]
    if fitting and d.chance(0.5):
        memory = d.pick(*fitting)
        return memory, [d.index(size - span).value for size, span in zip(memory.shape, spans, strict=True)]
    indices = [d.index(_ROOM if dim == 0 or d.chance(0.5) else 3) for dim in range(len(spans))]
    shape = [index.most + span + d.pick(0, 0, 0, 2) for index, span in zip(indices, spans, strict=True)]
    make = d.pick(_subview, _subview, _subview, _local) if spans and d.chance(0.15) else argument
    memory = make(d, element, shape, unit_stride)
    d.memories.append(memory)
    return memory, [index.value for index in indices]


class Site(NamedTuple):
    """Where a vector is transferred. `picks` names the memref's dimension for each of the vector's."""

    base: Value
    indices: list[Value]
    picks: tuple[int | None, ...]
    in_bounds: tuple[bool, ...]
    mask: Value | None

    @property
    def attributes(self) -> dict[str, Any]:
        return dict(
            permutation_map=AffineMap.selecting(len(self.indices), self.picks), in_bounds=self.in_bounds
        )


def site_for(d: Draft, type_: VectorType, broadcasts: bool = False) -> Site:
    rank = type_.rank + d.pick(0, 0, 1)
    picks: list[int | None] = list(range(rank - type_.rank, rank))
    if d.chance(0.25):
        picks = list(d.random.sample(range(rank), type_.rank))
    if broadcasts and type_.rank > 1 and d.chance(0.1):
        picks[d.random.randrange(type_.rank)] = None
    moving = sorted(pick for pick in picks if pick is not None)
    extents = [type_.dims[picks.index(dim)] for dim in moving]
    edge = d.pick("none", "none", "none", "none", "none", "padded", "cut", "masked") if moving else "none"
    short = [dim for dim in moving if edge in ("padded", "cut") and d.chance(0.7)]
    spans = [1] * rank
    for dim, extent in zip(moving, extents, strict=True):
        spans[dim] = d.random.randint(1, extent.at(d.vscale)) if dim in short else extent.at(d.vscale)
    memory, indices = place(d, type_.element, spans)
    mask, mask_type = None, VectorType(tuple(extents), I1)
    if edge == "cut":
        sizes = [d.value("memref.dim", [memory.value, d.constant(dim)], INDEX) for dim in moving]
        rooms = [d.arith("subi", size, indices[dim]) for size, dim in zip(sizes, moving, strict=True)]
        mask = d.value("vector.create_mask", [rooms], mask_type)
    elif edge == "masked" or (edge == "padded" and d.chance(0.2)):
        mask = d.vector(mask_type)
    claimed = edge == "cut" and d.chance(0.7)
    return Site(memory.value, indices, tuple(picks), tuple(claimed or p not in short for p in picks), mask)


def read(d: Draft, type_: VectorType, site: Site) -> Value:
    padding = d.constant(0, type_.element) if d.chance(0.6) else d.scalar(type_.element)
    wrapped = site.mask if None not in site.picks and d.chance(0.3) else None
    groups: list[Group] = [site.base, site.indices, padding, None if wrapped else site.mask]
    op = d.op("vector.transfer_read", groups, [type_], **site.attributes)
    return (d.masked(op, wrapped) if wrapped else op).result


def write(d: Draft, value: Value, site: Site) -> bool:
    wrapped = site.mask if d.chance(0.3) else None
    groups: list[Group] = [value, site.base, site.indices, None if wrapped else site.mask]
    op = d.op("vector.transfer_write", groups, **site.attributes)
    if wrapped:
        d.masked(op, wrapped)
    return True


@among(LEAVES, 12)
def _transfer_read(d: Draft, type_: VectorType) -> Value | None:
    return None if type_.element == I1 else read(d, type_, site_for(d, type_, broadcasts=True))


def contiguous(d: Draft, type_: VectorType, extra: int = 0) -> list[Any]:
    """The base and the indices of a plain load or store."""
    spans = [1] * d.pick(0, type_.rank < 2) + list(type_.shape(d.vscale))
    spans[-1] += extra
    memory, indices = place(d, type_.element, spans, unit_stride=True)
    return [memory.value, indices]


@among(LEAVES, 4)
def _load(d: Draft, type_: VectorType) -> Value | None:
    if type_.element == I1 or not type_.rank:
        return None
    if type_.rank > 1 or d.chance(0.75):
        return d.value("vector.load", contiguous(d, type_), type_)
    name = "vector.expandload" if not type_.scalable and d.chance(0.3) else "vector.maskedload"
    return d.value(name, [*contiguous(d, type_), d.vector(type_.of(I1)), d.vector(type_)], type_)


def _scattered(d: Draft, type_: VectorType) -> list[Any]:
    memory, indices = place(d, type_.element, [9], unit_stride=True)
    offsets = limited(d, type_.of(d.pick(I8, I32, I64, INDEX)), "offsets")
    return [memory.value, indices, offsets, d.vector(type_.of(I1)), d.vector(type_)]


@among(PRODUCERS)
def _gather(d: Draft, type_: VectorType) -> Value | None:
    if type_.element == I1 or type_.rank not in (1, 2) or d.chance(0.5):
        return None
    return d.value("vector.gather", _scattered(d, type_), type_)


@among(STATEMENTS, 12)
def _transfer_write(d: Draft) -> bool:
    rare = d.target.has("sme") and d.chance(0.02)
    reused = [value for value in d.vectors if value.vector.element != I1] if d.chance(0.2) else []
    value = d.pick(*reused) if reused else d.vector(tile_type(I128) if rare else d.type())
    return write(d, value, site_for(d, value.vector))


@among(STATEMENTS, 3)
def _store(d: Draft) -> object:
    type_ = d.type()
    if not type_.rank:
        memory, indices = place(d, type_.element, [1] * d.pick(0, 1, 2))
        return d.op("memref.store", [d.scalar(type_.element), memory.value, indices])
    if type_.rank > 1 or d.chance(0.4):
        return d.op("vector.store", [d.vector(type_), *contiguous(d, type_)])
    if d.chance(0.2):
        return d.op("vector.scatter", _scattered(d, type_))
    name = "vector.compressstore" if not type_.scalable and d.chance(0.3) else "vector.maskedstore"
    return d.op(name, [*contiguous(d, type_), d.vector(type_.of(I1)), d.vector(type_)])


@among(STATEMENTS)
def _copy(d: Draft) -> object:
    element, shape = d.element(), [*[d.pick(1, 3)] * d.pick(0, 1, 1), d.pick(1, 3, 8, 21, 70)]
    source, target = (argument(d, element, shape).value for _ in range(2))
    d.apart.append(target)  # A copy between memrefs that partly overlap is undefined.
    return d.op("memref.copy", [source, target])


@among(PRODUCERS, 2)
def _outliving_a_store(d: Draft, type_: VectorType) -> Value | None:
    if type_.element == I1:
        return None
    site = site_for(d, type_)
    old = read(d, type_, site)
    write(d, d.vector(type_), site if d.chance(0.5) else site_for(d, type_))
    return old
