"""Runs the allocator's phases on each function."""

from collections.abc import Container, Mapping

from tilesat.alloc.checker import check
from tilesat.alloc.coalescing import Web, coalesce
from tilesat.alloc.colouring import assign_slots, assign_tiles
from tilesat.alloc.constraints import constraints_of, outside_users, za_writers
from tilesat.alloc.expansion import Expansion
from tilesat.alloc.flow import Flow
from tilesat.alloc.liveness import Ranges, joined, live_ranges
from tilesat.alloc.moves import insert_moves
from tilesat.alloc.ops import ROTATE, has_tiles, tile_of
from tilesat.alloc.places import Place, Tile
from tilesat.alloc.prepare import prepare
from tilesat.alloc.pressure import relieve_pressure
from tilesat.alloc.remaking import remake_overwritten
from tilesat.alloc.result import Allocation, FunctionAllocation, LiveRange
from tilesat.alloc.spill_costs import SpillCosts, Spills
from tilesat.alloc.spilling import spill
from tilesat.alloc.zeroing import merge_zeros
from tilesat.ir.collector import collector_paused
from tilesat.ir.core import Op, Value, functions
from tilesat.targets import Target


def allocate(module: Op, target: Target | None = None, splits: Mapping[str, int] | None = None) -> Allocation:
    """Gives each tile op a `tile_id`, in place, and checks the result.

    Copies and spills use the target's best moves, or with no target only upstream's ops. `splits` is
    what `split_loops` returned, and is only recorded.
    """
    writers, allocated = za_writers(module), []
    for function in functions(module):
        name = function.attrs["sym_name"]
        split = (splits or {}).get(name, 0)
        if has_tiles(function):
            with collector_paused():
                allocated.append(_allocate(function, target, writers, split))
        elif split:
            allocated.append(FunctionAllocation(name, [], [], 0, 0, 0, 0, split))
    return Allocation(allocated)


def _allocate(
    function: Op, target: Target | None, writers: Container[str], splits: int
) -> FunctionAllocation:
    prepare(function)
    outsiders, spills = outside_users(function, writers), Spills()
    flow, ranges = _analyse(function)
    if remakes := remake_overwritten(flow, ranges):
        flow, ranges = _analyse(function)
    while True:
        constraints = constraints_of(flow, ranges, outsiders)
        costs = SpillCosts(flow, ranges, spills)
        relieve_pressure(costs)
        if not costs.chosen:
            webs = coalesce(flow, ranges, constraints, spills.in_memory)
            places = assign_tiles(webs, constraints, costs)
            if not costs.chosen:
                break
        remakes += spill(costs)
        flow, ranges = _analyse(function)
    places.update(assign_slots(webs, flow))
    remakes += insert_moves(flow, places)
    summary = _summary(webs, ranges, places)

    given = set(constraints.given.values())
    expansion = Expansion(function, places, target)
    if expansion.is_needed():
        # Only before the expansion can the checker see what the slots hold.
        _label(function, places)
        check(function, places, outsiders, given)
        expansion.run()
    _label(function, places)
    merge_zeros(function, places)
    check(function, places, outsiders, given)

    steps = [step.label for step in flow.steps]
    counts = expansion.counts
    return FunctionAllocation(
        function.attrs["sym_name"],
        steps,
        summary,
        counts["spills"],
        counts["reloads"],
        counts["copies"],
        remakes,
        splits,
    )


def _analyse(function: Op) -> tuple[Flow, Ranges]:
    flow = Flow(function)
    return flow, live_ranges(flow)


def _label(function: Op, places: dict[Value, Place]) -> None:
    for op in function.walk():
        if op.name != ROTATE and (value := tile_of(op)) and isinstance(place := places[value], Tile):
            op.attrs.setdefault("tile_id", place.id)


def _summary(webs: list[Web], ranges: Ranges, places: dict[Value, Place]) -> list[LiveRange]:
    summary: list[LiveRange] = []
    for web in webs:
        parts: dict[Place, list[Value]] = {}
        for value in sorted(filter(places.__contains__, web.values), key=ranges.__getitem__):
            parts.setdefault(places[value], []).append(value)
        for place, values in parts.items():
            name = next((value.name for value in values if value.name), f"tile{len(summary)}")
            segments = joined(sorted(segment for value in values for segment in ranges[value]))
            summary.append(LiveRange(name, values[0].vector, segments, place))
    return summary
