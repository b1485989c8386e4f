"""Greedy extraction by shared cost, once for each carried layout, then local search."""

import heapq
from collections import ChainMap, Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from math import inf

from tilesat.ir.core import Value
from tilesat.rewrites.algebra.windows import Layout
from tilesat.rewrites.egraph import Node
from tilesat.rewrites.extract.penalties import penalties
from tilesat.rewrites.extract.problem import Option, Problem
from tilesat.rewrites.extract.scopes import Scope
from tilesat.rewrites.terms.machine import Joined, Last, Phi

Choice = dict[int, Option]
_SHUNNED = 1e15
_MOST_LAYOUTS = 3
_MOST_SWEEPS = 4


@dataclass
class Extraction:
    nodes: dict[int, Node]
    scopes: dict[int, Scope]
    cost: float


def _carries(node: Node) -> bool:
    return node.op is Phi or node.op is Last or node.op is Joined


def _greedy(problem: Problem, users: dict[int, float], shunned: set[int]) -> tuple[Choice, dict[int, float]]:
    """The cheapest node of each class, when each of a class's users pays an equal share of it."""
    choice: Choice = {}
    share: dict[int, float] = {}
    for group in problem.groups:
        if len(group) == 1:
            (c,) = group
            best = inf
            for option in problem.options[c]:
                total = option.cost + (_SHUNNED if id(option) in shunned else 0)
                for child in option.needs:
                    total += share.get(child, inf)
                if total < best:
                    best, choice[c] = total, option
            if best < inf:
                share[c] = best / users[c]
        else:
            _settle(problem, group, users, shunned, choice, share)
    return choice, share


def _settle(
    problem: Problem,
    group: list[int],
    users: dict[int, float],
    shunned: set[int],
    choice: Choice,
    share: dict[int, float],
) -> None:
    """Dijkstra's order among classes that need each other, so that the choice has no cycle."""
    waiting = defaultdict(list)
    ready: list[tuple[float, int, int]] = []

    def offer(c: int, position: int) -> None:
        option = problem.options[c][position]
        absent = next((child for child in option.needs if child not in share), None)
        if absent is not None:
            waiting[absent].append((c, position))
        else:
            total = (
                option.cost
                + (_SHUNNED if id(option) in shunned else 0)
                + sum([share[x] for x in option.needs])
            )
            heapq.heappush(ready, (total, c, position))

    for c in group:
        for position in range(len(problem.options[c])):
            offer(c, position)
    while ready:
        total, c, position = heapq.heappop(ready)
        if c not in share:
            choice[c], share[c] = problem.options[c][position], total / users[c]
            for user in waiting.pop(c, ()):
                if user[0] not in share:
                    offer(*user)


class _Cover:
    """The classes that the roots need under a choice, by reference counts."""

    def __init__(self, roots: Iterable[int], choice: Choice) -> None:
        self.choice, self.references = choice, defaultdict[int, int](int)
        self.cost = self.count(roots, 1)

    def count(self, classes: Iterable[int], change: int) -> float:
        """Adds or drops references. Returns the cost of the classes that this starts or ends."""
        total, pending, references = 0.0, list(classes), self.references
        while pending:
            c = pending.pop()
            references[c] += change
            if references[c] == (change > 0):
                option = self.choice[c]
                total += option.cost
                pending += option.node.children
        return total

    def try_options(self, changes: Choice) -> bool:
        """Counts are not exact around loops, so a change is a proposal until the cover is recounted."""
        old = {c: self.choice[c] for c in changes}
        wanted, dropped = (
            [x for option in side.values() for x in option.node.children] for side in (changes, old)
        )
        added = self.count(wanted, 1) + sum(option.cost for option in changes.values())
        self.count(changes, 1)  # One of these may need another, which must not be freed under its new name.
        freed = self.count(dropped, -1) + sum(option.cost for option in old.values())
        better = added < freed * (1 - 1e-9)
        if better:
            self.choice.update(changes)
        else:
            self.count(dropped, 1)
            self.count(wanted, -1)
        self.count(changes, -1)
        return better

    @property
    def live(self) -> list[int]:
        return [c for c, count in self.references.items() if count]


def _leads_to(choice: Mapping[int, Option], starts: Iterable[int], goal: int, group: set[int]) -> bool:
    pending, seen = [c for c in starts if c in group], set()
    while pending:
        c = pending.pop()
        if c == goal:
            return True
        if c not in seen:
            seen.add(c)
            pending += [child for child in choice[c].needs if child in group]
    return False


def _moves(problem: Problem, cover: _Cover) -> Iterator[Choice]:
    """Each other node of a class; then all the nodes together that would share one new operand."""
    sharing = defaultdict[int, Choice](dict)
    for c in cover.live:
        for option in problem.options[c] if len(problem.options[c]) > 1 else ():
            if option is not cover.choice[c]:
                yield {c: option}
                for child in option.needs:
                    if not cover.references[child]:
                        sharing[child][c] = option
    yield from (changes for changes in sharing.values() if len(changes) > 1)


def _improve(problem: Problem, cover: _Cover) -> _Cover:
    together = {c: members for group in problem.groups for members in [set(group)] for c in group}
    for _ in range(_MOST_SWEEPS):
        trial, changed = _Cover(problem.roots, dict(cover.choice)), False
        for changes in _moves(problem, trial):
            proposed = ChainMap(changes, trial.choice)
            if all(
                trial.references[c] and not _leads_to(proposed, x.needs, c, together[c])
                for c, x in changes.items()
            ):
                changed |= trial.try_options(changes)
        if not changed or (trial := _Cover(problem.roots, trial.choice)).cost >= cover.cost:
            break
        cover = trial
    return cover


def _layout_plans(problem: Problem, users: dict[int, float]) -> list[set[int]]:
    """The options to shun so that each carried value has one layout: its best, its second best, and so on."""
    carried: dict[Value, dict[Layout, list[Option]]] = defaultdict(lambda: defaultdict(list))
    for options in problem.options.values():
        for option in options:
            if _carries(option.node):
                slot, window = option.node.attribute
                carried[slot.result][window.layout].append(option)
    plans: list[set[int]] = [
        set() for _ in range(min(_MOST_LAYOUTS, max(map(len, carried.values()), default=1)))
    ]
    if len(plans) > 1:
        _, share = _greedy(problem, users, set())
        for layouts in carried.values():
            nexts = [{option.node.children[1] for option in options} for options in layouts.values()]
            estimates = [sum(share[c] * users[c] for c in classes) for classes in nexts]
            ranked = [
                options
                for _, options in sorted(zip(estimates, layouts.values(), strict=True), key=lambda x: x[0])
            ]
            for rank, plan in enumerate(plans):
                kept = ranked[rank if rank < len(ranked) else 0]
                plan.update(id(option) for options in ranked if options is not kept for option in options)
    return plans


def _rank(problem: Problem, cover: _Cover) -> tuple[float, float]:
    chosen = [(c, cover.choice[c]) for group in problem.groups for c in group if cover.references[c]]
    return cover.cost + penalties(problem, chosen), cover.cost


def search(problem: Problem) -> Extraction:
    parents = Counter(
        child for options in problem.options.values() for child in {x for o in options for x in o.needs}
    )
    hoped = {c: float(max(1, parents[c])) for c in problem.options}
    covers = []
    for shunned in _layout_plans(problem, hoped):
        first = _Cover(problem.roots, _greedy(problem, hoped, shunned)[0])
        seen = hoped | {c: float(first.references[c]) for c in first.live}
        covers += [first, _Cover(problem.roots, _greedy(problem, seen, shunned)[0])]
    best = _improve(problem, min(covers, key=lambda cover: _rank(problem, cover)))
    return Extraction({c: best.choice[c].node for c in best.live}, problem.scopes, best.cost)
