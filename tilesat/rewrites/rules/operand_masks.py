"""A sum's mask that is made of data, and chooses whole rows or columns, becomes masks on its operands."""

from tilesat.rewrites.algebra.windows import Indexing
from tilesat.rewrites.definition import Answer, Rule, require, rule
from tilesat.rewrites.rules._products import SIDES, Side, is_matrix
from tilesat.rewrites.rules.reindexing import require_rank
from tilesat.rewrites.terms.language import variables
from tilesat.rewrites.terms.logical import ALL, AND, Binary, Contract, Product, Reindex

acc, c, d, g, h, p, q, r, s, x, y = variables("acc c d g h p q r s x y")

_LEFT, _RIGHT, _FIRST, _SECOND = Reindex(r, x), Reindex(s, y), Reindex(g, p), Reindex(h, q)


def _narrowed(c: Product, left: list[Indexing], right: list[Indexing]) -> Answer:
    """Each side is given as the maps of an operand and of the mask that joins it."""
    require(all(c.left.varies + c.right.varies), "a mask that spans the result")
    for way in left + right:
        require_rank(len(way.steps), len(c.shape) + 1)
    first, second = (
        tuple(any(any(way.steps[dim]) for way in ways) for dim in range(len(c.shape)))
        for ways in (left, right)
    )
    d = c._replace(left=c.left._replace(varies=first), right=c.right._replace(varies=second))
    require(is_matrix(d), "rows and columns that stay apart")
    return dict(d=d)


def _mask_one(side: Side) -> Rule:
    after = Contract(d, _LEFT, _RIGHT, acc, *side.order(_FIRST, ALL))

    @rule(Contract(c, _LEFT, _RIGHT, acc, _FIRST, ALL) >> after, name=f"mask-{side.name}", replaces=True)
    def mask(c: Product, r: Indexing, s: Indexing, g: Indexing) -> Answer:
        """A mask that varies only as one operand does is that operand's."""
        own, other = side.order(r, s)
        return _narrowed(c, *side.order([own, g], [other]))

    return mask


def _mask_both(side: Side) -> Rule:
    before = Contract(c, _LEFT, _RIGHT, acc, Binary(AND, *side.order(_FIRST, _SECOND)), ALL)
    after = Contract(d, _LEFT, _RIGHT, acc, _FIRST, _SECOND)

    @rule(before >> after, name=f"mask-both-{side.name}-first", replaces=True)
    def mask(c: Product, r: Indexing, s: Indexing, g: Indexing, h: Indexing) -> Answer:
        """A mask of rows and a mask of columns, both true, are one for each operand."""
        return _narrowed(c, [r, g], [s, h])

    return mask


MASKING = [make(side) for make in (_mask_one, _mask_both) for side in SIDES]
