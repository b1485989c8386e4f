"""Proofs, which egglog does not keep: its firings are replayed on whole terms, noting why classes merge."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from tilesat.rewrites.definition import Rule
from tilesat.rewrites.egraph import EGraph, Firing, Node
from tilesat.rewrites.terms.language import Term, Var
from tilesat.rewrites.terms.logical import Carried, Chosen, Final

Bindings = dict[str, int]
Path = tuple[int, ...]  # positions of children, from the root down
_OPAQUE = (Carried, Final, Chosen)  # A loop's term holds itself, so proofs do not look inside.


class Rewrite(NamedTuple):
    """`term` is the whole term once the rule has been used at `path`."""

    rule: Rule
    backwards: bool
    path: Path
    term: int


class _Reason(NamedTuple):
    rule: Rule
    left: int


class Replay:
    """Terms are numbers. `terms` has each one's children as terms, and `nodes` has them as final classes."""

    def __init__(self, graph: EGraph) -> None:
        self.graph = graph
        self.terms: list[Node] = []
        self.nodes: list[Node] = []
        self.inputs: dict[Term, int] = {}
        self.instances = defaultdict[Node, list[int]](list)
        self._numbers: dict[Node, int] = {}
        self._classes: list[int] = []
        self._leaders: list[int] = []
        # A spanning tree of each class. An edge with no reason joins terms whose children are equal.
        self._edges = defaultdict[int, dict[int, _Reason | None]](dict)

    def add(self, term: Node, node: Node | None = None) -> int:
        if term not in self._numbers:
            node = node or term._replace(children=tuple(self._classes[x] for x in term.children))
            number = self._numbers[term] = len(self.terms)
            self.terms.append(term)
            self.nodes.append(node)
            self._classes.append(self.graph.owners[node])
            self._leaders.append(number)
            self.instances[node].append(number)
        return self._numbers[term]

    def add_input(self, root: Term) -> int:
        pending = [root]
        while pending:
            term = pending[-1]
            children = () if term.op in _OPAQUE else term.children
            if absent := [child for child in children if child not in self.inputs]:
                pending += absent
                continue
            node = Node(term.op, term.attribute, tuple(self.graph.class_of[x] for x in term.children))
            whole = node._replace(children=tuple(self.inputs[child] for child in children))
            self.inputs[pending.pop()] = self.add(whole, node)
        return self.inputs[root]

    def find(self, term: int) -> int:
        leaders = self._leaders
        while leaders[term] != term:
            leaders[term] = term = leaders[leaders[term]]
        return term

    def _merge(self, first: int, second: int, reason: _Reason | None) -> bool:
        if self.find(first) == self.find(second):
            return False
        self._leaders[self.find(second)] = self.find(first)
        self._edges[first][second] = self._edges[second][first] = reason
        return True

    def _close(self) -> None:
        changed = True
        while changed:
            changed = False
            for terms in self.instances.values():
                seen: dict[tuple[int, ...], int] = {}
                for term in terms if len(terms) > 1 else ():
                    twin = seen.setdefault(tuple(map(self.find, self.terms[term].children)), term)
                    changed |= self._merge(twin, term, None)

    def _match(self, pattern: Term | Var, firing: Firing, term: int, bound: Bindings) -> Bindings | None:
        """Binds the pattern's variables so that it is equal to the term, as far as is known yet."""
        if isinstance(pattern, Var):
            same = self.find(bound.get(pattern.name, term)) == self.find(term)
            fits = same and self._classes[term] == firing.bindings[pattern.name]
            return {pattern.name: term} | bound if fits else None
        nodes: list[Node] = []
        self.graph.instantiate(pattern, firing, nodes)
        for other in self.instances.get(nodes[-1], ()):
            children = self.terms[other].children
            if self.find(other) == self.find(term) and len(children) == len(pattern.children):
                found: Bindings | None = bound
                for inner, child in zip(pattern.children, children, strict=True):
                    found = None if found is None else self._match(inner, firing, child, found)
                if found is not None:
                    return found
        return None

    def _build(self, pattern: Term | Var, firing: Firing, bound: Bindings) -> int:
        if isinstance(pattern, Var):
            return bound[pattern.name]
        attribute = pattern.attribute
        attribute = firing.bindings[attribute.name] if isinstance(attribute, Var) else attribute
        return self.add(
            Node(pattern.op, attribute, tuple(self._build(x, firing, bound) for x in pattern.children))
        )

    def run(self, done: Callable[[], object]) -> bool:
        """Replays the firings that match the terms so far, round after round, until `done`."""
        tops = []
        for firing in self.graph.firings:
            if not firing.rule.is_hint:
                nodes: list[Node] = []
                self.graph.instantiate(firing.rule.left, firing, nodes)
                tops.append((firing, nodes[-1]))
        used: set[tuple[int, int]] = set()
        for _ in range(len(self.graph.iterations) + 1):
            for position, (firing, top) in enumerate(tops):
                for term in list(self.instances.get(top, ())):
                    key, rule = (position, self.find(term)), firing.rule
                    if key not in used and (bound := self._match(rule.left, firing, term, {})) is not None:
                        used.add(key)
                        left = self._build(rule.left, firing, bound)
                        right = self._build(rule.right, firing, bound | {"this": left})
                        self._merge(left, right, _Reason(rule, left))
            self._close()
            if done():
                return True
        return False

    def _route(self, start: int, goal: int) -> list[int]:
        previous, pending = {goal: goal}, [goal]
        for here in pending:
            pending += (fresh := [there for there in self._edges[here] if there not in previous])
            previous |= dict.fromkeys(fresh, here)
        route = [start]
        while route[-1] != goal:
            route.append(previous[route[-1]])
        return route

    def along(self, term: int, path: Path) -> list[int]:
        """The term, and each subterm down the path."""
        found = [term]
        for position in path:
            found.append(self.terms[found[-1]].children[position])
        return found

    def _replaced(self, whole: int, path: Path, new: int) -> int:
        for parent, position in reversed(list(zip(self.along(whole, path), path, strict=False))):
            children = list(self.terms[parent].children)
            children[position] = new
            new = self.add(self.terms[parent]._replace(children=tuple(children)))
        return new

    def rewrites(self, start: int, goal: int) -> Iterator[Rewrite]:
        """From one term to an equal one, a rule at a time."""
        whole, pending = start, [(Path(), start, goal)]
        while pending:
            path, here, there = pending.pop()
            if there not in self._edges[here]:
                pending += reversed([(path, *pair) for pair in pairwise(self._route(here, there))])
            elif reason := self._edges[here][there]:
                whole = self._replaced(whole, path, there)
                yield Rewrite(reason.rule, reason.left != here, path, whole)
            else:
                pairs = enumerate(zip(self.terms[here].children, self.terms[there].children, strict=True))
                pending += reversed([((*path, n), x, y) for n, (x, y) in pairs if x != y])
