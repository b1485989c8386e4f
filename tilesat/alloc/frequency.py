"""Estimates of how often code runs."""

from collections.abc import Sequence

from tilesat.ir.core import Block, Op, Value
from tilesat.ir.linear import VSCALE, Linear, linear_of

TYPICAL_VSCALE = 4
TYPICAL_TRIPS = 64.0


def trips(loop: Op, known: dict[Value, Linear]) -> float:
    if loop.name != "scf.for":
        return TYPICAL_TRIPS
    typical = {VSCALE: Linear(TYPICAL_VSCALE)}
    lower, upper, step = (linear_of(bound, known).substitute(typical) for bound in loop.operands[:3])
    span = upper - lower
    if span.terms or step.terms or step.constant <= 0:
        return TYPICAL_TRIPS
    return max(1, span.constant / step.constant)


def successors(block: Block) -> list[Block]:
    return block.ops[-1].successors if block.ops else []


def dominators_first(region: Sequence[Block]) -> list[Block]:
    """The blocks that can be reached, in reverse postorder."""
    seen, finished = {region[0]}, []
    path = [(region[0], list(successors(region[0])))]
    while path:
        block, pending = path[-1]
        if not pending:
            finished.append(path.pop()[0])
        elif (block := pending.pop()) not in seen:
            seen.add(block)
            path.append((block, list(successors(block))))
    return finished[::-1]


def branch_loops(order: list[Block]) -> list[tuple[Op | None, list[Block]]]:
    """The loops that `cf` branches form, outermost first: the one branch into each, and its blocks."""
    rank = {block: position for position, block in enumerate(order)}
    predecessors: dict[Block, list[Block]] = {block: [] for block in order}
    for block in order:
        for successor in successors(block):
            predecessors[successor].append(block)
    loops = []
    for header in order:
        pending = [block for block in predecessors[header] if rank[block] >= rank[header]]
        if not pending:
            continue
        members = {header: None}
        entries = [block for block in predecessors[header] if rank[block] < rank[header]]
        side_entry = False
        while pending:
            block = pending.pop()
            if rank[block] < rank[header]:
                side_entry = True
            elif block not in members:
                members[block] = None
                pending += predecessors[block]
        loops.append((entries[0].ops[-1] if len(entries) == 1 and not side_entry else None, list(members)))
    return loops
