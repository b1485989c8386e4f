"""The classes that need each other."""

from collections.abc import Iterator, Mapping, Sequence


def strongly_connected(roots: Sequence[int], edges: Mapping[int, Sequence[int]]) -> Iterator[list[int]]:
    """Tarjan's components, each after those that it reaches."""
    low: dict[int, int] = {}
    stack: list[int] = []
    finished = 1 << 60
    for root in roots:
        path = [] if root in low else [(root, iter(edges[root]), len(low), len(stack))]
        if path:
            low[root] = len(low)
            stack.append(root)
        while path:
            here, rest, number, height = path[-1]
            for there in rest:
                if there not in low:
                    path.append((there, iter(edges[there]), len(low), len(stack)))
                    low[there] = len(low)
                    stack.append(there)
                    break
                low[here] = min(low[here], low[there])
            else:
                path.pop()
                if low[here] == number:
                    group = stack[height:][::-1]
                    del stack[height:]
                    low.update(dict.fromkeys(group, finished))
                    yield group
                elif path:
                    low[path[-1][0]] = min(low[path[-1][0]], low[here])
