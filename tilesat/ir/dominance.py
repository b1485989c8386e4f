"""Which blocks of a region every path to another must pass through."""

from functools import reduce

from tilesat.ir.core import Block, Region


def successors_of(block: Block) -> list[Block]:
    return block.ops[-1].successors if block.ops else []


def postorder(entry: Block) -> list[Block]:
    """The blocks that can be reached, each after those first reached through it."""
    order, seen, path = [], {entry}, [(entry, reversed(successors_of(entry)))]
    while path:
        block = next((block for block in path[-1][1] if block not in seen), None)
        if block is None:
            order.append(path.pop()[0])
        else:
            seen.add(block)
            path.append((block, reversed(successors_of(block))))
    return order


def dominators_first(region: Region) -> list[Block]:
    """The blocks that can be reached, in an order in which definitions come before their uses."""
    return postorder(region[0])[::-1]


def dominator_tree(region: Region) -> dict[Block, list[Block]]:
    """The children of each block that can be reached, by Cooper, Harvey and Kennedy's iteration."""
    order = postorder(region[0])
    number = {block: position for position, block in enumerate(order)}
    predecessors: list[list[int]] = [[] for _ in order]
    for position, block in enumerate(order):
        for successor in successors_of(block):
            predecessors[number[successor]].append(position)
    entry = len(order) - 1
    parent = {entry: entry}

    def meet(a: int, b: int) -> int:
        while a != b:
            a, b = (parent[a], b) if a < b else (a, parent[b])
        return a

    changed = True
    while changed:
        changed = False
        for position in reversed(range(entry)):
            common = reduce(meet, (before for before in predecessors[position] if before in parent))
            changed |= parent.get(position) != common
            parent[position] = common
    children: dict[Block, list[Block]] = {block: [] for block in order}
    for position in range(entry):
        children[order[parent[position]]].append(order[position])
    return children
