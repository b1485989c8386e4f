"""A loop sums integers in a wider type where only that has a matrix instruction, and truncates once."""

from tilesat.ir.code import Cast, Code
from tilesat.ir.core import Op, Value, is_vector
from tilesat.ir.editing import rewrite, uses_in
from tilesat.ir.types import I32, I64, Dim, ScalarType, VectorType
from tilesat.rewrites.shaping.factors import chain_of, is_matrix, narrowest, resum
from tilesat.rewrites.shaping.loops import is_reduction
from tilesat.rewrites.shaping.machine import instruction_depth
from tilesat.rewrites.shaping.summing import contract
from tilesat.rewrites.sums import Sum
from tilesat.targets import Target


def _wider(links: list[Sum], type_: VectorType, target: Target) -> ScalarType | None:
    element, long_dims = type_.element, [dim for dim in type_.dims if dim != Dim(1)]

    def fits(wide: ScalarType) -> bool:
        casts = ((narrowest(link.factors[0]), narrowest(link.factors[1])) for link in links)
        return all(instruction_depth(*pair, wide, target, "exact") > 1 for pair in casts)

    if (
        element.is_float
        or len(long_dims) != 2
        or not links
        or not all(map(is_matrix, links))
        or fits(element)
    ):
        return None
    return next((wide for wide in (I32, I64) if wide.bits > element.bits and fits(wide)), None)


def widen_sums(function: Op, target: Target) -> bool:
    """The low bits of a sum of products depend only on the low bits of the factors."""

    def widen(old: Op, code: Code) -> list[Value] | None:
        if not is_reduction(old):
            return None
        uses = uses_in(old)
        wides = {
            n: wide
            for n, x in enumerate(old.results)
            if is_vector(x) and (wide := _wider(chain_of(old, n, uses), x.vector, target))
        }
        if not wides:
            return None

        def add(inner: Code, link: Sum, total: Value) -> Value:
            factors = [inner.convert(x, Cast("arith.extsi", total.vector.element)) for x in link.factors]
            return contract(inner, factors, link.picks, link.result, total)

        starts = {
            n: code.convert(old.operands[3 + n], Cast("arith.extsi", wide)) for n, wide in wides.items()
        }
        results = resum(code, old, starts, add)
        for n in wides:
            results[n] = code.convert(results[n], Cast("arith.trunci", old.results[n].vector.element))
        return results

    return rewrite(function, widen)
