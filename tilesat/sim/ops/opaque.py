"""Ops and callees about which nothing is known."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from tilesat.ir.core import Op
from tilesat.ir.types import (
    INDEX,
    MemRefType,
    ScalarType,
    StructType,
    TensorType,
    Type,
    VectorType,
    element_of,
)
from tilesat.sim.boundary import converted, exported
from tilesat.sim.errors import UnsupportedError
from tilesat.sim.meaning import Site, Step
from tilesat.sim.memrefs import allocate
from tilesat.sim.numerics.conversions import converter
from tilesat.sim.state import Effect, State
from tilesat.sim.values import Array, Shape, scalar_of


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
    if isinstance(type_, StructType):
        return tuple(_arbitrary(state, field, random) for field in type_.fields)
    if not isinstance(type_, MemRefType | TensorType):
        return 0
    sizes = tuple(32 * state.vscale if size is None else size for size in type_.shape or ())
    if isinstance(type_, TensorType):
        return lanes(sizes)
    memref = allocate(state.memory, type_, sizes, state.vscale, "an unknown op's result", "heap")
    memref.write(state.memory, lanes(memref.layout()[0]))
    return memref


def _arbitrary_results(state: State, op: Op, name: str) -> list[Any]:
    """They depend only on the op's name and its place in the trace."""
    if not op.results:
        return []
    random = np.random.default_rng([zlib.crc32(ascii(name).encode()), len(state.trace)])
    return [_arbitrary(state, result.type, random) for result in op.results]


def _given_results(site: Site, given: Sequence[Any]) -> list[Any]:
    types = [result.type for result in site.op.results]
    results = [converted(value, type_, site.vscale) for value, type_ in zip(given, types, strict=False)]
    if len(given) != len(types) or any(x is None for x in results) or MemRefType in map(type, types):
        raise UnsupportedError(f"got no scalars or arrays of the types {types} from the hook for unknown ops")
    return results


def opaque(site: Site) -> Step:
    state, op, unknown = site.state, site.op, site.state.unknown
    if unknown is None:
        raise UnsupportedError(
            f"calls {site.name}, which has no body" if op.name == "func.call" else "is unknown"
        )

    def run(*operands: Any) -> Any:
        copies = [exported(state, operand) for operand in operands]
        state.memory.reserve(256 + sum(getattr(copy, "nbytes", 64) for copy in copies))
        state.trace.append(Effect(site.name, op, copies))
        if callable(unknown):
            results = _given_results(site, unknown(op, copies))
        else:
            results = _arbitrary_results(state, op, site.name)
        return results[0] if len(results) == 1 else results

    return site.aware(run)
