"""The `llvm` dialect's pointers and structs, and SVE's loads and stores through pointers."""

from typing import Any, NamedTuple

import numpy as np

from tilesat.ir.types import StructType, VectorType
from tilesat.sim.errors import UndefinedError, UnsupportedError
from tilesat.sim.meaning import Site, Step, meaning
from tilesat.sim.memrefs import Element
from tilesat.sim.numerics.integers import integers
from tilesat.sim.ops.addressed import active_lanes, first_lanes, group_loader, load_repeated
from tilesat.sim.values import Array, dtype_of, joined, lane_of, scalar_of, select

_SVE = "llvm.aarch64.sve."


@meaning("llvm.inttoptr", "llvm.ptrtoint")
def _same_address(site: Site) -> Step:
    return site.aware(lambda address: address)


@meaning("llvm.getelementptr")
def _getelementptr(site: Site) -> Step:
    indices, type_ = site.op.attrs["rawConstantIndices"], site.op.attrs["elem_type"]
    if len(indices) != 1 or isinstance(type_, StructType):
        raise UnsupportedError("can only be simulated with one index, over scalars or vectors")
    size, wrap = Element.of(type_, site.vscale).size, integers(64, False).close
    if isinstance(site.op.result.type, VectorType):
        return site.lanewise(lambda address, index=indices[0]: address + np.int64(index) * size)

    def run(address: int, index: int = indices[0]) -> Any:
        moved_to = address + index * size
        return moved_to if 0 <= moved_to < 1 << 63 else wrap(moved_to)

    return site.lanewise(run)


@meaning("llvm.alloca")
def _alloca(site: Site) -> Step:
    state, size = site.state, Element.of(site.op.attrs["elem_type"], site.vscale).size

    def run(count: int) -> int:
        if count < 0:
            raise UndefinedError(f"has a negative size, {count}")
        source = state.source(site.op, "uninitialized data")
        state.stack.append(state.memory.allocate(count * size, "a stack slot", "stack", source))
        return state.stack[-1].address

    return site.strict(run)


@meaning("llvm.load")
def _load(site: Site) -> Step:
    memory, dtype, lanes = site.state.memory, site.dtype(), site.lanes()
    if isinstance(site.op.result.type, VectorType):
        return site.strict(lambda address: memory.load(address, dtype, lanes))
    return site.strict(lambda address: scalar_of(memory.read(address, dtype, (), ())))


@meaning("llvm.store")
def _store(site: Site) -> Step:
    memory, value = site.state.memory, site.op.operands[0]
    if isinstance(value.type, VectorType):
        return site.strict(lambda vector, address: memory.store(address, vector), tolerated=1)
    dtype = site.dtype(value)
    return site.strict(lambda scalar, address: memory.write(address, lane_of(scalar, dtype), ()), tolerated=1)


@meaning("llvm.intr.masked.load")
def _masked_load(site: Site) -> Step:
    load, dtype, lanes = site.state.memory.load, site.dtype(), site.lanes()
    others = site.op.maybe("pass_thru")
    poison = None if others else site.poison("an inactive lane")

    def run(inactive: Any, address: int, mask: Array) -> Any:
        if 0 not in mask.tobytes():
            return load(address, dtype, lanes)
        return select(mask, load(address, dtype, lanes, mask), poison if inactive is None else inactive)

    return site.strict(run, [others, *site.op.operands[:2]], tolerated=1)


@meaning("llvm.intr.masked.store")
def _masked_store(site: Site) -> Step:
    store = site.state.memory.store
    return site.strict(lambda value, address, mask: store(address, value, mask), tolerated=1)


@meaning("llvm.extractvalue")
def _extractvalue(site: Site) -> Step:
    container, result, (first, *deeper) = site.op.operands[0], site.op.result, site.op.attrs["position"]

    def step(frame: dict[Any, Any]) -> None:
        value = frame[container][first]
        for position in deeper:
            value = value[position]
        frame[result] = value

    return step


def _replaced(container: Any, value: Any, position: tuple[int, ...]) -> Any:
    if not position:
        return value
    at = position[0]
    return (*container[:at], _replaced(container[at], value, position[1:]), *container[at + 1 :])


@meaning("llvm.insertvalue")
def _insertvalue(site: Site) -> Step:
    return site.aware(lambda container, value: _replaced(container, value, site.op.attrs["position"]))


@meaning(f"{_SVE}ld1rq")
def _ld1rq(site: Site) -> Step:
    memory, dtype, lanes = site.state.memory, site.dtype(), site.lanes()
    count = 16 // dtype.itemsize
    return site.strict(lambda mask, address: load_repeated(memory, address, dtype, count, lanes, mask))


class Counter(NamedTuple):
    """A predicate-as-counter: how many leading elements of `size` bytes are active. None is all."""

    size: int
    active: int | None


def _mask_of(counter: Counter, size: int, lanes: int) -> Array | None:
    """For elements of `size` bytes, which need not be the counter's own."""
    own_size, count = counter or Counter(size, 0)  # a zero of the type is no Counter
    if size == own_size:
        return first_lanes(count, lanes)
    starts = np.arange(lanes) * size
    active: Array = (starts % own_size == 0) & (count is None or starts < count * own_size)
    return active


def _counter_size(site: Site) -> int:
    return int(site.name.rpartition(".c")[2]) // 8


@meaning(*(f"{_SVE}ptrue.c{bits}" for bits in (8, 16, 32, 64)))
def _ptrue(site: Site) -> Step:
    return site.constant(Counter(_counter_size(site), None))


@meaning(*(f"{_SVE}whilelt.c{bits}" for bits in (8, 16, 32, 64)))
def _whilelt(site: Site) -> Step:
    size = _counter_size(site)
    lanes = 16 * site.vscale // size
    return site.strict(
        lambda a, b, vectors: Counter(size, None if b - a >= vectors * lanes else max(b - a, 0))
    )


@meaning(f"{_SVE}ld1.pn.x2", f"{_SVE}ld1.pn.x4")
def _load_vectors(site: Site) -> Step:
    type_, memory, vectors = site.op.result.type, site.state.memory, int(site.name[-1])
    assert isinstance(type_, StructType)
    assert isinstance(type_.fields[0], VectorType)
    dtype, (lanes,) = dtype_of(type_.fields[0].element), type_.fields[0].shape(site.vscale)
    everything, load = Counter(dtype.itemsize, None), group_loader(memory, dtype, vectors, lanes)

    def run(counter: Counter, address: int) -> Any:
        return load(
            address, None if counter == everything else _mask_of(counter, dtype.itemsize, vectors * lanes)
        )

    return site.strict(run)


@meaning(f"{_SVE}st1.pn.x2", f"{_SVE}st1.pn.x4")
def _store_vectors(site: Site) -> Step:
    first, vectors = site.op.operands[0], int(site.name[-1])
    size, lanes = site.dtype(first).itemsize, site.lanes(first)

    def run(*operands: Any) -> None:
        counter, address = operands[vectors:]
        site.state.memory.store(address, joined(operands[:vectors]), _mask_of(counter, size, vectors * lanes))

    return site.strict(run, tolerated=vectors)


@meaning("llvm.intr.masked.gather")
def _gather(site: Site) -> Step:
    addresses, mask, *others = site.op.operands

    def run(inactive: Any, pointers: Any, active: Array) -> Any:
        gathered = site.state.memory.gather(active_lanes(site, pointers, active), site.dtype(), active)
        return select(active, gathered, site.poison("an inactive lane") if inactive is None else inactive)

    return site.strict(run, [others[0] if others else None, addresses, mask], tolerated=2)


@meaning("llvm.intr.masked.scatter")
def _scatter(site: Site) -> Step:
    def run(value: Any, pointers: Any, active: Array) -> None:
        site.state.memory.scatter(active_lanes(site, pointers, active), value, active)

    return site.strict(run, tolerated=2)
