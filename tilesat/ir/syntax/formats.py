"""An op's own syntax, declared once for the parser and the printer.

| In a format | Stands for |
|---|---|
| `$name` | a group of operands, or an attribute in its short form |
| `@name` | the types of a group of operands or results |
| `@()` | the types of all operands and results, as a function type |
| `$static/dynamic` | `[1, %n]`: an attribute's integers, with operands for its None entries |
| `^name` | a successor, with that group as its arguments |
| `{}` | the attributes that are not spelled elsewhere, if there are any |
| `?name=word` | a unit attribute, as a word that may be there |
| `<<a|b>>` | parts that may each come once, in any order; one is printed if its first `$` has a value |

Anything else is itself. What a format cannot say is a `Piece` written by hand.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from tilesat.ir.attributes import UNIT
from tilesat.ir.core import Block, Op, Region, Value
from tilesat.ir.declarations import Declaration
from tilesat.ir.syntax.spelling import listed
from tilesat.ir.types import FunctionType, Type

if TYPE_CHECKING:
    from tilesat.ir.syntax.parser import Parser
    from tilesat.ir.syntax.printer import Printer

_PART = re.compile(r"<<.*?>>|@\(\)|\{\}|[$@^?][\w/=]+|->|\w+|\s+|.")


class Draft:
    """What has been read of an op. `types` are those of its result groups."""

    __slots__ = ("attrs", "declaration", "groups", "regions", "successors", "types")

    def __init__(self, declaration: Declaration) -> None:
        self.declaration = declaration
        self.groups: dict[str, list[Value]] = {}
        self.types: dict[str, Sequence[Type]] = {}
        self.attrs: dict[str, Any] = {}
        self.regions: list[Region] = []
        self.successors: list[Block] = []


Reader = Callable[["Parser", Draft], object]
Writer = Callable[["Printer", Op], str]


class Piece(NamedTuple):
    """`spells` names the attributes that it takes care of, which `{}` leaves out."""

    read: Reader
    write: Writer
    spells: tuple[str, ...] = ()


class Format(NamedTuple):
    """A reader that is a string is a token to expect."""

    readers: tuple[Reader | str, ...]
    writers: tuple[Writer, ...]
    spells: frozenset[str]

    def read(self, parser: "Parser", draft: Draft) -> None:
        for reader in self.readers:
            if not isinstance(reader, str):
                reader(parser, draft)
            elif parser.token == reader:
                parser.advance()
            else:
                raise parser.expected(f"'{reader}'")

    def write(self, printer: "Printer", op: Op) -> str:
        return "".join([writer(printer, op) for writer in self.writers])


@cache
def format_of(declaration: Declaration) -> Format:
    syntax = declaration.syntax
    assert syntax is not None
    return _compile((syntax,) if isinstance(syntax, str) else syntax, declaration)


def _compile(syntax: Sequence[str | Piece], declaration: Declaration) -> Format:
    readers: list[Reader | str] = []
    writers: list[Writer] = []
    spells: set[str] = set()
    for section in syntax:
        for part in _PART.findall(section) if isinstance(section, str) else (section,):
            piece = _piece(part, declaration) if isinstance(part, str) else part
            if isinstance(piece, str):
                readers += piece.split()
                writers.append(_constant(piece))
            else:
                readers.append(piece.read)
                writers.append(piece.write)
                spells.update(piece.spells)
    return Format(tuple(readers), tuple(writers), frozenset(spells))


def _constant(text: str) -> Writer:
    return lambda printer, op: text


def _piece(part: str, declaration: Declaration) -> Piece | str:
    name = part[1:]
    if part == "{}":
        return ATTRIBUTES
    if part == "@()":
        return FUNCTION_TYPE
    if part.startswith("<<"):
        return _optional(part[2:-2].split("|"), declaration)
    if part[0] == "$" and "/" in name:
        return _mixed_list(*name.split("/"))
    if part[0] == "$":
        return _attribute(name, declaration) if name in declaration.attrs else _operands(name, declaration)
    if part[0] == "@":
        return _types(name, declaration)
    if part[0] == "?":
        return _presence(*name.split("="))
    return _successor(name, declaration) if part[0] == "^" else part


def _operands(name: str, declaration: Declaration) -> Piece:
    def read_one(parser: "Parser", draft: Draft) -> None:
        draft.groups[name] = [parser.operand()]

    def read_many(parser: "Parser", draft: Draft) -> None:
        draft.groups[name] = parser.operands()

    arity = next(group.arity for group in declaration.operands if group.name == name)
    return Piece(read_many if arity == "*" else read_one, lambda printer, op: printer.values(op.many(name)))


def _attribute(name: str, declaration: Declaration) -> Piece:
    kind = declaration.attrs[name]

    def read(parser: "Parser", draft: Draft) -> None:
        start = parser.start
        parser.set_attribute(draft.attrs, name, kind, kind.read(parser), start)

    return Piece(read, lambda printer, op: kind.write(op.attrs[name]), (name,))


def _presence(name: str, word: str) -> Piece:
    def read(parser: "Parser", draft: Draft) -> None:
        if parser.accept(word):
            draft.attrs[name] = UNIT

    return Piece(read, lambda printer, op: f" {word}" if name in op.attrs else "", (name,))


def _types(name: str, declaration: Declaration) -> Piece:
    group = next(group for group in (*declaration.operands, *declaration.results) if group.name == name)
    many = group.arity == "*"

    def read_operands(parser: "Parser", draft: Draft) -> None:
        start = parser.end - len(parser.token)
        parser.check_types(draft.groups[name], parser.types() if many else (parser.type(),), start)

    def read_results(parser: "Parser", draft: Draft) -> None:
        draft.types[name] = parser.types() if many else (parser.type(),)

    if group in declaration.operands:
        return Piece(read_operands, lambda printer, op: printer.types(op.many(name)))
    position = declaration.results.index(group)
    results = slice(position, None if many else position + 1)
    return Piece(read_results, lambda printer, op: printer.types(op.results[results]))


def _mixed_list(static: str, dynamic: str) -> Piece:
    def read(parser: "Parser", draft: Draft) -> None:
        items = parser.enclosed(
            "[", lambda: parser.operand() if parser.token[:1] == "%" else parser.integer()
        )
        draft.groups[dynamic] = [item for item in items if isinstance(item, Value)]
        draft.attrs[static] = tuple(None if isinstance(item, Value) else item for item in items)

    def write(printer: "Printer", op: Op) -> str:
        operands = iter(op.many(dynamic))
        return f"[{listed(printer.value(next(operands)) if n is None else n for n in op.attrs[static])}]"

    return Piece(read, write, (static,))


def _successor(name: str, declaration: Declaration) -> Piece:
    position = [group.name for group in declaration.operands if group.arity].index(name)

    def read(parser: "Parser", draft: Draft) -> None:
        block, draft.groups[name] = parser.branch_target()
        draft.successors.append(block)

    return Piece(read, lambda printer, op: printer.branch_target(op.successors[position], op.many(name)))


def _optional(texts: list[str], declaration: Declaration) -> Piece:
    parts = [_compile((text,), declaration) for text in texts]
    anchors = [re.findall(r"[$@](\w+)", text)[0] for text in texts]
    # A part starts with a fixed token, with an operand, or with a bare keyword of its attribute.
    starts: dict[str, Format] = {}
    for part, anchor in zip(parts, anchors, strict=True):
        first = part.readers[0]
        tokens = (
            [first] if isinstance(first, str) else getattr(declaration.attrs.get(anchor), "keywords", "%")
        )
        starts.update(dict.fromkeys(tokens, part))
    results = [group.name for group in declaration.results]

    def read(parser: "Parser", draft: Draft) -> None:
        seen = []
        while (part := starts.get("%" if parser.token[:1] == "%" else parser.token)) and (part not in seen):
            seen.append(part)
            part.read(parser, draft)

    def has_value(op: Op, anchor: str) -> bool:
        if kind := declaration.attrs.get(anchor):
            return bool(op.attrs.get(anchor, kind.default) != kind.default)
        return bool(op.results if anchor in results else op.many(anchor))

    def write(printer: "Printer", op: Op) -> str:
        pairs = zip(parts, anchors, strict=True)
        return "".join([part.write(printer, op) for part, anchor in pairs if has_value(op, anchor)])

    return Piece(read, write, tuple(name for part in parts for name in part.spells))


def _read_attributes(parser: "Parser", draft: Draft) -> None:
    if parser.token == "{":
        parser.op_attributes(draft.attrs, draft.declaration)


def _read_keyword_attributes(parser: "Parser", draft: Draft) -> None:
    if parser.accept("attributes"):
        parser.op_attributes(draft.attrs, draft.declaration)


def _read_function_type(parser: "Parser", draft: Draft) -> None:
    start, type_ = parser.start, parser.function_type()
    parser.check_types([value for group in draft.groups.values() for value in group], type_.inputs, start)
    draft.types[draft.declaration.results[0].name] = type_.results


def _read_arrow_results(parser: "Parser", draft: Draft) -> None:
    draft.types[draft.declaration.results[0].name] = parser.result_types() if parser.accept("->") else []


def _write_arrow_results(printer: "Printer", op: Op) -> str:
    types = printer.types(op.results)
    return f" -> ({types})" if len(op.results) > 1 or types.startswith("(") else types and f" -> {types}"


def silent(read: Reader) -> Piece:
    """Reads what is never printed, or works out a type that is not written."""
    return Piece(read, lambda printer, op: "")


def function_type_of(op: Op) -> FunctionType:
    return FunctionType(tuple(value.type for value in op.operands), tuple(value.type for value in op.results))


ARROW_RESULTS = Piece(_read_arrow_results, _write_arrow_results)
ATTRIBUTES = Piece(_read_attributes, lambda printer, op: printer.other_attributes(op))
KEYWORD_ATTRIBUTES = Piece(
    _read_keyword_attributes, lambda printer, op: printer.other_attributes(op, " attributes")
)
FUNCTION_TYPE = Piece(_read_function_type, lambda printer, op: str(function_type_of(op)))
