"""Saturation, one iteration or one group of rules at a time."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise

from tilesat.explore.display.answer import Answer
from tilesat.explore.display.blocks import Block, Code, Heading, Table, Text, counted
from tilesat.explore.spelling import plainer, spell
from tilesat.explore.subject import Subject, cost_text
from tilesat.ir.errors import TilesatError
from tilesat.rewrites.definition import Rule, attribute_variables
from tilesat.rewrites.egraph import Firing

_MOST_WORK = 300_000
_EXAMPLES = 2
_MOST_NAMES = 4


class TooLargeError(TilesatError):
    pass


@lru_cache(maxsize=1024)
def _attributes(rule: Rule) -> list[str]:
    return list(attribute_variables(rule.left, rule.right))


def _key(firing: Firing) -> tuple[object, ...]:
    """What a firing keeps from one saturation to the next, in which classes have other numbers."""
    return firing.rule, *map(firing.bindings.get, _attributes(firing.rule))


@dataclass(repr=False)
class Step(Answer):
    """`label` is the iteration's phase, or the group of rules."""

    number: int
    label: str
    before: Subject
    after: Subject
    focus: str = ""  # the only rule or group to show

    @property
    def nodes(self) -> int:
        return self.after.graph.size

    @property
    def added(self) -> int:
        return self.nodes - self.before.graph.size

    @property
    def cost(self) -> float | None:
        """Of the best extraction so far, or None while there is none."""
        return self.after.cost

    @cached_property
    def firings(self) -> dict[Rule, list[Firing]]:
        """The new ones."""
        old, new = Counter(map(_key, self.before.graph.firings)), dict[Rule, list[Firing]]()
        for firing in self.after.graph.firings:
            key = _key(firing)
            old[key] -= 1
            if old[key] < 0:
                new.setdefault(firing.rule, []).append(firing)
        return new

    def summary(self) -> str:
        ranked = sorted(self.firings.items(), key=lambda item: (-len(item[1]), item[0].name))
        names = [rule.name + f" x{len(fired)}" * (len(fired) > 1) for rule, fired in ranked]
        return ", ".join(
            names[:_MOST_NAMES] + [f"{len(names) - _MOST_NAMES} more"] * bool(names[_MOST_NAMES:])
        )

    def _equation(self, firing: Firing) -> str:
        rule = firing.rule
        sides = [self.after.notation.side(side, firing) for side in (rule.left, rule.right)]
        left, right = spell(sides[0]), spell(plainer(sides[1]))
        return f"  {left}\n" + ("  // a hint: this is cheap in some layout" if rule.is_hint else f"= {right}")

    def blocks(self) -> Iterator[Block]:
        sizes = f"{counted(self.added, 'node')} more, {self.nodes:,} in all"
        yield Text(f"Step {self.number} ({self.label}): {sizes}. Best cost: {cost_text(self.cost)}.")
        for rule, fired in self.firings.items():
            if self.focus not in ("", rule.name, rule.group):
                continue
            yield Heading(f"{rule.name}, {counted(len(fired), 'time')}")
            yield Text(rule.why)
            yield Code("\n\n".join(dict.fromkeys(map(self._equation, fired[:_EXAMPLES]))))


@dataclass(repr=False)
class Steps(Answer):
    """A step is found by its number in the table, or by the first firing of a rule or a group."""

    unit: str
    steps: list[Step]

    def __iter__(self) -> Iterator[Step]:
        return iter(self.steps)

    def __getitem__(self, which: int | str) -> Step:
        for step in self.steps:
            if which in (step.number, *(name for rule in step.firings for name in (rule.name, rule.group))):
                return replace(step, focus=which) if isinstance(which, str) else step
        raise TilesatError(
            f"there is no step {which!r}: give a number from 1 to {len(self.steps)}, or a rule that fired"
        )

    def blocks(self) -> Iterator[Block]:
        rows = [
            (step.number, step.label, f"{step.added:+}", step.nodes, cost_text(step.cost), step.summary())
            for step in self.steps
            if step.firings or step.added
        ]
        label = "phase" if self.unit == "iteration" else "group"
        yield Table(("step", label, "added", "nodes", "best cost", "rules that fired"), rows)


def step_through(subject: Subject, by: str) -> Steps:
    """By group, the groups are switched on one after another, in the order of their first firings."""
    graph = subject.graph
    if graph.size * len(graph.iterations) > _MOST_WORK:
        raise TooLargeError(
            f"stepping takes up to {_MOST_WORK:,} nodes times iterations, "
            f"and this e-graph has {graph.size:,} after {len(graph.iterations)}"
        )
    if by == "iteration":
        labels, stages = [iteration.phase for iteration in graph.iterations], subject.history()
    elif by == "group":
        fired = dict.fromkeys(firing.rule for firing in graph.firings)
        labels = list(dict.fromkeys(rule.group for rule in fired))
        stages = [subject.under(x for x in fired if x.group in labels[:n]) for n in range(len(labels))]
    else:
        raise TilesatError(f"steps go by 'iteration' or by 'group', not by {by!r}")
    pairs = zip(labels, pairwise([*stages, subject]), strict=True)
    return Steps(by, [Step(number, label, *pair) for number, (label, pair) in enumerate(pairs, 1)])
