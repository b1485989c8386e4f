"""Emits extracted nodes when they are first needed, outside the loops that they do not depend on."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tilesat.ir.core import Value
from tilesat.ir.linear import Linear
from tilesat.ir.types import INDEX
from tilesat.rewrites.algebra.symbols import Counter
from tilesat.rewrites.egraph import Node
from tilesat.rewrites.extract.scopes import binds
from tilesat.rewrites.extract.search import Extraction
from tilesat.rewrites.schedule.frames import Frame, Turn
from tilesat.rewrites.schedule.registers import LOWERINGS
from tilesat.rewrites.schedule.transfers import with_loaded_slice, with_slice, with_slices
from tilesat.rewrites.terms.machine import (
    Both,
    ByLane,
    Cut,
    Dot,
    Each,
    Joined,
    Last,
    LoadedSlices,
    Mmla,
    Mopa,
    Op3,
    Phi,
    Slices,
    WithSlice,
    Zero,
)

_MOST_ROWS_A_TURN = 4  # A slice number is a register plus an offset below 4 for 32-bit tiles.
_STORES_AT_ONCE = 8
_OVERWRITES = {Mopa: (2,), WithSlice: (1,), Phi: (0, 1), Last: (0, 1), Joined: (0, 1)}
_TILES = (Zero, Slices, LoadedSlices, Mopa, WithSlice)


def _cut(node: Node) -> Cut:
    return node.attribute if node.op is Slices else node.attribute.cut  # type: ignore[no-any-return]


def _builds_tile(node: Node) -> bool:
    return node.op is Slices or node.op is LoadedSlices


def _accumulates(node: Node) -> bool:
    return node.op in (Mopa, Mmla, Dot, ByLane) or (
        node.op is Op3 and node.attribute.operation.name.startswith("multiply.")
    )


class Values:
    def __init__(self, extraction: Extraction) -> None:
        self.nodes, self.scopes = extraction.nodes, extraction.scopes
        # Hoisting a tile that its user overwrites would only cost a second tile and a copy.
        overwritten = {node.children[n] for node in self.nodes.values() for n in _OVERWRITES.get(node.op, ())}
        self.staying = {c for c in overwritten if self.nodes[c].op in _TILES}

    def home(self, c: int, frame: Frame) -> Frame:
        return frame.home(self.scopes[c], c in self.staying)

    def need(self, c: int, frame: Frame) -> Any:
        pending = [(c, self.home(c, frame))] if frame.find(c) is None else []
        while pending:
            top, home = pending[-1]
            node = self.nodes[top]
            if home.find(top) is not None:
                pending.pop()
            elif _builds_tile(node):
                self.build_tiles([top], home)
            else:
                operands = [home.find(child) for child in node.children]
                absent = [
                    child for child, value in zip(node.children, operands, strict=True) if value is None
                ]
                pending += [(child, self.home(child, home)) for child in reversed(absent)]
                if not absent:
                    home.known[top] = LOWERINGS[node.op](home, node.attribute, *operands)
        return frame.find(c)

    def _stages(self, classes: Sequence[int], frame: Frame) -> list[list[int]]:
        """The sums and tiles that are still to make, by how many others they wait for."""
        stage: dict[int, int] = {}
        stages = defaultdict[int, list[int]](list)
        pending = [(c, False) for c in reversed(classes)]
        while pending:
            c, ready = pending.pop()
            node = self.nodes[c]
            if ready:
                stage[c] = max([stage[child] for child in node.children], default=0)
                if (_builds_tile(node) or _accumulates(node)) and not self.scopes[c].counters:
                    stage[c] += 1
                    stages[stage[c]].append(c)
            elif c not in stage:
                if frame.find(c) is None:
                    pending += [(c, True), *((child, False) for child in reversed(node.children))]
                else:
                    stage[c] = 0
        return [list(dict.fromkeys(stages[level])) for level in sorted(stages)]

    def prepare(self, classes: Sequence[int], frame: Frame) -> None:
        """Takes one step of every sum before the next step of any, so that their latencies overlap."""
        for stage in self._stages(classes, frame):
            loops = defaultdict[tuple[Frame, Counter], list[int]](list)
            for c in stage:
                if _builds_tile(self.nodes[c]):
                    loops[self.home(c, frame), binds(self.nodes[c])[0]].append(c)
            for (home, counter), tiles in loops.items():
                in_za = 16 // counter.turns.size
                for start in range(0, len(tiles), in_za):
                    self.build_tiles(tiles[start : start + in_za], home)
            for c in stage:
                self.need(c, frame)

    def need_all(self, classes: Sequence[int], frame: Frame) -> list[Any]:
        self.prepare(classes, frame)
        return [self.need(c, frame) for c in classes]

    def loop(
        self,
        frame: Frame,
        counter: Counter,
        starts: Sequence[Value],
        fill: Callable[[list[Frame], list[Value]], list[Value]],
        unroll: bool,
    ) -> list[Value]:
        """A slice loop. `fill` gets a frame for each unrolled turn, and the carried values."""
        size = counter.turns.size
        rows = min(_MOST_ROWS_A_TURN, size & -size) if unroll else 1
        body = Frame(frame, frame.depth, repeats=True)
        body.block.args = [Value(INDEX), *(Value(start.type) for start in starts)]
        turns = [Frame(body, frame.depth, code=body.code) for _ in range(rows)]
        for ahead, turn in enumerate(turns):
            turn.turn = Turn(counter, body.block.args[0], ahead)
        body.code.op("scf.yield", [fill(turns, body.block.args[1:])])
        bounds = [frame.number(0), frame.index(Linear.extent(counter.turns)), frame.number(rows)]
        op = frame.code.op("scf.for", [*bounds, starts], [start.type for start in starts])
        op.regions = [[body.block]]
        return op.results

    def build_tiles(self, classes: list[int], frame: Frame) -> None:
        nodes = [self.nodes[c] for c in classes]

        def fill(turns: list[Frame], tiles: list[Value]) -> list[Value]:
            batches: list[list[Value]] = [[] for _ in nodes]
            for turn in turns:
                for n, node in enumerate(nodes):
                    value = self.need(node.children[0], turn)
                    if node.op is LoadedSlices:
                        tiles[n] = with_loaded_slice(turn, node.attribute, value, tiles[n])
                    elif node.attribute.batch == 1:
                        tiles[n] = with_slice(turn, node.attribute, value, tiles[n])
                    else:
                        batches[n].append(value)
            for n, batch in enumerate(batches):
                if batch:
                    tiles[n] = with_slices(
                        turns[0], _cut(nodes[n]), batch, tiles[n], turns[0].index(_cut(nodes[n]).at)
                    )
            return tiles

        starts = [frame.code.value("arm_sme.get_tile", (), _cut(node).tile) for node in nodes]
        frame.known.update(
            zip(classes, self.loop(frame, binds(nodes[0])[0], starts, fill, unroll=True), strict=True)
        )

    def _pieces(self, c: int) -> Iterator[Node]:
        node = self.nodes[c]
        if node.op is Both:
            for child in node.children:
                yield from self._pieces(child)
        else:
            yield node

    def write(self, c: int, frame: Frame, overwrites: bool) -> None:
        """A write that `overwrites` what it reads has all of a turn's values in hand before it stores any."""
        each = self.nodes[c]
        assert each.op is Each
        counters, pieces = each.attribute.counters, list(self._pieces(each.children[0]))

        def store(turn: Frame) -> None:
            size = len(pieces) if overwrites else _STORES_AT_ONCE
            for batch in (pieces[start : start + size] for start in range(0, len(pieces), size)):
                self.need_all([child for piece in batch for child in piece.children], turn)
                for piece in batch:
                    LOWERINGS[piece.op](
                        turn, piece.attribute, *(turn.find(child) for child in piece.children)
                    )

        def nest(outer: Frame, level: int) -> None:
            def fill(turns: list[Frame], _: list[Value]) -> list[Value]:
                for turn in turns:
                    nest(turn, level + 1)
                return []

            if level == len(counters):
                store(outer)
            else:
                self.loop(
                    outer,
                    counters[level],
                    [],
                    fill,
                    unroll=level + 1 == len(counters) and counters[level].turns.scalable,
                )

        if counters:
            self.prepare([child for piece in pieces for child in piece.children], frame)
        nest(frame, 0)
