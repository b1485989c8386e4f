"""The cheapest ways to compute a value that differ in their instructions."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from tilesat.explore.display.answer import Answer
from tilesat.explore.display.blocks import Block, Code, Heading, Text, counted
from tilesat.explore.subject import BOUNDARIES, Subject, cost_text, mix_text
from tilesat.ir.errors import TilesatError
from tilesat.rewrites.extract.search import Extraction, search

_FORBIDDEN = 1e14
_TRIES_A_FORM = 8


class Form(NamedTuple):
    """`cost` is the whole function's, with the value made this way. `listing` makes its first register."""

    cost: float
    mix: Counter[str]
    listing: str
    chosen: bool


@dataclass(repr=False)
class Forms(Answer):
    title: str
    forms: list[Form]

    def __getitem__(self, position: int) -> Form:
        return self.forms[position]

    def __len__(self) -> int:
        return len(self.forms)

    def blocks(self) -> Iterator[Block]:
        yield Text(f"{counted(len(self), 'form')} of {self.title}. A listing makes the first register.")
        for number, form in enumerate(self.forms, 1):
            mark = " (extracted)" * form.chosen
            yield Heading(f"{number}. {mix_text(form.mix)}: the function costs {cost_text(form.cost)}{mark}")
            yield Code(form.listing)


def _region(subject: Subject, value: int) -> dict[int, list[str]]:
    """The kind of each option of the classes that may take part in making a value."""
    options, kinds = subject.optimized.problem.options, {}
    pending = [c for c in subject.registers(value) if c in options]
    for c in pending:
        if c not in kinds:
            kinds[c] = [subject.notation.kind(option.node) for option in options[c]]
            pending += [x for option in options[c] if option.node.op not in BOUNDARIES for x in option.needs]
    return kinds


def _without(subject: Subject, region: dict[int, list[str]], banned: frozenset[str]) -> Extraction:
    problem = subject.optimized.problem
    dearer = {
        c: [
            option._replace(cost=_FORBIDDEN) if kind in banned else option
            for option, kind in zip(problem.options[c], kinds, strict=True)
        ]
        for c, kinds in region.items()
    }
    return search(replace(problem, options=problem.options | dearer))


def cheapest_forms(subject: Subject, value: int, k: int) -> Forms:
    """Extracts again and again, each time without one more kind of instruction that a cheap form used."""
    if k < 1:
        raise TilesatError(f"k must be at least 1, not {k}")
    region, found = _region(subject, value), dict[frozenset[tuple[str, int]], Form]()
    frontier = [(frozenset[str](), subject.optimized.extraction)]
    tried = {frontier[0][0]}
    while frontier:
        frontier.sort(key=lambda entry: entry[1].cost)
        banned, extraction = frontier.pop(0)
        nodes = extraction.nodes
        if not (makers := subject.makers(value, nodes)):
            continue
        mix = subject.mix(nodes[c] for c in subject.cone(makers, nodes, lambda _: False))
        form = Form(extraction.cost, mix, subject.listing(makers[0], nodes), chosen=not banned)
        found.setdefault(frozenset(mix.items()), form)
        if len(found) == k:
            break
        for more in (banned | {kind} for kind in reversed(mix)):
            if more not in tried and len(tried) <= _TRIES_A_FORM * k:
                tried.add(more)
                if (other := _without(subject, region, more)).cost < _FORBIDDEN:
                    frontier.append((more, other))
    settings = subject.settings
    title = f"{subject.notation.names[value]} on {settings.target.name}, fp {settings.fp}"
    return Forms(title, sorted(found.values(), key=lambda form: form.cost))
