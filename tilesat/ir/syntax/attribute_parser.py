"""Reads attributes, without regard to the op that they are on."""

from typing import Any

from tilesat.ir.attributes import UNIT, AffineMap, Verbatim
from tilesat.ir.numbers import signed
from tilesat.ir.source import Span
from tilesat.ir.syntax.affine_parser import AffineParser
from tilesat.ir.syntax.aliases import Alias
from tilesat.ir.syntax.literal_parser import LiteralParser
from tilesat.ir.syntax.spelling import name_text
from tilesat.ir.types import I1, I64


class AttributeParser(LiteralParser):
    def __init__(self, text: str, file: str, span: Span) -> None:
        super().__init__(text, file, span)
        self.known_maps: dict[str, AffineMap] = {}

    def attribute(self) -> Any:
        token = self.token
        first = token[:1]
        if token in ("true", "false"):
            return self.advance() == "true"
        if first == "[":
            return tuple(self.enclosed("[", self.attribute))
        if first == "-" or first.isdigit():
            constant = self.scalar()
            bits = constant.bits[0]
            return (
                signed(bits, 64) if constant.type is I64 else bool(bits) if constant.type is I1 else constant
            )
        if first == "#" and len(token) > 1:
            return self._named_attribute()
        if first == '"':
            return self.string()
        if first == "{":
            return self.dictionary()
        if first == "@":
            return self._symbol_path()
        return self._keyword_attribute(token.partition("<")[0])

    def _keyword_attribute(self, keyword: str) -> Any:
        match keyword:
            case "affine_map":
                return self._affine_map()
            case "dense":
                return self.dense()
            case "array":
                return self.dense_array()
            case "strided":
                return self.strided()
            case "unit":
                self.advance()
                return UNIT
            case "loc":
                self.skip_location()
                return Verbatim("loc(unknown)")
            case "affine_set" | "sparse" | "distinct":
                text = self.advance() + (self.bracketed() if self.token == "[" else "")
                if self.token != "<":
                    raise self.expected("'<'")
                return self._with_type(text + self.bracketed())
            case "dense_resource":
                raise self.error("dense_resource is not supported: write the elements as dense<...>")
        if not (keyword[:1].isalpha() or keyword[:1] in ("!", "(")):
            raise self.expected("an attribute")
        return self.type()

    def _named_attribute(self) -> Any:
        if not self.at_alias():
            return self._with_type(self.dialect_text())
        value = self.expand(self.token)
        self.advance()
        return value

    def _with_type(self, text: str) -> Verbatim:
        return Verbatim(f"{text} : {self.type()}" if self.accept(":") else text)

    def _symbol_path(self) -> Verbatim:
        names = [self.symbol()]
        while self.text.startswith("::", self.start):
            self.seek(self.start + 2)
            names.append(self.symbol())
        return Verbatim("::".join(f"@{name_text(name)}" for name in names))

    def _affine_map(self) -> AffineMap:
        token = self.token
        if token in self.known_maps:
            return self.known_maps[self.advance()]
        self.seek(self.start + len("affine_map"))
        self.expect("<")
        map_ = AffineParser(self).map()
        self.expect(">")
        if token[-1] == ">" and "/" not in token:
            self.known_maps[token] = map_
        return map_

    def dictionary(self) -> dict[str, Any]:
        entries: dict[str, Any] = {}

        def entry() -> None:
            start, key = self.start, self.name()
            if key in entries or not key:
                raise self.error(f"the key '{key}' is {'given twice' if key else 'empty'}", start)
            entries[key] = self.attribute() if self.accept("=") else UNIT

        self.enclosed("{", entry)
        return entries

    def define_alias(self) -> None:
        """`#name = attribute` or `!name = type`"""
        start, name = self.start, self.token
        if name in self.aliases or "." in name or len(name) < 2:
            raise self.error(
                f"{name} is defined already" if name in self.aliases else "this is no name for an alias"
            )
        self.advance()
        self.expect("=")
        expanded, self.deepest = self.expanded, 0
        value = self.type() if name[0] == "!" else self.attribute()
        self.aliases[name] = Alias(value, self.start - start + self.expanded - expanded, self.deepest)
