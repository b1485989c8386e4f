"""Which live ranges overlap."""

from collections.abc import Mapping

from tilesat.alloc.liveness import Key, Segments, sweep


def interference(ranges: Mapping[Key, Segments]) -> dict[Key, list[Key]]:
    """Each key's neighbours. It is linear in size once at most 16 ranges are live at a time."""
    neighbours: dict[Key, dict[Key, None]] = {key: {} for key in ranges}
    live: dict[Key, None] = {}
    for _, key, starts in sweep(ranges):
        if starts:
            neighbours[key].update(live)
            for other in live:
                neighbours[other][key] = None
            live[key] = None
        else:
            del live[key]
    return {key: list(others) for key, others in neighbours.items()}
