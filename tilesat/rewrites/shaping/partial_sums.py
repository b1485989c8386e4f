"""A loop of dot products keeps a sum in each lane, and adds the lanes together once, after its last turn."""

from itertools import product
from math import prod

from tilesat.ir.code import Cast, Code
from tilesat.ir.core import Op, Value, is_vector
from tilesat.ir.editing import rewrite, uses_in
from tilesat.ir.types import REGISTER_BITS, Dim, ScalarType, VectorType, element_of
from tilesat.rewrites.shaping.factors import chain_of, is_matrix, lineage, narrowest, resum
from tilesat.rewrites.shaping.loops import is_reduction
from tilesat.rewrites.shaping.machine import DOT, instruction_depth
from tilesat.rewrites.shaping.summing import across, add, contract, nothing
from tilesat.rewrites.sums import Sum, dims_of
from tilesat.targets import Target

_MOST_REGISTERS = 16  # The other half are for operands.


def _runs_along_the_depth(link: Sum, side: int) -> bool:
    """Whether the factor's last dimension is the depth, and was the last in memory."""
    source, steps = lineage(link.factors[side])
    if link.picks[side][-1:] != tuple(link.reduced) or any(step.name == "vector.transpose" for step in steps):
        return False
    map_ = source.op.attrs.get("permutation_map") if source.op else None
    return map_ is None or map_.picks[-1:] == (map_.dims - 1,)


def _lanes(link: Sum, wide: ScalarType, target: Target, fp: str) -> Dim | None:
    """How many sums the products for one element make side by side, if they fill whole registers."""
    if is_matrix(link):
        return None  # Its rows and columns share operands, which other instructions exploit.
    if not (_runs_along_the_depth(link, 0) and _runs_along_the_depth(link, 1)):
        return None
    depth = link.dims[link.reduced[0]]
    group = instruction_depth(narrowest(link.factors[0]), narrowest(link.factors[1]), wide, target, fp, DOT)
    fills = depth.size * wide.bits % (group * REGISTER_BITS) == 0
    return Dim(depth.size // group, depth.scalable) if fills else None


def _partial_type(links: list[Sum], total: Value, target: Target, fp: str) -> VectorType | None:
    if not links or ((wide := element_of(total.type)).is_float and fp != "fast"):
        return None
    lanes, *others = {_lanes(link, wide, target, fp) for link in links}
    return VectorType((*dims_of(total), lanes), wide) if lanes and not others else None


def _by_lane(code: Code, link: Sum, partial: Value) -> Value:
    """The link with its depth split into lanes, which the result gains, and a group for each lane."""
    lanes, (k,), group = partial.vector.dims[-1], link.reduced, len(link.dims)
    split, wide = (lanes, Dim(link.dims[k].size // lanes.size)), partial.vector.element
    extension = Cast("arith.extf" if wide.is_float else "arith.extsi", wide)
    factors = []
    for factor in link.factors:
        factor = code.convert(factor, None if factor.vector.element == wide else extension)
        factors.append(code.reshape(factor, (*factor.vector.dims[:-1], *split)))
    return contract(code, factors, [(*picks, group) for picks in link.picks], (*link.result, k), partial)


def carry_partial_sums(function: Op, target: Target, fp: str) -> bool:
    def carry(old: Op, code: Code) -> list[Value] | None:
        if not is_reduction(old) or any(dim.scalable for x in old.results for dim in dims_of(x)):
            return None
        uses = uses_in(old)
        types = [_partial_type(chain_of(old, n, uses), x, target, fp) for n, x in enumerate(old.results)]
        bits = sum(prod(type_.shape(1)) * type_.element.bits for type_ in types if type_)
        has_others = any(is_vector(x) and not type_ for x, type_ in zip(old.results, types, strict=True))
        if has_others or not 0 < bits <= _MOST_REGISTERS * REGISTER_BITS:
            return None
        starts = {n: nothing(code, type_) for n, type_ in enumerate(types) if type_}
        results = resum(code, old, starts, _by_lane)
        for n in starts:
            results[n] = _total(code, results[n], old.operands[3 + n])
        return results

    return rewrite(function, carry)


def _total(code: Code, partial: Value, start: Value) -> Value:
    """Row by row, so that the loop is asked for each row's lanes together."""
    *dims, lanes = partial.vector.dims
    row = VectorType((lanes,), partial.vector.element)
    totals = [
        across(code, code.value("vector.extract", [partial, ()], row, static_position=position))
        for position in product(*(range(dim.size) for dim in dims))
    ]
    total = code.value("vector.from_elements", [totals], start.type) if is_vector(start) else totals[0]
    return add(code, start, total)
