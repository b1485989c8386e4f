"""A kernel in the likeness of a term, so that a rule which fails on the term can be shown failing on MLIR."""

from collections.abc import Sequence
from random import Random

from tilesat.fuzz.programs import Program, begin, finish
from tilesat.fuzz.programs.draft import Draft
from tilesat.fuzz.programs.elementwise import extended
from tilesat.fuzz.programs.memory import contiguous, site_for, write
from tilesat.ir.attributes import AffineMap, Constant
from tilesat.ir.core import Op, Value
from tilesat.ir.types import I1, I8, Dim, ScalarType, VectorType
from tilesat.rewrites.sums import kind_of
from tilesat.rewrites.terms.language import Term
from tilesat.rewrites.terms.logical import (
    ALL,
    Binary,
    Box,
    Contract,
    Read,
    Reduce,
    Select,
    Splat,
    Ternary,
    Unary,
)


class _Likeness:
    def __init__(self, d: Draft) -> None:
        self.d, self.made = d, dict[tuple[Term, VectorType], Value]()

    def of(self, term: Term, dims: Sequence[Dim], element: ScalarType) -> Value:
        type_ = VectorType(tuple(dims), element)
        if (term, type_) not in self.made:
            self.made[term, type_] = self._make(term, type_)
        return self.made[term, type_]

    def _make(self, term: Term, type_: VectorType) -> Value:
        d, attribute, (dims, element) = self.d, term.attribute, (type_.dims, type_.element)
        if term.op is Splat and isinstance(attribute.value, int):
            return d.value("arith.constant", (), type_, value=Constant(type_, (attribute.value,)))
        if term.op is Box and not attribute.items:
            return d.constant(1, type_)
        if term.op is Read and dims and d.chance(0.7):
            return d.value("vector.load", contiguous(d, type_), type_)
        if term.op is Select:
            mask, *arms = term.children
            return d.arith("select", self.of(mask, dims, I1), *(self.of(arm, dims, element) for arm in arms))
        if term.op in (Unary, Binary, Ternary):
            stated = {
                "predicate": attribute.predicate,
                "fastmath": attribute.relaxed and frozenset({"contract"}),
            }
            operands = [self.of(x, dims, attribute.operand) for x in term.children]
            return d.value(attribute.name, operands, type_, **{name: x for name, x in stated.items() if x})
        if term.op in (Contract, Reduce) and dims:
            depth = attribute.depth if term.op is Reduce else Dim(attribute.depth)
            space = (*dims, depth._replace(size=max(1, depth.size)))
            masks = term.children[2 + (term.op is Contract) :]
            mask = (
                d.of(space, I1)
                if any(x.op is not Box or x.attribute != ALL.attribute for x in masks)
                else None
            )
            op = (self._fold if term.op is Reduce else self._contraction)(term, space, type_)
            return (d.masked(op, mask) if mask else op).result
        d.fuel = 1
        return d.vector(type_)

    def _fold(self, term: Term, space: Sequence[Dim], type_: VectorType) -> Op:
        operands = [
            self.of(x, dims, type_.element)
            for x, dims in zip(term.children, (space, type_.dims), strict=False)
        ]
        kind = kind_of(term.attribute.operation.name)
        return self.d.op("vector.multi_reduction", operands, [type_], kind=kind, reduction_dims=(type_.rank,))

    def _contraction(self, term: Term, space: Sequence[Dim], type_: VectorType) -> Op:
        d, product, rank = self.d, term.attribute, type_.rank
        operands, maps = [], []
        for factor, other, x in zip(
            (product.left, product.right), (product.right, product.left), term.children, strict=False
        ):
            picks = [dim for dim in range(rank) if factor.varies[dim] or not other.varies[dim]] + [rank]
            kept = [space[dim] if dim in picks else Dim(1) for dim in range(rank + 1)]
            value = self.of(x, kept, factor.element)
            value = d.value(
                "vector.shape_cast", [value], VectorType(tuple(space[dim] for dim in picks), factor.element)
            )
            operands.append(extended(d, value, type_.element, factor.signed))
            maps.append(AffineMap.selecting(rank + 1, tuple(picks)))
        return d.op(
            "vector.contract",
            [*operands, self.of(term.children[2], type_.dims, type_.element)],
            [type_],
            indexing_maps=(*maps, AffineMap.selecting(rank + 1, tuple(range(rank)))),
            iterator_types=(*["parallel"] * rank, "reduction"),
            kind="add",
        )


def program_like(random: Random, term: Term, rank: int, element: ScalarType, target: str, fp: str) -> Program:
    """Stores a logical term on a random shape. Parts that no op resembles are random."""
    d = begin(random, target, fp, 0, whole=element.is_float and random.random() < 0.7)
    side, square = max(1, 128 // max(8, element.bits)), d.scalable and d.target.has("sme") and d.chance(0.5)
    dims = [
        Dim(side, True) if d.scalable and dim >= rank - 1 - square else Dim(d.pick(2, 4, 4, 8))
        for dim in range(rank)
    ]
    value = _Likeness(d).of(term, dims, element)
    value = extended(d, value, I8, signed=False) if element == I1 else value
    if rank and d.chance(0.7):
        d.op("vector.store", [value, *contiguous(d, value.vector)])
    else:
        write(d, value, site_for(d, value.vector))
    return finish(d, fp)
