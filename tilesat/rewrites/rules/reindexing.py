"""Transposes, broadcasts and slices compose, and sink towards what they reindex."""

from tilesat.ir.types import INDEX
from tilesat.rewrites.algebra.windows import Indexing
from tilesat.rewrites.definition import Answer, require, rule
from tilesat.rewrites.terms.language import variables
from tilesat.rewrites.terms.logical import AND, Binary, Operation, Reindex, Splat, Unary

o, r, s, t, x, y, z = variables("o r s t x y z")


def require_rank(taken: int, given: int) -> None:
    """A splat has every rank, so its class may hold maps that take another."""
    require(taken == given, "a map of this rank")


@rule(Reindex(r, x) >> x, replaces=True)
def reindex_identity(r: Indexing) -> None:
    """The identity map changes nothing."""
    require(r.is_identity, "the identity map")


@rule(Reindex(r, Reindex(s, x)) >> Reindex(t, x), replaces=True)
def reindex_twice(r: Indexing, s: Indexing) -> Answer:
    """Affine maps compose."""
    require_rank(len(s.steps), len(r.offset))
    return dict(t=r.then(s))


@rule(Reindex(r, Splat(z)) >> Splat(z), replaces=True)
def reindex_splat() -> None:
    """A splat is the same at every index."""


@rule(Reindex(r, Unary(o, x)) >> Unary(o, Reindex(r, x)), replaces=True)
def reindex_unary(o: Operation) -> None:
    """An elementwise op commutes with reindexing, which brings it next to the sum that may absorb it."""
    require(o.widens or o.name == "arith.negf", "an extension or a negation")


@rule(Reindex(r, Binary(o, x, y)) >> Binary(o, Reindex(r, x), Reindex(r, y)), replaces=True)
def reindex_binary(o: Operation) -> None:
    """An elementwise op commutes with reindexing, which brings a zero point next to its sum."""
    require(o.name in ("arith.subi", "arith.addi") and o.result != INDEX, "an integer sum or difference")


@rule(Reindex(r, Binary(AND, x, y)) >> Binary(AND, Reindex(r, x), Reindex(r, y)), replaces=True)
def reindex_and() -> None:
    """An elementwise op commutes with reindexing, which shows how each of two masks varies."""
