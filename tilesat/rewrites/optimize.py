"""One function's way through the e-graph, with the fallback that makes every valid one compile."""

from dataclasses import dataclass
from functools import cached_property

from tilesat.ir.core import Op, Value
from tilesat.ir.types import VectorType
from tilesat.rewrites.definition import UNPRUNED, Rule
from tilesat.rewrites.egraph import EGraph, Node
from tilesat.rewrites.encode.function import Encoded, encode
from tilesat.rewrites.extract.problem import Costs, Problem, machine_costs, problem_of
from tilesat.rewrites.extract.search import Extraction, search
from tilesat.rewrites.obstacles import Obstacle, obstacles
from tilesat.rewrites.prepare.demotion import demote, demote_between_blocks
from tilesat.rewrites.prepare.expansions import expand
from tilesat.rewrites.saturate import Budget, saturate
from tilesat.rewrites.schedule.skeleton import schedule
from tilesat.rewrites.selection import Settings
from tilesat.rewrites.terms.machine import LoadedSlices, Slices
from tilesat.targets import Target

STOPPED_EARLY = "saturation stopped early"
_MOST_DEMOTIONS = 7
_SPILL = 2  # a store and a load for each slice


@dataclass
class Optimized:
    """`notes` says which fallbacks were needed."""

    encoded: Encoded
    graph: EGraph
    problem: Problem
    notes: list[str]

    @cached_property
    def extraction(self) -> Extraction:
        return search(self.problem)

    @cached_property
    def rules(self) -> list[Rule]:
        """The rules behind the extracted program."""
        return self.graph.rules_behind(list(self.extraction.nodes.values()))

    def schedule(self) -> Op:
        """A new `func.func` of tile-level IR."""
        return schedule(self.encoded, self.graph, self.extraction)

    def with_fewer_tiles(self, settings: Settings) -> "Optimized":
        """The same e-graph, where filling a tile also pays for spilling another."""
        usual = machine_costs(settings.target, settings.costs)

        def cost(node: Node) -> float | None:
            price = usual(node)
            return price and price + _SPILL * (node.op in (Slices, LoadedSlices))

        return priced(self.encoded, self.graph, settings.target, cost, self.notes)


def priced(encoded: Encoded, graph: EGraph, target: Target, costs: Costs, notes: list[str]) -> Optimized:
    roots = [graph.class_of[term] for term in encoded.roots]
    return Optimized(
        encoded, graph, problem_of(graph, roots, encoded.context.timeline.born, target, costs), notes
    )


def saturated(encoded: Encoded, settings: Settings, history: list[EGraph] | None = None) -> EGraph:
    compact = encoded.context.compact
    # The last resort needs few nodes for each op, and must finish.
    budget = Budget(1 << 60, 1 << 60) if compact else settings.budget
    target = settings.target
    if compact or not settings.complete:
        target = target._replace(features=target.features | {UNPRUNED})
    return saturate(encoded.roots, settings.rules, target, budget, history=history)


def _attempt(function: Op, settings: Settings, notes: list[str], compact: bool = False) -> Optimized:
    encoded = encode(function, compact)
    graph = saturated(encoded, settings)
    return priced(encoded, graph, settings.target, machine_costs(settings.target, settings.costs), notes)


def optimize(function: Op, settings: Settings) -> Optimized:
    """Saturates a function, which this changes, until extraction can succeed."""
    notes: list[str] = []
    expand(function, settings.target)
    demote_between_blocks(function)
    if any(
        op.regions and op.name not in ("func.func", "scf.for", "scf.if", "vector.mask")
        for op in function.walk()
    ):
        demote(function, ())
    demoted: set[Obstacle] = set()
    for _ in range(_MOST_DEMOTIONS):
        attempt = _attempt(function, settings, notes)
        if attempt.graph.stop != "saturated":
            notes.append(f"{STOPPED_EARLY}: {attempt.graph.stop}")
        if not attempt.problem.missing:
            return attempt
        if attempt.graph.stop != "saturated":
            break
        tiers = obstacles(attempt.encoded, attempt.graph, attempt.problem, settings.target)
        if not (found := next(filter(None, ([x for x in tier if x not in demoted] for tier in tiers)), None)):
            break
        values = [obstacle.value for obstacle in found]
        notes.append(f"no rule gave a needed view of {_named(values)}, so it goes through the stack")
        demoted.update(found)
        demote(function, set(values), found[0].throughout)
    notes.append("fell back to loops over stack slots for every op, which is slow")
    expand(function, settings.target, compact=True)
    values = [x for op in function.walk() for x in op.results] + function.body.args
    demote(function, {value for value in values if isinstance(value.type, VectorType)})
    attempt = _attempt(function, settings, notes, compact=True)
    if attempt.problem.missing:
        stuck = (
            op
            for op, term in attempt.encoded.stores.items()
            if attempt.graph.class_of[term] in attempt.problem.missing
        )
        raise next(stuck, function).error(
            f"has no form for {settings.target.name} under the rules that are enabled"
        )
    return attempt


def _named(values: list[Value]) -> str:
    places = [f"line {x.op.location.line}" if x.op and x.op.location else repr(x) for x in values]
    return f"the value at {', '.join(list(dict.fromkeys(places))[:4])}"
