"""Orders a block so that each part of a split loop is filled just before it runs and stored just after."""

from collections.abc import Iterable

from tilesat.alloc.splitting.footprint import Memory, conflict, footprint
from tilesat.ir.core import Block, Op


def delay_until_needed(block: Block, function: Op) -> None:
    """Writes keep their order. Every other op waits for its first user, or for a write to what it reads."""
    prints = {op: footprint(op) for op in block.ops}
    placed: dict[Op, None] = {}

    def place(ops: Iterable[Op]) -> None:
        pending = list(ops)[::-1]
        while pending:
            op = pending[-1]
            makers = () if op in placed else (value.op for value in prints[op].inputs)
            if missing := [maker for maker in makers if maker and maker in prints and maker not in placed]:
                # Loops go first, so that they do not stretch the lives of other operands.
                pending += sorted(missing[::-1], key=lambda maker: bool(maker.regions))
            else:
                placed[pending.pop()] = None

    def place_last_first(ops: list[Op]) -> None:
        """An op that comes late pulls in its own operands, which keeps each part together."""
        place(sorted(ops, key=position.__getitem__, reverse=True))

    position = {op: number for number, op in enumerate(block.ops)}
    readers: dict[Memory, list[Op]] = {}
    *ops, terminator = block.ops
    for op in ops:
        writes = prints[op].writes
        if writes:
            place(value.op for value in prints[op].inputs if value.op and value.op in prints)
            stale = [read for read in readers if any(conflict(read, write, function) for write in writes)]
            place_last_first([reader for memory in stale for reader in readers.pop(memory)])
            place([op])
        else:
            for memory in prints[op].reads:
                readers.setdefault(memory, []).append(op)
    place(value.op for value in terminator.operands if value.op and value.op in prints)
    place_last_first(ops)
    block.ops = [*placed, terminator]
