"""Estimates of how often code runs."""

from tilesat.ir.core import Block, Op, Value
from tilesat.ir.dominance import successors_of
from tilesat.ir.linear import VSCALE, Linear, linear_of
from tilesat.ir.types import TYPICAL_VSCALE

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


def branch_loops(order: list[Block]) -> list[tuple[Op | None, list[Block]]]:
    """The loops that `cf` branches form, outermost first: the one branch into each, and its blocks."""
    rank = {block: position for position, block in enumerate(order)}
    predecessors: dict[Block, list[Block]] = {block: [] for block in order}
    for block in order:
        for successor in successors_of(block):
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
