"""Decides which loops to split, and how."""

from tilesat.alloc.liveness import bits
from tilesat.alloc.splitting.footprint import footprint, load_of
from tilesat.alloc.splitting.grouping import MOST_CARRIED, REGISTERS_A_PART, group, shared_ops
from tilesat.alloc.splitting.motion import delay_until_needed
from tilesat.alloc.splitting.strands import Strand, joined, part_of, strands_of
from tilesat.ir.core import Block, Op, Value, functions

_SPILL_OPS = 2  # a store and a reload


def split_loops(module: Op) -> dict[str, int]:
    """Splits each `scf.for` that carries too much, in place. Returns the loops added to each function."""
    splits = {}
    for function in functions(module):
        blocks = [
            (op, block) for op in function.walk() for block in op.blocks() if any(map(_overfull, block.ops))
        ]
        # Inner loops go first: their parts are what lets an outer loop come apart.
        if added := sum(_split_block(block, owner, function) for owner, block in reversed(blocks)):
            splits[function.attrs["sym_name"]] = added
    return splits


def _overfull(op: Op) -> bool:
    return op.name == "scf.for" and not load_of(*op.results).fits(MOST_CARRIED)


def _split_block(block: Block, owner: Op, function: Op) -> int:
    """Walks backwards, so that the loops which feed a split loop are split in the same way."""
    consumers: dict[Value, int] = {}  # a bit set of positions in the block
    feeds: dict[Value, Op] = {}  # the part that each value starts
    replaced: dict[Value, Value] = {}
    ops: list[Op] = []
    added = 0
    for position, op in reversed(list(enumerate(block.ops))):
        parts = [op]
        fed = {feeds[result] for result in op.results if result in feeds}
        if op.name == "scf.for" and (len(fed) > 1 or _overfull(op)):
            groups = _groups(op, strands_of(op, function), feeds, consumers)
            if len(groups) > 1:
                parts = [part_of(op, joined(strands), replaced) for strands in groups]
                added += len(parts) - 1 if _overfull(op) else 0
        for part in parts if len(parts) > 1 or (op.name == "scf.for" and len(fed) == 1) else ():
            feeds.update((start, part) for start in part.operands[3:] if any(load_of(start)))
        for value in footprint(op).inputs:
            consumers[value] = consumers.get(value, 0) | 1 << position
        ops += reversed(parts)
    if replaced:
        block.ops = ops[::-1]
        owner.substitute(replaced)
        delay_until_needed(block, function)
    return added


def _groups(
    loop: Op, strands: list[Strand], feeds: dict[Value, Op], consumers: dict[Value, int]
) -> list[list[Strand]]:
    def results(strand: Strand) -> list[Value]:
        return [loop.results[position] for position in bits(strand.carried)]

    destinations: dict[Op | None, list[Strand]] = {}
    for strand in strands:
        if any(strand.load):
            part = next((feeds[result] for result in results(strand) if result in feeds), None)
            destinations.setdefault(part, []).append(strand)
    groups = list(destinations.values())
    body = loop.body.ops
    shared = sum(1 << n for n in bits(shared_ops(strands)) if any(load_of(*body[n].results)))
    if not all(joined(members).load.fits(MOST_CARRIED) for members in groups):
        users = dict.fromkeys(strands, 0)
        for strand in strands:
            for result in results(strand):
                users[strand] |= consumers.get(result, 0)
        groups = [part for members in groups for part in group(members, shared, users.__getitem__)]
    groups[0] += [strand for strand in strands if not any(strand.load)]
    return groups if _pays(groups, shared) else [strands]


def _pays(groups: list[list[Strand]], shared: int) -> bool:
    """A spilled tile costs far more than any repeated op. A spilled vector costs two ops for each update."""
    parts = [joined(members) for members in groups]
    whole = joined(parts)
    if whole.load.cells:
        return True
    repeated = sum((part.ops & shared).bit_count() for part in parts) - shared.bit_count()
    updates = max(1, (whole.ops & ~shared).bit_count() // whole.load.registers)
    return repeated <= _SPILL_OPS * updates * max(0, whole.load.registers - REGISTERS_A_PART)
