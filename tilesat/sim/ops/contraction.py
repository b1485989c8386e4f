"""`vector`'s products and reductions. Each lines its operands up as (step, *result), and folds."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from tilesat.ir.dialects.vector import check_scalable_iterators
from tilesat.ir.types import element_of
from tilesat.sim.errors import LimitError
from tilesat.sim.meaning import Function, Site, Step, meaning
from tilesat.sim.numerics.conversions import converter
from tilesat.sim.numerics.fused import fma
from tilesat.sim.numerics.reductions import combiner, fold, fold_products, neutral
from tilesat.sim.state import MOST_LANES
from tilesat.sim.values import Array, Shape, all_true, lanewise, moved, select

Picks = Sequence[int | None]


class Space:
    """An iteration space. Its steps are the dimensions that the result lacks, outermost first."""

    def __init__(self, sizes: Sequence[int], result: Picks) -> None:
        self.sizes = sizes
        self.reduced = [dim for dim in range(len(sizes)) if dim not in result]
        self.order = [*self.reduced, *result]
        self.steps = prod(sizes[dim] for dim in self.reduced)

    def aligner(self, picks: Picks) -> Function:
        """From an operand with these dimensions to (step, *result), with 1 where it does not vary."""
        axes = [picks.index(dim) for dim in self.order if dim in picks]
        shape = [self.sizes[dim] if dim is not None and dim in picks else 1 for dim in self.order]
        split = len(self.reduced)
        spread = (*(self.sizes[dim] for dim in self.reduced), *shape[split:])
        folded = (self.steps, *shape[split:])

        def align(x: Array) -> Array:
            x = x.transpose(axes)
            if x.size != prod(folded):  # it does not vary along some of the steps
                if prod(folded) > MOST_LANES:
                    raise LimitError(f"repeats an operand to over the limit of {MOST_LANES:,} lanes")
                x = np.broadcast_to(x.reshape(shape), spread)
            return x.reshape(folded)

        return lambda value: None if value is None else moved(align, value)


def space_of(maps: Sequence[Picks], shapes: Sequence[Shape]) -> Space:
    """Of operands with these maps and shapes, the last of which is the result."""
    sizes = {
        dim: size
        for picks, shape in zip(maps, shapes, strict=True)
        for dim, size in zip(picks, shape, strict=True)
    }
    return Space([sizes[dim] for dim in range(len(sizes))], maps[-1])


@meaning("vector.contract")
def _contract(site: Site) -> Step:
    op, element, kind = site.op, site.element, site.op.attrs.get("kind", "add")
    if site.vscale > 1:
        check_scalable_iterators(op)
    maps = [affine_map.picks for affine_map in op.attrs["indexing_maps"]]
    space = space_of(maps, [site.shape(operand) for operand in op.operands])
    left, right, whole = map(space.aligner, (maps[0], maps[1], range(len(space.sizes))))
    widen_left, widen_right = (converter(element_of(operand.type), element) for operand in op.operands[:2])

    def run(lhs: Any, rhs: Any, acc: Any, mask: Any) -> Any:
        site.state.spend_lanes(prod(space.sizes))
        a, b = left(lanewise(widen_left, lhs)), right(lanewise(widen_right, rhs))
        return fold_products(kind, element, acc, a, b, whole(mask))

    return site.aware(site.on_arrays(run, op.operands), [*op.operands, site.mask])


@meaning("vector.outerproduct")
def _outerproduct(site: Site) -> Step:
    op, element, kind = site.op, site.element, site.op.attrs.get("kind", "add")
    multiply, zeros = combiner("mul", element), site.filled(op.result.type)
    rows, columns = ((1, -1, 1), (1, 1, -1)) if len(site.shape()) == 2 else ((1, -1), (1, 1))

    def general(lhs: Any, rhs: Any, acc: Any, mask: Any) -> Any:
        a, b = moved(lambda x: x.reshape(rows), lhs), moved(lambda x: x.reshape(columns), rhs)
        if acc is not None:
            return fold_products(
                kind, element, acc, a, b, None if mask is None else moved(lambda x: x[None], mask)
            )
        product = moved(lambda x: x[0], lanewise(multiply, a, b))
        return product if mask is None else select(mask, product, zeros)

    def fused(lhs: Array, rhs: Array, acc: Array, mask: Array | None) -> Any:
        total = fma(lhs.reshape(rows[1:]), rhs, acc)
        return total if mask is None or all_true(mask) else np.where(mask, total, acc)

    acc = op.maybe("acc")
    usual = fused if acc is not None and kind == "add" and element.is_float else general
    run, poisoned = (site.on_arrays(each, op.operands[:2]) for each in (usual, general))
    return site.aware(run, [*op.operands[:2], acc, site.mask], poisoned)


@meaning("vector.reduction", "vector.multi_reduction")
def _reduction(site: Site) -> Step:
    op, element, kind = site.op, site.element, site.op.attrs["kind"]
    shape, acc = site.shape(op.operands[0]), site.op.maybe("acc")
    dims = range(len(shape))
    kept = [dim for dim in dims if dim not in op.attrs.get("reduction_dims", dims)]
    align = Space(shape, kept).aligner(dims)
    # With no accumulator a float sum starts from +0, as upstream lowers it.
    start = np.zeros((), site.dtype()) if kind == "add" else neutral(kind, element)

    def run(source: Any, first: Any, mask: Any) -> Any:
        return fold(kind, element, start if first is None else first, align(source), align(mask))

    return site.aware(site.on_arrays(run, [op.operands[0], acc]), [op.operands[0], acc, site.mask])


@meaning("vector.scan")
def _scan(site: Site) -> Step:
    attrs = site.op.attrs
    combine, axis = combiner(attrs["kind"], site.element), attrs["reduction_dim"]

    def run(source: Any, initial: Any) -> Any:
        terms = list(moved(lambda x: tuple(np.moveaxis(x, axis, 0)), source))
        running = [terms.pop(0) if attrs["inclusive"] else initial]
        for term in terms if attrs["inclusive"] else terms[:-1]:
            running.append(lanewise(combine, running[-1], term))
        return moved(lambda *each: np.stack(each, axis), *running), running[-1]

    return site.aware(run)
