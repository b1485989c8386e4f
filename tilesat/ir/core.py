"""Values, ops, blocks and regions. Values keep no use lists: passes rebuild or substitute."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from tilesat.ir.errors import Location, TilesatError
from tilesat.ir.types import MemRefType, Type, VectorType

# The names of each declared op's operand groups, in order. The declarations fill it.
OPERAND_NAMES: dict[str, tuple[str, ...]] = {}
SERIALS = count()


@dataclass(eq=False, slots=True, repr=False)
class Value:
    type: Type
    op: "Op | None" = None  # None for a block argument
    name: str | None = None  # a hint for the printer
    serial: int = field(default_factory=SERIALS.__next__)  # an order that is the same on every run

    def __repr__(self) -> str:
        return f"%{self.name or '_'}"

    @property
    def vector(self) -> VectorType:
        assert isinstance(self.type, VectorType), self.type
        return self.type

    @property
    def memref(self) -> MemRefType:
        assert isinstance(self.type, MemRefType), self.type
        return self.type


@dataclass(eq=False, slots=True, repr=False)
class Block:
    args: list[Value] = field(default_factory=list)
    ops: list["Op"] = field(default_factory=list)


Region = list[Block]


@dataclass(eq=False, slots=True, repr=False)
class Op:
    """An operation. `sizes` cuts `operands` into the groups that its declaration names."""

    name: str
    operands: list[Value] = field(default_factory=list)
    sizes: tuple[int, ...] = ()
    results: list[Value] = field(default_factory=list)
    attrs: dict[str, Any] = field(default_factory=dict)
    regions: list[Region] = field(default_factory=list)
    successors: list[Block] = field(default_factory=list)
    location: Location | None = None

    def __repr__(self) -> str:
        return f"<{self.name} at {self.location}>"

    @property
    def result(self) -> Value:
        return self.results[0]

    @property
    def body(self) -> Block:
        return self.regions[0][0]

    def many(self, group: str) -> list[Value]:
        position = OPERAND_NAMES[self.name].index(group)
        if position >= len(self.sizes):
            return []
        start = sum(self.sizes[:position])
        return self.operands[start : start + self.sizes[position]]

    def one(self, group: str) -> Value:
        return self.many(group)[0]

    def maybe(self, group: str) -> Value | None:
        return next(iter(self.many(group)), None)

    def blocks(self) -> Iterator[Block]:
        for region in self.regions:
            yield from region

    def walk(self) -> Iterator["Op"]:
        """This op and all inside it, in the order of the text."""
        pending = [self]
        while pending:
            op = pending.pop()
            yield op
            if op.regions:
                for region in reversed(op.regions):
                    for block in reversed(region):
                        pending += reversed(block.ops)

    def substitute(self, values: Mapping[Value, Value]) -> None:
        """Replaces uses in this op and all inside it."""
        for op in self.walk():
            op.operands = [values.get(value, value) for value in op.operands]

    def clone(self, values: dict[Value, Value] | None = None) -> "Op":
        """A deep copy with operands looked up in `values`, which gains the copy's own values."""
        values = {} if values is None else values
        blocks: dict[Block, Block] = {}
        copy = self._copy(values, blocks)
        # A later block may define what an earlier one uses, so uses are mapped last.
        for op in copy.walk() if copy.regions else (copy,):
            op.operands = [values.get(value, value) for value in op.operands]
            op.successors = [blocks.get(block, block) for block in op.successors] if op.successors else []
        return copy

    def _copy(self, values: dict[Value, Value], blocks: dict[Block, Block]) -> "Op":
        copy = Op(
            self.name, self.operands, self.sizes, [], dict(self.attrs), [], self.successors, self.location
        )
        copy.results = _renew(self.results, copy, values)
        for region in self.regions:
            for block in region:
                args = _renew(block.args, None, values)
                blocks[block] = Block(args, [op._copy(values, blocks) for op in block.ops])
            copy.regions.append([blocks[block] for block in region])
        return copy

    def error(self, message: str) -> TilesatError:
        return TilesatError(f"'{self.name}' {message}", self.location)


def _renew(old: Sequence[Value], owner: Op | None, values: dict[Value, Value]) -> list[Value]:
    new = []
    for value in old:
        values[value] = copy = Value(value.type, owner, value.name)
        new.append(copy)
    return new


def is_vector(value: Value) -> bool:
    return isinstance(value.type, VectorType)


def is_tile(value: Value) -> bool:
    return value.type.is_tile


def members(module: Op) -> Iterator[Op]:
    """Its functions and globals, and those of nested modules."""
    for op in module.body.ops:
        yield from members(op) if op.name == "builtin.module" else (op,)


def has_body(function: Op) -> bool:
    return bool(function.regions and function.regions[0])


def functions(module: Op) -> list[Op]:
    """Those that have a body, in nested modules too."""
    return [op for op in members(module) if op.name == "func.func" and has_body(op)]
