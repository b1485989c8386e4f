"""Where each op stands in the skeleton, and how long what a read fetched stays in memory."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

from tilesat.ir import effects
from tilesat.ir.aliasing import may_alias, root_of
from tilesat.ir.builder import constant_integer
from tilesat.ir.core import Block, Op, Value
from tilesat.ir.types import MemRefType
from tilesat.rewrites.algebra.symbols import Place, Point
from tilesat.rewrites.sums import masked_op

_USUAL_TRIPS = 32
_HARMLESS = ("func.return", "vector.yield", "vector.print", "tilesat.sum", "cf.br", "cf.cond_br")
_KEEP_PRIVATE = ("vector.", "arm_sme.", "tilesat.", "memref.load", "memref.store", "memref.reinterpret_cast")


def _trips(loop: Op) -> float:
    bounds = [constant_integer(value) for value in loop.operands[:3]] if loop.name == "scf.for" else [None]
    if None in bounds:
        return _USUAL_TRIPS
    lower, upper, step = (bound or 0 for bound in bounds)
    return min(max(1, -((lower - upper) // max(1, step))), 1 << 20)


def inputs_of(op: Op) -> list[Value]:
    """An op's operands, with those of the op that it masks."""
    return op.operands + masked_op(op).operands if op.name == "vector.mask" else op.operands


class Timeline:
    """A point for the start and the end of each op, the start of each block, and each value."""

    def __init__(self, function: Op) -> None:
        self.starts: dict[Op | Block, Point] = {}
        self.ends: dict[Op, Point] = {}
        self.born: dict[Value, Point] = {}
        self.ops: list[Op] = []
        self.blocks: list[Block] = []
        self._now = 0
        for block in function.blocks():
            self._visit(block, Place())

    def _tick(self, place: Place) -> Point:
        self._now += 1
        return Point(self._now, place)

    def _visit(self, block: Block, place: Place) -> None:
        self.blocks.append(block)
        self.starts[block] = self._tick(place)
        self.born.update(dict.fromkeys(block.args, self.starts[block]))
        for op in block.ops:
            self.ops.append(op)
            self.starts[op] = self._tick(place)
            if op.regions and op.name != "vector.mask":
                repeats = op.name in ("scf.for", "scf.while")
                runs = place.runs * (_trips(op) if repeats else 1)
                for inner in op.blocks():
                    self._visit(inner, Place(place, runs, repeats, place.depth + 1))
            self.ends[op] = self._tick(place)
            self.born.update(dict.fromkeys(op.results, self.ends[op]))


@dataclass
class Lifetimes:
    """`states` says since when each read's memory has been unchanged.

    A read that is still wanted once its memory may have changed has a deadline. One that only the
    changing store itself still wants is among that store's `overwritten` memrefs instead.
    """

    states: dict[Op, Point] = field(default_factory=dict)
    deadlines: dict[Op, Point] = field(default_factory=dict)
    overwritten: dict[Op, set[Value]] = field(default_factory=dict)


def _last_uses(timeline: Timeline, floats: Callable[[Op], bool]) -> dict[Value, int]:
    last: dict[Value, int] = {}
    for op in reversed(timeline.ops):
        time = (
            max((last.get(x, 0) for x in op.results), default=0) if floats(op) else timeline.starts[op].time
        )
        for value in inputs_of(op):
            last[value] = max(time, last.get(value, 0))
    return last


def lifetimes(
    function: Op, timeline: Timeline, floats: Callable[[Op], bool], stores: Callable[[Op], bool]
) -> Lifetimes:
    last, found = _last_uses(timeline, floats), Lifetimes()
    shared = {
        root_of(value)
        for op in timeline.ops
        for value in op.operands[: op.name == "memref.store" if op.name.startswith(_KEEP_PRIVATE) else None]
        if isinstance(value.type, MemRefType)
    }

    @cache
    def written(op: Op) -> frozenset[Value | None]:
        """The roots of the memrefs that an op may change, with None for any that is not private."""
        if op.name.startswith("scf.") or op.name == "vector.mask":
            return frozenset().union(*(written(inner) for block in op.blocks() for inner in block.ops))
        touched = None if op.regions else () if floats(op) or op.name in _HARMLESS else effects(op)
        return frozenset([None] if touched is None else map(root_of, touched and touched.writes))

    @cache
    def clobbers(changed: Value | None, root: Value) -> bool:
        if any(
            x is not None and x.op and x.op.name == "memref.alloca" and x not in shared
            for x in (changed, root)
        ):
            return changed is root
        return changed is None or may_alias(changed, root, function)

    for block in timeline.blocks:
        pending: dict[Value, list[Op]] = {}
        since = timeline.starts[block]
        for op in block.ops:
            inner, now = masked_op(op), timeline.starts[op]
            if floats(op) and inner.operands and isinstance(inner.operands[0].type, MemRefType):
                reads = pending.setdefault(root_of(inner.operands[0]), [])
                found.states[op] = found.states[reads[-1]] if reads else since
                reads.append(op)
            elif changes := written(op):
                since = timeline.ends[op]
                for root, reads in list(pending.items()):
                    reads[:] = [read for read in reads if last.get(read.result, 0) >= now.time]
                    if not reads or any(clobbers(changed, root) for changed in changes):
                        for read in pending.pop(root):
                            if last[read.result] == now.time and stores(op):
                                found.overwritten.setdefault(op, set()).add(masked_op(read).operands[0])
                            else:
                                found.deadlines[read] = now
    return found
