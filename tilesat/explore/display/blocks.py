"""The parts of an answer. Each escapes the text that it is given."""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from tilesat.explore.display.highlighting import highlighted

_WIDTH = 110
_MONO = "font-family:monospace;font-size:12px"
_PAPER = "background-color:#f6f8fa;color:#1f2328"  # set in full, to stay readable in a dark theme
_TINTS = ("#cfe3f7", "#fde0c2", "#d3ecd0", "#f7d4d4", "#e3d9f2", "#f5efbd", "#cdeeee", "#ebdccf")


def tint(number: int) -> str:
    """A negative number gives grey."""
    return "#ececec" if number < 0 else _TINTS[number % len(_TINTS)]


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


class Block(ABC):
    @abstractmethod
    def text(self) -> str: ...

    @abstractmethod
    def html(self) -> str: ...


@dataclass
class Heading(Block):
    words: str

    def text(self) -> str:
        return self.words

    def html(self) -> str:
        return f'<p style="margin:10px 0 4px"><b>{escape(self.words)}</b></p>'


@dataclass
class Text(Block):
    words: str

    def text(self) -> str:
        return textwrap.fill(self.words, _WIDTH, break_on_hyphens=False)

    def html(self) -> str:
        return f'<p style="margin:4px 0">{escape(self.words)}</p>'


@dataclass
class Code(Block):
    code: str
    coloured: bool = True

    def text(self) -> str:
        return textwrap.indent(self.code.rstrip(), "  ")

    def html(self) -> str:
        code = (highlighted if self.coloured else escape)(self.code.rstrip())
        box = "margin:4px 0;padding:8px;line-height:1.35;white-space:pre-wrap;overflow:auto;max-height:560px"
        return f'<pre style="{_PAPER};{_MONO};{box}">{code}</pre>'


@dataclass
class Beside(Block):
    """Titled blocks in columns with these percentages of the width, or one after another in a terminal."""

    columns: dict[str, Block]
    shares: tuple[int, ...]

    def text(self) -> str:
        return "\n".join(f"{title}\n{block.text()}" for title, block in self.columns.items())

    def html(self) -> str:
        cells = (
            f'<div style="display:inline-block;vertical-align:top;width:{share}%;margin-right:1%">'
            f"{Heading(title).html()}{block.html()}</div>"
            for (title, block), share in zip(self.columns.items(), self.shares, strict=True)
        )
        return f"<div>{''.join(cells)}</div>"


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _table(rows: list[str], style: str) -> str:
    style += ";margin:4px 0;border-collapse:collapse;table-layout:auto"
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<div style="overflow:auto"><table style="{style}">{body}</table></div>'


@dataclass
class Table(Block):
    """The column titled `code` holds terms."""

    titles: Sequence[str]
    rows: Sequence[Sequence[object]]
    code: str = ""

    def text(self) -> str:
        return _aligned([self.titles, *([*map(str, row)] for row in self.rows)])

    def _cell(self, title: str, value: object) -> str:
        style = "text-align:left;vertical-align:top;padding:2px 10px"
        if title == self.code:
            return f'<td style="{style};{_PAPER};{_MONO}">{highlighted(str(value))}</td>'
        style += ";white-space:nowrap" * (" " not in str(value))
        return f'<td style="{style}">{escape(str(value))}</td>'

    def html(self) -> str:
        head = "".join(f'<th style="text-align:left;padding:2px 10px">{escape(x)}</th>' for x in self.titles)
        rows = ("".join(map(self._cell, self.titles, row)) for row in self.rows)
        return _table([head, *rows], "font-size:13px")


@dataclass
class Grid(Block):
    """Labelled rows of cells. Cells with the same number share a colour."""

    rows: Sequence[tuple[str, Sequence[tuple[str, int]]]]

    def text(self) -> str:
        return _aligned([[label, *(words for words, _ in cells)] for label, cells in self.rows])

    def html(self) -> str:
        def cell(words: str, colour: int) -> str:
            style = f"background-color:{tint(colour)};color:#000;padding:3px;border:1px solid #fff"
            return f'<td style="{style}">{escape(words)}</td>'

        start = '<td style="padding:3px 8px;white-space:pre">{}</td>'
        rows = [start.format(escape(label)) + "".join(cell(*x) for x in cells) for label, cells in self.rows]
        return _table(rows, "font-family:monospace;font-size:11px")
