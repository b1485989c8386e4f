"""Ops whose results depend on nothing but the vector length."""

import numpy as np

from tilesat.ir.attributes import Constant
from tilesat.ir.linear import STREAMING_LANES
from tilesat.ir.types import INDEX, TensorType, element_of
from tilesat.sim.errors import UnsupportedError
from tilesat.sim.meaning import Site, Step, is_array, meaning
from tilesat.sim.numerics.conversions import converter
from tilesat.sim.values import Array, Shape, from_patterns, scalar_of


def literal_array(literal: object, shape: Shape) -> Array:
    if not isinstance(literal, Constant):
        raise UnsupportedError("has a value that cannot be simulated")
    lanes = from_patterns(literal.bits, element_of(literal.type))
    return lanes.reshape(shape) if len(lanes) != 1 else lanes.repeat(np.prod(shape, dtype=int)).reshape(shape)


@meaning("arith.constant", "llvm.mlir.constant", "index.constant", "index.bool.constant")
def _constant(site: Site) -> Step:
    literal, type_ = site.op.attrs["value"], site.op.result.type
    if isinstance(literal, int):
        return site.constant(int(literal))
    if isinstance(type_, TensorType):
        shape = tuple(size or 0 for size in type_.shape or ())
        site.state.memory.reserve_briefly(int(np.prod(shape, dtype=object)) * 8)
        return site.constant(literal_array(literal, shape))
    if is_array(type_):
        return site.constant(literal_array(literal, site.shape()))
    return site.constant(scalar_of(literal_array(literal, ())))


@meaning("ub.poison", "llvm.mlir.poison")
def _poison(site: Site) -> Step:
    return site.constant(site.poison())


@meaning("llvm.mlir.undef", "arm_sme.get_tile")
def _undefined(site: Site) -> Step:
    return site.constant(site.poison("uninitialized data"))


@meaning("llvm.mlir.zero", "arm_sme.zero")
def _zero(site: Site) -> Step:
    return site.constant(site.filled(site.op.result.type))


@meaning("vector.step", "llvm.intr.stepvector")
def _step(site: Site) -> Step:
    return site.constant(converter(INDEX, site.element)(np.arange(site.lanes(), dtype=np.int64)))


@meaning("vector.vscale", "llvm.intr.vscale")
def _vscale(site: Site) -> Step:
    return site.constant(site.vscale)


@meaning("arm_sme.streaming_vl", "arm_sme.intr.cntsd")
def _streaming_vl(site: Site) -> Step:
    lanes = STREAMING_LANES[site.op.attrs.get("type_size", "double")]
    return site.constant(lanes * site.vscale)


@meaning("index.sizeof")
def _sizeof(site: Site) -> Step:
    return site.constant(INDEX.bits)
