"""Level 1: each rule as egglog applies it to drawn terms, with both sides evaluated."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple

import numpy as np

from tilesat.fuzz.evaluation import (
    Evaluator,
    IllFormedError,
    TooLargeError,
    Where,
    World,
    difference,
    evaluate,
    grid,
)
from tilesat.fuzz.evaluation.logical import offsets
from tilesat.fuzz.instances import Instance, Search
from tilesat.fuzz.instances.choices import Logical
from tilesat.fuzz.numbers import Kind, precision, smallest_normal
from tilesat.ir.errors import TilesatError
from tilesat.ir.types import I1
from tilesat.rewrites.algebra.symbols import Measure
from tilesat.rewrites.definition import Rule, attribute_variables
from tilesat.rewrites.egraph import Firing
from tilesat.rewrites.saturate import Budget, saturate
from tilesat.rewrites.terms.language import Term, Var, subpatterns
from tilesat.rewrites.terms.logical import ALL, Read

VSCALES = (1, 2, 1, 2, 4, 2, 1, 8)
KINDS: tuple[Kind, ...] = ("whole", "random", "edges", "whole edges")
_POINTS = 64


class Example(NamedTuple):
    """An instance of a rule's left side, and the world to evaluate it in."""

    instance: Instance
    vscale: int
    kind: Kind
    seed: int


@dataclass
class Counterexample:
    example: Example
    right: Term | None
    message: str

    def __str__(self) -> str:
        instance, vscale, *_ = self.example
        sides = [f"left:  {instance.left}", *([f"right: {self.right}"] if self.right else [])]
        return "\n  ".join([f"on {instance.target.name} at vscale {vscale}, {self.message}", *sides])


def built(pattern: Term | Var, attributes: Mapping[str, Any], terms: Mapping[str, Term]) -> Term:
    if isinstance(pattern, Var):
        return terms[pattern.name]
    attribute = (
        attributes[pattern.attribute.name] if isinstance(pattern.attribute, Var) else pattern.attribute
    )
    return Term(pattern.op, attribute, tuple(built(child, attributes, terms) for child in pattern.children))


def _rights(instances: Sequence[Instance]) -> Iterator[list[Term]]:
    """What egglog makes of each instance, in one iteration. They share a rule and a target."""
    rule, target = instances[0].rule, instances[0].target
    roots = [term for instance in instances for term in (instance.left, instance.hint) if term]
    graph = saturate(roots, [rule], target, Budget(iterations=rule.phase + 1))
    fired: dict[int, list[Firing]] = {}
    for firing in graph.firings:
        fired.setdefault(firing.bindings["this"], []).append(firing)
    names = attribute_variables(rule.left, rule.given)
    for instance in instances:
        here, terms = graph.class_of[instance.left], instance.bindings | {"this": instance.left}
        own = [
            x
            for x in fired.get(here, ())
            if all(x.bindings[name] == instance.bindings[name] for name in names)
        ]
        joined = [x for x in own if rule.is_hint or graph.instantiate(rule.right, x) == here]
        yield [built(rule.right, firing.bindings, terms) for firing in joined]


def _where(example: Example) -> Where | None:
    """Indices near the origin, where limits and seams lie, and some far from it."""
    sort = example.instance.sort
    if not isinstance(sort, Logical):
        return None
    rng, shape = np.random.default_rng(example.seed), (sort.rank, _POINTS)
    return np.where(
        rng.random(shape) < 0.8, rng.integers(0, 5, shape), rng.integers(-3, 20, shape)
    ), sort.element


def _tolerance(rule: Rule, kind: Kind, left: Evaluator, right: Evaluator) -> float | None:
    """None asks for the same bits."""
    if rule.rounding == "same" or (rule.rounding == "regroups" and "ordered" in left.notes):
        return None
    if kind.startswith("whole") and "inexact" not in left.notes | right.notes:
        return 0
    element = min(left.narrowest, right.narrowest, key=precision)
    each = left.reach * 2.0 ** (1 - precision(element)) + smallest_normal(element)
    return (left.roundings + right.roundings) * each


def _licence(rule: Rule, left: Evaluator, right: Evaluator) -> str | None:
    if rule.rounding in ("same", "regroups"):
        if "bf16" in right.notes - left.notes:
            return 'it uses a bf16 instruction, which needs rounding="fast"'
        if "ordered" in left.notes - right.notes and "open" in right.notes:
            return 'it frees the order of an ordered sum, which needs rounding="fast"'
    return None


def _overreads(first: Evaluator, second: Evaluator, left: Term) -> bool:
    """Whether the right side reads what the left neither read nor has a mask that allows."""
    fetched = dict(second.fetched)
    for term in subpatterns(left):
        if isinstance(term, Term) and term.op is Read:
            access, (mask,) = term.attribute, term.children
            if mask is ALL:  # a leaf, which stands for any term
                fetched.pop(access.start.memref, None)
            else:
                points = grid(tuple(extent.at(first.vscale) for extent in access.extents))
                first.load(access.start, offsets(first, access, points), first.at(mask, points, I1))
    return not all(
        np.isin(np.concatenate(addresses), np.concatenate([addresses[0][:0], *first.fetched[memref]])).all()
        for memref, addresses in fetched.items()
    )


def _suitable(kind: Kind, rule: Rule) -> Kind:
    """Sums near the largest float overflow in some orders only."""
    if rule.rounding == "same" or not kind.endswith("edges"):
        return kind
    return "whole" if rule.rounding == "finite" else "whole edges"


def _disagreement(example: Example, right: Term) -> str | None:
    instance, rule = example.instance, example.instance.rule
    world, where = World(example.vscale, example.seed, _suitable(example.kind, rule)), _where(example)
    first, second = Evaluator(world), Evaluator(world)
    want = evaluate(first, instance.left, where)
    try:
        got = evaluate(second, right, where)
    except IllFormedError as error:
        return f"the right side {error.message}"
    tolerance = _tolerance(rule, world.kind, first, second)
    if (found := difference(want, got, tolerance, where)) and "poison" not in first.notes:
        known = (
            f", with {x} = {number}" for x, number in first.unknowns.items() if not isinstance(x, Measure)
        )
        return f"{found}{f' to within {tolerance:.2g}' if tolerance else ''}{''.join(known)}"
    if _overreads(first, second, instance.left):
        return "the right side reads memory that the left side's masks rule out"
    return _licence(rule, first, second)


def counterexamples(examples: Sequence[Example]) -> Iterator[Counterexample | None]:
    """A verdict for each firing on these examples of one rule. Hints have no value, so they only fire."""
    for target in dict.fromkeys(example.instance.target for example in examples):
        batch = [example for example in examples if example.instance.target == target]
        try:
            made = list(_rights([example.instance for example in batch]))
        except TilesatError as error:
            if len(batch) == 1:
                yield Counterexample(batch[0], None, error.message)
            else:
                yield from (verdict for example in batch for verdict in counterexamples([example]))
            continue
        for example, rights in zip(batch, made, strict=True):
            for right in rights:
                try:
                    message = None if example.instance.rule.is_hint else _disagreement(example, right)
                except (IllFormedError, TooLargeError):  # of the left side, so nothing was tested
                    continue
                yield Counterexample(example, right, message) if message else None


def simplest(search: Search, found: Counterexample) -> Counterexample:
    """Takes the first option of every choice for which the rule still fails."""

    def failing(example: Example) -> Counterexample | None:
        worlds = [example._replace(seed=example.seed + n) for n in range(3)]
        return next(filter(None, counterexamples(worlds)), None)

    found = failing(found.example._replace(vscale=1)) or found
    for key in list(found.example.instance.tape) * 2:
        tape = found.example.instance.tape
        if tape.get(key) and (instance := search.replay(tape | {key: 0}, Random(0))):
            found = failing(found.example._replace(instance=instance)) or found
    return failing(found.example._replace(kind="whole")) or found
