"""Ops and callees about which nothing is known."""

import zlib
from typing import Any

import numpy as np

from tilesat.ir.core import Op
from tilesat.ir.types import INDEX, MemRefType, ScalarType, TensorType, Type, VectorType, element_of
from tilesat.sim.boundary import exported
from tilesat.sim.errors import UnsupportedError
from tilesat.sim.meaning import Site, Step
from tilesat.sim.memrefs import allocate
from tilesat.sim.numerics.conversions import converter
from tilesat.sim.state import Effect, State
from tilesat.sim.values import Array, Shape, data_of, scalar_of


def _arbitrary(state: State, type_: Type, random: np.random.Generator) -> Any:
    def lanes(shape: Shape) -> Array:
        state.memory.reserve_briefly(8 * int(np.prod(shape, dtype=object)))
        # Small numbers are exact in every type, and an index below 2 is inside any tile.
        numbers = random.integers(0, 2 if type_ == INDEX else 100, shape)
        return np.asarray(converter(INDEX, element_of(type_))(np.asarray(numbers)))

    if isinstance(type_, ScalarType):
        return scalar_of(lanes(()))
    if isinstance(type_, VectorType):
        return lanes(type_.shape(state.vscale))
    if not isinstance(type_, MemRefType | TensorType):
        return 0
    sizes = tuple(32 * state.vscale if size is None else size for size in type_.shape or ())
    if isinstance(type_, TensorType):
        return lanes(sizes)
    memref = allocate(state.memory, type_, sizes, state.vscale, "an unknown op's result", "heap")
    memref.write(state.memory, lanes(memref.layout()[0]))
    return memref


def record_effect(state: State, op: Op, operands: list[Any]) -> list[Any]:
    """Adds the op to the trace. Its results depend only on its name and its place in the trace."""
    name = f"@{op.attrs['callee']}" if op.name == "func.call" else op.name
    copies = [exported(state, operand) for operand in operands]
    state.memory.reserve(256 + sum(getattr(data_of(copy), "nbytes", 64) for copy in copies))
    state.trace.append(Effect(name, op, copies))
    if not op.results:
        return []
    random = np.random.default_rng([zlib.crc32(ascii(name).encode()), len(state.trace)])
    return [_arbitrary(state, result.type, random) for result in op.results]


def opaque(site: Site) -> Step:
    state, op, unknown = site.state, site.op, site.state.unknown
    if unknown is None:
        raise UnsupportedError(
            f"calls {site.name}, which has no body" if op.name == "func.call" else "is unknown"
        )

    def run(*operands: Any) -> Any:
        results = unknown(state, op, list(operands))
        return results[0] if len(op.results) == 1 else results

    return site.aware(run)
