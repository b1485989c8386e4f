"""Chooses how a run of accesses reach their addresses from as few base registers as possible."""

from collections.abc import Sequence
from typing import NamedTuple

from tilesat.emit.lowering.addresses import Mode, only_vscale
from tilesat.ir.linear import ZERO, Linear

_BASES_IN_REACH = 4
_REGISTER_COST = 1.25  # instructions to set up an offset, with its share of saving registers


class Step(NamedTuple):
    """The address is base number `base` plus `offset`. If it `moves`, the sum is one more base."""

    base: int
    offset: Linear
    moves: bool


class Plan(NamedTuple):
    steps: list[Step]
    registers: set[Linear]  # the offsets that must be kept in registers
    last_base: Linear


def _greedy(accesses: Sequence[tuple[Linear, Mode]], budget: int, shared: set[Linear]) -> Plan:
    """Uses up to `budget` register offsets, and moves a base where those and immediates do not reach."""
    bases, steps = [ZERO], []
    offsets: set[Linear] = set()
    moves: set[Linear] = set()
    for position, mode in accesses:
        in_reach = range(len(bases) - 1, max(len(bases) - 1 - _BASES_IN_REACH, -1), -1)
        choices = [(base, position - bases[base]) for base in in_reach]
        free = (
            choice
            for choice in choices
            if mode.takes_immediate(choice[1]) or (choice[1] in offsets and mode.takes_register(choice[1]))
        )
        if (choice := next(free, None)) is not None:
            steps.append(Step(*choice, False))
        elif len(offsets) < budget and mode.takes_register(choices[0][1]):
            offsets.add(choices[0][1])
            steps.append(Step(*choices[0], False))
        else:
            cheap = (
                c for c in choices if only_vscale(c[1]) or c[1] in moves or c[1] in offsets or c[1] in shared
            )
            base, offset = next(cheap, choices[0])
            if not only_vscale(offset):
                moves.add(offset)
            bases.append(position)
            steps.append(Step(base, offset, True))
    return Plan(steps, offsets | moves, bases[-1])


def plan_offsets(
    accesses: Sequence[tuple[Linear, Mode]], trips: int, registers: int, shared: set[Linear]
) -> Plan:
    """The cheapest plan for accesses at these distances from the first base, run `trips` times.

    It aims to add at most `registers` offsets to those that are `shared`."""

    def cost(plan: Plan) -> float:
        added = len(plan.registers - shared)
        return (
            trips * (sum(step.moves for step in plan.steps) + max(added - registers, 0))
            + added * _REGISTER_COST
        )

    best = _greedy(accesses, 0, shared)
    for budget in (1, 3, 7, 15):
        if budget > registers + len(shared) or not any(step.moves for step in best.steps):
            break
        best = min(best, _greedy(accesses, budget, shared), key=cost)
    return best
