"""Why a sum got no matrix instruction, and whether `--fp fast` would have given it one."""

from collections.abc import Iterator

from tilesat.ir.types import BF16
from tilesat.rewrites.egraph import Node
from tilesat.rewrites.optimize import Optimized
from tilesat.rewrites.rules._products import fitting, is_matrix, shares_operands
from tilesat.rewrites.selection import Settings
from tilesat.rewrites.terms.logical import Binary, Contract, Product, Reduce
from tilesat.rewrites.terms.machine import Dot, Mmla, Mopa
from tilesat.targets import Target

_MATRIX = ("mmla", "mop")


def _narrowest(nodes: list[Node]) -> Product | None:
    products: list[Product] = [node.attribute for node in nodes if node.op is Contract]
    return min(
        products,
        key=lambda p: (p.left.element.bits + p.right.element.bits, sum(p.left.varies + p.right.varies)),
        default=None,
    )


def _needs_fast(product: Product, target: Target) -> bool:
    deep = any(family.depth > 1 for family in fitting(product, target))
    return deep and product.element.is_float and (product.ordered or product.left.element == BF16)


def _obstacle(product: Product, target: Target) -> str:
    types = f"{product.left} x {product.right} into {product.element}"
    if shares_operands(product) and not any(family.kind in _MATRIX for family in fitting(product, target)):
        return f"{target.name} has none for {types}"
    if not is_matrix(product):
        return "the operands do not span the result's rows and columns apart"
    return "their masks, depth or shape made vector code cheaper"


def missed_chances(result: Optimized, settings: Settings) -> Iterator[str]:
    graph, chosen = result.graph, {node.op for node in result.extraction.nodes.values()}
    sums = [graph.classes[c] for term, c in graph.class_of.items() if term.op in (Contract, Reduce)]
    reasons, quicker = [], False
    for nodes in sums:
        if product := _narrowest(nodes):
            slow = settings.fp == "exact" and _needs_fast(product, settings.target)
            quicker |= slow
            reasons.append("it would change rounding" if slow else _obstacle(product, settings.target))
        for fold in (node for node in nodes if node.op is Reduce and not product):
            name = str(fold.attribute.operation)
            if any(
                x.op is Binary and str(x.attribute) in ("muli", "mulf")
                for x in graph.classes[fold.children[0]]
            ):
                unfused = name == "addf" and bool(fold.attribute.shape) and settings.fp == "exact"
                quicker |= unfused
                adds = (
                    "it would change rounding"
                    if unfused
                    else "the result is a scalar or the depth is scalable"
                )
                reasons.append(
                    adds if name.startswith("add") else f"the products are combined by {name}, not added"
                )
    if reasons and not chosen & {Mmla, Mopa}:
        used = "dot products, but " if Dot in chosen else ""
        yield f"{used}no matrix instruction: {'; '.join(dict.fromkeys(reasons))}"
    if quicker:
        yield "--fp fast would allow fewer instructions here, with different rounding"
