"""`#name` and `!name` aliases, and the text of attributes and types that tilesat only carries."""

import re
from typing import Any, NamedTuple

from tilesat.ir import limits
from tilesat.ir.source import Span
from tilesat.ir.syntax.lexer import STRING, SUFFIX_NAME, Lexer
from tilesat.ir.syntax.spelling import attribute_text

_LANDMARK = re.compile(rf'{STRING}|[#!]{SUFFIX_NAME}<?|->|[<>]=|//[^\r\n]*|["<>()\[\]{{}}]', re.ASCII)
_DIALECT_NAME = re.compile(r"[#!][A-Za-z_][\w$]*(\.[A-Za-z_].*)?")
_OPENERS = {")": "(", "]": "[", "}": "{", ">": "<"}


class Alias(NamedTuple):
    """`size` and `depth` are those of its text with every alias in it expanded."""

    value: Any
    size: int
    depth: int


class AliasParser(Lexer):
    def __init__(self, text: str, file: str, span: Span) -> None:
        super().__init__(text, file, span)
        self.aliases: dict[str, Alias] = {}
        self.expanded = 0

    def at_alias(self) -> bool:
        """Whether a `#` or `!` token names an alias, and not something of a dialect's."""
        return "." not in self.token and not self.text.startswith("<", self.end)

    def expand(self, name: str) -> Any:
        alias = self.aliases.get(name)
        if alias is None:
            raise self.error(f"the alias {name} is not defined")
        self.expanded += alias.size
        if self.expanded > limits.ALIAS_BYTES:
            raise self.error(f"aliases expand to more than the limit of {limits.ALIAS_BYTES >> 20} MiB")
        self.descend(alias.depth)
        self.depth -= alias.depth
        return alias.value

    def bracketed(self, expand: bool = True) -> str:
        """The text from the opening bracket here to its partner."""
        pieces: list[str] = []
        copied = self.start
        opened: list[str] = []
        for match in _LANDMARK.finditer(self.text, copied, self.stop):
            mark = match[0]
            if mark in ("<=", ">=") and opened[-1:] == ["("]:
                continue
            if mark[0] in "<([{" or (mark[0] in "#!" and mark[-1] == "<"):
                opened.append("<" if mark[0] in "#!" else mark[0])
                self.descend()
            elif mark == '"' or (mark[0] in _OPENERS and opened.pop() != _OPENERS[mark[0]]):
                raise self.error(f"this {mark[0]} has no partner", match.start())
            elif mark[0] in _OPENERS:
                self.depth -= 1
                if not opened:
                    self.seek(match.start() + 1)
                    return "".join(pieces) + self.text[copied : match.start() + 1]
            elif expand and mark in self.aliases:
                pieces += self.text[copied : match.start()], attribute_text(self.expand(mark))
                copied = match.end()
        raise self.error("this bracket is never closed")

    def dialect_text(self) -> str:
        """`#dialect.name<...>` or `!dialect.name<...>`."""
        if not _DIALECT_NAME.fullmatch(self.token):
            raise self.expected("a dialect's name")
        has_body = self.text.startswith("<", self.end)
        return self.advance() + (self.bracketed() if has_body else "")

    def skip_location(self) -> None:
        """Errors point into the text that was read, so `loc(...)` is not needed."""
        if self.accept("loc"):
            if self.token != "(":
                raise self.expected("'('")
            # Inlining nests locations deeply, and nothing recurses on them.
            self.depth -= limits.LOCATION_NESTING
            self.bracketed(expand=False)
            self.depth += limits.LOCATION_NESTING
