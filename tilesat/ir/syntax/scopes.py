"""Resolves the names of values and blocks, which may be used before they are defined."""

from collections.abc import Sequence
from typing import NamedTuple

from tilesat.ir.core import Block, Op, Value
from tilesat.ir.source import Span
from tilesat.ir.syntax.attribute_parser import AttributeParser
from tilesat.ir.types import OpaqueType, Type

_UNKNOWN = OpaqueType("an unknown type")


class Argument(NamedTuple):
    """A name that a block is about to define."""

    name: str
    type: Type
    offset: int


class Scope:
    """One region's names. `awaited` has the first use of each label that is not defined yet."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.blocks: dict[str, Block] = {}
        self.awaited: dict[str, int] = {}


class ScopeParser(AttributeParser):
    def __init__(self, text: str, file: str, span: Span) -> None:
        super().__init__(text, file, span)
        self.values: dict[str, Value] = {}
        self.awaited: dict[str, tuple[Value, int]] = {}
        self.scope = Scope()

    def operand(self) -> Value:
        value = self.values.get(self.token) or self._later_value()
        self.advance()
        return value

    def _later_value(self) -> Value:
        if len(self.token) < 2 or self.token[0] != "%":
            raise self.expected("a value such as %name")
        name = self.token.removesuffix("#0")
        return self.values.get(name) or self.awaited.setdefault(name, (Value(_UNKNOWN), self.start))[0]

    def operands(self) -> list[Value]:
        """Any number, with commas between."""
        return self.separated(self.operand) if self.token[:1] == "%" else []

    def check_types(self, values: Sequence[Value], types: Sequence[Type], offset: int) -> None:
        """Holds operands to the types written for them at `offset`."""
        if len(values) != len(types):
            raise self.error(f"there are {len(types)} types for {len(values)} operands", offset)
        for value, type_ in zip(values, types, strict=False):
            if value.type is _UNKNOWN:
                value.type = type_
            elif value.type is not type_ and value.type != type_:
                name = f"%{value.name}" if value.name else "an operand"
                raise self.error(f"{name} has the type {value.type}, not {type_}", offset)

    def new_name(self) -> str:
        if len(self.token) < 2 or self.token[0] != "%" or "#" in self.token:
            raise self.expected("a value such as %name")
        return self.advance()

    def argument(self) -> Argument:
        """`%name: type`"""
        offset, name = self.start, self.new_name()
        self.expect(":")
        return Argument(name, self.type(), offset)

    def define(self, name: str, type_: Type, offset: int, op: Op | None = None) -> Value:
        if name in self.values:
            raise self.error(f"{name} is defined twice", offset)
        if name in self.awaited:
            value, use = self.awaited.pop(name)
            if value.type not in (_UNKNOWN, type_):
                raise self.error(f"{name} has the type {type_}, not {value.type}", use)
            value.type, value.op, value.name = type_, op, name[1:]
        else:
            value = Value(type_, op, name[1:])
        self.values[name] = value
        self.scope.names.append(name)
        return value

    def check_values_defined(self) -> None:
        for name, (_, offset) in self.awaited.items():
            raise self.error(f"{name} is not defined", offset)

    def successor(self) -> Block:
        if len(self.token) < 2 or self.token[0] != "^":
            raise self.expected("a block such as ^name")
        if self.token not in self.scope.blocks:
            self.scope.blocks[self.token] = Block()
            self.scope.awaited[self.token] = self.start
        return self.scope.blocks[self.advance()]

    def branch_target(self) -> tuple[Block, list[Value]]:
        """`^name(%a, %b : i32, i32)`"""
        block, values = self.successor(), []
        if self.accept("("):
            values = self.operands()
            self.expect(":")
            start = self.start
            self.check_types(values, self.types(), start)
            self.expect(")")
        return block, values

    def labelled_block(self) -> Block:
        """`^name(%a: i32):`"""
        start, label = self.start, self.token
        block = self.successor()
        if self.scope.awaited.pop(label, None) is None:
            raise self.error(f"{label} is defined twice", start)
        if self.token == "(":
            block.args = self.enclosed("(", self._block_argument)
        self.expect(":")
        return block

    def _block_argument(self) -> Value:
        value = self.define(*self.argument())
        self.skip_location()
        return value

    def close_scope(self, outer: Scope) -> None:
        for label, offset in self.scope.awaited.items():
            raise self.error(f"{label} is not defined", offset)
        for name in self.scope.names:
            del self.values[name]
        self.scope = outer
