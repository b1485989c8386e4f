"""ZA's contents after each op that changes it, in a run of the simulator."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tilesat.alloc.places import Tile, tile_count
from tilesat.explore.display.answer import Answer
from tilesat.explore.display.blocks import Block, Code, Table, Text, counted
from tilesat.explore.display.drawing import Plot
from tilesat.ir.core import Op, is_tile
from tilesat.ir.errors import TilesatError
from tilesat.sim import Machine, Snapshot, dtype_of
from tilesat.sim.values import Array

_MOST_FRAMES = 2000
_FILM = 8  # frames in the picture of a whole run
_MOST_NUMBERED = 8  # the side of a tile whose numbers fit in its picture


def _numbers(contents: Array) -> Array:
    """NaN, which is not painted, where nothing has been written."""
    return np.where(np.ma.getmaskarray(contents), np.nan, np.asarray(contents).astype(np.float64))


def _paint(axes: Any, numbers: Array, reach: float) -> None:
    axes.imshow(numbers, cmap="coolwarm", vmin=-1.4 * reach, vmax=1.4 * reach)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set(visible=True, color="#8c959f")


def _reach(tiles: Sequence[Array]) -> float:
    numbers = np.concatenate([_numbers(tile).ravel() for tile in tiles])
    return float(np.abs(numbers[np.isfinite(numbers)]).max(initial=0)) or 1


@dataclass(repr=False)
class Frame(Answer):
    """`tiles` are masked arrays, masked where nothing has been written. `op` has just changed `changed`."""

    number: int
    op: str
    changed: Tile
    tiles: dict[Tile, Array]

    def _draw(self, figure: Any) -> None:
        reach = _reach(list(self.tiles.values()))
        grid = figure.subplots(1, len(self.tiles), squeeze=False)[0]
        for axes, (tile, contents) in zip(grid, self.tiles.items(), strict=True):
            _paint(axes, numbers := _numbers(contents), reach)
            axes.set_title(str(tile), fontweight="bold" if tile == self.changed else "normal")
            for i, j in np.argwhere(~np.ma.getmaskarray(contents)) if len(contents) <= _MOST_NUMBERED else ():
                size = 9 if len(contents) <= 4 else 6
                axes.text(j, i, f"{numbers[i, j]:.4g}", ha="center", va="center", fontsize=size)

    def blocks(self) -> Iterator[Block]:
        yield Text(f"Frame {self.number}: after {self.op} on {self.changed}.")
        plain = Code("\n".join(f"{tile}\n{contents}" for tile, contents in self.tiles.items()), False)
        yield Plot("ZA", plain, self._draw, (min(11, 2.1 * len(self.tiles)), 2.3))


class Run(Answer):
    """`run[n]` is a frame, and `results` is what the function returned."""

    def __init__(self, module: Op, name: str, arguments: Sequence[Any], vscale: int) -> None:
        self.frames: list[Frame] = []
        self.vscale, self.changes = vscale, 0
        self.results = Machine(module, vscale, after_op=self._record).call(name, *arguments)

    def _record(self, snapshot: Snapshot) -> None:
        op = snapshot.op
        writes = (
            op.name.startswith("arm_sme.") and op.results and is_tile(op.result) and "tile_id" in op.attrs
        )
        if not writes or op.name == "arm_sme.get_tile" or op.result.vector.element.bits > 64:
            return
        self.changes += 1
        if len(self.frames) < _MOST_FRAMES:
            tile = Tile(tile_count(op.result), op.attrs["tile_id"])
            dtypes = {x: y.dtype for x, y in self.frames[-1].tiles.items()} if self.frames else {}
            dtypes[tile] = dtype_of(op.result.vector.element)
            tiles = {x: snapshot.za.tile(dtypes[x], x.id) for x in sorted(dtypes)}
            self.frames.append(Frame(len(self.frames), op.name.removeprefix("arm_sme."), tile, tiles))

    def __len__(self) -> int:
        return len(self.frames)

    def __iter__(self) -> Iterator[Frame]:
        return iter(self.frames)

    def __getitem__(self, number: int) -> Frame:
        if not -len(self) <= number < len(self):
            raise TilesatError(f"there is no frame {number}: the run has {len(self)}")
        return self.frames[number]

    def _film(self) -> list[Frame]:
        numbers = np.linspace(0, len(self) - 1, min(_FILM, len(self))).round().astype(int)
        return [self.frames[number] for number in numbers]

    def _draw(self, figure: Any) -> None:
        film, last = self._film(), self.frames[-1].tiles
        reach = _reach([contents for frame in film for contents in frame.tiles.values()])
        grid = figure.subplots(len(last), len(film), squeeze=False)
        for row, tile in zip(grid, last, strict=True):
            for axes, frame in zip(row, film, strict=True):
                _paint(axes, _numbers(frame.tiles.get(tile, np.full((1, 1), np.nan))), reach)
            row[0].set_ylabel(str(tile))
        for axes, frame in zip(grid[0], film, strict=True):
            axes.set_title(f"frame {frame.number}\n{frame.op}", fontsize=8)

    def blocks(self) -> Iterator[Block]:
        kept = f" The first {len(self)} are kept." * (self.changes > len(self))
        yield Text(f"At vscale {self.vscale}, {counted(self.changes, 'op')} changed ZA.{kept}")
        if self.frames:
            film = self._film()
            plain = Table(
                ("frame", "op", "tile"), [(frame.number, frame.op, frame.changed) for frame in film]
            )
            yield Plot("ZA in a run", plain, self._draw, (1.15 * len(film), 0.5 + len(self.frames[-1].tiles)))
