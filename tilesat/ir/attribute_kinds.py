"""The kinds of attribute that ops declare: each one's plain Python form and its two spellings."""

import re
from collections.abc import Callable
from copy import copy
from typing import Any, Self

from tilesat.ir.attributes import UNIT, AffineMap, Constant, DenseArray, Verbatim
from tilesat.ir.numbers import signed, to_bits
from tilesat.ir.source import Span
from tilesat.ir.syntax.attribute_parser import AttributeParser
from tilesat.ir.syntax.lexer import BARE_NAME, STRING
from tilesat.ir.syntax.spelling import attribute_text, listed, name_text
from tilesat.ir.types import I1, I32, I64, ScalarType, Type


class Kind:
    """An attribute whose plain form is what the parser gives for it, and that passes a test."""

    required = True
    inherent = True  # else it is written among the discardable attributes in generic form
    default: Any = None

    def __init__(self, description: str, accepts: Callable[[Any], object]) -> None:
        self.description, self.accepts = description, accepts

    def optional(self, default: Any = None, inherent: bool = True) -> Self:
        kind = copy(self)
        kind.required, kind.default, kind.inherent = False, default, inherent
        return kind

    def plain(self, parsed: Any) -> Any:
        """The plain form of a value in generic syntax. A value of another kind gives one not accepted."""
        return parsed

    def text(self, value: Any) -> str:
        """The generic syntax."""
        return attribute_text(value)

    def read(self, parser: AttributeParser) -> Any:
        """Parses the short form that an op's own syntax uses."""
        return self.plain(parser.attribute())

    def write(self, value: Any) -> str:
        return self.text(value)


class Text(Kind):
    def __init__(self) -> None:
        super().__init__("a string", lambda value: isinstance(value, str))


class SymbolName(Text):
    """The name that an op defines."""

    def read(self, parser: AttributeParser) -> str:
        return parser.symbol()

    def write(self, value: str) -> str:
        return f"@{name_text(value)}"


class SymbolUse(SymbolName):
    def plain(self, parsed: Any) -> str | None:
        if not (isinstance(parsed, Verbatim) and re.fullmatch(f"@({BARE_NAME}|{STRING})", parsed.text)):
            return None
        return AttributeParser(parsed.text, "", Span(0, len(parsed.text))).symbol()

    def text(self, value: str) -> str:
        return self.write(value)


class Integer(Kind):
    def __init__(self, type_: ScalarType) -> None:
        super().__init__(f"an integer of type {type_}", lambda value: type(value) is int)
        self.type = type_

    def plain(self, parsed: Any) -> Any:
        if isinstance(parsed, Constant) and parsed.type == self.type:
            return signed(parsed.bits[0], self.type.bits)
        return parsed if self.type == I64 else None

    def text(self, value: int) -> str:
        return f"{value} : {self.type}"

    def read(self, parser: AttributeParser) -> int | None:
        number = parser.integer()
        return (
            signed(to_bits(number, self.type), self.type.bits) if abs(number) >> self.type.bits == 0 else None
        )

    def write(self, value: int) -> str:
        return str(value)


class Integers(Kind):
    """`array<i64: ...>`. Where it is `mixed`, the lowest integer stands for an operand, and is None."""

    def __init__(self, element: ScalarType = I64, mixed: bool = False) -> None:
        allowed = (int, type(None)) if mixed else (int,)
        super().__init__(
            f"an array<{element}>",
            lambda value: type(value) is tuple and all(type(item) in allowed for item in value),
        )
        self.element, self.mixed, self.dynamic = element, mixed, -1 << (element.bits - 1)

    def plain(self, parsed: Any) -> tuple[int | None, ...] | None:
        if not isinstance(parsed, DenseArray) or parsed.element != self.element:
            return None
        numbers = (signed(bits, self.element.bits) for bits in parsed.bits)
        return tuple(None if self.mixed and number == self.dynamic else number for number in numbers)

    def text(self, value: tuple[int | None, ...]) -> str:
        items = listed(self.dynamic if item is None else item for item in value)
        return f"array<{self.element}{': ' if items else ''}{items}>"

    def read(self, parser: AttributeParser) -> tuple[int, ...]:
        return tuple(parser.enclosed("[", parser.integer))

    def write(self, value: tuple[int, ...]) -> str:
        return f"[{listed(value)}]"


class Literal(Kind):
    """A number or `dense<...>`, with its type."""

    def __init__(self) -> None:
        super().__init__("a number or dense elements", lambda value: isinstance(value, Constant))

    def plain(self, parsed: Any) -> Any:
        if not isinstance(parsed, int):
            return parsed
        type_ = I1 if isinstance(parsed, bool) else I64
        return Constant(type_, (to_bits(parsed, type_),))


class Choice(Kind):
    """One keyword of several. `generic` spells it, with `{}` for the keyword; an integer type numbers it."""

    def __init__(self, generic: str | ScalarType, keywords: str, bare: bool = False) -> None:
        self.keywords = keywords.split()
        super().__init__(f"one of {listed(self.keywords)}", self.keywords.__contains__)
        self.generic, self.bare = generic, bare or isinstance(generic, ScalarType)

    def plain(self, parsed: Any) -> Any:
        if isinstance(self.generic, ScalarType):
            number = Integer(self.generic).plain(parsed)
            return self.keywords[number] if type(number) is int and 0 <= number < len(self.keywords) else None
        prefix, suffix = self.generic.split("{}")
        if isinstance(parsed, Verbatim) and parsed.text.startswith(prefix) and parsed.text.endswith(suffix):
            return parsed.text[len(prefix) : -len(suffix)].strip()
        return None

    def text(self, value: Any) -> str:
        if isinstance(self.generic, ScalarType):
            return f"{self.keywords.index(value)} : {self.generic}"
        return self.generic.format(value)

    def read(self, parser: AttributeParser) -> Any:
        if parser.token.startswith("#"):
            return self.plain(parser.attribute())
        return parser.name() if self.bare else ",".join(parser.enclosed("<", parser.keyword))

    def write(self, value: Any) -> str:
        return str(value) if self.bare else f"<{value}>"


class Flags(Kind):
    """Any number of keywords, as a frozenset."""

    def __init__(self, generic: str, keywords: str) -> None:
        self.spelling = Choice(generic, keywords)
        known = frozenset(self.spelling.keywords)
        super().__init__(
            f"flags among {listed(self.spelling.keywords)}",
            lambda value: isinstance(value, frozenset) and value <= known,
        )

    def _split(self, words: str | None) -> frozenset[str] | None:
        return None if words is None else frozenset(word.strip() for word in words.split(",")) - {"none"}

    def _join(self, value: frozenset[str]) -> str:
        return ",".join(word for word in self.spelling.keywords if word in value) or "none"

    def plain(self, parsed: Any) -> frozenset[str] | None:
        return self._split(self.spelling.plain(parsed))

    def text(self, value: frozenset[str]) -> str:
        return self.spelling.text(self._join(value))

    def read(self, parser: AttributeParser) -> frozenset[str] | None:
        return self._split(self.spelling.read(parser))

    def write(self, value: frozenset[str]) -> str:
        return self.spelling.write(self._join(value))


class ArrayOf(Kind):
    def __init__(self, item: Kind) -> None:
        super().__init__(
            f"an array in which each item is {item.description}",
            lambda value: type(value) is tuple and all(map(item.accepts, value)),
        )
        self.item = item

    def plain(self, parsed: Any) -> Any:
        return tuple(map(self.item.plain, parsed)) if type(parsed) is tuple else None

    def text(self, value: tuple[Any, ...]) -> str:
        return f"[{listed(map(self.item.text, value))}]"


def instance_of(class_: type, description: str) -> Kind:
    return Kind(description, lambda value: isinstance(value, class_))


class TypeValue(Kind):
    def __init__(self, class_: type[Type] = Type, description: str = "a type") -> None:
        super().__init__(description, lambda value: isinstance(value, class_))

    def read(self, parser: AttributeParser) -> Type:
        return parser.type()


TEXT, LITERAL, TYPE = Text(), Literal(), TypeValue()
SYMBOL_NAME, SYMBOL_USE = SymbolName(), SymbolUse()
INT32, INT64 = Integer(I32), Integer(I64)
INTEGERS, MIXED_INTEGERS = Integers(), Integers(mixed=True)
INTEGER_LIST = ArrayOf(Kind("an integer", lambda value: type(value) is int))
BOOLEAN = instance_of(bool, "true or false")
MAP = instance_of(AffineMap, "an affine map")
PRESENCE = Kind("a unit attribute", lambda value: value == UNIT).optional()
DICTIONARIES = ArrayOf(instance_of(dict, "a dictionary")).optional()
VISIBILITY = Kind("public, private or nested", ("public", "private", "nested").__contains__).optional()
ALIGNMENT = Integer(I64).optional()
ALIGNMENT.description = "a power of two of type i64"
ALIGNMENT.accepts = lambda value: type(value) is int and value > 0 and value.bit_count() == 1
