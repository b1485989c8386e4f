"""Costs that belong to a whole choice of nodes and to no single one: spilled registers, and stalls."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from tilesat.rewrites.algebra.symbols import Place
from tilesat.rewrites.extract.problem import Option, Problem
from tilesat.rewrites.terms.machine import Mopa, Phi

_ACCUMULATORS = 28  # of the 32 vector registers; operands need the rest
_SPILL = 2  # a load and a store
_MOPA_LATENCY = 8  # four issues, at a cost of 2 each


def penalties(problem: Problem, chosen: Sequence[tuple[int, Option]]) -> float:
    """`chosen` lists each class after those that it needs."""
    carried, waits = Counter[Place](), dict[int, int]()
    work, longest = defaultdict[Place, float](float), defaultdict[Place, int](int)
    for c, (node, _, cost) in chosen:
        place = problem.scopes[c].point.place
        work[place] += cost
        if node.op is Phi and node.attribute.window.rows is None:
            carried[place] += 1
        elif node.op is Mopa:  # It waits for the last one on its tile.
            waits[c] = 1 + waits.get(node.children[2], 0)
            longest[place] = max(longest[place], waits[c])
    spills = sum(_SPILL * place.runs * max(0, count - _ACCUMULATORS) for place, count in carried.items())
    stalls = sum(max(0.0, _MOPA_LATENCY * n * place.runs - work[place]) for place, n in longest.items())
    return spills + stalls
