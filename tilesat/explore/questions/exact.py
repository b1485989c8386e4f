"""The cheapest extraction of all, as an integer program for HiGHS."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from math import inf
from time import monotonic

from tilesat.explore.display.answer import Answer
from tilesat.explore.display.blocks import Block, Text
from tilesat.explore.optional import need
from tilesat.explore.subject import Subject, cost_text, mix_text
from tilesat.ir.core import Op
from tilesat.ir.errors import TilesatError
from tilesat.rewrites.extract.components import strongly_connected
from tilesat.rewrites.extract.problem import Option, Problem
from tilesat.rewrites.extract.search import Extraction

_TOLERANCE = 1e-6


class _Program:
    """A variable for each option. A class takes at most one, and must if a taken option uses the class."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.highs = problem, need("highspy").Highs()
        for name, value in dict(output_flag=False, threads=1, mip_rel_gap=_TOLERANCE).items():
            self.highs.setOptionValue(name, value)
        self.options = [(c, option) for c, options in problem.options.items() for option in options]
        self.columns: dict[int, list[int]] = {c: [] for c in problem.options}
        for column, (c, option) in enumerate(self.options):
            self.columns[c].append(column)
            self.highs.addCol(option.cost, 0, 1, 0, [], [])
        count = len(self.options)
        self.highs.changeColsIntegrality(count, list(range(count)), [1] * count)
        roots = set(problem.roots)
        for c, columns in self.columns.items():
            self.highs.addRow(int(c in roots), 1, len(columns), columns, [1] * len(columns))
            for child in dict.fromkeys(x for option in problem.options[c] for x in option.node.children):
                self.implies([n for n in columns if child in self.options[n][1].node.children], child)
        for group in problem.groups:
            self.forbid_cycles(group)

    def at_most(self, these: Sequence[int], those: Sequence[int]) -> None:
        weights = dict.fromkeys(these, 1)
        weights |= {column: weights.get(column, 0) - 1 for column in those}
        weights = {column: weight for column, weight in weights.items() if weight}
        self.highs.addRow(-inf, 0, len(weights), list(weights), list(weights.values()))

    def implies(self, columns: Sequence[int], child: int) -> None:
        self.at_most(columns, self.columns[child])

    def forbid_cycles(self, classes: Sequence[int]) -> None:
        """If any of these classes is taken, one of them must be made without the others."""
        inside = set(classes)
        columns = [column for c in classes for column in self.columns[c]]
        exits = [column for column in columns if inside.isdisjoint(self.options[column][1].needs)]
        for c in classes if len(exits) < len(columns) else ():
            self.at_most(self.columns[c], exits)

    def solve(self, seconds: float) -> tuple[dict[int, Option] | None, float]:
        """The options that the roots need, which may form cycles, and a cost that nothing beats."""
        self.highs.setOptionValue("time_limit", seconds)
        self.highs.run()
        info = self.highs.getInfo()
        if not info.primal_solution_status or info.objective_function_value == inf:
            return None, info.mip_dual_bound
        values = self.highs.getSolution().col_value
        taken = dict(pair for pair, value in zip(self.options, values, strict=True) if value > 0.5)
        needed, pending = {}, list(self.problem.roots)
        for c in pending:
            if c not in needed:
                needed[c] = taken[c]
                pending += taken[c].node.children
        return needed, info.mip_dual_bound


def _cycles(choice: Mapping[int, Option]) -> list[list[int]]:
    groups = strongly_connected(list(choice), {c: option.needs for c, option in choice.items()})
    return [group for group in groups if len(group) > 1 or group[0] in choice[group[0]].needs]


@dataclass(repr=False)
class Exact(Answer):
    """`extraction` is the cheapest that was found, and none costs less than `bound`."""

    subject: Subject
    extraction: Extraction
    bound: float

    @property
    def cost(self) -> float:
        return self.extraction.cost

    @property
    def default_cost(self) -> float:
        return self.subject.optimized.extraction.cost

    @property
    def proved(self) -> bool:
        return self.cost <= self.bound * (1 + 2 * _TOLERANCE)

    @property
    def gap(self) -> float:
        """How much dearer the default extraction is, as a fraction."""
        return max(0, self.default_cost / self.cost - 1) if self.cost else 0

    def function(self) -> Op:
        """The extraction as a tile-level `func.func`."""
        optimized = copy(self.subject.optimized)
        optimized.extraction = self.extraction
        return optimized.schedule()

    def blocks(self) -> Iterator[Block]:
        default = f"The default extraction costs {cost_text(self.default_cost)}"
        better = self.gap > _TOLERANCE
        if self.proved and not better:
            yield Text(f"{default}, and HiGHS proves that nothing in this e-graph is cheaper.")
            return
        best = "the optimum that HiGHS proves" if self.proved else "the best that HiGHS found"
        yield Text(default + f", {self.gap:.2%} above {best}, {cost_text(self.cost)}" * better + ".")
        if not self.proved:
            yield Text(f"The time ran out. No extraction costs less than {cost_text(self.bound)}.")
        old, new = (self.subject.mix(x.values()) for x in (self.subject.chosen, self.extraction.nodes))
        if old != new:
            yield Text(f"HiGHS takes {mix_text(new - old)} in place of {mix_text(old - new)}.")


def optimum(problem: Problem, seconds: float) -> tuple[Extraction | None, float]:
    """The best extraction found in the time, if any, and a cost that none beats.

    It solves without most of the constraints against cycles, and adds those that each solution breaks.
    """
    program, bound = _Program(problem), 0.0
    deadline = monotonic() + seconds
    while (left := deadline - monotonic()) > 0:
        choice, lower = program.solve(left)
        bound = max(bound, lower)
        if choice is None:
            break
        if not (cycles := _cycles(choice)):
            cost = sum(option.cost for option in choice.values())
            return Extraction({c: option.node for c, option in choice.items()}, problem.scopes, cost), bound
        for cycle in cycles:
            program.forbid_cycles(cycle)
    return None, bound


def extract_exactly(subject: Subject, seconds: float) -> Exact:
    if not seconds > 0:
        raise TilesatError(f"the solver needs more than {seconds} seconds")
    default, (found, bound) = subject.optimized.extraction, optimum(subject.optimized.problem, seconds)
    return Exact(subject, found if found and found.cost < default.cost * (1 - _TOLERANCE) else default, bound)
