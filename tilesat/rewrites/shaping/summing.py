"""Builds sums, and moves values between the shapes of their factors and results."""

from collections.abc import Sequence

from tilesat.ir.attributes import AffineMap
from tilesat.ir.code import Code
from tilesat.ir.core import Value
from tilesat.ir.types import Dim, Type, VectorType, element_of
from tilesat.rewrites.sums import Picks


def nothing(code: Code, type_: Type) -> Value:
    """What adds nothing. For floats that is -0."""
    return code.constant(-0.0, type_)


def add(code: Code, left: Value, right: Value) -> Value:
    return code.arith("addf" if element_of(left.type).is_float else "addi", left, right)


def contract(
    code: Code, factors: Sequence[Value], picks: Sequence[Picks], result: Picks, acc: Value
) -> Value:
    """Dimensions are given by name. An outer product gets a depth of one, as a contraction must have."""
    loops = list(dict.fromkeys([*result, *picks[0], *picks[1]]))
    if len(loops) == len(result):
        deeper = [VectorType((Dim(1), *x.vector.dims), x.vector.element) for x in factors]
        factors = [
            code.value("vector.broadcast", [x], type_) for x, type_ in zip(factors, deeper, strict=True)
        ]
        loops, picks = [*loops, None], [(None, *own) for own in picks]
    maps = tuple(AffineMap.selecting(len(loops), tuple(map(loops.index, own))) for own in (*picks, result))
    kinds = tuple("parallel" if loop in result else "reduction" for loop in loops)
    return code.value(
        "vector.contract", [*factors, acc], acc.type, indexing_maps=maps, iterator_types=kinds, kind="add"
    )


def across(code: Code, lanes: Value) -> Value:
    """The sum of a vector's lanes, in any order."""
    element = lanes.vector.element
    flags = {"fastmath": frozenset({"reassoc"})} if element.is_float else {}
    return code.value("vector.reduction", [lanes, nothing(code, element)], element, kind="add", **flags)


def section(code: Code, value: Value, kept: Sequence[int]) -> Value:
    """These dimensions of a vector, in this order, at index 0 of the others."""
    if not isinstance(value.type, VectorType):
        return value
    dropped = [dim for dim in range(value.type.rank) if dim not in kept]
    ordered = code.transpose(value, [*dropped, *kept])
    dims, element = ordered.vector.dims[len(dropped) :], ordered.vector.element
    type_ = VectorType(dims, element) if dims else element
    return code.value("vector.extract", [ordered, ()], type_, static_position=(0,) * len(dropped))


def spread(code: Code, value: Value, kept: Sequence[int], type_: VectorType) -> Value:
    """The reverse of `section`: a value that spans these dimensions, repeated along the others."""
    order = [*(dim for dim in range(type_.rank) if dim not in kept), *kept]
    wide = VectorType(tuple(type_.dims[dim] for dim in order), type_.element)
    repeated = code.value("vector.broadcast", [value], wide)
    return code.transpose(repeated, [order.index(dim) for dim in range(type_.rank)])
