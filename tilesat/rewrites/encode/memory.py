"""Reads and writes as terms. Each carries a mask from the start."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from tilesat.ir.core import Op, Value
from tilesat.ir.linear import Linear
from tilesat.ir.types import I1, Dim, ScalarType, VectorType, element_of
from tilesat.rewrites.algebra.access import Access, Address
from tilesat.rewrites.algebra.covers import Destination
from tilesat.rewrites.algebra.limits import Limits
from tilesat.rewrites.algebra.symbols import Hazard, Measure, Point
from tilesat.rewrites.algebra.windows import SEGMENT_BITS, Indexing
from tilesat.rewrites.encode.context import Context, flattening, meaning, reindexed
from tilesat.rewrites.sums import masked_op
from tilesat.rewrites.terms.language import Term
from tilesat.rewrites.terms.logical import (
    AND,
    Binary,
    Box,
    Contract,
    Hold,
    Operation,
    Read,
    Reduce,
    Scalar,
    Select,
    Write,
)

READS = ("vector.transfer_read", "vector.load", "vector.maskedload", "arm_sme.tile_load")
WRITES = ("vector.transfer_write", "vector.store", "vector.maskedstore", "arm_sme.tile_store")
_UNDEFINED = ("ub.poison", "llvm.mlir.undef", "llvm.mlir.poison")
_LOOK_BACK = 64  # How many producers of a stored value guide the choice of its cover.


class _Transfer(NamedTuple):
    """`picks` gives the access's dimension for each of the vector's. `mask` leaves the shape out."""

    access: Access
    picks: list[int | None]
    mask: Term


def _both(first: Term, second: Term) -> Term:
    if first.op is Box and second.op is Box:
        return Box(first.attribute.meet(second.attribute))
    return Binary(AND, first, second)


def _transfer(context: Context, outer: Op, type_: VectorType, state: Point) -> _Transfer:
    op = masked_op(outer)
    base = op.one("base")
    memref, rank = base.memref, len(base.memref.strides)
    if not isinstance(memref.element, ScalarType) or memref.element != type_.element or memref.element == I1:
        raise op.error(
            f"on {memref} is not supported: memory must hold the vector's elements, of a byte or more"
        )
    follows: Sequence[int | None] = range(rank - type_.rank, rank)
    if "permutation_map" in op.attrs:
        follows = op.attrs["permutation_map"].picks
    elif op.name.startswith("arm_sme."):
        if memref.strides[-1] != 1:
            raise op.error("needs an inner stride of 1; use a vector transfer for other strides")
        follows = follows[::-1] if op.attrs.get("layout") == "vertical" else follows
    dims = tuple(sorted(dim for dim in follows if dim is not None))
    start = Address(base, tuple(map(context.index, op.many("indices"))), state)
    extents = tuple(type_.dims[follows.index(dim)] for dim in dims)
    inside = op.attrs.get("in_bounds", (True,) * type_.rank)
    sizes = [
        Linear.of(Measure("size", base, d)) if (size := (memref.shape or ())[d]) is None else Linear(size)
        for d in dims
    ]
    room = [
        None if inside[follows.index(d)] else size - start.indices[d]
        for d, size in zip(dims, sizes, strict=True)
    ]
    mask = Box(Limits.below(room))
    picks = [None if dim is None else dims.index(dim) for dim in follows]
    given = [] if op.name in ("vector.load", "vector.store") else op.many("mask")
    for value in given + outer.operands[: outer is not op]:
        mask = _both(mask, context[value])
    access = Access(start, dims, tuple(memref.strides[dim] for dim in dims), extents, mask.op is Box)
    return _Transfer(access, picks, mask)


def _flattened(access: Access, element: ScalarType) -> Access | None:
    """Rows that no register layout fits are read as one run, where they lie end to end."""
    extents = access.extents
    if len(extents) < 2 or any(dim.scalable for dim in extents[1:]):
        return None
    row, scalable = prod(dim.size for dim in extents[1:]), extents[0].scalable
    odd = row.bit_count() > 1 and (not scalable or row * element.bits < SEGMENT_BITS // 2)
    long = scalable and row * element.bits > SEGMENT_BITS
    if not (odd or long) or access.strides != tuple(step for (step,) in flattening(extents).steps):
        return None
    return Access(access.start, access.dims[-1:], (1,), (Dim(extents[0].size * row, scalable),))


def _padding(op: Op) -> Value | None:
    group = {"vector.load": None, "vector.maskedload": "pass_thru"}.get(op.name, "padding")
    value = op.maybe(group) if group else None
    return None if value is None or (value.op and value.op.name in _UNDEFINED) else value


@meaning(*READS)
def _read(context: Context, op: Op) -> Term:
    type_ = op.result.vector
    access, picks, mask = _transfer(context, op, type_, context.lifetimes.states[op])
    unmasked = mask.op is Box and not mask.attribute.items
    flat = _flattened(access, type_.element) if unmasked else None
    fetched = flat or access
    term = Read(fetched, _both(Box(Limits.shape(fetched.extents)), mask))
    context.sources[term] = op.result
    if op in context.lifetimes.deadlines:
        term = Hold(context.lifetimes.deadlines[op], term)
        context.sources[term] = op.result
    term = reindexed(term, flattening(access.extents)) if flat else term
    padding = _padding(masked_op(op))
    if padding and not unmasked and context[padding].attribute != Scalar(type_.element):
        term = Select(mask, term, context[padding])
    return reindexed(
        term, Indexing.picking(type_.rank, [picks.index(dim) for dim in range(len(access.dims))])
    )


def _provenance(term: Term, element: ScalarType) -> tuple[ScalarType, bool]:
    """The widest element that a value comes from, and whether a sum is among its producers."""
    pending, summed = [term], False
    for producer in pending:
        if isinstance(producer.attribute, Operation) and element.bits < producer.attribute.operand.bits:
            element = producer.attribute.operand if element.bits < 32 else element
        if producer.op in (Contract, Reduce):
            summed = True
            if producer.op is Contract and element.bits < producer.attribute.element.bits:
                element = producer.attribute.element
        elif len(pending) < _LOOK_BACK:
            pending += producer.children
    return element, summed


@meaning(*WRITES)
def _write(context: Context, op: Op) -> Term:
    value = masked_op(op).one("valueToStore")
    access, picks, mask = _transfer(context, op, value.vector, context.timeline.starts[op])
    hazard = Hazard(frozenset(context.lifetimes.overwritten.get(op, ())), access.where)
    element = element_of(value.type)
    destination = Destination(access, element, hazard, *_provenance(context[value], element), context.compact)
    stored = reindexed(context[value], Indexing.picking(len(picks), picks))
    return Write(destination, stored, _both(Box(Limits.shape(access.extents)), mask))
