"""Loads and stores for which `base[indices]` only names an address. The buffer is their only bound."""

from operator import itemgetter
from typing import Any

import numpy as np

from tilesat.ir.core import Value
from tilesat.ir.types import I64, MemRefType
from tilesat.sim.meaning import Function, Site, Step, meaning
from tilesat.sim.memory import Memory
from tilesat.sim.memrefs import MemRef
from tilesat.sim.numerics.conversions import converter
from tilesat.sim.ops.transfers import on_tensors
from tilesat.sim.values import Array, DType, Poisoned, data_of, dtype_of, joined, moved, select


def first_lanes(count: int | None, lanes: int) -> Array | None:
    """The mask of the first `count` lanes. None stands for all of them, given and returned."""
    return None if count is None or count >= lanes else np.arange(lanes) < count


def load_repeated(
    memory: Memory, address: int, dtype: DType, count: int, lanes: int, mask: Array | None
) -> Any:
    block = memory.load(address, dtype, count, None if mask is None else mask[:count])
    return moved(lambda x: x[None].repeat(lanes // count, axis=0).ravel(), block)


def group_loader(memory: Memory, dtype: DType, vectors: int, lanes: int) -> Function:
    """From an address and one mask for them all, to consecutive vectors."""
    split = itemgetter(*((..., slice(n * lanes, (n + 1) * lanes)) for n in range(vectors)))

    def load(address: int, mask: Array | None) -> Any:
        whole = memory.load(address, dtype, vectors * lanes, mask)
        return moved(split, whole) if type(whole) is Poisoned else split(whole)

    return load


@meaning("tilesat.load")
def _load(site: Site) -> Step:
    load, dtype, lanes = site.state.memory.load, site.dtype(), site.lanes()
    operands = site.operands("mask", "base", "indices")
    return site.strict(lambda mask, base, *indices: load(base.address(indices), dtype, lanes, mask), operands)


@meaning("tilesat.store")
def _store(site: Site) -> Step:
    def run(value: Any, mask: Array | None, base: MemRef, *indices: int) -> None:
        site.state.memory.store(base.address(indices), value, mask)

    return site.strict(run, site.operands("value", "mask", "base", "indices"), tolerated=1)


@meaning("tilesat.load_repeated")
def _load_repeated(site: Site) -> Step:
    memory, dtype, count, lanes = site.state.memory, site.dtype(), site.op.attrs["lanes"], site.lanes()

    def run(mask: Array | None, base: MemRef, *indices: int) -> Any:
        return load_repeated(memory, base.address(indices), dtype, count, lanes, mask)

    return site.strict(run, site.operands("mask", "base", "indices"))


@meaning("tilesat.load_group")
def _load_group(site: Site) -> Step:
    vectors, lanes = len(site.op.results), site.lanes()
    load = group_loader(site.state.memory, site.dtype(), vectors, lanes)

    def run(count: int | None, base: MemRef, *indices: int) -> Any:
        return load(base.address(indices), first_lanes(count, vectors * lanes))

    return site.strict(run, site.operands("count", "base", "indices"))


@meaning("tilesat.store_group")
def _store_group(site: Site) -> Step:
    values = site.operands("values")
    vectors, lanes = len(values), site.lanes(values[0])

    def run(*operands: Any) -> None:
        count, base, *indices = operands[vectors:]
        mask = first_lanes(count, vectors * lanes)
        site.state.memory.store(base.address(indices), joined(operands[:vectors]), mask)

    return site.strict(run, values + site.operands("count", "base", "indices"), tolerated=vectors)


def active_lanes(site: Site, addresses: Any, mask: Array) -> Array:
    """Addresses or offsets, which may be poison where they are not used."""
    used = select(mask, addresses, np.zeros_like(data_of(addresses)))
    if type(used) is Poisoned:
        raise site.state.misuse(used)
    defined: Array = used
    return defined


def _indexed(site: Site, value: Value | None, loads: bool) -> Step:
    """A gather or scatter. `vector`'s offsets step along the innermost dimension, and ours by elements."""
    op, memory, ours = site.op, site.state.memory, site.name.startswith("tilesat.")
    offsets = op.one("offsets" if ours else "indices")
    indices, widen = site.operands("indices" if ours else "offsets"), converter(offsets.vector.element, I64)

    def run(lanes: Any, mask: Array, base: MemRef, steps: Any, outer: Array | None, *position: int) -> Any:
        mask = mask if outer is None else mask & outer
        stride = base.element.size * (1 if ours or not base.strides else base.strides[-1])
        # Far enough to be out of bounds, and near enough not to wrap or to reach another buffer.
        distances = np.clip(widen(active_lanes(site, steps, mask)) * float(stride), -(2.0**38), 2.0**38)
        addresses = distances.astype(np.int64) + np.int64(base.address(position) & (2**63 - 1))
        if not loads:
            return memory.scatter(addresses, lanes, mask)
        gathered = memory.gather(addresses, dtype_of(op.result.vector.element), mask)
        return gathered if lanes is None else select(mask, gathered, lanes)

    base = op.one("base")
    run_on_base = on_tensors(site, base, run, gives_tensor=not loads)
    return site.strict(
        lambda lanes, steps, source, mask, *rest: run_on_base(lanes, mask, source, steps, *rest),
        [value, offsets, base, op.one("mask"), site.mask, *indices],
        tolerated=2 if isinstance(base.type, MemRefType) else 3,
    )


@meaning("vector.gather", "tilesat.gather")
def _gather(site: Site) -> Step:
    return _indexed(site, site.op.one("pass_thru") if site.name == "vector.gather" else None, loads=True)


@meaning("vector.scatter", "tilesat.scatter")
def _scatter(site: Site) -> Step:
    return _indexed(
        site, site.op.one("valueToStore" if site.name == "vector.scatter" else "value"), loads=False
    )
