"""Logical terms, at any indices. `points` has a row for each dimension and a column for each index."""

import numpy as np

from tilesat.fuzz.evaluation.arithmetic import elementwise, note_sum, products
from tilesat.fuzz.evaluation.world import AT_POINTS, Evaluator, expect, means
from tilesat.ir.types import I1, ScalarType
from tilesat.rewrites.algebra.access import Access
from tilesat.rewrites.algebra.limits import Limits
from tilesat.rewrites.algebra.windows import Indexing
from tilesat.rewrites.terms import logical
from tilesat.rewrites.terms.language import Term
from tilesat.rewrites.terms.logical import (
    Argument,
    Factor,
    Merging,
    Operation,
    Product,
    Reduction,
    Scalar,
    Seam,
    Slot,
)
from tilesat.sim.values import Array, dtype_of


def grid(shape: tuple[int, ...]) -> Array:
    """Every index of a shape."""
    return np.indices(shape).reshape(len(shape), int(np.prod(shape)))


def _weighted(weights: tuple[int, ...], points: Array) -> Array:
    expect(not any(weights[len(points) :]), "no more weights than dimensions")
    return np.array((*weights, *(0,) * len(points))[: len(points)], np.int64) @ points


def within(e: Evaluator, limits: Limits, points: Array) -> Array:
    inside = np.ones(points.shape[1], bool)
    for weights, bound in limits.items:
        inside &= _weighted(weights, points) < e.number(bound)
    return inside


def offsets(e: Evaluator, access: Access, points: Array) -> Array:
    expect(len(access.dims) == len(points), "an index for each dimension of the access")
    return e.strides(access.start.memref)[list(access.dims)] @ points


@means(AT_POINTS, logical.Splat)
def _splat(e: Evaluator, points: Array, _: ScalarType, scalar: Scalar) -> Array:
    return e.splat(scalar, points.shape[1])


@means(AT_POINTS, logical.Ramp)
def _ramp(_: Evaluator, points: Array, element: ScalarType, step: tuple[int, ...]) -> Array:
    return _weighted(step, points).astype(dtype_of(element))


@means(AT_POINTS, logical.Box)
def _box(e: Evaluator, points: Array, _: ScalarType, limits: Limits) -> Array:
    return within(e, limits, points)


@means(AT_POINTS, logical.Arg)
def _arg(e: Evaluator, points: Array, _: ScalarType, argument: Argument) -> Array:
    return e.argument(argument, points)


@means(AT_POINTS, logical.Read)
def _read(e: Evaluator, points: Array, _: ScalarType, access: Access, mask: Term) -> Array:
    return e.load(access.start, offsets(e, access, points), e.at(mask, points, I1))


@means(AT_POINTS, logical.Hold)
def _hold(e: Evaluator, points: Array, element: ScalarType, _: object, x: Term) -> Array:
    return e.at(x, points, element)


@means(AT_POINTS, logical.Reindex)
def _reindex(e: Evaluator, points: Array, element: ScalarType, indexing: Indexing, x: Term) -> Array:
    expect(len(indexing.steps) == len(points), "a step for each dimension")
    steps = np.array(indexing.steps, np.int64).reshape(len(points), len(indexing.offset))
    return e.at(x, steps.T @ points + e.index(indexing.offset), element)


@means(AT_POINTS, logical.Merge)
def _merge(e: Evaluator, points: Array, element: ScalarType, merging: Merging, x: Term) -> Array:
    dim, inner = merging
    return e.at(x, np.vstack([points[:dim], *np.divmod(points[dim], inner), points[dim + 1 :]]), element)


@means(AT_POINTS, logical.Concat)
def _concat(e: Evaluator, points: Array, element: ScalarType, seam: Seam, x: Term, y: Term) -> Array:
    beyond = points.copy()
    beyond[seam.dim] -= e.number(seam.at)
    return np.where(beyond[seam.dim] < 0, e.at(x, points, element), e.at(y, beyond, element))


@means(AT_POINTS, logical.Unary, logical.Binary, logical.Ternary)
def _applied(e: Evaluator, points: Array, _: ScalarType, operation: Operation, *operands: Term) -> Array:
    return elementwise(e, operation, [e.at(x, points, operation.operand) for x in operands])


@means(AT_POINTS, logical.Select)
def _select(e: Evaluator, points: Array, element: ScalarType, _: None, mask: Term, x: Term, y: Term) -> Array:
    return np.where(e.at(mask, points, I1), e.at(x, points, element), e.at(y, points, element))


def _deepened(points: Array, depth: int) -> Array:
    """Each point at each `k`, with `k` changing slowest."""
    return np.vstack([np.tile(points, depth), np.arange(depth).repeat(points.shape[1])])


@means(AT_POINTS, logical.Contract)
def _contract(e: Evaluator, points: Array, element: ScalarType, product: Product, *children: Term) -> Array:
    a, b, acc, p, q = children
    start, depth = e.at(acc, points, product.element), product.depth
    expect(depth >= 0, "a depth of at least 0")
    if not depth:
        return start

    def operand(factor: Factor, x: Term, mask: Term) -> tuple[Array, Array]:
        expect(len(factor.varies) == len(points), "a flag for each dimension")
        seen = _deepened(points * np.array(factor.varies, bool).reshape(-1, 1), depth)
        name = "arith.extf" if element.is_float else "arith.extsi" if factor.signed else "arith.extui"
        wide = elementwise(e, Operation(name, factor.element, element), [e.at(x, seen, factor.element)])
        return wide.reshape(depth, -1), e.at(mask, seen, I1).reshape(depth, -1)

    (left, left_mask), (right, right_mask) = operand(product.left, a, p), operand(product.right, b, q)
    total = products(element, start, left, right, left_mask & right_mask, product.subtracts)
    return note_sum(e, element, depth, product.ordered, total, start, left, right)


@means(AT_POINTS, logical.Reduce)
def _reduce(e: Evaluator, points: Array, element: ScalarType, fold: Reduction, *children: Term) -> Array:
    x, acc, mask = children
    total, depth = e.at(acc, points, element), fold.depth.at(e.vscale)
    expect(depth >= 0, "a depth of at least 0")
    if not depth:
        return total
    deep = _deepened(points, depth)
    terms, active = e.at(x, deep, element).reshape(depth, -1), e.at(mask, deep, I1).reshape(depth, -1)
    return folded(e, fold.operation, total, terms, active)


def folded(e: Evaluator, operation: Operation, acc: Array, terms: Array, active: Array) -> Array:
    total = acc
    for term, lanes in zip(terms, active, strict=True):
        total = np.where(lanes, elementwise(e, operation._replace(relaxed=True), [total, term]), total)
    return note_sum(e, operation.result, len(terms), False, total, acc, terms)


@means(AT_POINTS, logical.Carried)
def _carried(e: Evaluator, points: Array, element: ScalarType, slot: Slot, start: Term, next_: Term) -> Array:
    return e.carried(slot, False, start, next_, lambda term: e.at(term, points, element))


@means(AT_POINTS, logical.Final)
def _final(e: Evaluator, points: Array, element: ScalarType, slot: Slot, start: Term, next_: Term) -> Array:
    return e.carried(slot, True, start, next_, lambda term: e.at(term, points, element))


@means(AT_POINTS, logical.Chosen)
def _chosen(e: Evaluator, points: Array, element: ScalarType, slot: Slot, *arms: Term) -> Array:
    return e.at(e.arm(slot, *arms), points, element)
