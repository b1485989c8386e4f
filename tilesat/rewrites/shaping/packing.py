"""Copies operands whose lanes are apart in memory into panels, ahead of the loop that reads them.

A panel is bounded, so the depth is cut into chunks. Where the loop around reads the same operand on
each turn, it is packed once for all of them.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cache, cached_property
from math import prod
from typing import NamedTuple

from tilesat.ir.code import Code, Forms, at_most
from tilesat.ir.core import Block, Op, Value
from tilesat.ir.editing import defined_in, rewrite, uses_in
from tilesat.ir.linear import Linear
from tilesat.ir.types import MAX_VSCALE, VectorType
from tilesat.rewrites.shaping.access import Access
from tilesat.rewrites.shaping.accumulators import RoundTrip, round_trips
from tilesat.rewrites.shaping.chunks import Chunks, Packed
from tilesat.rewrites.shaping.demand import Demand
from tilesat.rewrites.shaping.loops import bounds_of, is_counted, is_reduction
from tilesat.rewrites.shaping.machine import packed_depth
from tilesat.rewrites.shaping.memory import traffic_of
from tilesat.rewrites.shaping.overlap import Overlap
from tilesat.rewrites.shaping.panels import PANEL_BYTES, PANEL_DEPTH, Layout
from tilesat.rewrites.shaping.scratch import Scratch
from tilesat.rewrites.shaping.streams import Sip, Stream, streams_of
from tilesat.targets import Target

_MOST_PANELS = 4
_MOST_PARKED_BYTES = 64 << 10  # All of ZA at the longest vector length.


class _Plan(NamedTuple):
    """`homes` has, where all have one, the memory that each carried value comes from and goes back to."""

    loop: Op
    parent: Op
    operands: list[Packed]
    depth: int
    homes: list[RoundTrip]


class _Planner:
    def __init__(self, function: Op, overlap: Overlap, target: Target) -> None:
        self.function, self.overlap, self.target = function, overlap, target
        self.known: Forms = {}
        self.defined_in = cache(defined_in)
        self.traffic = cache(lambda op: traffic_of([op]))

    @cached_property
    def demand(self) -> Demand:
        return Demand(self.function, self.known)

    @cached_property
    def uses(self) -> Counter[Value]:
        return uses_in(self.function)

    def plan(self, loop: Op, parent: Op, around: list[Op]) -> _Plan | None:
        lower, upper, step = bounds_of(loop, self.known)
        if step.terms or not 0 < step.constant <= PANEL_DEPTH:
            return None
        length = upper - lower
        turns = PANEL_DEPTH // step.constant
        turns = turns if length.terms else min(turns, -(-length.constant // step.constant))
        depth = turns * step.constant
        streams = streams_of(loop, step.constant, defined_in(loop), self.known)
        operands = [x for pair in streams.items() if (x := self.worth_packing(*pair, loop, parent, depth))]
        if not operands:
            return None
        return _Plan(loop, parent, operands[:_MOST_PANELS], depth, self.homes(loop, around))

    def worth_packing(
        self, stream: Stream, sips: list[Sip], loop: Op, parent: Op, depth: int
    ) -> Packed | None:
        source, element, deep = stream.source, sips[0].access.element, sips[0].depth
        packed = packed_depth(element, deep, self.target)
        strides = [source.memref.memref.strides[axis or 0] for axis in source.axes]
        is_gathered = stream.lanes.scalable and strides[0] != 1
        if strides[0] == deep and (deep == 1 or strides[1] == 1):
            return None  # It is a panel already.
        if not (is_gathered or packed > 1):
            return None
        if self.traffic(loop).may_change(source.memref, self.overlap):
            return None
        bounds = bounds_of(loop, self.known)
        is_reused = (
            is_counted(parent)
            and self.defined_in(parent).isdisjoint(
                [*stream.values, *(x for bound in bounds for x in bound.symbols)]
            )
            and not self.traffic(parent).may_change(source.memref, self.overlap)
        )
        layout = Layout.packing(source, element, stream.lanes, packed, self.target)
        slots = layout.slots(PANEL_BYTES, stream.lanes.at(MAX_VSCALE), depth)
        if not (is_gathered or is_reused) or layout.surely_holds(slots) < bounds[2].constant:
            return None
        return Packed(stream, sips, layout, slots, is_reused)

    def homes(self, loop: Op, around: list[Op]) -> list[RoundTrip]:
        by_ends = {(x.read.result, x.write.operands[0]): x for x in round_trips(around, self.known)}
        ends = list(zip(loop.operands[3:], loop.results, strict=True))
        if not all(pair in by_ends and self.uses[pair[0]] == self.uses[pair[1]] == 1 for pair in ends):
            return []
        trips = [by_ends[pair] for pair in ends]
        for access, read, write in trips:
            between = traffic_of(around[around.index(read) : around.index(write)])
            is_alone = between.leaves_alone(access, (read,), self.overlap, self.known)
            if not is_alone or not self.demand.covers(read, access):
                return []
        return trips

    def may_swap(self, plan: _Plan) -> bool:
        """Whether the parent's turns update separate memory and nothing else, so chunks may go outside it."""
        parent, homes = plan.parent, plan.homes
        if not homes or not any(x.is_reused for x in plan.operands) or parent.results:
            return False
        traffic, ours = self.traffic(parent), {op for home in homes for op in (home.read, home.write)}
        memref, counter = homes[0].access.memref, parent.body.args[0]
        if any(op not in ours for op, _ in traffic.writes):
            return False
        if any(home.access.memref is not memref for home in homes):
            return False
        if any(op not in ours and self.overlap(other, memref) for op, other in traffic.reads):
            return False
        step, varying = bounds_of(parent, self.known)[2], self.defined_in(parent) - {counter}
        return memref not in varying and any(
            index.factor(counter) == 1
            and varying.isdisjoint(index.symbols)
            and all(
                at_most(x.access.indices[d] + x.access.extent(d), y.access.indices[d] + step)
                for x in homes
                for y in homes
            )
            for d, index in enumerate(homes[0].access.indices)
        )


def _reductions(block: Block) -> Iterator[tuple[Op, list[Op]]]:
    """Each reduction loop of a block, amid the ops from the loop before it to the one after."""
    loops = [-1, *(n for n, op in enumerate(block.ops) if op.name == "scf.for"), len(block.ops)]
    for before, position, after in zip(loops, loops[1:], loops[2:], strict=False):
        if is_reduction(block.ops[position]):
            yield block.ops[position], block.ops[before + 1 : after]


class _Packer:
    def __init__(self, function: Op, overlap: Overlap, scratch: Scratch, target: Target) -> None:
        self.scratch = scratch
        planner = _Planner(function, overlap, target)
        self.known = planner.known
        self.plans: dict[Op, _Plan] = {}
        for parent in function.walk():
            for block in parent.blocks():
                for loop, around in _reductions(block):
                    if plan := planner.plan(loop, parent, around):
                        self.plans[parent if planner.may_swap(plan) else loop] = plan
        self.moved = {home.write for plan in self.plans.values() for home in plan.homes}
        self.kept = 0

    def __call__(self, op: Op, code: Code) -> list[Value] | None:
        if op in self.moved:
            return []
        plan = self.plans.get(op)
        if plan is None:
            return None
        return self.in_place(plan, code) if op is plan.loop else self.around_parent(plan, code)

    def chunks(self, plan: _Plan, code: Code, operands: dict[str, Packed]) -> Chunks:
        return Chunks(code, self.scratch, plan.loop, bounds_of(plan.loop, self.known), operands, plan.depth)

    def around_parent(self, plan: _Plan, code: Code) -> list[Value]:
        chunks = self.chunks(plan, code, {f"operand {n}": x for n, x in enumerate(plan.operands)})
        first, last, _ = bounds_of(plan.parent, self.known)
        upper = code.choose(code.holds((first + 1, last)), chunks.upper, chunks.lower)
        with code.over(chunks.lower, upper, chunks.depth) as start:
            chunks.pack(start, reused=True)

            def replace(op: Op, inner: Code) -> list[Value] | None:
                if op is not plan.loop:
                    return [] if op in self.moved else None
                with code.within(inner.block):
                    chunks.pack(start, reused=False)
                    _resume(chunks, start, [home.access for home in plan.homes], [])
                return op.operands[3:]

            rewrite(plan.parent, replace)
            code.block.ops.append(plan.parent)
        return []

    def in_place(self, plan: _Plan, code: Code) -> list[Value]:
        """A panel that holds the whole depth is kept from one turn of the parent to the next."""
        operands = {}
        for number, operand in enumerate(plan.operands):
            keep = operand.is_reused and self.kept < _MOST_PANELS
            self.kept += keep
            operands[f"kept {self.kept}" if keep else f"operand {number}"] = operand._replace(is_reused=keep)
        chunks, starts = self.chunks(plan, code, operands), plan.loop.operands[3:]
        parked = [] if plan.homes or chunks.is_single else self.parking(starts)
        homes = [home.access for home in plan.homes] or parked
        for place, value in zip(parked, starts, strict=False):
            place.write(code, value)

        def chunk(start: Linear, carried: list[Value]) -> list[Value]:
            if any(operand.is_reused for operand in operands.values()):
                counter, first = Linear.of(plan.parent.body.args[0]), bounds_of(plan.parent, self.known)[0]
                is_kept = code.holds((first + 1, counter), (chunks.upper - chunks.lower, chunks.depth))
                code.either(is_kept, lambda: None, lambda: chunks.pack(start, reused=True))
            chunks.pack(start, reused=False)
            return _resume(chunks, start, homes, carried)

        results = code.accumulate((chunks.lower, chunks.upper, chunks.depth), [] if homes else starts, chunk)
        return starts if plan.homes else [place.read(code) for place in parked] or results

    def parking(self, values: list[Value]) -> list[Access]:
        """Memory for accumulators between chunks, since packing needs a tile. Nothing if ZA holds none."""
        types = [x.type for x in values if isinstance(x.type, VectorType) and x.type.element.bits >= 8]
        if len(types) < len(values) or any(sum(dim.scalable for dim in x.dims) < 2 for x in types):
            return []
        if sum(prod(x.shape(MAX_VSCALE)) * x.element.bits // 8 for x in types) > _MOST_PARKED_BYTES:
            return []
        return [
            Access(
                self.scratch.buffer(f"accumulator {n}", x.shape(MAX_VSCALE), x.element),
                (Linear(0),) * x.rank, tuple(range(x.rank)), x.dims, ((),) * x.rank,
            )
            for n, x in enumerate(types)
        ]  # fmt: skip


def _resume(chunks: Chunks, start: Linear, homes: list[Access], carried: list[Value]) -> list[Value]:
    """Runs a chunk on accumulators that are in their homes, or else carried."""
    results = chunks.run(start, [home.read(chunks.code) for home in homes] or carried)
    for home, result in zip(homes, results, strict=False):
        home.write(chunks.code, result)
    return [] if homes else results


def pack_operands(function: Op, overlap: Overlap, scratch: Scratch, target: Target) -> bool:
    packer = _Packer(function, overlap, scratch, target)
    return bool(packer.plans) and rewrite(function, packer)
