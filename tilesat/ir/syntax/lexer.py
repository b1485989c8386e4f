"""A cursor over MLIR's tokens."""

import re
from collections.abc import Callable
from typing import TypeVar

from tilesat.ir import limits
from tilesat.ir.errors import Location, TilesatError
from tilesat.ir.source import Span

T = TypeVar("T")

BARE_NAME = r"[A-Za-z_][\w$.]*+"
SUFFIX_NAME = r"(?:\d++|[A-Za-z_$.-][\w$.-]*+)"
STRING = r'"(?:[^"\\\n]++|\\(?:["\\nt]|[0-9a-fA-F]{2}))*+"'
BLANK = r"\s*+(?://[^\r\n]*+\s*+)*+"
# A simple shaped type or affine map is one token, so that a repeat of it costs one look-up.
_TOKEN = re.compile(
    rf"""{BLANK}(
        [,:=()\[\]{{}}<>] | %{SUFFIX_NAME}(?:\#\d++)?
      | (?:vector|memref|tensor)<[^<>\n]*+(?:<[^<>\n]*+>)?> | affine_map<[^<>\n]*+(?<=-)>[^<>\n]*+>
      | {BARE_NAME} | 0x[0-9a-fA-F]++ | \d++(?:\.\d*+(?:[eE][-+]?\d++)?)? | {STRING}
      | [\#!^]{SUFFIX_NAME} | @(?:{BARE_NAME}|{STRING}) | -> | . |
    )""",
    re.ASCII | re.VERBOSE,
).match
_ESCAPE = re.compile(rb"\\([0-9a-fA-F]{2}|.)")
_ESCAPED = {b"n": b"\n", b"t": b"\t", b'"': b'"', b"\\": b"\\"}
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
is_bare_name = re.compile(BARE_NAME, re.ASCII).fullmatch


class Lexer:
    """`token` is the next token, or "" at the end. It stops at offset `end`."""

    def __init__(self, text: str, file: str, span: Span) -> None:
        self.text, self.file, self.stop = text, file, span.end
        self.depth = self.deepest = 0
        self._known = (span.start, span.line, span.newline)
        self.token, self.end = "", span.start
        self.advance()

    @property
    def start(self) -> int:
        return self.end - len(self.token)

    def advance(self) -> str:
        """Moves past the next token and returns it."""
        passed = self.token
        match = _TOKEN(self.text, self.end, self.stop)
        assert match is not None
        self.token = match[1]
        self.end = match.end()
        return passed

    def seek(self, offset: int) -> None:
        self.end = offset
        self.advance()

    def accept(self, token: str) -> bool:
        if self.token != token:
            return False
        self.advance()
        return True

    def expect(self, token: str) -> None:
        if self.token != token:
            raise self.expected(f"'{token}'")
        self.advance()

    def locate(self, offset: int) -> Location:
        """Counts lines from the last place asked for, which keeps a whole parse linear."""
        known, line, newline = self._known
        if offset < known:
            line -= self.text.count("\n", offset, known)
            newline = self.text.rfind("\n", 0, offset)
        elif lines := self.text.count("\n", known, offset):
            line += lines
            newline = self.text.rfind("\n", known, offset)
        self._known = (offset, line, newline)
        return Location(self.file, line, offset - newline, self.text)

    def error(self, message: str, offset: int | None = None) -> TilesatError:
        return TilesatError(message, self.locate(self.start if offset is None else offset))

    def expected(self, what: str) -> TilesatError:
        if self.token == '"':
            return self.error("this string has no end on its line, or an unknown escape")
        found = repr(self.token[:60]) if self.token else "the end of the input"
        return self.error(f"expected {what}, found {found}")

    def descend(self, levels: int = 1) -> None:
        """Enters something nested. The caller lowers `depth` again when it leaves."""
        self.depth += levels
        if self.depth > self.deepest:
            self.deepest = self.depth
            if self.depth > limits.NESTING:
                raise self.error(f"nesting is deeper than the limit of {limits.NESTING}")

    def separated(self, item: Callable[[], T]) -> list[T]:
        """One or more items, with commas between."""
        items = [item()]
        while self.token == ",":
            self.advance()
            items.append(item())
        return items

    def enclosed(self, opener: str, item: Callable[[], T]) -> list[T]:
        """Any number of items, in brackets."""
        self.expect(opener)
        self.descend()
        items = [] if self.token == _CLOSERS[opener] else self.separated(item)
        self.depth -= 1
        self.expect(_CLOSERS[opener])
        return items

    def keyword(self) -> str:
        if not is_bare_name(self.token):
            raise self.expected("a name")
        return self.advance()

    def natural(self, bits: int = 63) -> int:
        token = self.token
        hexadecimal = token.startswith("0x")
        if not (hexadecimal or (token.isdigit() and token.isascii())):
            raise self.expected("an integer")
        if len(token) > limits.INTEGER_BITS or (number := int(token, 16 if hexadecimal else 10)) >> bits:
            raise self.error(f"this integer does not fit in {bits} bits")
        self.advance()
        return number

    def integer(self) -> int:
        return -self.natural() if self.accept("-") else self.natural()

    def string(self) -> str:
        if len(self.token) < 2 or self.token[0] != '"':
            raise self.expected("a string")
        body = self.advance()[1:-1]
        if "\\" not in body:
            return body
        raw = body.encode(errors="surrogatepass")
        raw = _ESCAPE.sub(lambda escape: _ESCAPED.get(escape[1]) or bytes([int(escape[1], 16)]), raw)
        return raw.decode(errors="surrogateescape")

    def name(self) -> str:
        """A keyword, or any text in quotes."""
        return self.string() if self.token.startswith('"') else self.keyword()

    def symbol(self) -> str:
        if len(self.token) < 2 or self.token[0] != "@":
            raise self.expected("a symbol such as @name")
        self.token = self.token[1:]
        return self.name()
