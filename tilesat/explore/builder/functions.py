"""The builder's counterparts of numpy's functions."""

import re
from collections.abc import Sequence

from tilesat.explore.builder import arrays
from tilesat.explore.builder.arrays import Operand, Vector, broadcast, type_of
from tilesat.explore.builder.tracing import code
from tilesat.explore.builder.types import Element, Size, boolean, dims_of, element, form_of, refuse

Shape = Sequence[Size] | Size


def _vector(given: object) -> Vector:
    if not isinstance(given, Vector):
        raise refuse(f"expected a vector, not {given!r}; a slice such as a[k, :4] loads one from memory")
    return given


def full(shape: Shape, fill: Operand, dtype: Element) -> Vector:
    return Vector(broadcast(fill, dims_of(shape), element(dtype)), dtype)


def zeros(shape: Shape, dtype: Element) -> Vector:
    return full(shape, 0, dtype)


def mask(shape: Shape, *bounds: Size) -> Vector:
    """True where each index is below its dimension's bound."""
    dims = dims_of(shape)
    if len(bounds) != len(dims):
        raise refuse(f"a mask of {len(dims)} dimensions takes as many bounds, not {len(bounds)}")
    operands = code().indices([form_of(bound) for bound in bounds])
    return Vector(code().value("vector.create_mask", [operands], type_of(dims, boolean)), boolean)


def where(condition: Vector, x: Operand, y: Operand) -> Vector:
    dims = arrays.common_dims((condition, x, y))
    values, _, dtype = arrays.broadcast_together(x, y, dims=dims)
    return Vector(code().arith("select", broadcast(condition, dims, boolean), *values), dtype)


def maximum(x: Operand, y: Operand) -> Vector:
    return arrays.elementwise(arrays.MAXIMUM, x, y)


def minimum(x: Operand, y: Operand) -> Vector:
    return arrays.elementwise(arrays.MINIMUM, x, y)


def outer(a: Vector, b: Vector, where: Vector | None = None) -> Vector:
    dims = _vector(a).dims + _vector(b).dims
    if (len(a.dims), len(b.dims)) != (1, 1):
        raise refuse(f"an outer product takes vectors of one dimension, not {a} and {b}")
    active = None if where is None else broadcast(where, dims, boolean)
    return arrays.product("vector.outerproduct", (a, b), dims, active, zero=False)


def einsum(subscripts: str, a: Vector, b: Vector, where: Vector | None = None) -> Vector:
    """A contraction such as "mk,nk->mn". Its mask spans the result's letters, and then the others."""
    parts = re.fullmatch(r"(\w+),(\w+)->(\w*)", subscripts.replace(" ", ""))
    if parts is None:
        raise refuse(f"expected subscripts such as 'mk,nk->mn', not {subscripts!r}")
    return arrays.contraction(parts[1], parts[2], parts[3], _vector(a), _vector(b), where)
