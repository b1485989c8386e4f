"""What the tile allocator saw and did: live ranges, their interference, and the map of ZA."""

from itertools import groupby
from typing import Any

from tilesat.alloc.places import CELLS, Tile
from tilesat.alloc.result import FunctionAllocation, LiveRange
from tilesat.explore.display.answer import Shown
from tilesat.explore.display.blocks import Grid, Table, counted, tint
from tilesat.explore.display.drawing import Graph, Plot, dot_text

_MOST_LABELS = 40


def _colour(allocation: FunctionAllocation, live: LiveRange) -> str:
    return tint(allocation.tiles.index(live.place) if isinstance(live.place, Tile) else -1)


def _label(position: int) -> str:
    return f"t{position}"


def live_ranges(allocation: FunctionAllocation) -> Shown:
    ranges = allocation.ranges
    counts = {
        what: getattr(allocation, what) for what in ("spills", "reloads", "copies", "remakes", "splits")
    }
    extras = "".join(f"; {what}: {count}" for what, count in counts.items() if count)
    rows = [
        (_label(n), live.type, live.place, ", ".join(f"{a // 2}-{(b - 1) // 2}" for a, b in live.segments))
        for n, live in enumerate(ranges)
    ]

    def draw(figure: Any) -> None:
        axes = figure.subplots()
        for n, live in enumerate(ranges):
            spans = [(start / 2, (end - start) / 2) for start, end in live.segments]
            axes.broken_barh(spans, (n - 0.4, 0.8), facecolor=_colour(allocation, live), edgecolor="#57606a")
        axes.set_yticks(range(len(ranges)), [f"{_label(n)} in {live.place}" for n, live in enumerate(ranges)])
        # One label for each run of like ops that touch tiles.
        touching = [(n, step) for n, step in enumerate(allocation.steps) if step.startswith("arm_sme.")]
        runs = [(name, [n for n, _ in run]) for name, run in groupby(touching, lambda pair: pair[1])]
        runs = [run for run in runs if run[0] != "arm_sme.get_tile"][:_MOST_LABELS]
        labels = [f"{len(steps)} {name.removeprefix('arm_sme.')}" for name, steps in runs]
        axes.set_xticks(
            [(steps[0] + steps[-1] + 1) / 2 for _, steps in runs], labels, rotation=20, ha="right"
        )
        for n, _ in touching:
            axes.axvspan(n, n + 1, color="#f0f0f0", linewidth=0, zorder=0)
        axes.set(xlabel="ops, in the order of the program", ylim=(len(ranges) - 0.4, -0.6))

    table = Table(("range", "type", "place", "live at ops"), rows)
    caption = f"{counted(len(ranges), 'live range')} in {counted(len(allocation.tiles), 'tile')}{extras}."
    return Shown(caption, Plot("live ranges", table, draw, (9, min(12, 1.3 + 0.22 * len(ranges)))))


def interference(allocation: FunctionAllocation) -> Shown:
    neighbours: list[list[str]] = [[] for _ in allocation.ranges]
    for first, second in allocation.interference:
        neighbours[first].append(_label(second))
        neighbours[second].append(_label(first))
    rows = [(_label(n), live.place, " ".join(neighbours[n])) for n, live in enumerate(allocation.ranges)]

    def draw(graph: Any) -> None:
        graph.attr(outputorder="edgesfirst", mindist="0.5", pack="12", packmode="array_u8")
        for n, live in enumerate(allocation.ranges):
            label = f"<{_label(n)}<br/>{dot_text(str(live.place))}>"
            graph.node(_label(n), label, style="filled", fillcolor=_colour(allocation, live), margin="0.02")
        for pair in allocation.interference:
            graph.edge(*map(_label, pair), dir="none", color="#8c959f")

    caption = "An edge joins two ranges that are live together, so they cannot share a row of ZA or a slot."
    return Shown(caption, Graph("interference", Table(("range", "place", "live with"), rows), draw, "circo"))


def za_map(allocation: FunctionAllocation) -> Shown:
    """For each element size in use, the tile that owns each of the 16 rows that repeat through ZA."""
    rows = [("row of ZA, mod 16", [(str(cell), -1) for cell in range(CELLS)])]
    for _, alike in groupby(allocation.tiles, lambda tile: tile.among):
        cells = [("", -1)] * CELLS
        for tile in alike:
            for cell in range(tile.id, CELLS, tile.among):
                cells[cell] = (str(tile), allocation.tiles.index(tile))
        rows.append((f"{8 * tile.among}-bit tiles", cells))
    holders = [
        (tile, " ".join(_label(n) for n, live in enumerate(allocation.ranges) if live.place == tile))
        for tile in allocation.tiles
    ]
    caption = "Tiles interleave the rows of ZA, so tiles of different element sizes can overlap."
    return Shown(caption, Grid(rows), Table(("tile", "holds in turn"), holders))
