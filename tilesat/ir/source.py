"""Reads MLIR text from a file, and cuts it at `// -----`."""

import re
import sys
from contextlib import nullcontext
from os import PathLike
from typing import NamedTuple

from tilesat.ir import limits
from tilesat.ir.errors import Location, TilesatError

SPLIT_MARKER = "// -----"
_BYTECODE_MAGIC = b"ML\xefR"


class Span(NamedTuple):
    """A part of a text, with the line that it starts on and the offset of the newline before that."""

    start: int
    end: int
    line: int = 1
    newline: int = -1


def check_size(size: int, file: str) -> None:
    if size > limits.SOURCE_BYTES:
        raise TilesatError(f"{file} is larger than the limit of {limits.SOURCE_BYTES >> 20} MiB")


def read_source(path: str | PathLike[str]) -> str:
    """The text of a UTF-8 file, or of standard input for `-`."""
    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else open(path, "rb") as stream:
            data = stream.read(limits.SOURCE_BYTES + 1)
    except OSError as error:
        raise TilesatError(f"cannot read {path}: {error.strerror}") from None
    if data.startswith(_BYTECODE_MAGIC):
        raise TilesatError(f"{path} is MLIR bytecode; `mlir-opt {path}` prints it as text")
    check_size(len(data), str(path))
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        before = error.object[: error.start]
        where = Location(str(path), before.count(b"\n") + 1, error.start - before.rfind(b"\n"))
        raise TilesatError("the file is not UTF-8 text", where) from None


def split_source(text: str) -> list[Span]:
    """The parts between `// -----` markers, for `parse(text, span=...)`."""
    spans, start, line, newline = [], 0, 1, -1
    for marker in re.finditer(f"{SPLIT_MARKER}(?!-)", text):
        spans.append(Span(start, marker.start(), line, newline))
        line += text.count("\n", start, marker.end())
        newline = max(newline, text.rfind("\n", start, marker.end()))
        start = marker.end()
    return [*spans, Span(start, len(text), line, newline)]
