"""Level 2: the members of each class of an e-graph agree, and any extraction agrees with the input."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from random import Random

from tilesat import emit
from tilesat.alloc import allocate
from tilesat.compiler import Compiled
from tilesat.fuzz.compiling import Setup, compiled, references_of
from tilesat.fuzz.evaluation import Evaluator, IllFormedError, TooLargeError, World, difference, evaluate
from tilesat.fuzz.evaluation.world import AT_POINTS
from tilesat.fuzz.faults import Fault
from tilesat.fuzz.firings import built
from tilesat.fuzz.programs import Program
from tilesat.ir import verify
from tilesat.ir.core import Op, functions
from tilesat.rewrites.definition import Rule, child_variables
from tilesat.rewrites.egraph import EGraph, Node
from tilesat.rewrites.extract.problem import problem_of
from tilesat.rewrites.optimize import Optimized
from tilesat.rewrites.terms.language import Term
from tilesat.rewrites.terms.logical import Carried, Offer

_EXTRACTIONS = 2
_MOST_CLASSES = 400


def _representatives(graph: EGraph) -> dict[int, Term]:
    """A shallow term for each class, logical where it can be. Only a loop's next value closes a cycle."""
    terms: dict[int, Term] = {}
    chosen: dict[int, Node] = {}
    for machine in (False, True):
        waiting = defaultdict[int, list[tuple[int, Node]]](list)
        pending = [(c, x) for c, nodes in enumerate(graph.classes) for x in nodes if machine or not x.op.cost]
        pending.sort(key=lambda entry: len(entry[1].children))
        for c, node in pending:
            needs = node.children[:1] if node.op is Carried else node.children
            if (absent := next((child for child in needs if child not in terms), None)) is not None:
                waiting[absent].append((c, node))
            elif c not in terms:
                terms[c], chosen[c] = Term(node.op, node.attribute, ()), node
                pending += waiting.pop(c, ())
    for c, node in chosen.items():
        terms[c].children = tuple(terms[child] for child in node.children)
    return terms


class _Values:
    """Compares terms in one world. Logical ones are compared where some register has wanted them."""

    def __init__(self, graph: EGraph, program: Program, vscale: int) -> None:
        self.graph, self.terms, self.whole = graph, _representatives(graph), program.whole
        self.evaluator = Evaluator(World(vscale, program.seed, "whole" if program.whole else "edges"))

    def in_order(self, classes: list[int]) -> list[int]:
        return sorted(classes, key=lambda c: self.terms[c].op in AT_POINTS)

    def differs(self, c: int, first: Term, second: Term) -> str | None:
        evaluator, where = self.evaluator, self.evaluator.asked.get(self.terms[c])
        if first.op is Offer or (first.op in AT_POINTS and where is None):
            return None
        evaluator.work = 0
        try:
            want, got = [evaluate(evaluator, term, where) for term in (first, second)]
        except IllFormedError as error:
            # A splat has any rank, so its class holds logical terms of several.
            return None if first.op in AT_POINTS else f"a term {error.message}"
        except TooLargeError:
            return None
        return (
            None
            if self.whole and "inexact" in evaluator.notes
            else difference(want, got, 0 if self.whole else None, where)
        )

    def wrong_members(self, random: Random) -> Iterator[str]:
        shared = [c for c, nodes in enumerate(self.graph.classes) if len(nodes) > 1]
        for c in self.in_order(sorted(random.sample(shared, min(len(shared), _MOST_CLASSES)))):
            for op, attribute, children in self.graph.classes[c]:
                member = Term(op, attribute, tuple(self.terms[child] for child in children))
                if found := self.differs(c, self.terms[c], member):
                    yield f"a {op} differs from the {self.terms[c].op} in its class: {found}"

    def firings(self, only: Rule | None = None) -> Iterator[tuple[Rule, str | None]]:
        """Each rule's firings, and how their sides differ."""
        for c in self.in_order(list(dict.fromkeys(self.graph.class_of.values()))):
            self.differs(c, self.terms[c], self.terms[c])
        for rule, _, bindings in self.graph.firings:
            if only in (None, rule):
                terms = {name: self.terms[bindings[name]] for name in child_variables(rule.left)}
                left = built(rule.left, bindings, terms)
                right = left if rule.is_hint else built(rule.right, bindings, terms | {"this": left})
                yield rule, self.differs(bindings["this"], left, right)


def firing_verdicts(
    program: Program, setup: Setup, only: Rule | None = None
) -> Iterator[tuple[Rule, str | None]]:
    """For each firing behind a program's e-graphs, its rule and how its sides differ, if they do."""
    for function in compiled(program, setup).functions:
        for case in program.cases:
            yield from _Values(function.graph, program, case.vscale).firings(only)


def _repriced(function: Optimized, result: Compiled, random: Random) -> Optimized:
    weights = defaultdict[object, float](lambda: 30 ** random.random())

    def cost(node: Node) -> float | None:
        return weights[node.op] * 10 ** random.random() if node.op.cost else None

    born = function.encoded.context.timeline.born
    return replace(
        function,
        problem=problem_of(function.graph, function.problem.roots, born, result.settings.target, cost),
    )


def _extracted(result: Compiled, random: Random) -> Op:
    module = result.tiled.clone()
    for function, optimized in zip(functions(module), result.functions, strict=True):
        scheduled = _repriced(optimized, result, random).schedule()
        function.regions, function.attrs = scheduled.regions, scheduled.attrs
    allocate(module, result.settings.target)
    verify(lowered := emit.lower(module, result.settings.target, result.triple))
    return lowered


def graph_fault(program: Program, setup: Setup) -> Fault | None:
    references, random = references_of(program), Random(program.seed)
    try:
        result = compiled(program, setup)
        for function in result.functions:
            values = _Values(function.graph, program, min(2, program.cases[0].vscale))
            if found := next(values.wrong_members(Random(program.seed)), None):
                return Fault("wrong class", found)
        for _ in range(_EXTRACTIONS):
            module = _extracted(result, random)
            for reference in references:
                if found := reference.simulated(module):
                    return Fault("wrong extraction", f"under random costs, {found}", reference.case)
    except Exception as error:
        return Fault.of(error)
    return None
