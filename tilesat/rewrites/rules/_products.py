"""What the rules on contractions share: the instructions that fit one, and windows on its operands."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple, TypeVar

from tilesat.ir.linear import ZERO, Linear
from tilesat.rewrites.algebra.instructions import Family, families
from tilesat.rewrites.algebra.limits import Limit, Limits
from tilesat.rewrites.algebra.symbols import Counter, unknowns
from tilesat.rewrites.algebra.windows import Layout, Step, Window, run, unit
from tilesat.rewrites.definition import Unmet, prune, require
from tilesat.rewrites.terms.language import Term, Var
from tilesat.rewrites.terms.logical import Contract, Factor, Product
from tilesat.targets import Target

T = TypeVar("T")
Child = Term | Var


def signs(first: Factor, second: Factor) -> str:
    return "us"[first.signed] + "us"[second.signed]


@lru_cache(maxsize=1024)
def fitting(product: Product, target: Target) -> list[Family]:
    """The families that take these types and signs, with the operands in some order."""
    left, right = product.left, product.right
    found = families(target, product.element, left.element) if left.element == right.element else []
    if not shares_operands(product):
        found = [family for family in found if family.kind == "dot"]
    return [f for f in found if signs(left, right) in f.prefixes or signs(right, left) in f.prefixes]


def of_kind(kind: str, product: Product, window: Window, target: Target) -> Family:
    """The family of that kind that can add this product's last terms to the window."""
    scalable = window.segment is not None
    found = [f for f in fitting(product, target) if f.kind == kind and f.scalable == scalable]
    if not found:
        require(kind == "dot" or shares_operands(product), "rows or columns that share an operand")
        types = f"{product.left} x {product.right} into {product.element}"
        raise Unmet(f"an instruction on {target.name} for {types}")
    require(product.depth and product.depth % found[0].depth == 0, "a depth that the instruction's divides")
    require(found[0].depth == 1 or not product.ordered, "leave to regroup an ordered sum (--fp fast)")
    return found[0]


def orders(product: Product, family: Family) -> Iterator[tuple[bool, Factor, Factor, str]]:
    """Each order of the operands that the family takes: whether swapped, the two, and the prefix."""
    for swapped, first, second in ((False, product.left, product.right), (True, product.right, product.left)):
        if prefix := family.prefixes.get(signs(first, second)):
            yield swapped, first, second, prefix


def ignores(factor: Factor, step: Step) -> bool:
    return not any(move and varies for move, varies in zip(step, factor.varies, strict=True))


def own_dims(product: Product, factor: Factor, other: Factor) -> list[int]:
    """The dimensions longer than 1 along which only this operand varies."""
    pairs = enumerate(zip(factor.varies, other.varies, strict=True))
    return [dim for dim, (mine, theirs) in pairs if mine and not theirs and product.shape[dim] != (1, False)]


def shares_operands(product: Product) -> bool:
    """Whether the elements of some row or column of the result have an operand in common."""
    left, right = product.left, product.right
    return bool(own_dims(product, left, right) or own_dims(product, right, left))


def is_matrix(product: Product) -> bool:
    left, right = product.left, product.right
    return bool(own_dims(product, left, right) and own_dims(product, right, left))


def operand(product: Product, factor: Factor, result: Window, layout: Layout, depth: int) -> Window:
    """The last `depth` terms of an operand, packed innermost, for results in this layout."""

    def seen(step: Step) -> Step:
        return (*[move if varies else 0 for move, varies in zip(step, factor.varies, strict=True)], 0)

    rank = len(factor.varies)
    origin = [at if varies else ZERO for at, varies in zip(result.origin, factor.varies, strict=True)]
    bits = run(unit(rank + 1, rank), depth) + tuple(map(seen, layout.bits))
    segment = None if layout.segment is None else seen(layout.segment)
    return Window(factor.element, (*origin, Linear(product.depth - depth)), bits, segment)


def shallower(product: Product, depth: int) -> Product:
    return product._replace(depth=product.depth - depth)


def _fits(limit: Limit, factor: Factor) -> bool:
    return not any(
        weight and not varies for weight, varies in zip(limit.weights, factor.varies, strict=False)
    )


def as_seen(limits: Limits, factor: Factor) -> list[Limit]:
    """A mask is read at 0 along the dimensions in which its operand does not vary."""
    varies = (*factor.varies, True)
    return [
        Limit(tuple(w * seen for w, seen in zip(x.weights, varies, strict=False)), x.bound)
        for x in limits.items
    ]


def shared_out(product: Product, p: Limits, q: Limits, seen_by: Product) -> tuple[Limits, Limits] | None:
    """The limits that were the masks of `seen_by`, each given to an operand that varies as it does."""
    limits = as_seen(p, seen_by.left) + as_seen(q, seen_by.right)
    others = [limit for limit in limits if not _fits(limit, product.left)]
    if not all(_fits(limit, product.right) for limit in others):
        return None
    return Limits.of(limit for limit in limits if limit not in others), Limits.of(others)


class Side(NamedTuple):
    """An operand of a contraction, so that one definition makes the rules for both."""

    name: str

    def order(self, mine: T, other: T) -> tuple[T, T]:
        return (mine, other) if self.name == "left" else (other, mine)

    def factor(self, product: Product) -> Factor:
        return self.order(product.left, product.right)[0]

    def replaced(self, product: Product, factor: Factor) -> Product:
        return product._replace(left=factor) if self.name == "left" else product._replace(right=factor)

    def contract(
        self, product: Var, mine: Child, other: Child, acc: Child, mask: Child, other_mask: Child
    ) -> Term:
        return Contract(product, *self.order(mine, other), acc, *self.order(mask, other_mask))


SIDES = (Side("left"), Side("right"))


def require_no_tile(window: Window, product: Product, target: Target) -> None:
    """A slice of a sum that outer products can make comes out of ZA, not out of vector arithmetic."""
    moving = unknowns(window.origin)
    sliced = len(moving) == 1 and isinstance(moving[0], Counter) and moving[0].turns == window.lanes
    if sliced and window.is_full and len(product.shape) == 2 and is_matrix(product):
        widened = families(target, product.element, product.element)
        outer = [family for family in fitting(product, target) + widened if family.kind == "mop"]
        prune(outer, target, "a sum that no outer product makes")
