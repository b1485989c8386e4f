"""Blocks that Graphviz or matplotlib draws."""

import base64
import io
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from typing import Any

from tilesat.explore.display.blocks import Block, Text
from tilesat.explore.optional import MissingError, need
from tilesat.ir.errors import TilesatError

_DPI = 96
_NO_DOT = (
    "this picture needs Graphviz's `dot` program: install it with `apt install graphviz`, "
    "`brew install graphviz` or `conda install graphviz`"
)
_PLOT_STYLE = {
    "text.parse_math": False,  # An MLIR name may hold dollar signs.
    "svg.hashsalt": "tilesat",
    "svg.fonttype": "none",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def dot_text(words: str) -> str:
    """For Graphviz's HTML-like labels, where a backslash is special too."""
    return escape(words).replace("\\", "\\\\")


@dataclass
class Picture(Block):
    """`plain` stands in for it in a terminal, and where what draws it is missing."""

    title: str
    plain: Block

    @abstractmethod
    def image(self, form: str, zoom: int = 1) -> bytes:
        """`form` is png or svg. `zoom` multiplies the pixels of a png."""

    def text(self) -> str:
        return self.plain.text()

    def excused(self, missing: MissingError) -> str:
        return Text(f"Shown as text, since {missing.message}.").html() + self.plain.html()

    def html(self) -> str:
        try:
            data = base64.b64encode(self.image("svg")).decode()
        except MissingError as missing:
            return self.excused(missing)
        source = f"data:image/svg+xml;base64,{data}"
        return f'<img alt="{escape(self.title)}" style="max-width:100%" src="{source}">'


@dataclass
class Graph(Picture):
    """`draw` fills a `graphviz.Digraph`."""

    draw: Callable[[Any], None]
    engine: str = "dot"

    def image(self, form: str, zoom: int = 1) -> bytes:
        graphviz, font = need("graphviz"), {"fontname": "DejaVu Sans Mono,monospace", "fontsize": "10"}
        graph = graphviz.Digraph(engine=self.engine, graph_attr=font, node_attr=font, edge_attr=font)
        graph.attr(dpi=str(_DPI * zoom if form == "png" else 72), pad="0.1")
        self.draw(graph)
        try:
            return bytes(graph.pipe(format=form, quiet=True))
        except graphviz.ExecutableNotFound:
            raise MissingError(_NO_DOT) from None
        except graphviz.CalledProcessError as failure:
            raise TilesatError(f"Graphviz failed: {failure}") from None


@dataclass
class Plot(Picture):
    """`draw` fills a matplotlib `Figure` of this many inches."""

    draw: Callable[[Any], None]
    inches: tuple[float, float]

    def image(self, form: str, zoom: int = 1) -> bytes:
        file = io.BytesIO()
        with need("matplotlib").rc_context(_PLOT_STYLE):
            figure = need("matplotlib.figure").Figure(self.inches, layout="constrained")
            self.draw(figure)
            unstamped = {"Date" if form == "svg" else "Software": None}
            figure.savefig(file, format=form, dpi=_DPI * zoom, metadata=unstamped)
        return file.getvalue()
