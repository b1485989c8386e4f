"""Terms that a rule fires on, found from its left side and its guard alone.

Attributes are drawn by constructor. Draws that meet a guard which few others meet are varied further,
so the search climbs through a rule's guards one by one.
"""

from collections import Counter
from dataclasses import dataclass
from random import Random
from traceback import walk_tb
from typing import Any

from tilesat.fuzz.instances import attributes as draw
from tilesat.fuzz.instances.choices import OWN, Choices, Logical, Misfit, Sort, Tape, fit
from tilesat.fuzz.instances.constructors import DRAWINGS, rank_of
from tilesat.fuzz.instances.instructions import register_sort
from tilesat.ir.errors import TilesatError
from tilesat.ir.linear import ZERO
from tilesat.ir.types import I1, I8, Dim, MemRefType, Strided, VectorType
from tilesat.rewrites.algebra.access import Access, Address
from tilesat.rewrites.algebra.windows import full_lanes
from tilesat.rewrites.definition import UNPRUNED, Rule, Unmet, attribute_variables
from tilesat.rewrites.terms.language import Term, Var, subpatterns
from tilesat.rewrites.terms.logical import ALL, AND, Binary, Box, Offer, Operation, Read, Scalar, Splat, View
from tilesat.rewrites.terms.machine import Store
from tilesat.targets import TARGETS, Target

_FIRES, _MISFIT = "fires", "misfit"
_Niche = tuple[str, str]  # an element type, and how far the draw got
_MOST_DRAWS, _DRAWS_AFTER_FIRING = 60_000, 1_500
_CHANGES = (0.4, 0.15, 0.05)


@dataclass
class Instance:
    """`left` matches the rule's left side, and `bindings` gives its variables' attributes and terms."""

    rule: Rule
    target: Target
    sort: Sort
    left: Term
    hint: Term | None
    bindings: dict[str, Any]
    tape: Tape

    def __repr__(self) -> str:
        return f"{self.left} on {self.target.name}"


def targets_of(rule: Rule) -> list[Target]:
    """A rule that needs what no target has is tried on the richest one, with that added."""
    richest = TARGETS["sme2"]
    able = [target for target in TARGETS.values() if rule.needs <= target.features]
    able = able or [richest._replace(features=richest.features | rule.needs)]
    return able + [target._replace(features=target.features | {UNPRUNED}) for target in able]


class _Filler:
    """Fills a pattern's attributes first, so that a failed guard costs no leaves."""

    def __init__(self, choices: Choices) -> None:
        self.choices, self.bindings, self.sorts = choices, dict[str, Any](), dict[str, Sort]()

    def attributes(self, pattern: Term | Var, sort: Sort) -> None:
        if isinstance(pattern, Var):
            known = self.sorts.setdefault(pattern.name, sort)
            both = isinstance(known, Logical) and isinstance(sort, Logical)
            fit(known[:2] == sort[:2] if both else known == sort)  # type: ignore[index]
            return
        drawing, attribute = DRAWINGS[pattern.op], pattern.attribute
        fit(isinstance(sort, drawing.sort))
        if isinstance(attribute, Var):
            if attribute.name not in self.bindings:
                self.choices.scope = attribute.name
                self.bindings[attribute.name] = drawing.attribute(self.choices, sort)
            attribute = self.bindings[attribute.name]
        elif not pattern.op.attribute:
            attribute = None
        for child, child_sort in zip(pattern.children, drawing.children(attribute, sort), strict=True):
            self.attributes(child, child_sort)

    def offer(self, hint: Term) -> None:
        c, sort = self.choices, self.sorts[hint.children[0].name]
        assert isinstance(sort, Logical)
        c.scope, full = hint.attribute.name, full_lanes(sort.element)
        if c.target.has("sme") and sort.element != I1 and c.chance("offers a tile"):
            self.bindings[c.scope] = draw.tile(c, sort.rank, full)
        else:
            count = draw.lanes(c, sort.element)
            self.bindings[c.scope] = draw.layout(
                c, sort.rank, count._replace(size=min(full, count.size)), "offered "
            )

    def leaf(self, name: str, sort: Sort) -> Term:
        """A term that differs at every index."""
        c = self.choices
        c.scope = name
        if sort is None:
            stored = DRAWINGS[Store].attribute(c, None)
            return Store(stored, self.leaf(name, stored.type), self.leaf(f"{name}_mask", stored.type.of(I1)))
        if isinstance(sort, VectorType):
            window = draw.window(c, 2, sort)
            return View(window, self.leaf(name, Logical(window.element, 2)))
        element, rank, within, small = sort
        if within is not None:
            box = Box(draw.limits(c, rank, within))
            return Binary(AND, box, self.leaf(name, Logical(I1, rank))) if c.chance("any mask") else box
        if element == I1:
            less = Operation("arith.cmpi", I8, I1, "slt")
            return Binary(less, self.leaf(name, Logical(I8, rank)), Splat(Scalar(I8, 40)))
        if small:
            low = Binary(
                Operation.arith("andi", element),
                self.leaf(name, Logical(element, rank)),
                Splat(Scalar(element, 6)),
            )
            return Binary(Operation.arith("ori", element), low, Splat(Scalar(element, 1)))
        memref = c.value(name, MemRefType((None,) * rank, element, Strided((None,) * rank)))
        start = Address(memref, (ZERO,) * rank, draw.START)
        return Read(Access(start, tuple(range(rank)), (None,) * rank, (Dim(8),) * rank), ALL)

    def term(self, pattern: Term | Var) -> Term:
        if isinstance(pattern, Var):
            if pattern.name not in self.bindings:
                self.bindings[pattern.name] = self.leaf(pattern.name, self.sorts[pattern.name])
            leaf: Term = self.bindings[pattern.name]
            return leaf
        attribute = (
            self.bindings[pattern.attribute.name] if isinstance(pattern.attribute, Var) else pattern.attribute
        )
        return Term(pattern.op, attribute, tuple(map(self.term, pattern.children)))


def can_draw(rule: Rule) -> bool:
    known = all(isinstance(part, Var) or part.op in DRAWINGS for part in subpatterns(rule.left))
    hint = rule.given
    return known and (
        hint is None
        or (hint.op is Offer and all(isinstance(x, Var) for x in (hint.attribute, *hint.children)))
    )


class Search:
    """`corpus` holds choices on which the rule fires, for each element type."""

    def __init__(self, rule: Rule, seed: int) -> None:
        self.rule, self.targets = rule, targets_of(rule)
        self._furthest: tuple[list[int], str | None] = ([], None)
        counts, random = Counter[_Niche](), Random(seed)
        tapes: dict[_Niche, list[Tape]] = {}
        seen, left = set[object](), _MOST_DRAWS if can_draw(rule) else 0
        while (left := left - 1) > 0:
            tape = Tape()
            if tapes and random.random() < 0.85:
                (niche,) = random.choices(
                    list(tapes), [(1 + 9 * (x[1] == _FIRES)) / counts[x] for x in tapes]
                )
                tape = _varied(random, random.choice(tapes[niche]), random.choice(_CHANGES))
                if niche[1] == _FIRES and random.random() < 0.4:
                    tape.pop(("", "element"), None)
            filler, sort, outcome = self._attempt(random, tape)
            element = sort.element.name if sort else ""
            counts[niche := (element, outcome)] += 1
            if outcome == _FIRES:
                # Only news is kept, or the easiest kind of firing would crowd the others out.
                before, left = len(seen), min(left, _DRAWS_AFTER_FIRING)
                seen.update(
                    (element, pick) for pick in filler.choices.picked if pick[0] in ("", *rule.inputs)
                )
                if len(seen) == before:
                    continue
            if outcome != _MISFIT:
                tapes.setdefault(niche, []).append(filler.choices.tape)
        self.corpus = [found for (_, outcome), found in tapes.items() if outcome == _FIRES]

    @property
    def obstacle(self) -> str | None:
        """What the last guard that any draw reached needs."""
        return self._furthest[1]

    def _attempt(self, random: Random, tape: Tape) -> tuple[_Filler, Sort, str]:
        c, rule = Choices(random, tape, self.targets), self.rule
        filler, wanted = _Filler(c), DRAWINGS[rule.left.op].sort
        sort: Sort = None
        if wanted is not type(None):
            sort = (
                Logical(c.pick("element", draw.ELEMENTS), rank_of(c))
                if wanted is Logical
                else register_sort(c)
            )
        try:
            filler.attributes(rule.left, sort)
            if rule.given:
                filler.offer(rule.given)
            fires = rule.answers([filler.bindings[name] for name in rule.inputs], c.target)
        except Misfit:
            return filler, sort, _MISFIT
        except Unmet as unmet:
            lines = [line for _, line in walk_tb(unmet.__traceback__)]
            self._furthest = max(self._furthest, (lines, unmet.args[0]))
            return filler, sort, str(lines)
        except TilesatError:  # The rule's function raised, which its check will report.
            return filler, sort, _FIRES
        return filler, sort, _FIRES if fires else "no answer"

    def replay(self, tape: Tape, random: Random) -> Instance | None:
        """The instance of these choices and new ones for the rest, if the rule fires on it."""
        filler, sort, outcome = self._attempt(random, tape)
        if outcome != _FIRES:
            return None
        try:
            left, hint = filler.term(self.rule.left), self.rule.given and filler.term(self.rule.given)
        except Misfit:
            return None
        return Instance(
            self.rule, filler.choices.target, sort, left, hint, filler.bindings, filler.choices.tape
        )

    def instance(self, random: Random) -> Instance:
        """A fresh draw if the rule fires on it, or else one as far from the corpus as the guard allows."""
        if found := self.replay({}, random):
            return found
        while not found:
            parent = random.choice(random.choice(self.corpus))
            nearer = (self.replay(_varied(random, parent, share), random) for share in (*_CHANGES, 0))
            found = next(filter(None, nearer), None)
        for name in attribute_variables(self.rule.left):
            anew = {key: OWN + random.randrange(OWN) for key in found.tape if key[0] == name}
            found = self.replay(found.tape | anew, random) or found
        return found


def _varied(random: Random, tape: Tape, share: float) -> Tape:
    return {key: number for key, number in tape.items() if random.random() >= share}
