"""Gives each web a tile or a slot. A web that fits no tile is taken apart before anything is spilled."""

from collections.abc import Callable, Mapping
from heapq import heappop, heappush

from tilesat.alloc.coalescing import Web
from tilesat.alloc.constraints import Constraints
from tilesat.alloc.flow import Flow
from tilesat.alloc.graph import Node, best_fit, colour, failed_components, pinned_first, search
from tilesat.alloc.interference import interference
from tilesat.alloc.liveness import Key, Ranges, Segments
from tilesat.alloc.places import MASKS, Place, Slot, Tile, tile_count
from tilesat.alloc.remaking import is_only_moved
from tilesat.alloc.spill_costs import SpillCosts
from tilesat.ir.core import Value
from tilesat.ir.types import VectorType


def assign_tiles(webs: list[Web], constraints: Constraints, costs: SpillCosts) -> dict[Value, Place]:
    """Where ZA is too fragmented for a value, it chooses more spills in `costs`."""
    ranges = {web: web.segments for web in webs if not web.in_memory}
    nodes = _graph(ranges, lambda web: Node(tile_count(web.values[0]), web.barred))
    failed = {node for component in colour(list(nodes.values())) for node in component}
    places: dict[Value, Place] = {}
    wishes = {}
    for web, node in nodes.items():
        if node in failed:
            wishes[web] = node.tile
        elif node.tile is not None:
            places.update(dict.fromkeys(web.values, Tile(node.among, node.tile)))
    if wishes:
        places.update(_colour_values(wishes, constraints, costs))
    return places


def _graph(ranges: Mapping[Key, Segments], node_of: Callable[[Key], Node]) -> dict[Key, Node]:
    nodes = {key: node_of(key) for key in ranges}
    for key, others in interference(ranges).items():
        nodes[key].neighbours = [nodes[other] for other in others]
    return nodes


def _colour_values(
    wishes: dict[Web, int | None], constraints: Constraints, costs: SpillCosts
) -> dict[Value, Place]:
    """Colours values in the order of their definitions, which cannot fail on tiles of one size."""
    web_of = {value: web for web in wishes for value in web.values}
    ranges: Ranges = {value: segments for value, segments in costs.ranges.items() if value in web_of}
    nodes = _graph(ranges, lambda value: Node(tile_count(value), constraints.barred(value)))
    values = {node: value for value, node in nodes.items()}
    for node in pinned_first(list(values)):
        web, taken = web_of[values[node]], node.taken()
        node.tile = wishes[web]
        if node.tile is None or node.mask & taken:
            wanted = taken
            for other in node.neighbours:
                if (wish := wishes[web_of[values[other]]]) is not None and other.tile is None:
                    wanted |= MASKS[other.among][wish]
            node.tile = best_fit(node, wanted if node.tiles_outside(wanted) else taken)
            wishes[web] = wishes[web] if node.tile is None else node.tile
    for component in list(failed_components(list(values))):
        if not search(component):
            for node in component:
                if node.tile is None and values[node] not in costs.gone:
                    _evict(node, values, costs)
    return {value: Tile(node.among, node.tile) for value, node in nodes.items() if node.tile is not None}


def _evict(node: Node, values: dict[Node, Value], costs: SpillCosts) -> None:
    """Spills a value that found no tile, or those in the tile that is cheapest to clear."""

    options: dict[int | None, list[Node]] = {None: [node]}
    for tile in node.tiles_outside(node.barred):
        blockers = (other for other in node.neighbours if other.mask & MASKS[node.among][tile])
        options[tile] = [other for other in blockers if values[other] not in costs.gone]
    prices = {
        tile: sum(costs.plan(values[victim]).cost for victim in victims)
        for tile, victims in options.items()
        if not any(values[victim] in costs.spills.temporary for victim in victims)
    }
    if not prices:
        op = costs.flow.writers[values[node]][0].op
        raise op.error(f"needs a tile for {values[node].type}, but the function's intrinsics leave none")
    node.tile = min(prices, key=prices.__getitem__)
    for victim in options[node.tile]:
        costs.choose(costs.plan(values[victim]))


def assign_slots(webs: list[Web], flow: Flow) -> dict[Value, Place]:
    """Webs share a slot when one ends before the other starts."""
    places: dict[Value, Place] = {}
    busy_until: dict[VectorType, list[tuple[int, int]]] = {}
    stored = (web for web in webs if web.in_memory and not all(is_only_moved(v, flow) for v in web.values))
    for web in sorted(stored, key=lambda web: web.segments[0]):
        type_ = web.values[0].vector
        slots = busy_until.setdefault(type_, [])
        number = heappop(slots)[1] if slots and slots[0][0] <= web.segments[0][0] else len(slots)
        heappush(slots, (web.segments[-1][1], number))
        places.update(dict.fromkeys(web.values, Slot(type_, number)))
    return places
