"""The part of an e-graph that extraction may choose from, with each node's weighted cost."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

from tilesat.ir.core import Value
from tilesat.rewrites.algebra.symbols import Counter, Point
from tilesat.rewrites.egraph import EGraph, Node
from tilesat.rewrites.extract.components import strongly_connected
from tilesat.rewrites.extract.scopes import Entry, Scope, entry_of, settle
from tilesat.rewrites.terms.machine import typical_vscale
from tilesat.targets import Target

Costs = Callable[[Node], float | None]  # None for a node that may not be chosen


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


def _turns(counters: Collection[Counter], vscale: int) -> int:
    return prod(counter.turns.at(vscale) for counter in counters) if counters else 1


def problem_of(
    graph: EGraph, roots: Sequence[int], born: Mapping[Value, Point], target: Target, costs: Costs
) -> Problem:
    entries: dict[int, list[Entry]] = {}
    pending = list(roots)
    for c in pending:
        if c not in entries:
            priced = [(node, costs(node)) for node in graph.classes[c]]
            entries[c] = [entry_of(node, price, born) for node, price in priced if price is not None]
            pending += [child for entry in entries[c] for child in entry.node.children]
    edges = {c: [child for entry in found for child in entry.needs] for c, found in entries.items()}
    groups = list(strongly_connected(list(entries), edges))
    scopes = settle(groups, entries)
    vscale, options = typical_vscale(target), {}
    for c, (point, counters) in scopes.items():
        runs = point.place.runs * _turns(counters, vscale)
        options[c] = [Option(x.node, x.needs, x.price * runs * _turns(x.bound, vscale)) for x in entries[c]]
    return Problem(
        list(roots),
        options,
        scopes,
        [kept for group in groups if (kept := [c for c in group if c in scopes])],
    )
