"""Where the factors of a sum come from, and along which dimensions they vary."""

from collections.abc import Sequence

from tilesat.ir.builder import literal_of
from tilesat.ir.code import Cast, Code
from tilesat.ir.core import Op, Value
from tilesat.ir.dialects.arith import EXTENSIONS
from tilesat.ir.types import Dim, VectorType, element_of
from tilesat.rewrites.sums import REARRANGEMENTS, Sum, dims_of, negated, sum_of


def product_of(value: Value) -> Sum | None:
    """The sum of products that gives a value, with two factors even if it was a multiply and a reduction."""
    sum_ = sum_of(value.op) if value.op else None
    if sum_ is None or sum_.acc is None or sum_.kind != "add":
        return None
    if len(sum_.factors) == 2:
        return sum_
    source = sum_.factors[0].op
    if source is None or source.name not in ("arith.muli", "arith.mulf"):
        return None
    return sum_._replace(factors=source.operands, picks=sum_.picks * 2)


def narrowest(factor: Value) -> Cast:
    """How a factor was first extended, and from what. A contraction itself extends by sign."""
    name, element = "arith.extsi", element_of(factor.type)
    while (op := factor.op) is not None and (op.name in EXTENSIONS + REARRANGEMENTS or negated(op)):
        factor = negated(op) or op.operands[0]
        if op.name in EXTENSIONS:
            name, element = op.name, element_of(factor.type)
    return Cast(name, element)


def lineage(value: Value) -> tuple[Value, list[Op]]:
    """A value's source, and the extensions and static rearrangements that lead from there to it."""
    steps = []
    while (op := value.op) is not None and op.name in EXTENSIONS + REARRANGEMENTS and len(op.operands) == 1:
        steps.append(op)
        value = op.operands[0]
    return value, steps[::-1]


def replay(code: Code, steps: Sequence[Op], value: Value) -> Value:
    """The same steps from another source of the same type."""
    for step in steps:
        code.block.ops.append(step.clone({step.operands[0]: value}))
        value = code.block.ops[-1].result
    return value


def varying(value: Value) -> set[int]:
    """The dimensions along which elements may differ."""

    def longer_than_one(vector: Value) -> set[int]:
        return {dim for dim, extent in enumerate(dims_of(vector)) if extent != Dim(1)}

    source, steps = lineage(value)
    dims, literal = longer_than_one(source), literal_of(source)
    if literal and len(literal.bits) == 1:
        dims = set()
    elif source.op and source.op.name == "vector.transfer_read":
        dims = {dim for dim in dims if source.op.attrs["permutation_map"].picks[dim] is not None}
    for step in steps:
        if step.name == "vector.transpose":
            dims = set(map(step.attrs["permutation"].index, dims))
        elif step.name != "vector.shape_cast":
            gained = len(dims_of(step.result)) - len(dims_of(step.operands[0]))
            dims = {dim + gained for dim in dims if dim + gained >= 0}
        elif dims:
            dims = longer_than_one(step.result)
    return dims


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
