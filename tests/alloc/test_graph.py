from itertools import combinations
from random import Random

import pytest

from tests.alloc.support import ALIASES, read
from tilesat.alloc import allocate
from tilesat.alloc.graph import Node, colour
from tilesat.alloc.places import SUFFIXES


def cells(among, tile):
    return set(range(tile, 16, among))


def random_graph(random):
    nodes = [Node(random.choice([2, 2, 4, 4, 4, 8, 8, 16])) for _ in range(random.randint(3, 8))]
    if random.random() < 0.3:
        nodes[-1].barred = sum(1 << cell for cell in cells(4, random.randrange(4)))
    density = random.uniform(0.4, 0.9)
    for first, second in combinations(nodes, 2):
        if random.random() < density:
            first.neighbours.append(second)
            second.neighbours.append(first)
    return nodes


def is_free(node, tile, chosen):
    mine = cells(node.among, tile)
    taken = [cells(other.among, chosen[other]) for other in node.neighbours if other in chosen]
    return not any(node.barred >> cell & 1 for cell in mine) and all(map(mine.isdisjoint, taken))


def colourable(nodes, chosen):
    """Tries every tile for every node."""
    if not nodes:
        return True
    node = nodes[0]
    free = (tile for tile in range(node.among) if is_free(node, tile, chosen))
    return any(colourable(nodes[1:], {**chosen, node: tile}) for tile in free)


@pytest.mark.parametrize("seed", range(4))
def test_a_colouring_is_found_exactly_when_one_exists(seed):
    random, outcomes = Random(seed), set()
    for _ in range(300):
        nodes = random_graph(random)
        found = not colour(nodes)
        assert found == colourable(sorted(nodes, key=lambda node: node.among), {})
        chosen = {node: node.tile for node in nodes if node.tile is not None}
        assert all(is_free(node, tile, chosen) for node, tile in chosen.items())
        assert found == (len(chosen) == len(nodes))
        outcomes.add(found)
    assert outcomes == {True, False}


def random_lifetimes(random):
    """A straight-line function that keeps ZA nearly full but never overfull, and its graph."""
    nodes, live, lines = [], [], []

    def end_one():
        node = live.pop(random.randrange(len(live)))
        lines.append(f'"test.use"(%t{nodes.index(node)}) : (!{SUFFIXES[node.among]}) -> ()')

    for number in range(14):
        nodes.append(node := Node(random.choice([2, 4, 4, 4, 8])))
        while sum(16 // other.among for other in [node, *live]) > 16:
            end_one()
        lines.append(f'%t{number} = "test.make"() : () -> !{SUFFIXES[node.among]}')
        for other in live:
            other.neighbours.append(node)
            node.neighbours.append(other)
        live.append(node)
    while live:
        end_one()
    return ALIASES + "\n".join(["func.func @f() {", *lines, "return }"]), nodes


def test_a_program_spills_exactly_when_its_graph_has_no_colouring():
    random, outcomes = Random(0), set()
    for _ in range(150):
        text, nodes = random_lifetimes(random)
        spills = allocate(read(text)).total("spills") > 0
        assert spills != colourable(sorted(nodes, key=lambda node: node.among), {})
        outcomes.add(spills)
    assert outcomes == {True, False}


def test_search_succeeds_where_the_greedy_order_fails():
    a, b, c, d = path = [Node(2) for _ in range(4)]
    a.neighbours, b.neighbours, c.neighbours, d.neighbours = [b], [a, c], [b, d], [c]
    assert not colour([a, d, b, c])
    assert [node.tile for node in path] in ([0, 1, 0, 1], [1, 0, 1, 0])
