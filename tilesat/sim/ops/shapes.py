"""`vector`'s ops that only move lanes."""

from typing import Any

import numpy as np

from tilesat.sim.meaning import Function, Site, Step, meaning
from tilesat.sim.memrefs import mixed
from tilesat.sim.values import Array, data_of, select


def replaced(array: Array, where: Any, part: Array) -> Array:
    result = np.array(array)
    result[where] = part
    return result


def interleaved(*parts: Array) -> Array:
    """Along the last axis."""
    first, count = np.atleast_1d(parts[0]), len(parts)
    result = np.empty((*first.shape[:-1], count * first.shape[-1]), first.dtype)
    for start, part in enumerate(parts):
        result[..., start::count] = part
    return result


@meaning("vector.broadcast")
def _broadcast(site: Site) -> Step:
    shape = site.shape()

    def move(source: Array) -> Array:
        result = np.empty(shape, source.dtype)
        result[...] = source
        return result

    return site.moving(move)


@meaning("vector.shape_cast")
def _shape_cast(site: Site) -> Step:
    shape = site.shape()
    return site.moving(lambda source: source.reshape(shape))


@meaning("vector.transpose")
def _transpose(site: Site) -> Step:
    order = site.op.attrs["permutation"]
    return site.moving(lambda source: source.transpose(order))


def _positioned(site: Site, move: Function, count: int) -> Step:
    """An extract or insert, of whose `count` data operands the last is indexed."""
    static, operands = site.op.attrs["static_position"], site.op.operands
    shape = site.shape(operands[count - 1])

    def inside(position: Any) -> bool:
        return all(0 <= index < size for index, size in zip(position, shape, strict=False))

    if len(operands) == count and inside(static):
        where = (*static, ...)
        return site.moving(lambda *data: move(where, *data))
    step = site.moving(
        lambda *v: move((*mixed(static, iter(v[count:])), ...), *v[:count]),
        operands[:count],
        operands[count:],
    )

    def guarded(frame: dict[Any, Any]) -> None:
        if inside(mixed(static, (data_of(frame[index]) for index in operands[count:]))):
            step(frame)
        else:
            frame[site.op.result] = site.poison("poison for a position out of range")

    return guarded


@meaning("vector.extract")
def _extract(site: Site) -> Step:
    shape = site.shape()
    return _positioned(site, lambda where, source: source[where].reshape(shape), 1)


@meaning("vector.insert")
def _insert(site: Site) -> Step:
    return _positioned(site, lambda where, part, dest: replaced(dest, where, part), 2)


@meaning("vector.extract_strided_slice")
def _extract_strided_slice(site: Site) -> Step:
    spans = zip(site.op.attrs["offsets"], site.shape(), strict=False)
    where = tuple(slice(offset, offset + size) for offset, size in spans)
    return site.moving(lambda source: source[(*where, ...)])


@meaning("vector.insert_strided_slice")
def _insert_strided_slice(site: Site) -> Step:
    offsets, sizes = site.op.attrs["offsets"], site.shape(site.op.operands[0])
    spans = zip(offsets, (1,) * (len(offsets) - len(sizes)) + sizes, strict=True)
    where = tuple(slice(offset, offset + size) for offset, size in spans)
    return site.moving(lambda part, dest: replaced(dest, where, part))


@meaning("vector.scalable.extract", "vector.scalable.insert")
def _scalable_slice(site: Site) -> Step:
    op, extracts = site.op, site.name.endswith("extract")
    part = op.result if extracts else op.operands[0]
    start = op.attrs["pos"] * (site.vscale if part.vector.scalable else 1)
    where = slice(start, start + site.lanes(part))
    if where.stop > site.lanes(op.operands[-1]):
        return site.constant(site.poison("poison for a position out of range"))
    return site.moving((lambda x: x[where]) if extracts else lambda x, dest: replaced(dest, where, x))


@meaning("vector.shuffle")
def _shuffle(site: Site) -> Step:
    picks = np.array([-1 if pick is None else pick for pick in site.op.attrs["mask"]])
    step = site.moving(lambda a, b: np.concatenate((a, b) if a.ndim else (a[None], b[None]))[picks])
    if picks.min() >= 0:
        return step
    result, poison = site.op.result, site.poison()
    defined = (picks >= 0).reshape(-1, *(1,) * (len(site.shape()) - 1))

    def with_poison(frame: dict[Any, Any]) -> None:
        step(frame)
        frame[result] = select(defined, frame[result], poison)

    return with_poison


@meaning("vector.interleave")
def _interleave(site: Site) -> Step:
    return site.moving(interleaved)


@meaning("vector.deinterleave")
def _deinterleave(site: Site) -> Step:
    return site.moving(lambda source: (source[..., 0::2], source[..., 1::2]))


@meaning("vector.from_elements")
def _from_elements(site: Site) -> Step:
    shape = site.shape()
    return site.moving(lambda *elements: np.array(elements).reshape(shape))


@meaning("vector.to_elements")
def _to_elements(site: Site) -> Step:
    several = len(site.op.results) > 1
    return site.moving(lambda source: tuple(source.flat) if several else source.flat[0])
