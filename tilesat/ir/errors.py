"""The one kind of error that users see."""

from typing import NamedTuple


class Location(NamedTuple):
    """A place in the input. `text` is the whole source, kept to show the line."""

    file: str
    line: int
    column: int
    text: str = ""

    def __repr__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class TilesatError(Exception):
    """A problem with the input or the request, with its place when it has one."""

    def __init__(self, message: str, location: Location | None = None) -> None:
        super().__init__(message, location)
        self.message = message
        self.location = location

    def _render_traceback_(self) -> list[str]:
        """What IPython shows in place of a traceback."""
        return str(self).split("\n")

    def __str__(self) -> str:
        where = self.location
        if where is None:
            return f"error: {self.message}"
        heading = f"{where!r}: error: {self.message}"
        lines = where.text.split("\n")
        if not where.text or not 0 < where.line <= len(lines):
            return heading
        start = max(0, where.column - 100)
        shown = lines[where.line - 1][start : start + 200].rstrip().replace("\t", " ")
        return f"{heading}\n{shown}\n{' ' * (where.column - 1 - start)}^"
