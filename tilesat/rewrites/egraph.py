"""A saturated e-graph as plain Python data."""

from collections import defaultdict, deque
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

    def _derivations(self, chosen: set[Node]) -> dict[Node, tuple[Firing, list[Node]]]:
        """For each node, the firing that makes it by way of the fewest instructions that were not chosen.

        Each comes with the nodes that it matched. The input's own nodes have none.
        """
        waiting, unmet = defaultdict[Node, list[int]](list), []
        matched: list[list[Node]] = []
        for position, firing in enumerate(self.firings):
            matched.append([])
            self.instantiate(firing.rule.left, firing, matched[-1])
            unmet.append(len(matched[-1]))
            for node in matched[-1]:
                waiting[node].append(position)
        inputs = [Node(t.op, t.attribute, tuple(self.class_of[x] for x in t.children)) for t in self.class_of]
        queue = deque((node, -1) for node in inputs)
        detours, makers = deque[tuple[Node, int]](), dict[Node, int]()
        while queue or detours:
            node, maker = (queue or detours).popleft()
            if node not in makers:
                makers[node] = maker
                for position in waiting[node]:
                    unmet[position] -= 1
                    made: list[Node] = []
                    if not unmet[position]:
                        self.instantiate(self.firings[position].rule.right, self.firings[position], made)
                    rejected = made and made[-1].op.cost and made[-1] not in chosen
                    (detours if rejected else queue).extend((new, position) for new in made)
        return {node: (self.firings[maker], matched[maker]) for node, maker in makers.items() if maker >= 0}

    def rules_behind(self, nodes: list[Node]) -> list[Rule]:
        """The rules that made these nodes, and the nodes that those matched, back to the input."""
        derivations, used, pending = self._derivations(set(nodes)), dict[Rule, int](), list(nodes)
        while pending:
            if found := derivations.pop(pending.pop(), None):
                (rule, iteration, _), matched = found
                used[rule] = min(iteration, used.get(rule, iteration))
                pending += matched
        return sorted(used, key=lambda rule: (used[rule], rule.name))
