"""Vector reads, writes and masks as boxes: where they start, and the limits that their lanes are below."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tilesat.ir.attributes import AffineMap
from tilesat.ir.builder import literal_of
from tilesat.ir.code import Code, Forms, at_most
from tilesat.ir.core import Op, Value
from tilesat.ir.linear import Linear, linear_of
from tilesat.ir.types import I1, Dim, MemRefType, ScalarType, VectorType

Limits = tuple[Linear, ...]  # A lane of one dimension is active when it is below all of these.
Box = tuple[Limits, ...]

READS = ("vector.transfer_read", "vector.load")
WRITES = ("vector.transfer_write", "vector.store")
_MOST_LIMITS = 8


def binding(limits: Iterable[Linear], dim: Dim) -> Limits:
    """The limits that can cut a dimension short, once each."""
    return tuple(dict.fromkeys(limit for limit in limits if not at_most(Linear.extent(dim), limit)))


def least_of(bound: Linear, known: Forms) -> list[Linear]:
    """Forms of which `bound` is the least."""
    terms: list[Linear] = []
    pending = [bound]
    while pending:
        term = pending.pop()
        value = term.symbols[0] if len(term.terms) == 1 and term.terms[0][1] == 1 else None
        op = value.op if isinstance(value, Value) and len(terms) + len(pending) < _MOST_LIMITS else None
        if op is not None and op.name in ("arith.minsi", "index.mins"):
            pending += [linear_of(operand, known) + term.constant for operand in reversed(op.operands)]
        else:
            terms.append(term)
    return terms


def box_of(mask: Value, known: Forms) -> Box | None:
    op, dims = mask.op, mask.vector.dims
    if op is None or not dims:
        return None
    if op.name == "vector.create_mask":
        bounds = [linear_of(operand, known) for operand in op.operands]
    elif op.name == "vector.constant_mask":
        sizes = op.attrs["mask_dim_sizes"]
        bounds = [Linear.extent(Dim(size, dim.scalable)) for size, dim in zip(sizes, dims, strict=True)]
    else:
        return None
    return tuple(binding(least_of(bound, known), dim) for bound, dim in zip(bounds, dims, strict=True))


def create_mask(code: Code, dims: Sequence[Dim], box: Sequence[Limits]) -> Value:
    pairs = zip(dims, box, strict=True)
    bounds = [code.least(*limits) if limits else Linear.extent(dim) for dim, limits in pairs]
    return code.value("vector.create_mask", [code.indices(bounds)], VectorType(tuple(dims), I1))


class Access(NamedTuple):
    """`picks` gives the memref's dimension for each of the vector's, or None where the vector repeats."""

    memref: Value
    indices: tuple[Linear, ...]
    picks: tuple[int | None, ...]
    dims: tuple[Dim, ...]
    box: Box

    @property
    def element(self) -> ScalarType:
        element = self.memref.memref.element
        assert isinstance(element, ScalarType)
        return element

    @property
    def type(self) -> VectorType:
        return VectorType(self.dims, self.element)

    @property
    def values(self) -> list[Value]:
        """All that its place and its mask are computed from."""
        forms = [*self.indices, *(limit for limits in self.box for limit in limits)]
        return [self.memref, *(x for index in forms for x in index.symbols if isinstance(x, Value))]

    def extent(self, dim: int) -> Linear:
        """How far it reaches along a dimension of the memref."""
        return Linear.extent(self.dims[self.picks.index(dim)]) if dim in self.picks else Linear(1)

    def is_apart_from(self, other: "Access") -> bool:
        return self.memref is other.memref and any(
            at_most(mine + self.extent(dim), theirs) or at_most(theirs + other.extent(dim), mine)
            for dim, (mine, theirs) in enumerate(zip(self.indices, other.indices, strict=True))
        )

    def reordered(self, order: Sequence[int]) -> "Access":
        picks, dims, box = zip(*((self.picks[d], self.dims[d], self.box[d]) for d in order), strict=True)
        return self._replace(picks=picks, dims=dims, box=box)

    def _mask(self, code: Code) -> Value | None:
        box = [binding(limits, dim) for limits, dim in zip(self.box, self.dims, strict=True)]
        order = mask_order(self.picks)
        return create_mask(code, [self.dims[d] for d in order], [box[d] for d in order]) if any(box) else None

    def _attributes(self) -> dict[str, object]:
        map_ = AffineMap.selecting(len(self.indices), self.picks)
        return {"permutation_map": map_, "in_bounds": (True,) * len(self.dims)}

    def read(self, code: Code, padding: Value | None = None) -> Value:
        padding = padding or code.constant(0, self.element)
        groups = (self.memref, code.indices(self.indices), padding, self._mask(code))
        return code.value("vector.transfer_read", groups, self.type, **self._attributes())

    def write(self, code: Code, value: Value) -> None:
        if None in self.picks:  # Only a unit dimension can be written without a place in memory.
            kept = [d for d, pick in enumerate(self.picks) if pick is not None]
            flat = self.reordered(kept)
            return flat.write(code, code.reshape(value, flat.dims))
        groups = (value, self.memref, code.indices(self.indices), self._mask(code))
        code.op("vector.transfer_write", groups, (), **self._attributes())

    def replace(self, code: Code, op: Op) -> list[Value]:
        """Does here what `op` does, and returns the results."""
        if op.name in READS:
            return [self.read(code, padding_of(op))]
        self.write(code, op.operands[0])
        return []


def padding_of(read: Op) -> Value | None:
    return read.one("padding") if read.name == "vector.transfer_read" else None


def mask_order(picks: Sequence[int | None]) -> list[int]:
    """The vector's dimension for each of its mask's, which are in the memref's order."""
    return [d for _, d in sorted((pick, d) for d, pick in enumerate(picks) if pick is not None)]


def boxed_access(op: Op, known: Forms) -> Access | None:
    """A read or write of a memref of scalars whose mask is a box. Its `in_bounds` is not looked at."""
    if op.name not in READS and op.name not in WRITES:
        return None
    memref, type_ = op.one("base"), (op.result if op.name in READS else op.operands[0]).type
    if not isinstance(memref.type, MemRefType) or not isinstance(memref.type.element, ScalarType):
        return None
    if not isinstance(type_, VectorType) or not type_.dims or type_.element != memref.type.element:
        return None
    indices = tuple(linear_of(index, known) for index in op.many("indices"))
    picks: tuple[int | None, ...] = tuple(range(len(indices) - type_.rank, len(indices)))
    box: list[Limits] = [()] * type_.rank
    if op.name.startswith("vector.transfer"):
        picks = op.attrs["permutation_map"].picks
        if mask := op.maybe("mask"):
            limits, order = box_of(mask, known), mask_order(picks)
            if limits is None or not order:
                return None
            for d, dimension_limits in zip(order, limits, strict=True):
                box[d] = dimension_limits
    elif len(indices) < type_.rank:
        return None
    return Access(memref, indices, picks, type_.dims, tuple(box))


def access_of(op: Op, known: Forms) -> Access | None:
    """The exact box of a read or write. The clean-up has turned out-of-bounds dimensions into masks."""
    return boxed_access(op, known) if all(op.attrs.get("in_bounds", ())) else None


def pads_with_zero(read: Op) -> bool:
    padding = padding_of(read)
    return padding is None or ((literal := literal_of(padding)) is not None and not any(literal.bits))
