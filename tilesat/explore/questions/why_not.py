"""Why a sum got no matrix instruction, or a chain did not fuse: the nearest rule, and what it needs."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import product
from types import FrameType
from typing import Any, NamedTuple

from tilesat.explore.display.answer import Answer
from tilesat.explore.display.blocks import Block, Code, Heading, Text
from tilesat.explore.spelling import spell
from tilesat.explore.subject import MATRIX, Subject, mix_text, width_of
from tilesat.rewrites.algebra.windows import Window
from tilesat.rewrites.definition import Phase, Rule, Unmet, attribute_variables, require, some
from tilesat.rewrites.egraph import Node
from tilesat.rewrites.rules._products import fitting
from tilesat.rewrites.selection import select_rules
from tilesat.rewrites.terms.language import Constructor, Term
from tilesat.rewrites.terms.logical import Contract, Offer, Product
from tilesat.rewrites.terms.machine import Mmla, Mopa
from tilesat.targets import Target

Refusal = tuple[Rule, tuple[Any, ...], str]
_OUTBID = "a lower cost: it applied, but extraction found something cheaper"


class Miss(NamedTuple):
    """`rule` is the nearest to applying, and `need` the guard that failed. With no guard to blame, the
    need is that the rule be on, or that its result be cheaper."""

    value: str
    what: str
    term: str
    instead: str
    rule: Rule | None
    need: str


@dataclass(repr=False)
class WhyNot(Answer):
    misses: list[Miss]
    otherwise: str

    def __getitem__(self, position: int) -> Miss:
        return self.misses[position]

    def __len__(self) -> int:
        return len(self.misses)

    def blocks(self) -> Iterator[Block]:
        alike: dict[tuple[Rule | None, str], list[Miss]] = {}
        for miss in self.misses:
            alike.setdefault((miss.rule, miss.need), []).append(miss)
        for miss, *others in alike.values():
            more = f" (likewise {', '.join(other.value for other in others[:8])})" * bool(others)
            yield Heading(f"{miss.value} {miss.what}{more}")
            yield Code(f"{miss.value} = {miss.term}")
            yield Text(f"It became {miss.instead}.")
            if miss.rule:
                yield Text(f"The nearest rule is {miss.rule.name}: {miss.rule.why}")
            yield Text(f"It needs {miss.need}.")
        if not self.misses:
            yield Text(self.otherwise)


def _guards_reached(refusal: Refusal, target: Target) -> int:
    """How far a rule gets, by asking it again and counting its guards."""
    reached = 0

    def count(frame: FrameType, event: str, _: object) -> None:
        nonlocal reached
        reached += event == "call" and frame.f_code in (require.__code__, some.__code__)

    sys.setprofile(count)
    with suppress(Unmet):
        refusal[0].answers(refusal[1], target)
    sys.setprofile(None)
    return reached


def _makes(rule: Rule, ops: Iterable[Constructor]) -> bool:
    return isinstance(rule.right, Term) and rule.right.op in ops


def _breadth(sum_: Node) -> tuple[int, int]:
    product = sum_.attribute
    return width_of(sum_), sum(product.left.varies + product.right.varies) if sum_.op is Contract else 0


class _Inquiry:
    def __init__(self, subject: Subject) -> None:
        self.subject, self.target, self.names = subject, subject.settings.target, subject.notation.names
        self._unrestrained: dict[str, Subject | None] = {}

    def narrowest(self, value: int) -> list[Node]:
        """A value's sums once they have absorbed the extensions and broadcasts, contractions if any."""
        sums = self.subject.sums(value)
        sums = [node for node in sums if node.op is Contract] or sums
        least = min(map(_breadth, sums), default=None)
        return [node for node in sums if _breadth(node) == least]

    def written(self, value: int) -> Term | None:
        term = self.subject.notation.inputs.get(value)
        return term if term and term.op is Contract else None

    def link_before(self, value: int) -> tuple[int | None, int]:
        """The computed contraction that this one adds to, and how many products lie between the two."""
        term, depth = self.written(value), 0
        while term and term.op is Contract:
            if depth and (c := self.subject.graph.class_of[term]) in self.subject.held:
                return c, depth
            term, depth = term.children[2], depth + term.attribute.depth
        return None, depth

    def nearest(self, refusals: Iterable[Refusal]) -> tuple[Rule, str] | None:
        in_order = sorted(refusals, key=lambda refusal: self.subject.settings.rules.index(refusal[0]))
        if not in_order:
            return None
        reach = partial(_guards_reached, target=self.target)
        with ThreadPoolExecutor(1) as apart:  # so that the caller's own profiler stays in place
            rule, _, need = apart.submit(lambda: max(in_order, key=reach)).result()
        return rule, need

    def refusals(self, *sums: Sequence[Node]) -> list[Refusal]:
        """Those that were about one of each list of sums."""
        wanted = [[node.attribute for node in nodes] for nodes in sums]
        return [
            refusal
            for refusal in self.subject.graph.refusals
            if all(any(x in attributes for x in refusal[1]) for attributes in wanted)
        ]

    def unrestrained(self, fp: str) -> Subject | None:
        """With every rule on that the target and this mode allow, if some are off."""
        if fp not in self._unrestrained:
            enabled = self.subject.settings.rules
            rules = select_rules(self.target, fp, enabled)
            other = self.subject.under(rules) if len(rules) > len(enabled) else None
            self._unrestrained[fp] = other if other and other.cost is not None else None
        return self._unrestrained[fp]

    def switched_off(self, value: int, fusing: bool) -> tuple[Rule, str] | None:
        """A rule that is off, and that gives the value what it lacks once all are on."""
        floats = self.subject.notation.type_of(value).element.is_float
        if (other := self.unrestrained("fast" if floats else self.subject.settings.fp)) is None:
            return None
        same = other.graph.class_of[self.subject.notation.inputs[value]]
        made = [node for node in other.own(same) if node.op in MATRIX]
        for rule in reversed(other.graph.rules_behind(made)):
            if rule not in self.subject.settings.rules and (rule.phase == Phase.FUSE or not fusing):
                allowed = rule.applies_to(self.target, self.subject.settings.fp)
                return rule, "to be switched on" if allowed else "--fp fast, since it changes rounding"
        return None

    def outbid(self, value: int) -> tuple[Rule, str] | None:
        registers = self.subject.registers(value)
        for firing in self.subject.graph.firings:
            if _makes(firing.rule, MATRIX) and firing.bindings["this"] in registers:
                return firing.rule, _OUTBID
        return None

    def probed(self, value: int, sums: list[Node]) -> Iterator[Refusal]:
        """What the matrix rules say to each register of a value, whether or not their patterns matched."""
        own = [Mopa if self.target.has("sme") else Mmla]
        windows = dict.fromkeys(self.subject.window(c, value) for c in self.subject.registers(value))
        for rule in self.subject.settings.rules:
            types = attribute_variables(rule.left)
            if _makes(rule, own) and [types.get(name) for name in rule.inputs] == [Window, Product]:
                for inputs in product(windows, (node.attribute for node in sums)):
                    try:
                        rule.answers(inputs, self.target)
                        yield rule, inputs, f"terms that match {rule.left}"
                    except Unmet as unmet:
                        yield rule, inputs, unmet.args[0]

    def no_matrix(self, value: int) -> tuple[Rule | None, str]:
        sums = self.narrowest(value)
        refusals = self.refusals(sums)
        offers = (node for node in self.subject.graph.owners if node.op is Offer)
        offered = any(offer.children == (value,) and offer.attribute.rows for offer in offers)
        # An outer product is only tried on a tile, and a tile is only asked for once it is offered.
        hints = [x for x in refusals if x[0].is_hint and x[0].needs and not offered]
        tried = (x for x in refusals if _makes(x[0], [Contract]))
        return (
            self.outbid(value)
            or self.switched_off(value, fusing=False)
            or self.nearest(hints)
            or self.nearest(self.probed(value, sums) if sums[0].op is Contract else tried)
            or (None, "a sum of products, and a matrix rule that is on")
        )

    def unfused(self, value: int, before: int) -> tuple[Rule | None, str]:
        mine, theirs = self.narrowest(value), self.narrowest(before)
        tried = [x for x in self.refusals(mine, theirs) if x[0].phase == Phase.FUSE]
        for firing in self.subject.graph.firings:
            if firing.rule.phase == Phase.FUSE and firing.bindings["this"] == value:
                nodes: list[Node] = []
                self.subject.graph.instantiate(firing.rule.left, firing, nodes)
                if before in nodes[-1].children:
                    return firing.rule, _OUTBID
        return self.switched_off(value, fusing=True) or self.nearest(tried) or (None, "a rule that fuses it")

    def misses(self, value: int, asked: bool) -> Iterator[Miss]:
        sums, own = self.narrowest(value), self.subject.own(value)
        if not sums:
            return
        term = spell(self.subject.notation.opened(min(sums, key=lambda node: node.attribute.masked)))
        instead = mix_text(self.subject.mix(own))
        if not any(node.op in MATRIX for node in own):
            yield Miss(self.names[value], "got no matrix instruction", term, instead, *self.no_matrix(value))
        before, depth = self.link_before(value)
        if before is not None:
            deepest = max((family.depth for family in fitting(sums[0].attribute, self.target)), default=0)
            if asked or depth < deepest:
                what = f"did not fuse with {self.names[before]}"
                yield Miss(self.names[value], what, term, instead, *self.unfused(value, before))


def why_not(subject: Subject, value: int | None) -> WhyNot:
    """For one value, or for every sum of the function."""
    inquiry = _Inquiry(subject)
    sums = [c for c in (subject.held if value is None else [value]) if subject.sums(c)]
    misses = [miss for c in sums for miss in inquiry.misses(c, asked=value is not None)]
    if not sums:
        return WhyNot([], "There is no contraction or reduction here for a matrix instruction to do.")
    got = subject.mix(node for c in sums for node in subject.own(c) if node.op in MATRIX)
    return WhyNot(misses, f"Nothing was missed: the sums became {mix_text(got)}.")
