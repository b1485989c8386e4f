"""Ops that only move elements, as terms."""

from collections.abc import Sequence

from tilesat.ir.core import Op, Value
from tilesat.ir.linear import ZERO, Linear
from tilesat.ir.types import Dim
from tilesat.rewrites.algebra.limits import Limit, Limits
from tilesat.rewrites.algebra.windows import Index, Indexing, unit
from tilesat.rewrites.encode.context import (
    Context,
    flattening,
    gridded,
    meaning,
    positions,
    reindexed,
    stacked,
)
from tilesat.rewrites.sums import dims_of
from tilesat.rewrites.terms.language import Term
from tilesat.rewrites.terms.logical import Box, Concat, Merge, Merging, Reindex, Seam, Select

Group = tuple[list[int], list[int]]


@meaning("vector.broadcast")
def _broadcast(context: Context, op: Op) -> Term:
    source, result = dims_of(op.operands[0]), op.result.vector.dims
    new = len(result) - len(source)
    picks = [new + dim if extent == result[new + dim] else None for dim, extent in enumerate(source)]
    return reindexed(context[op.operands[0]], Indexing.picking(len(result), picks))


@meaning("vector.transpose")
def _transpose(context: Context, op: Op) -> Term:
    order = op.attrs["permutation"]
    return reindexed(
        context[op.operands[0]], Indexing.picking(len(order), [order.index(d) for d in range(len(order))])
    )


@meaning("arm_sme.copy_tile")
def _copy(context: Context, op: Op) -> Term:
    return context[op.operands[0]]


def _position(context: Context, op: Op, dims: Sequence[Dim]) -> Index:
    """A position out of range gives poison, so any element will do, but no access may stray."""
    dynamic = iter(op.many("dynamic_position"))
    return tuple(
        context.clamped(next(dynamic), Linear.extent(dim) - 1) if at is None else Linear(max(0, at))
        for at, dim in zip(op.attrs["static_position"], dims, strict=False)
    )


def _part(term: Term, rank: int, position: Index) -> Term:
    left = rank - len(position)
    return reindexed(
        term, Indexing.picking(left, [*(None for _ in position), *range(left)], (*position, *(ZERO,) * left))
    )


@meaning("vector.extract")
def _extract(context: Context, op: Op) -> Term:
    dims = op.operands[0].vector.dims
    return _part(context[op.operands[0]], len(dims), _position(context, op, dims))


@meaning("vector.to_elements")
def _to_elements(context: Context, op: Op) -> list[Term]:
    dims = op.operands[0].vector.dims
    return [_part(context[op.operands[0]], len(dims), tuple(map(Linear, at))) for at in positions(dims)]


@meaning("vector.from_elements")
def _from_elements(context: Context, op: Op) -> Term:
    return gridded([context[value] for value in op.operands], op.result.vector.dims)


def _inserted(context: Context, op: Op, corner: Index) -> Term:
    """The second operand with the first in its last dimensions, from `corner` on."""
    part, whole = op.operands[:2]
    dims, sizes = whole.vector.dims, dims_of(part)
    rank, new = len(dims), len(dims) - len(sizes)
    corner = (*corner, *(ZERO,) * (rank - len(corner)))
    limits = []
    for dim, (start, size) in enumerate(zip(corner, (*(Dim(1),) * new, *sizes), strict=True)):
        if size != dims[dim]:
            limits += [
                Limit(unit(rank, dim, -1), start * -1 + 1),
                Limit(unit(rank, dim), start + Linear.extent(size)),
            ]
    moved = Indexing.picking(rank, range(new, rank), tuple(start * -1 for start in corner[new:]))
    return Select(Box(Limits.of(limits)), reindexed(context[part], moved), context[whole])


@meaning("vector.insert")
def _insert(context: Context, op: Op) -> Term:
    return _inserted(context, op, _position(context, op, op.result.vector.dims))


@meaning("vector.insert_strided_slice")
def _insert_slice(context: Context, op: Op) -> Term:
    return _inserted(context, op, tuple(map(Linear, op.attrs["offsets"])))


@meaning("vector.extract_strided_slice")
def _extract_slice(context: Context, op: Op) -> Term:
    offsets = (*op.attrs["offsets"], *(0,) * op.result.vector.rank)[: op.result.vector.rank]
    return reindexed(context[op.operands[0]], Indexing.shifting(tuple(map(Linear, offsets))))


def _scaled(op: Op, part: Value) -> Index:
    return (Linear.extent(Dim(op.attrs["pos"], part.vector.scalable)),)


@meaning("vector.scalable.insert")
def _insert_scalable(context: Context, op: Op) -> Term:
    return _inserted(context, op, _scaled(op, op.operands[0]))


@meaning("vector.scalable.extract")
def _extract_scalable(context: Context, op: Op) -> Term:
    return reindexed(context[op.operands[0]], Indexing.shifting(_scaled(op, op.result)))


def _interleaved(context: Context, parts: Sequence[Value], result: Value) -> Term:
    rank = max(1, parts[0].vector.rank)
    widened = [
        reindexed(context[part], Indexing.picking(rank + 1, range(part.vector.rank))) for part in parts
    ]
    merged = Merge(Merging(rank - 1, len(parts)), stacked(widened, rank))
    context.sources[merged] = result
    return merged


@meaning("vector.interleave")
def _interleave(context: Context, op: Op) -> Term:
    return _interleaved(context, op.operands, op.result)


@meaning("arm_sve.zip.x2", "arm_sve.zip.x4")
def _zip(context: Context, op: Op) -> list[Term]:
    whole, length = _interleaved(context, op.operands, op.result), Linear.extent(op.result.vector.dims[0])
    return [reindexed(whole, Indexing.shifting((length * part,))) for part in range(len(op.results))]


@meaning("vector.deinterleave")
def _deinterleave(context: Context, op: Op) -> list[Term]:
    rank = op.result.vector.rank
    steps = tuple(unit(rank, dim, 1 + (dim == rank - 1)) for dim in range(rank))
    return [
        Reindex(Indexing(steps, (*(ZERO,) * (rank - 1), Linear(odd))), context[op.operands[0]])
        for odd in (0, 1)
    ]


def shuffle_runs(op: Op) -> list[tuple[int, int, int]]:
    """Each run of consecutive indices: where it starts in the result, its operand, and its start there."""
    size = (dims_of(op.operands[0]) or (Dim(1),))[0].size
    runs: list[tuple[int, int, int]] = []
    for at, index in enumerate(op.attrs["mask"]):
        operand, start = (1, index - size) if index >= size else (0, max(0, index))
        if not runs or runs[-1][1:] != (operand, start - at + runs[-1][0]):
            runs.append((at, operand, start))
    return runs


@meaning("vector.shuffle")
def _shuffle(context: Context, op: Op) -> Term:
    rank = op.operands[0].vector.rank

    def joined(runs: list[tuple[int, int, int]]) -> Term:
        if len(runs) == 1:
            offset = (Linear(runs[0][2]), *(ZERO,) * rank)[:rank]
            return reindexed(
                context[op.operands[runs[0][1]]], Indexing.picking(max(1, rank), range(rank), offset)
            )
        half = len(runs) // 2
        return Concat(Seam(0, Linear(runs[half][0] - runs[0][0])), joined(runs[:half]), joined(runs[half:]))

    return joined(shuffle_runs(op))


def reshape_groups(source: Sequence[Dim], result: Sequence[Dim]) -> list[Group] | None:
    """The runs of dimensions that hold the same elements, unless a run is scalable past its first."""
    sides = [[dim for dim, extent in enumerate(dims) if extent != Dim(1)] for dims in (source, result)]
    groups = []
    while any(sides):
        group: Group = ([], [])
        sizes = [(1, 0), (1, 0)]
        while not all(group) or sizes[0] != sizes[1]:
            side = group.index([]) if not all(group) else int(sizes[1] < sizes[0])
            extent = (source, result)[side][sides[side][0]] if sides[side] else None
            if extent is None or (extent.scalable and group[side]):
                return None
            group[side].append(sides[side].pop(0))
            sizes[side] = (sizes[side][0] * extent.size, sizes[side][1] + extent.scalable)
        groups.append(group)
    return groups


@meaning("vector.shape_cast")
def _shape_cast(context: Context, op: Op) -> Term:
    """Merges each run of the source's dimensions into one, then splits that into the result's."""
    source, result = op.operands[0].vector.dims, op.result.vector.dims
    groups = reshape_groups(source, result)
    assert groups is not None
    kept = [dim for merged, _ in groups for dim in merged]
    picks = [kept.index(dim) if dim in kept else None for dim in range(len(source))]
    term = reindexed(context[op.operands[0]], Indexing.picking(len(kept), picks))
    steps = [(0,) * len(groups)] * len(result)
    for position, (merged, split) in enumerate(groups):
        for dim in merged[1:]:
            term = Merge(Merging(position, source[dim].size), term)
            context.sources[term] = op.result
        for dim, (stride,) in zip(split, flattening([result[dim] for dim in split]).steps, strict=True):
            steps[dim] = unit(len(groups), position, stride)
    return reindexed(term, Indexing(tuple(steps), (ZERO,) * len(groups)))
