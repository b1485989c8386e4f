"""Runs egglog one iteration at a time, and answers its rules' questions in between."""

import re
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO, Any, NamedTuple

from tilesat.rewrites.definition import MOST_OUTPUTS, Phase, Rule, Unmet
from tilesat.rewrites.egraph import EGraph, Firing, Iteration, Node
from tilesat.rewrites.engine import Attributes, Engine, empty_engine
from tilesat.rewrites.program import log_of, logged
from tilesat.rewrites.terms.language import CONSTRUCTORS, MOST_CHILDREN, Term
from tilesat.rewrites.terms.logical import LOGICAL
from tilesat.targets import Target

_QUESTION = re.compile(r"\(Ask ([\d ]+)\)")


class Budget(NamedTuple):
    """When to stop. The defaults grow with the input, and are far above what kernels need."""

    nodes: int | None = None
    iterations: int | None = None


def _numbered(roots: Iterable[Term]) -> dict[Term, int]:
    numbers: dict[Term, int] = {}
    pending = list(roots)[::-1]
    while pending:
        term = pending.pop()
        if term not in numbers:
            numbers[term] = len(numbers)
            pending += term.children
    return numbers


class _Saturation:
    def __init__(self, engine: Engine, rules: tuple[Rule, ...], target: Target, file: IO[str]) -> None:
        self.engine, self.rules, self.target, self.file = engine, rules, target, file
        self.attributes = Attributes(engine.literals.values)
        self.asked: set[str] = set()
        self.refusals: list[tuple[Rule, tuple[Any, ...], str]] = []
        self.iterations: list[Iteration] = []
        self.stranded = False  # whether some class has only replaced nodes

    def load(self, terms: dict[Term, int]) -> None:
        rows = (
            [self.engine.op_numbers[term.op], number, self.attributes(term.attribute)]
            + [terms[child] for child in term.children]
            + [0] * (MOST_CHILDREN - len(term.children))
            for term, number in terms.items()
        )
        self.engine.insert("Row", rows, self.file)
        self.engine.run("(run load 1)")

    def answer(self, question: str, rows: list[list[object]]) -> None:
        asked, _, numbers = question.partition(" ")
        askers, intern = self.engine.askers[int(asked)], self.attributes
        inputs = tuple([intern.values[int(x)] for x in numbers.split()[: len(self.rules[askers[0]].inputs)]])
        for number in askers:
            rule = self.rules[number]
            try:
                answers = rule.answers(inputs, self.target)
            except Unmet as unmet:
                self.refusals.append((rule, inputs, unmet.args[0]))
                continue
            head = [number, numbers.replace(" ", "\t"), len(self.iterations)]
            rows += [head + [*map(intern, answer)] + [0] * (MOST_OUTPUTS - len(answer)) for answer in answers]

    def iterate(self, phase: Phase) -> bool:
        """One iteration. Says whether it changed anything."""
        phases = dict.fromkeys((Phase.SIMPLIFY, phase))
        ask = " ".join(f"(run ask{each:d})" for each in phases)
        listing = self.engine.run(f"(run-schedule {ask}) (print-function Ask {1 << 40}) (run forget 1)")[1]
        fresh = set(_QUESTION.findall(str(listing))) - self.asked
        self.asked |= fresh
        rows: list[list[object]] = []
        for question in sorted(fresh):
            self.answer(question, rows)
        if rows:
            self.engine.insert("Answer", rows, self.file)
        apply = " ".join(f"(run apply{each:d})" for each in phases)
        changed = self.engine.run(f"(run-schedule {apply})")[0].report.updated
        self.iterations.append(Iteration(phase.name.lower(), len(rows)))
        return bool(changed)

    def size(self) -> int:
        sizes = self.engine.run("(print-size)")[0].sizes
        return sum(size for name, size in sizes if name in CONSTRUCTORS)

    def run(self, budget: Budget, terms: int, before_each: Callable[[], object]) -> str:
        most_nodes = 50_000 + 500 * terms if budget.nodes is None else budget.nodes
        most_iterations = 2_000 + 10 * terms if budget.iterations is None else budget.iterations
        for phase in Phase:
            while True:
                if len(self.iterations) >= most_iterations:
                    return f"the budget of {most_iterations} iterations ran out"
                before_each()
                if not self.iterate(phase):
                    break
                if self.size() > most_nodes:
                    return f"the budget of {most_nodes} nodes ran out"
        return "saturated"

    def read(self, terms: dict[Term, int], stop: str) -> EGraph:
        tables, number = self.engine.egglog.freeze().functions, self.engine.egglog.value_to_i64
        values, rules = self.attributes.values, self.rules
        ids: dict[Any, int] = {}
        classes: list[list[Node]] = []
        rows = [(op, row, row.output) for name, op in CONSTRUCTORS.items() for row in tables[name].rows]
        for _, _, output in rows:
            if ids.setdefault(output, len(ids)) == len(classes):
                classes.append([])
        for op, row, output in rows:
            attribute, *children = row.inputs
            classes[ids[output]].append(
                Node(op, values[number(attribute)], tuple([ids[x] for x in children]))
            )
        self.stranded = len({output for _, row, output in rows if not row.subsumed}) < len(classes)
        by_number = {number(row.inputs[0]): ids[row.output] for row in tables["Input"].rows}

        def firings() -> list[Firing]:
            found = []
            names = [logged(rule) for rule in rules]
            for table in dict.fromkeys(map(log_of, rules)):
                for row in tables[table].rows:
                    position, when, *rest = row.inputs
                    attributes, children = names[number(position)]
                    bound = [values[number(x)] for x in rest[: len(attributes)]]
                    bound += [ids[x] for x in rest[len(attributes) :]]
                    named = dict(zip(attributes + children, bound, strict=True))
                    found.append(Firing(rules[number(position)], number(when), named))
            return found

        class_of = {term: by_number[position] for term, position in terms.items()}
        return EGraph(classes, class_of, self.iterations, stop, self.refusals, firings)


def saturate(
    roots: Iterable[Term],
    rules: Iterable[Rule],
    target: Target,
    budget: Budget = Budget(),  # noqa: B008
    keep_all: bool = False,
    history: list[EGraph] | None = None,
) -> EGraph:
    """The e-graph of all that the rules reach. `keep_all` lets replaced terms go on matching.

    `history` is filled with the e-graph as it was before each iteration.
    """
    rules, terms = tuple(rules), _numbered(roots)
    others = {term.op for term in terms}.difference(LOGICAL)  # A function's terms have none.
    with (
        empty_engine(rules, tuple(CONSTRUCTORS.values()) if others else LOGICAL, keep_all) as engine,
        tempfile.TemporaryDirectory(prefix="tilesat-") as folder,
        Path(folder, "rows").open("w") as file,
    ):
        saturation = _Saturation(engine, rules, target, file)
        saturation.load(terms)

        def record() -> None:
            if history is not None:
                history[len(saturation.iterations) :] = [saturation.read(terms, "unfinished")]

        graph = saturation.read(terms, saturation.run(budget, len(terms), record))
    # A merge can make a replaced node and its replacement one node, which no rule matches any more.
    return saturate(terms, rules, target, budget, True, history) if saturation.stranded else graph
