"""Chooses how a run of accesses reach their addresses with the fewest additions and registers."""

from collections.abc import Sequence
from typing import NamedTuple

from tilesat.emit.lowering.addresses import Mode
from tilesat.ir.linear import VSCALE, ZERO, Linear

_BASES_IN_REACH = 3
_REGISTER_COST = 1.25  # instructions to set up an offset, with its share of saving registers


class Step(NamedTuple):
    """The address is base number `base` plus `move` plus `offset`. A move makes one more base."""

    base: int
    move: Linear
    offset: Linear


class Plan(NamedTuple):
    steps: list[Step]
    registers: set[Linear]  # the offsets that must be kept in registers
    last_base: Linear
    moves: int


def unknown_part(form: Linear) -> Linear:
    """What an ADD or an ADDVL cannot take as an immediate."""
    constant, terms = form
    if terms and terms[0][0] is VSCALE:
        return Linear(0, terms[1:])
    return Linear(0, terms) if constant else form


def is_shifted(form: Linear) -> bool:
    """Whether an ADD takes it as a value that exists anyway, shifted left."""
    if form.constant or len(form.terms) != 1 or form.terms[0][0] is VSCALE:
        return False
    factor = form.terms[0][1]
    return 0 < factor < 1 << 16 and factor & (factor - 1) == 0


def _greedy(accesses: Sequence[tuple[Linear, Mode]], budget: int, frugal: bool) -> Plan:
    """Uses up to `budget` register offsets, and moves a base where those and immediates do not reach.

    A `frugal` plan keeps a base for each known displacement, so that they share their registers."""
    bases, steps = [ZERO], []
    offsets: set[Linear] = set()
    moves: set[Linear] = set()

    def choose(position: Linear, mode: Mode) -> Step:
        distances = []
        for base in range(len(bases) - 1, max(len(bases) - 1 - _BASES_IN_REACH, -1), -1):
            distance = position - bases[base]
            if mode.takes_immediate(distance) or (distance in offsets and mode.takes_register(distance)):
                return Step(base, ZERO, distance)
            distances.append((base, distance, unknown_part(distance)))
        for base, distance, unknown in distances if frugal else ():
            if unknown == ZERO or (unknown in offsets and mode.takes_register(unknown)):
                return Step(base, distance - unknown, unknown)
        base, distance, _ = next((x for x in distances if frugal and x[1] == x[2]), distances[0])
        if len(offsets) < budget and mode.takes_register(distance):
            offsets.add(distance)
            return Step(base, ZERO, distance)
        for near, gap, unknown in distances:
            if unknown == ZERO or gap in moves or gap in offsets or is_shifted(gap):
                return Step(near, gap, ZERO)
        moves.add(distance)
        return Step(base, distance, ZERO)

    for position, mode in accesses:
        steps.append(step := choose(position, mode))
        if step.move != ZERO:
            bases.append(bases[step.base] + step.move)
    return Plan(steps, offsets | moves, bases[-1], len(bases) - 1)


def plan_offsets(
    accesses: Sequence[tuple[Linear, Mode]], trips: int, registers: int, shared: set[Linear]
) -> Plan:
    """The cheapest plan for accesses at these distances from the first base, run `trips` times.

    It aims to add at most `registers` offsets to those that are `shared`."""

    def cost(plan: Plan) -> float:
        added = len(plan.registers - shared)
        return trips * (plan.moves + max(added - registers, 0)) + added * _REGISTER_COST

    best = _greedy(accesses, 0, frugal=True)
    mixed = any(position != unknown_part(position) for position, _ in accesses)
    for budget in (
        (7, 3) if registers + len(shared) >= 7 else (3, 1) if registers + len(shared) >= 3 else (1,)
    ):
        for frugal in (True, False) if mixed else (False,):
            if best.moves:
                best = min(best, _greedy(accesses, budget, frugal), key=cost)
    return best


def bias(accesses: Sequence[tuple[Linear, Mode]]) -> Linear:
    """How far past the first access to put the first base, if only then immediates reach them all."""
    mode = accesses[0][1]
    if all(mode.takes_immediate(position) for position, mode in accesses):
        return ZERO
    ahead = (Linear.of(VSCALE) if mode.scalable else Linear(1)) * (-mode.multiples.start * mode.unit)
    return ahead if all(mode.takes_immediate(position - ahead) for position, mode in accesses) else ZERO
