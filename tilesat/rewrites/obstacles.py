"""When extraction fails, finds the values that rules could not see through."""

from typing import NamedTuple

from tilesat.ir.core import Value
from tilesat.rewrites.egraph import EGraph
from tilesat.rewrites.encode.function import Encoded
from tilesat.rewrites.extract.problem import Problem
from tilesat.rewrites.sums import dims_of
from tilesat.rewrites.terms.logical import Arg, Carried, Chosen, Final, Hold, Merge, Read, View
from tilesat.rewrites.terms.machine import Joined, Last, Phi
from tilesat.targets import Target


class Obstacle(NamedTuple):
    """A value to move to the stack. A loop's result is stored after the loop, unless `throughout`."""

    value: Value
    throughout: bool = False


def _fits_registers(value: Value, target: Target) -> bool:
    return sum(dim.scalable for dim in dims_of(value)) <= 1 + target.has("sme")


def _missing_views(graph: EGraph, problem: Problem) -> list[tuple[int, int]]:
    """Each needed class that holds a view and has no code, with the class that it is a view of."""
    pending, seen, found = list(problem.missing), set(), []
    for c in pending:
        if c not in seen and c not in problem.options:
            seen.add(c)
            pending += [child for node in graph.classes[c] if node.op.cost for child in node.children]
            found += [(c, node.children[0]) for node in graph.classes[c] if node.op is View]
    return found


def obstacles(encoded: Encoded, graph: EGraph, problem: Problem, target: Target) -> list[list[Obstacle]]:
    """In tiers, from the cheapest to demote to the dearest."""
    sources = encoded.context.sources
    made_by = {graph.class_of[term]: value for term, value in sources.items() if term in graph.class_of}
    plain, results, carried, suspects = tiers = [dict[Obstacle, None]() for _ in range(4)]
    for c, viewed in _missing_views(graph, problem):
        is_passed_on = any(node.op in (Phi, Last, Joined) for node in graph.classes[c])
        for op, attribute, _ in graph.classes[viewed]:
            if op is Arg:
                plain[Obstacle(attribute.value)] = None
            elif op in (Merge, Hold, Read) and viewed in made_by:
                plain[Obstacle(made_by[viewed])] = None
            elif op in (Carried, Final, Chosen):
                (suspects if is_passed_on else carried)[Obstacle(attribute.result, True)] = None
                if op is not Carried and not is_passed_on and _fits_registers(attribute.result, target):
                    results[Obstacle(attribute.result)] = None
    return list(map(list, tiers))
