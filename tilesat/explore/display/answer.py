"""An object that shows itself: as text from `str` and `repr`, and in Jupyter as HTML and pictures."""

import base64
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from html import escape
from itertools import groupby
from pathlib import Path

from tilesat.explore.display.blocks import Block, Text
from tilesat.explore.display.drawing import Picture
from tilesat.explore.optional import MissingError, need
from tilesat.ir.errors import TilesatError

_PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title}</title>
<style>
body {{ font: 14px/1.45 system-ui, sans-serif; max-width: 1180px; margin: auto; padding: 16px }}
h2 {{ border-bottom: 1px solid #d0d7de; margin: 32px 0 8px }}
nav a {{ margin-right: 14px; white-space: nowrap }}
</style></head>
<body><h1>{title}</h1>
<nav>{links}</nav>
{body}
</body></html>
"""


def _bundle(blocks: list[Block]) -> dict[str, str]:
    """Pictures go as PNG, which Jupyter shows even before a saved notebook is trusted."""
    first, text = blocks[0], "\n".join(block.text() for block in blocks)
    try:
        if not isinstance(first, Picture):
            return {"text/plain": text, "text/html": "".join(block.html() for block in blocks)}
        try:
            return {"text/plain": text, "image/png": base64.b64encode(first.image("png")).decode()}
        except MissingError as missing:
            return {"text/plain": text, "text/html": first.excused(missing)}
    except MissingError as missing:
        return {"text/plain": f"Shown as text, since {missing.message}.\n{text}"}


class Answer:
    def blocks(self) -> Iterable[Block]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n".join(block.text() for block in self.blocks())

    def _repr_html_(self) -> str:
        return "\n".join(block.html() for block in self.blocks())

    def _ipython_display_(self) -> None:
        if "text/html" not in need("IPython").get_ipython().display_formatter.active_types:
            print(self)
            return
        for _, run in groupby(self.blocks(), lambda block: isinstance(block, Picture) and id(block)):
            need("IPython.display").display(_bundle(list(run)), raw=True)

    def save(self, path: str | Path) -> None:
        """Writes the answer as a page, or its picture if the name ends in .svg or .png."""
        path = Path(path)
        picture = next((block for block in self.blocks() if isinstance(block, Picture)), None)
        if path.suffix not in (".svg", ".png"):
            path.write_bytes(Page(path.stem, {"": self}).html().encode())
        elif picture is None:
            raise TilesatError(f"this answer has no picture for {path}; save it as .html")
        else:
            path.write_bytes(picture.image(path.suffix[1:], zoom=2))


class Shown(Answer):
    """An answer that is only to be looked at."""

    def __init__(self, *blocks: Block | str) -> None:
        self._blocks = [Text(block) if isinstance(block, str) else block for block in blocks]

    def blocks(self) -> Iterable[Block]:
        return self._blocks


@dataclass
class _Section(Block):
    number: int
    title: str

    def text(self) -> str:
        return f"\n== {self.title} ==" if self.number else f"== {self.title} =="

    def html(self) -> str:
        return f'<h2 id="part{self.number}">{escape(self.title)}</h2>'


@dataclass(repr=False)
class Page(Answer):
    title: str
    sections: Mapping[str, Answer]

    def blocks(self) -> Iterator[Block]:
        for number, (title, answer) in enumerate(self.sections.items()):
            yield from [_Section(number, title)] if title else []
            yield from answer.blocks()

    def html(self) -> str:
        """One file that loads nothing and runs nothing."""
        links = (f'<a href="#part{n}">{escape(title)}</a>' for n, title in enumerate(self.sections))
        return _PAGE.format(title=escape(self.title), links=" ".join(links), body=self._repr_html_())
