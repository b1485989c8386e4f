"""Colours a graph with ZA's overlapping tiles: greedily, and by search where that fails."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from tilesat.alloc.places import CELLS, MASKS, Tile

_LARGEST_SEARCH = 64  # nodes
_SEARCH_STEPS = 4000


@dataclass(eq=False, slots=True)
class Node:
    among: int  # the number of tiles of its type
    barred: int = 0  # cells
    neighbours: list["Node"] = field(default_factory=list)
    tile: int | None = None

    @property
    def mask(self) -> int:
        return 0 if self.tile is None else MASKS[self.among][self.tile]

    def taken(self) -> int:
        cells = self.barred
        for other in self.neighbours:
            if other.tile is not None:
                cells |= MASKS[other.among][other.tile]
        return cells

    def tiles_outside(self, cells: int) -> list[int]:
        return [tile for tile, mask in enumerate(MASKS[self.among]) if not mask & cells]


def best_fit(node: Node, taken: int) -> int | None:
    """The free tile that spoils the fewest larger tiles which a neighbour may yet need."""
    larger = {other.among for other in node.neighbours if other.tile is None and other.among < node.among}

    def spoiled(tile: int) -> int:
        return sum(not MASKS[among][tile % among] & taken for among in larger)

    return min(node.tiles_outside(taken), key=spoiled, default=None)


def pinned_first(nodes: Sequence[Node]) -> list[Node]:
    return sorted(nodes, key=lambda node: not node.barred or len(node.tiles_outside(node.barred)) > 1)


def colour(nodes: Sequence[Node]) -> list[list[Node]]:
    """Returns the connected components that it failed on, which keep a partial colouring."""
    for node in pinned_first(nodes):
        node.tile = best_fit(node, node.taken())
    return [component for component in failed_components(nodes) if not search(component)]


def failed_components(nodes: Sequence[Node]) -> Iterator[list[Node]]:
    seen = set()
    for node in nodes:
        if node.tile is None and node not in seen:
            seen.add(node)
            component = [node]
            for member in component:
                component += [other for other in member.neighbours if other not in seen]
                seen.update(member.neighbours)
            yield component


def search(component: list[Node]) -> bool:
    """Colours a component anew, or leaves it as it is. Exact, unless it runs out of steps."""
    core, easy = _simplify(component)
    if len(core) > _LARGEST_SEARCH:
        return False
    before = [node.tile for node in component]
    for node in component:
        node.tile = None
    if _Search(core).extend():
        for node in reversed(easy):
            node.tile = best_fit(node, node.taken())
        return True
    for node, tile in zip(component, before, strict=True):
        node.tile = tile
    return False


def _simplify(component: list[Node]) -> tuple[list[Node], list[Node]]:
    """Peels off the nodes that find a tile whatever their remaining neighbours take."""

    def blocks(other: Node, node: Node) -> int:
        return max(1, node.among // other.among)

    spare = {
        node: len(node.tiles_outside(node.barred)) - sum(blocks(other, node) for other in node.neighbours)
        for node in component
    }
    easy = [node for node in component if spare[node] > 0]
    for node in easy:
        for other in node.neighbours:
            if spare[other] <= 0:
                spare[other] += blocks(node, other)
                if spare[other] > 0:
                    easy.append(other)
    return [node for node in component if spare[node] <= 0], easy


class _Search:
    """Backtracking on the node with the fewest free tiles."""

    def __init__(self, nodes: list[Node]) -> None:
        self.steps = _SEARCH_STEPS
        self.taken = {node: node.barred for node in nodes}
        self.symmetric = not any(node.barred for node in nodes)

    def extend(self, divided: frozenset[Tile] = frozenset()) -> bool:
        """`divided` holds the tiles inside which some smaller tile is in use."""
        if not self.taken:
            return True
        node = min(self.taken, key=self._urgency)
        before = self.taken
        others = {other: cells for other, cells in before.items() if other is not node}
        for tile in node.tiles_outside(before[node]):
            enclosing = [Tile(among, tile % among) for among in MASKS if among < node.among]
            # The two halves of an undivided tile are interchangeable, so only the first is tried.
            if self.symmetric and any(tile & outer.among and outer not in divided for outer in enclosing):
                continue
            self.steps -= 1
            if self.steps < 0:
                break
            node.tile, self.taken = tile, dict(others)
            for other in node.neighbours:
                if other in others:
                    self.taken[other] |= node.mask
            if self.extend(divided.union(enclosing)):
                return True
        node.tile, self.taken = None, before
        return False

    def _urgency(self, node: Node) -> tuple[int, int]:
        cells, size = self.taken[node], CELLS
        while size > node.among:
            size //= 2
            cells = (cells | cells >> size) & ((1 << size) - 1)
        return node.among - cells.bit_count(), -len(node.neighbours)
