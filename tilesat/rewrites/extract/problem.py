"""The part of an e-graph that extraction may choose from, with each node's weighted cost."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

from tilesat.ir.core import Value
from tilesat.rewrites.algebra.symbols import Counter, Place, Point
from tilesat.rewrites.egraph import EGraph, Node
from tilesat.rewrites.terms.machine import Each, Joined, Keep, Last, LoadedSlices, Phi, Slices, typical_vscale
from tilesat.targets import Target

Costs = Callable[[Node], float | None]  # None for a node that may not be chosen


class Scope(NamedTuple):
    """The earliest point at which a value can be computed, and the slice loops that it is inside."""

    point: Point
    counters: frozenset[Counter]


ANYWHERE = Scope(Point(0, Place()), frozenset())


class Option(NamedTuple):
    """`needs` leaves out a loop's next value, which comes later and may close a cycle."""

    node: Node
    needs: tuple[int, ...]
    cost: float


@dataclass
class Problem:
    """`groups` lists the classes, needs first. Those in one group need each other."""

    roots: list[int]
    options: dict[int, list[Option]]
    scopes: dict[int, Scope]
    groups: list[list[int]]

    @property
    def missing(self) -> list[int]:
        return [root for root in self.roots if root not in self.options]


def machine_costs(target: Target, overrides: Mapping[str, float] | None = None) -> Costs:
    def cost(node: Node) -> float | None:
        price = node.op.cost
        return price and (overrides or {}).get(node.op.name, price(node.attribute, target))

    return cost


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
    point, counters, pending = ANYWHERE.point, [], [attribute]
    for item in pending:
        kind = type(item)
        if kind is Counter:
            counters.append(item)
        elif kind is Point or kind is Value:
            known = item if kind is Point else born[item]  # type: ignore[index]
            point = known if known.time > point.time else point  # type: ignore[attr-defined]
        elif isinstance(item, tuple):
            pending += item
    return Scope(point, frozenset(counters))  # type: ignore[arg-type]


def strongly_connected(roots: Sequence[int], edges: Mapping[int, Sequence[int]]) -> Iterator[list[int]]:
    """Tarjan's components, each after those that it reaches."""
    low: dict[int, int] = {}
    stack: list[int] = []
    finished = 1 << 60
    for root in roots:
        path = [] if root in low else [(root, iter(edges[root]), len(low), len(stack))]
        if path:
            low[root] = len(low)
            stack.append(root)
        while path:
            here, rest, number, height = path[-1]
            for there in rest:
                if there not in low:
                    path.append((there, iter(edges[there]), len(low), len(stack)))
                    low[there] = len(low)
                    stack.append(there)
                    break
                low[here] = min(low[here], low[there])
            else:
                path.pop()
                if low[here] == number:
                    group = stack[height:][::-1]
                    del stack[height:]
                    low.update(dict.fromkeys(group, finished))
                    yield group
                elif path:
                    low[path[-1][0]] = min(low[path[-1][0]], low[here])


class _Entry(NamedTuple):
    node: Node
    needs: tuple[int, ...]
    price: float
    own: Scope
    bound: Sequence[Counter]
    pinned: bool


def _entry(node: Node, price: float, born: Mapping[Value, Point]) -> _Entry:
    pinned = node.op is Phi or node.op is Last or node.op is Joined
    if pinned:
        slot = node.attribute.slot
        own = Scope(slot.inside if node.op is Phi else slot.after, frozenset())
    else:
        own = scope_of(None if node.op is Keep else node.attribute, born)
    return _Entry(node, needs_of(node), price, own, binds(node), pinned)


def _scope(entry: _Entry, scopes: dict[int, Scope]) -> Scope | None:
    point, counters = entry.own
    for child in entry.needs:
        theirs = scopes.get(child)
        if theirs is None:
            return None
        if not entry.pinned:
            point = theirs.point if theirs.point.time > point.time else point
            counters = counters | theirs.counters if theirs.counters else counters
    return Scope(point, counters.difference(entry.bound) if entry.bound else counters)


def _scopes(groups: list[list[int]], entries: dict[int, list[_Entry]]) -> dict[int, Scope]:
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


def problem_of(
    graph: EGraph, roots: Sequence[int], born: Mapping[Value, Point], target: Target, costs: Costs
) -> Problem:
    entries: dict[int, list[_Entry]] = {}
    pending = list(roots)
    for c in pending:
        if c not in entries:
            priced = [(node, costs(node)) for node in graph.classes[c]]
            entries[c] = [_entry(node, price, born) for node, price in priced if price is not None]
            pending += [child for entry in entries[c] for child in entry.node.children]
    edges = {c: [child for entry in found for child in entry.needs] for c, found in entries.items()}
    groups = list(strongly_connected(list(entries), edges))
    settled = False
    while not settled:
        scopes, settled = _scopes(groups, entries), True
        for c, found in entries.items():
            finite = [x for x in found if all(child in scopes for child in x.node.children)]
            entries[c] = [x for x in finite if _scope(x, scopes) == scopes[c]] if len(found) > 1 else finite
            # Dropping a node that had a scope may strand the nodes that counted on it.
            if len(entries[c]) < len(found) and c in scopes:
                settled = (
                    settled
                    and bool(entries[c])
                    and len(finite) == len(entries[c])
                    and not _lost_phi(found, finite)
                )
    vscale, options = typical_vscale(target), {}
    for c, (point, counters) in scopes.items():
        runs = point.place.runs * prod(counter.turns.at(vscale) for counter in counters)
        options[c] = [
            Option(x.node, x.needs, x.price * runs * prod(n.turns.at(vscale) for n in x.bound))
            for x in entries[c]
        ]
    return Problem(
        list(roots),
        options,
        scopes,
        [kept for group in groups if (kept := [c for c in group if c in scopes])],
    )


def _lost_phi(found: list[_Entry], finite: list[_Entry]) -> bool:
    return sum(x.node.op is Phi for x in found) > sum(x.node.op is Phi for x in finite)
