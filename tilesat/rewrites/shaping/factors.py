"""Sums of products in the IR: their chains, where their factors come from, and how those vary."""

from collections import Counter
from collections.abc import Callable, Sequence

from tilesat.ir.builder import literal_of
from tilesat.ir.code import Cast, Code
from tilesat.ir.core import Op, Value
from tilesat.ir.dialects.arith import EXTENSIONS
from tilesat.ir.editing import uses_in
from tilesat.ir.types import Dim, element_of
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


def chain_of(loop: Op, position: int, uses: Counter[Value]) -> list[Sum]:
    """The unmasked sums of products that alone take a carried value to its next, in order."""
    carried, value = loop.body.args[1 + position], loop.body.ops[-1].operands[position]
    links: list[Sum] = []
    while uses[value] == 1:
        if value is carried:
            return links[::-1]
        link = product_of(value)
        if link is None or link.acc is None or link.mask or not all(map(dims_of, link.factors)):
            break
        links.append(link)
        value = link.acc
    return []


def resum(
    code: Code, old: Op, starts: dict[int, Value], add: Callable[[Code, Sum, Value], Value]
) -> list[Value]:
    """A copy of a loop, in which the chains at these positions start anew, and `add` makes each link.

    The old links stay in it with no user, for the clean-up to remove.
    """
    loop, inner, stale = old.clone(), Code(location=old.location), {}
    uses, end = uses_in(loop), loop.body.ops[-1]
    for position, start in starts.items():
        links, total = chain_of(loop, position, uses), Value(start.type)
        stale[loop.body.args[1 + position]] = loop.operands[3 + position]
        loop.operands[3 + position], loop.body.args[1 + position] = start, total
        for link in links:
            total = add(inner, link, total)
        end.operands[position], loop.results[position] = total, Value(start.type, loop)
    loop.body.ops[-1:-1] = inner.block.ops
    loop.substitute(stale)
    code.block.ops.append(loop)
    return loop.results[:]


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

    def long_dims(vector: Value) -> dict[int, Dim]:
        return {dim: extent for dim, extent in enumerate(dims_of(vector)) if extent != Dim(1)}

    source, steps = lineage(value)
    dims, literal = set(long_dims(source)), literal_of(source)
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
            old, new = long_dims(step.operands[0]), long_dims(step.result)
            moves_only_units = list(old.values()) == list(new.values())
            dims = {b for a, b in zip(old, new, strict=True) if a in dims} if moves_only_units else set(new)
    return dims


def is_matrix(link: Sum) -> bool:
    """Whether each factor varies along a dimension that the other does not."""
    pairs = zip(link.factors, link.picks, strict=True)
    left, right = ({picks[dim] for dim in varying(factor)} for factor, picks in pairs)
    return bool(left - right and right - left)
