"""A chain of named rules between two equal terms, with the term after each."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from tilesat.explore.display.answer import Answer
from tilesat.explore.display.blocks import Block, Table, Text
from tilesat.explore.questions.replay import Replay, Rewrite
from tilesat.explore.spelling import Tree, is_all_true, plainer, spell, spell_view
from tilesat.explore.subject import Subject
from tilesat.ir.core import Value
from tilesat.rewrites.definition import Rule
from tilesat.rewrites.egraph import Node
from tilesat.rewrites.terms.language import Term, Var
from tilesat.rewrites.terms.logical import Contract, Reduce, Splat, View

_SAME = "// the same, but for bookkeeping"
_SUMS = (Contract, Reduce)
_MOST_LINKS = 200
_MOST_SUBTERMS = 80
_ROUNDING = {"regroups": "may regroup a sum", "fast": "changes rounding", "finite": "changes rounding"}


class Link(NamedTuple):
    rule: Rule
    backwards: bool
    term: str


@dataclass(repr=False)
class Chain(Answer):
    """`complete` is false when a very long chain was cut short."""

    start: str
    links: list[Link]
    complete: bool = True
    caption: str = ""

    @property
    def rules(self) -> list[str]:
        return [link.rule.name for link in self.links]

    def blocks(self) -> Iterator[Block]:
        yield from [Text(self.caption)] if self.caption else []
        rows = [
            (link.rule.name + ", backwards" * link.backwards, link.term if link.term != before else _SAME)
            for before, link in zip([self.start, *(x.term for x in self.links)], self.links, strict=False)
        ]
        yield Table(("rule", "term"), [("", self.start), *rows], code="term")
        if not self.complete:
            yield Text(f"The chain goes on beyond these {len(self.links)} steps.")
        reasons: dict[str, list[str]] = {}
        for rule in dict.fromkeys(link.rule for link in self.links):
            note = f" With floats it {_ROUNDING[rule.rounding]}." if rule.rounding in _ROUNDING else ""
            reasons.setdefault(rule.why + note, []).append(rule.name)
        yield from (Text(f"{', '.join(names)}: {why}") for why, names in reasons.items())


def _straight(start: int, rewrites: list[Rewrite]) -> list[Rewrite]:
    """Without the detours that come back to an earlier term."""
    last = {term: n for n, term in enumerate([start, *(rewrite.term for rewrite in rewrites)])}
    kept, position = [], last[start]
    while position < len(rewrites):
        kept.append(rewrites[position])
        position = last[kept[-1].term]
    return kept


def _matched(replay: Replay, pattern: Term | Var, term: int) -> Iterator[int]:
    if isinstance(pattern, Term):
        yield term
        for inner, child in zip(pattern.children, replay.terms[term].children, strict=False):
            yield from _matched(replay, inner, child)


def _touched(replay: Replay, before: int, step: Rewrite) -> Iterator[int]:
    """The subterms that a step goes through, matches or makes."""
    left, right = (step.term, before) if step.backwards else (before, step.term)
    for whole, pattern in ((left, step.rule.left), (right, step.rule.right)):
        *above, term = replay.along(whole, step.path)
        yield from (*above, *_matched(replay, pattern, term))


def chain(
    replay: Replay,
    start: int,
    goal: int,
    values: Mapping[Value, Term],
    arrived: Callable[[int], bool] = lambda _: False,
) -> Chain:
    """The chain ends once a term has `arrived`.

    A subterm that no rule looks into goes by its name, and so does a sum that the steps nearby leave alone.
    """
    found = list(islice(replay.rewrites(start, goal), _MOST_LINKS + 1))
    rewrites = _straight(start, found[:_MOST_LINKS])
    rewrites = rewrites[: next((n + 1 for n, x in enumerate(rewrites) if arrived(x.term)), None)]
    terms = [start, *(rewrite.term for rewrite in rewrites)]
    touched = [set(_touched(replay, before, step)) for before, step in zip(terms, rewrites, strict=False)]
    opened = set().union(*touched)
    given = [(str(value), replay.inputs[term]) for value, term in values.items() if term in replay.inputs]
    names = {term: name for name, term in reversed(given)}
    sums = {replay.find(term): name for name, term in reversed(given) if replay.terms[term].op in _SUMS}

    def text(position: int) -> str:
        root, left = terms[position], _MOST_SUBTERMS
        near = set().union(*touched[max(0, position - 1) : position + 1])

        def tree(term: int) -> Tree:
            nonlocal left
            op, attribute, children = replay.terms[term]
            plain = op is Splat or (not children and is_all_true(Term(op, attribute, ())))
            if term in names and (term not in opened or len(children) < len(op.children)) and not plain:
                return names[term]
            if op in _SUMS and term not in near and term != root and replay.find(term) in sums:
                return sums[replay.find(term)]
            left -= 1
            return Term(op, attribute, tuple(map(tree, children))) if left > 0 or plain else "…"

        # While only the value changes, the register that is asked of it goes without saying.
        op, window, children = replay.terms[root]
        unchanged = op is View and replay.terms[start][:2] == (op, window)
        return spell(plainer(tree(children[0] if unchanged else root)))

    links = [Link(step.rule, step.backwards, text(n)) for n, step in enumerate(rewrites, 1)]
    return Chain(text(0), links, len(found) <= _MOST_LINKS)


def derivation(subject: Subject, value: int) -> Chain:
    """From a value as the kernel wrote it to the instruction that makes its first register."""
    values, replay = subject.optimized.encoded.context.terms, Replay(subject.graph)
    register = subject.makers(value)[0]
    written = next(values[x] for x, c in subject.notation.values.items() if c == value)
    start = replay.add(Node(View, subject.window(register, value), (replay.add_input(written),)))
    instruction = subject.chosen[register]

    def goals() -> list[int]:
        return [x for x in replay.instances[instruction] if replay.find(x) == replay.find(start)]

    goal = goals()[0] if replay.run(goals) else start
    found = chain(replay, start, goal, values, lambda term: replay.nodes[term] == instruction)
    name = subject.notation.names[value]
    caption = f"From {name} to the instruction that makes {spell_view(replay.terms[start].attribute, name)}:"
    texts = [found.start, *(link.term for link in found.links)]
    visible = [link for link, before in zip(found.links, texts, strict=False) if link.term != before]
    return replace(found, links=visible, caption=caption)
