"""A mask that no predicate can hold is applied once, after the loop whose outer products it masks."""

from collections import Counter

from tilesat.ir.code import Code, Forms
from tilesat.ir.core import Op, Value
from tilesat.ir.editing import defined_in, rewrite, uses_in
from tilesat.rewrites.shaping.access import box_of
from tilesat.rewrites.shaping.loops import is_reduction
from tilesat.rewrites.sums import sum_of


def _links(carried: Value, value: Value, uses: Counter[Value]) -> list[Op]:
    """The masked outer products that lead from a carried value to its next one, if nothing else sees them."""
    links: list[Op] = []
    while uses[value] == 1:
        if value is carried:
            return links
        sum_ = sum_of(value.op) if value.op else None
        if value.op is None or sum_ is None or sum_.reduced or sum_.mask is None or sum_.acc is None:
            break
        links.append(value.op)
        value = sum_.acc
    return []


def sink_masks(function: Op) -> bool:
    """An element that is masked off in every turn keeps its first value, whatever is computed for it."""
    known: Forms = {}

    def sink(loop: Op, code: Code) -> list[Value] | None:
        if not is_reduction(loop) or not any(op.name == "vector.mask" for op in loop.body.ops):
            return None
        loop = loop.clone()
        uses, inside = uses_in(loop), defined_in(loop)
        code.block.ops.append(loop)
        results, plain = list(loop.results), dict[Op, Op]()
        for position, (carried, value) in enumerate(
            zip(loop.body.args[1:], loop.body.ops[-1].operands, strict=True)
        ):
            links = _links(carried, value, uses)
            mask, *others = [x for link in links for x in link.operands] or [carried]
            if mask not in inside and all(x is mask for x in others) and box_of(mask, known) is None:
                plain |= {link: link.body.ops[0] for link in links}
                results[position] = code.arith("select", mask, results[position], loop.operands[3 + position])
        loop.body.ops = [plain.get(op, op) for op in loop.body.ops]
        loop.substitute({link.result: product.result for link, product in plain.items()})
        return results if plain else None

    return rewrite(function, sink)
