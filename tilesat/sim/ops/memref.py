"""The `memref` ops on buffers and their single elements."""

from math import prod
from typing import Any

import numpy as np

from tilesat.ir.attributes import UNIT
from tilesat.ir.types import VectorType
from tilesat.sim.errors import OutOfBoundsError, UndefinedError, UnsupportedError
from tilesat.sim.meaning import Site, Step, meaning
from tilesat.sim.memrefs import MemRef, allocate, dimension, mixed
from tilesat.sim.ops.constants import literal_array
from tilesat.sim.values import Shape, lane_of, scalar_of


def _allocated(site: Site, sizes: Shape, kind: str, initialized: bool = False) -> MemRef:
    op, state = site.op, site.state
    name = "a buffer" if op.location is None else f"the buffer from line {op.location.line}"
    source = 0 if initialized else state.source(op, "uninitialized data")
    return allocate(state.memory, op.result.memref, sizes, site.vscale, name, kind, source)


@meaning("memref.alloc", "memref.alloca")
def _alloc(site: Site) -> Step:
    kind, state = "heap" if site.name == "memref.alloc" else "stack", site.state

    def run(*dynamic: int) -> MemRef:
        memref = _allocated(site, mixed(site.op.result.memref.shape, iter(dynamic)), kind)
        if kind == "stack":
            state.stack.append(state.memory.owner(memref.base))
        return memref

    return site.strict(run)


@meaning("memref.dealloc")
def _dealloc(site: Site) -> Step:
    def run(memref: MemRef) -> None:
        buffer = site.state.memory.owner(memref.base)
        if buffer.kind == "heap":
            site.state.memory.free(buffer)
        elif buffer.kind != "argument":  # which stays the caller's
            raise UndefinedError(f"frees {buffer.name}, which is not from memref.alloc")

    return site.strict(run)


@meaning("memref.get_global")
def _get_global(site: Site) -> Step:
    state, declaration = site.state, site.planner.symbol(site.op.attrs["name"])
    if declaration is None or "initial_value" not in declaration.attrs:
        raise UnsupportedError(f"needs @{site.op.attrs['name']}, which is defined elsewhere")
    literal = declaration.attrs["initial_value"]

    def run() -> MemRef:
        if declaration not in state.globals:
            initialized = literal != UNIT
            memref = _allocated(site, mixed(site.op.result.memref.shape, iter(())), "global", initialized)
            if initialized:
                memref.write(state.memory, literal_array(literal, memref.layout()[0]))
            state.memory.owner(memref.base).writable = "constant" not in declaration.attrs
            state.globals[declaration] = memref
        return state.globals[declaration]

    return site.strict(run)


@meaning("memref.load")
def _load(site: Site) -> Step:
    memory, scalar = site.state.memory, not isinstance(site.op.result.type, VectorType)

    def run(memref: MemRef, *indices: int) -> Any:
        memref.check(indices, (1,) * len(indices))
        element = memref.element
        value = memory.read(memref.address(indices), element.dtype, element.shape, element.strides)
        return scalar_of(value) if scalar else value

    return site.strict(run)


@meaning("memref.store")
def _store(site: Site) -> Step:
    memory, scalar = site.state.memory, not isinstance(site.op.operands[0].type, VectorType)

    def run(value: Any, memref: MemRef, *indices: int) -> None:
        memref.check(indices, (1,) * len(indices))
        element = memref.element
        memory.write(
            memref.address(indices), lane_of(value, element.dtype) if scalar else value, element.strides
        )

    return site.strict(run, tolerated=1)


@meaning("memref.copy")
def _copy(site: Site) -> Step:
    def run(source: MemRef, target: MemRef) -> None:
        if source.sizes != target.sizes:
            raise OutOfBoundsError(f"copies sizes {list(source.sizes)} to sizes {list(target.sizes)}")
        site.state.spend_lanes(prod(source.sizes))
        read, written = source.view(site.state.memory), target.view(site.state.memory)
        if read.__array_interface__ != written.__array_interface__ and np.shares_memory(read, written):
            raise UndefinedError("copies between memrefs that partly overlap")
        target.write(site.state.memory, source.read(site.state.memory))

    return site.strict(run)


@meaning("memref.dim")
def _dim(site: Site) -> Step:
    return site.strict(lambda memref, index: dimension(memref.sizes, index))


@meaning("memref.rank")
def _rank(site: Site) -> Step:
    return site.strict(lambda memref: len(memref.sizes))


@meaning("memref.prefetch")
def _prefetch(site: Site) -> Step:
    return lambda _: None
