"""A saturated e-graph as plain Python data."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from tilesat.rewrites.definition import Rule
from tilesat.rewrites.terms.language import Constructor, Term, Var


class Node(NamedTuple):
    op: Constructor
    attribute: Any
    children: tuple[int, ...]


class Firing(NamedTuple):
    """One application of a rule: its variables' attributes and classes, and `this`, the class it joined."""

    rule: Rule
    iteration: int
    bindings: dict[str, Any]


class Iteration(NamedTuple):
    phase: str
    matches: int  # new matches that a rule answered


@dataclass
class EGraph:
    """`classes[c]` lists the nodes of class `c`, and `class_of` gives that of each input term."""

    classes: list[list[Node]]
    class_of: dict[Term, int]
    iterations: list[Iteration]
    stop: str  # "saturated", or the budget that ran out
    refusals: list[tuple[Rule, tuple[Any, ...], str]]  # each failed guard: rule, inputs and what it needs
    read_firings: Callable[[], list[Firing]]

    @property
    def size(self) -> int:
        return sum(map(len, self.classes))

    @cached_property
    def firings(self) -> list[Firing]:
        """In the order in which they became possible."""
        return sorted(self.read_firings(), key=lambda firing: firing.iteration)

    @cached_property
    def owners(self) -> dict[Node, int]:
        return {node: c for c, nodes in enumerate(self.classes) for node in nodes}

    def instantiate(self, pattern: Term | Var, firing: Firing, nodes: list[Node] | None = None) -> int:
        """The class of a side of a firing. Its nodes, children first, are added to `nodes`."""
        if isinstance(pattern, Var):
            return int(firing.bindings[pattern.name])
        attribute = pattern.attribute
        children = tuple(self.instantiate(child, firing, nodes) for child in pattern.children)
        node = Node(
            pattern.op, firing.bindings[attribute.name] if isinstance(attribute, Var) else attribute, children
        )
        if nodes is not None:
            nodes.append(node)
        return self.owners[node]

    def rules_behind(self, nodes: list[Node]) -> list[Rule]:
        """The rules that first made these nodes, and the nodes that those matched, back to the input."""
        inputs = {Node(t.op, t.attribute, tuple(self.class_of[x] for x in t.children)) for t in self.class_of}
        chosen, makers, spare = set(nodes), dict[Node, Firing](), dict[Node, Firing]()
        for firing in self.firings:
            made: list[Node] = []
            self.instantiate(firing.rule.right, firing, made)
            # An instruction that was not chosen may have asked for a view first, but is not why it is needed.
            rejected = made and made[-1].op.cost and made[-1] not in chosen
            for node in made:
                (spare if rejected else makers).setdefault(node, firing)
        makers = spare | makers
        used: dict[Rule, int] = {}
        pending, seen = list(nodes), inputs
        while pending:
            node = pending.pop()
            if node not in seen and node in makers:
                seen.add(node)
                rule, iteration, _ = makers[node]
                used[rule] = min(iteration, used.get(rule, iteration))
                self.instantiate(rule.left, makers[node], pending)
        return sorted(used, key=lambda rule: (used[rule], rule.name))
