"""A chain of named rules between two equal terms, with the term after each."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

from tilesat.explore.display.answer import Answer
from tilesat.explore.display.blocks import Block, Table, Text
from tilesat.explore.questions.replay import Replay, Rewrite
from tilesat.explore.spelling import Tree, is_all_true, spell, spell_view
from tilesat.explore.subject import Subject
from tilesat.ir.core import Value
from tilesat.rewrites.definition import Rule
from tilesat.rewrites.egraph import Node
from tilesat.rewrites.terms.language import Constructor, Term, Var
from tilesat.rewrites.terms.logical import Contract, Reindex, View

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
        rows = [(link.rule.name + ", backwards" * link.backwards, link.term) for link in self.links]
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


def _plain(op: Constructor, attribute: Any, children: list[Tree]) -> Term:
    """A register is described by what it holds, without empty sums and reindexing in between."""
    while op is View and isinstance(viewed := children[0], Term):
        if viewed.op is Reindex:
            attribute, children = viewed.attribute.window(attribute), [viewed.children[0]]
        elif viewed.op is Contract and not viewed.attribute.depth:
            children = [viewed.children[2]]
        else:
            break
    return Term(op, attribute, tuple(children))


def chain(
    replay: Replay,
    start: int,
    goal: int,
    values: Mapping[Value, Term],
    arrived: Callable[[int], bool] = lambda _: False,
) -> Chain:
    """A subterm that no rule looks into goes by its name. The chain ends once a term has `arrived`."""
    found = list(islice(replay.rewrites(start, goal), _MOST_LINKS + 1))
    rewrites = _straight(start, found[:_MOST_LINKS])
    rewrites = rewrites[: next((n + 1 for n, x in enumerate(rewrites) if arrived(x.term)), None)]
    opened, before = {start}, start
    for rule, backwards, path, after in rewrites:
        for whole, pattern in zip(
            (before, after)[:: -1 if backwards else 1], (rule.left, rule.right), strict=True
        ):
            *above, term = replay.along(whole, path)
            opened.update(above, _matched(replay, pattern, term))
        before = after
    names = {replay.inputs[t]: str(x) for x, t in reversed(list(values.items())) if t in replay.inputs}

    def text(root: int) -> str:
        left = _MOST_SUBTERMS

        def tree(term: int) -> Tree:
            nonlocal left
            op, attribute, children = replay.terms[term]
            plain = not children and is_all_true(Term(op, attribute, ()))
            if term in names and (term not in opened or len(children) < len(op.children)) and not plain:
                return names[term]
            left -= 1
            return _plain(op, attribute, list(map(tree, children))) if left > 0 or plain else "…"

        # While only the value changes, the register that is asked of it goes without saying.
        op, window, children = replay.terms[root]
        return spell(tree(children[0] if op is View and replay.terms[start][:2] == (op, window) else root))

    links = [Link(rewrite.rule, rewrite.backwards, text(rewrite.term)) for rewrite in rewrites]
    return Chain(text(start), links, len(found) <= _MOST_LINKS)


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
    holds = spell_view(subject.window(register, value), subject.notation.names[value])
    return replace(
        found, caption=f"From {subject.notation.names[value]} to the instruction that makes {holds}:"
    )
