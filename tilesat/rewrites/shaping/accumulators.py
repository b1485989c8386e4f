"""Keeps a vector that a loop reads, updates and writes back in a carried value instead."""

from typing import NamedTuple

from tilesat.ir.code import Code, Forms
from tilesat.ir.core import Op, Value
from tilesat.ir.editing import defined_in, rewrite
from tilesat.rewrites.shaping.access import READS, WRITES, Access, access_of
from tilesat.rewrites.shaping.demand import Demand
from tilesat.rewrites.shaping.loops import bounds_of, is_counted
from tilesat.rewrites.shaping.memory import traffic_of
from tilesat.rewrites.shaping.overlap import Overlap

_MOST_ACCUMULATORS = 64  # Each is compared with every access of the loop.


class RoundTrip(NamedTuple):
    """A read, and a later write of the same elements."""

    access: Access
    read: Op
    write: Op


def round_trips(ops: list[Op], known: Forms) -> list[RoundTrip]:
    reads: dict[Access, Op] = {}
    trips = []
    for op in ops:
        access = access_of(op, known)
        if access is not None and op.name in READS:
            reads[access] = op
        elif access is not None and op.name in WRITES and access in reads:
            trips.append(RoundTrip(access, reads.pop(access), op))
    return trips if len(trips) <= _MOST_ACCUMULATORS else []


def _carry(loop: Op, trips: list[RoundTrip], code: Code) -> list[Value]:
    starts = [trip.access.read(code) for trip in trips]
    carried = [Value(start.type) for start in starts]
    moved = {op for trip in trips for op in (trip.read, trip.write)}
    *ops, end = [op for op in loop.body.ops if op not in moved]
    new = code.op(
        "scf.for", [*loop.operands[:3], loop.operands[3:] + starts], [x.type for x in loop.results + starts]
    )
    new.regions, loop.body.ops = loop.regions, ops
    new.body.args += carried
    code.inside(new.body).op("scf.yield", [end.operands + [trip.write.operands[0] for trip in trips]])
    new.substitute({trip.read.result: value for trip, value in zip(trips, carried, strict=True)})
    for trip, result in zip(trips, new.results[len(loop.results) :], strict=True):
        trip.access.write(code, result)
    return new.results[: len(loop.results)]


def hoist_accumulators(function: Op, overlap: Overlap) -> bool:
    """Moves each such read and write out of one loop."""
    known: Forms = {}
    demand = None

    def hoist(loop: Op, code: Code) -> list[Value] | None:
        nonlocal demand
        trips = round_trips(loop.body.ops, known) if is_counted(loop) else []
        if not trips:
            return None
        inside, traffic = defined_in(loop), traffic_of([loop])
        demand = demand or Demand(function, known)
        trips = [
            trip
            for trip in trips
            if inside.isdisjoint(trip.access.values)
            and demand.covers(trip.read, trip.access)
            and traffic.leaves_alone(trip.access, (trip.read, trip.write), overlap, known)
        ]
        if not trips:
            return None
        # A loop that does not run touches nothing, and its accumulator may not exist.
        lower, upper, _ = bounds_of(loop, known)
        runs = code.holds((lower + 1, upper))
        return code.either(runs, lambda: _carry(loop, trips, code), lambda: loop.operands[3:])

    return rewrite(function, hoist)
