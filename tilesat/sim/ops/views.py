"""The `memref` ops that see the same memory in another way."""

from collections.abc import Sequence
from math import prod

from tilesat.ir.dialects.memref_views import kept_dims
from tilesat.ir.types import MemRefType
from tilesat.sim.errors import UndefinedError
from tilesat.sim.meaning import Site, Step, meaning
from tilesat.sim.memory import dot
from tilesat.sim.memrefs import Element, MemRef, mixed, row_major
from tilesat.sim.values import Shape


def _conforms(memref: MemRef, type_: MemRefType) -> bool:
    if type_.shape is None:
        return True
    if len(type_.shape) != len(memref.sizes):
        return False
    strides = row_major(memref.sizes) if type_.layout is None else type_.layout.strides
    offset = 0 if type_.layout is None else type_.layout.offset
    pairs = [*zip(type_.shape, memref.sizes, strict=True)]
    if 0 not in memref.sizes:
        steps = zip(strides, memref.strides, memref.sizes, strict=True)
        pairs += [(offset, memref.offset), *((wanted, stride) for wanted, stride, size in steps if size > 1)]
    return all(wanted in (None, found) for wanted, found in pairs)


@meaning("memref.cast", "memref.memory_space_cast", "memref.assume_alignment")
def _cast(site: Site) -> Step:
    def run(memref: MemRef) -> MemRef:
        if site.name == "memref.cast" and not _conforms(memref, site.op.result.memref):
            found = f"sizes {list(memref.sizes)}, strides {list(memref.strides)} and offset {memref.offset}"
            raise UndefinedError(f"casts a memref with {found} to {site.op.result.type}")
        return memref

    return site.strict(run) if site.op.results else lambda _: None


def _window(site: Site, dynamic: Sequence[int]) -> list[Shape]:
    values = iter(dynamic)
    return [
        mixed(site.op.attrs[name], values) for name in ("static_offsets", "static_sizes", "static_strides")
    ]


@meaning("memref.subview")
def _subview(site: Site) -> Step:
    kept = kept_dims(site.op)

    def run(source: MemRef, *dynamic: int) -> MemRef:
        offsets, sizes, steps = _window(site, dynamic)
        if 0 not in sizes:
            if min(sizes, default=0) < 0:
                raise UndefinedError(f"has a negative size in {list(sizes)}")
            reaches = [(size - 1) * step for size, step in zip(sizes, steps, strict=True)]
            lowest = [offset + min(reach, 0) for offset, reach in zip(offsets, reaches, strict=True)]
            source.check(lowest, [abs(reach) + 1 for reach in reaches])
        strides = tuple([source.strides[dim] * steps[dim] for dim in kept])
        offset = source.offset + dot(offsets, source.strides)
        return MemRef(source.base, offset, tuple([sizes[dim] for dim in kept]), strides, source.element)

    return site.strict(run)


@meaning("memref.reinterpret_cast")
def _reinterpret_cast(site: Site) -> Step:
    def run(source: MemRef, *dynamic: int) -> MemRef:
        (offset,), sizes, strides = _window(site, dynamic)
        return MemRef(source.base, offset, sizes, strides, source.element)

    return site.strict(run)


@meaning("memref.collapse_shape")
def _collapse_shape(site: Site) -> Step:
    groups = site.op.attrs["reassociation"]

    def run(source: MemRef) -> MemRef:
        sizes, strides = [], []
        for group in groups:
            dims = [dim for dim in group if source.sizes[dim] != 1] or group[-1:]
            extents, steps = ([each[dim] for dim in dims] for each in (source.sizes, source.strides))
            if 0 not in source.sizes and tuple(steps) != row_major(extents, steps[-1]):
                raise UndefinedError(f"collapses dimensions {list(group)}, which are not contiguous")
            sizes.append(prod(extents))
            strides.append(steps[-1])
        return source._replace(sizes=tuple(sizes), strides=tuple(strides))

    return site.strict(run)


@meaning("memref.expand_shape")
def _expand_shape(site: Site) -> Step:
    groups = site.op.attrs["reassociation"]

    def run(source: MemRef, *dynamic: int) -> MemRef:
        sizes = mixed(site.op.attrs["static_output_shape"], iter(dynamic))
        strides: Shape = () if groups else (1,) * len(sizes)
        for group, size, stride in zip(groups, source.sizes, source.strides, strict=True):
            extents = [sizes[dim] for dim in group]
            if prod(extents) != size:
                raise UndefinedError(f"expands a size of {size} to {extents}")
            strides += row_major(extents, stride)
        return source._replace(sizes=sizes, strides=strides)

    return site.strict(run)


@meaning("memref.transpose")
def _transpose(site: Site) -> Step:
    order = site.op.attrs["permutation"].picks

    def run(source: MemRef) -> MemRef:
        sizes, strides = (tuple(each[dim] for dim in order) for each in (source.sizes, source.strides))
        return source._replace(sizes=sizes, strides=strides)

    return site.strict(run)


@meaning("memref.view", "vector.type_cast")
def _view(site: Site) -> Step:
    type_ = site.op.result.memref
    element = Element.of(type_.element, site.vscale)

    def run(source: MemRef, shift: int = 0, *dynamic: int) -> MemRef:
        sizes = mixed(type_.shape, iter(dynamic))
        return MemRef(source.address() + shift, 0, sizes, row_major(sizes), element)

    return site.strict(run)


@meaning("memref.extract_strided_metadata")
def _extract_strided_metadata(site: Site) -> Step:
    return site.strict(lambda m: (MemRef(m.base, 0, (), (), m.element), m.offset, *m.sizes, *m.strides))


@meaning("memref.extract_aligned_pointer_as_index")
def _extract_aligned_pointer(site: Site) -> Step:
    return site.strict(lambda memref: memref.base)
