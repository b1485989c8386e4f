"""Groups strands into parts that fit, so that few of their shared ops are repeated."""

from collections.abc import Callable

from tilesat.alloc.places import CELLS
from tilesat.alloc.splitting.footprint import Load
from tilesat.alloc.splitting.strands import Strand, joined

# Of the 32 vector registers, the rest hold operands.
MOST_CARRIED = Load(CELLS, 28)
REGISTERS_A_PART = 24
_CANDIDATES = 32


def group(strands: list[Strand], shared: int, consumers: Callable[[Strand], int]) -> list[list[Strand]]:
    """`shared` is the bit set of the ops worth sharing. Ties go to strands with the same `consumers`."""
    registers = joined(strands).load.registers
    parts = -(-registers // REGISTERS_A_PART) if registers > MOST_CARRIED.registers else 1
    room = Load(CELLS, max(-(-registers // parts), *(strand.load.registers for strand in strands)))
    waiting, groups = list(strands), []
    while waiting:
        members = [waiting.pop(0)]
        while choice := _next_member(members, waiting[:_CANDIDATES], room, shared, consumers):
            members.append(choice)
            waiting.remove(choice)
        groups.append(members)
    return groups


def _next_member(
    members: list[Strand], waiting: list[Strand], room: Load, shared: int, consumers: Callable[[Strand], int]
) -> Strand | None:
    part = joined(members)
    missing = {strand: strand.ops & shared & ~part.ops for strand in waiting}
    fitting = [strand for strand in waiting if part.load.plus(strand.load).fits(room)]

    def price(strand: Strand) -> tuple[float, bool]:
        """The ops that it brings in, for each strand that they complete and that there is room for."""
        load, served = part.load, 0
        for other in fitting if missing[strand] else ():
            if not missing[other] & ~missing[strand] and (load := load.plus(other.load)).fits(room):
                served += 1
        return missing[strand].bit_count() / max(served, 1), not consumers(strand) & consumers(members[0])

    return min(fitting, key=price, default=None)


def shared_ops(strands: list[Strand]) -> int:
    once = twice = 0
    for strand in strands:
        twice |= once & strand.ops
        once |= strand.ops
    return twice
