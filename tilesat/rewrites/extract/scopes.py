"""Where a value can be computed: after which point, and inside which slice loops."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tilesat.ir.core import Value
from tilesat.ir.types import Dim
from tilesat.rewrites.algebra.routes import Move
from tilesat.rewrites.algebra.symbols import Counter, Place, Point
from tilesat.rewrites.egraph import Node
from tilesat.rewrites.terms.machine import Each, Instruction, Joined, Keep, Last, LoadedSlices, Phi, Slices

_WITHOUT_SYMBOLS = frozenset({Dim, Move, Instruction})


class Scope(NamedTuple):
    """The earliest point at which a value can be computed, and the slice loops that it is inside."""

    point: Point
    counters: frozenset[Counter]


ANYWHERE = Scope(Point(0, Place()), frozenset())


def needs_of(node: Node) -> tuple[int, ...]:
    return node.children[:1] if node.op is Phi else node.children


def binds(node: Node) -> Sequence[Counter]:
    """The counters of the loops that a node stands for."""
    if node.op is Each:
        return list(node.attribute.counters)
    if node.op is Slices or node.op is LoadedSlices:
        return list((node.attribute if node.op is Slices else node.attribute.cut).at.symbols)
    return ()


def scope_of(attribute: object, born: Mapping[Value, Point]) -> Scope:
    """What the symbols in an attribute allow."""
    point, counters = ANYWHERE.point, []
    pending: list[Any] = [attribute]
    for item in pending:
        kind = type(item)
        if kind is Counter:
            counters.append(item)
        elif kind is Point or kind is Value:
            known = item if kind is Point else born[item]
            point = known if known.time > point.time else point
        elif isinstance(item, tuple) and kind not in _WITHOUT_SYMBOLS:
            pending += item
    return Scope(point, frozenset(counters))


class Entry(NamedTuple):
    """A priced node. One that is `pinned` to a loop or a branch takes no scope from its children."""

    node: Node
    needs: tuple[int, ...]
    price: float
    own: Scope
    bound: Sequence[Counter]
    pinned: bool


def entry_of(node: Node, price: float, born: Mapping[Value, Point]) -> Entry:
    pinned = node.op is Phi or node.op is Last or node.op is Joined
    if pinned:
        slot = node.attribute.slot
        own = Scope(slot.inside if node.op is Phi else slot.after, frozenset())
    else:
        own = scope_of(None if node.op is Keep else node.attribute, born)
    return Entry(node, needs_of(node), price, own, binds(node), pinned)


def _scope(entry: Entry, scopes: dict[int, Scope]) -> Scope | None:
    point, counters = entry.own
    for child in entry.needs:
        theirs = scopes.get(child)
        if theirs is None:
            return None
        if not entry.pinned:
            point = theirs.point if theirs.point.time > point.time else point
            counters = counters | theirs.counters if theirs.counters else counters
    return Scope(point, counters.difference(entry.bound) if entry.bound else counters)


def _class_scopes(groups: list[list[int]], entries: dict[int, list[Entry]]) -> dict[int, Scope]:
    """A class depends only on what all of its nodes do. One with no finite node gets no scope."""
    scopes: dict[int, Scope] = {}
    for group in groups:
        changed = True
        while changed:
            changed = False
            for c in group:
                best = old = scopes.get(c)
                for entry in entries[c]:
                    scope = _scope(entry, scopes)
                    if scope and best and scope != best:
                        earlier = scope.point if scope.point.time < best.point.time else best.point
                        best = Scope(earlier, scope.counters & best.counters)
                    best = best or scope
                if best and best != old:
                    scopes[c], changed = best, len(group) > 1
    return scopes


def settle(groups: list[list[int]], entries: dict[int, list[Entry]]) -> dict[int, Scope]:
    """Drops the entries that have no finite form, or depend on more than their class, until none does."""
    while True:
        scopes, stranding = _class_scopes(groups, entries), False
        for c, found in entries.items():
            rooted = [x for x in found if all(child in scopes for child in x.needs)]
            whole = [x for x in rooted if x.node.op is not Phi or x.node.children[1] in scopes]
            entries[c] = [x for x in whole if len(rooted) == 1 or _scope(x, scopes) == scopes[c]]
            stranding |= len(entries[c]) < len(rooted)  # Other nodes may have counted on those.
        if not stranding:
            return scopes
