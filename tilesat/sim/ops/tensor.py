"""The few `tensor` ops that stand around transfers on tensors."""

from math import prod
from typing import Any

import numpy as np

from tilesat.ir.types import TensorType
from tilesat.sim.errors import OutOfBoundsError, UndefinedError
from tilesat.sim.meaning import Site, Step, meaning
from tilesat.sim.memrefs import dimension, mixed
from tilesat.sim.values import Array, data_of, dtype_of, tainted


@meaning("tensor.empty")
def _empty(site: Site) -> Step:
    type_, dtype = site.op.result.type, dtype_of(site.element)
    assert isinstance(type_, TensorType)

    def run(*dynamic: int) -> Any:
        shape = mixed(type_.shape, iter(dynamic))
        if min(shape, default=0) < 0:
            raise UndefinedError(f"has a negative size in {list(shape)}")
        site.state.memory.reserve_briefly(prod(shape) * dtype.itemsize)
        return tainted(np.zeros(shape, dtype), np.uint8(site.state.source(site.op, "uninitialized data")))

    return site.strict(run)


@meaning("tensor.dim")
def _dim(site: Site) -> Step:
    return site.strict(lambda tensor, index: dimension(data_of(tensor).shape, index), tolerated=1)


@meaning("tensor.cast")
def _cast(site: Site) -> Step:
    return site.aware(lambda tensor: tensor)


def _inside(tensor: Array, indices: tuple[int, ...]) -> Any:
    if not all(0 <= index < size for index, size in zip(indices, tensor.shape, strict=True)):
        raise OutOfBoundsError(f"is out of bounds: it accesses {list(indices)} of sizes {list(tensor.shape)}")
    return (*indices, ...)


@meaning("tensor.extract")
def _extract(site: Site) -> Step:
    operands = site.op.operands
    return site.moving(lambda tensor, *indices: tensor[_inside(tensor, indices)], operands[:1], operands[1:])


@meaning("tensor.insert")
def _insert(site: Site) -> Step:
    def move(element: Array, tensor: Array, *indices: int) -> Array:
        result = tensor.copy()
        result[_inside(tensor, indices)] = element
        return result

    return site.moving(move, site.op.operands[:2], site.op.operands[2:])
