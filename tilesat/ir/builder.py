"""Appends ops to a block."""

from collections.abc import Callable, Sequence
from typing import Any

from tilesat.ir.attributes import Constant
from tilesat.ir.core import Block, Op, Value
from tilesat.ir.errors import Location
from tilesat.ir.numbers import signed, to_bits
from tilesat.ir.types import INDEX, MemRefType, ScalarType, Type, element_of

Group = Value | Sequence[Value] | None


class Builder:
    """Operands are given group by group, in the declaration's order; None is an absent one."""

    def __init__(self, block: Block | None = None, location: Location | None = None) -> None:
        self.block = Block() if block is None else block
        self.location = location

    def op(self, name: str, groups: Sequence[Group] = (), types: Sequence[Type] = (), **attrs: Any) -> Op:
        operands: list[Value] = []
        sizes = []
        for group in groups:
            members = (group,) if isinstance(group, Value) else group or ()
            operands += members
            sizes.append(len(members))
        op = Op(name, operands, tuple(sizes), [], attrs, [], [], self.location)
        for type_ in types:
            op.results.append(Value(type_, op))
        self.block.ops.append(op)
        return op

    def value(self, name: str, groups: Sequence[Group], type_: Type, **attrs: Any) -> Value:
        return self.op(name, groups, (type_,), **attrs).results[0]

    def constant(self, number: float, type_: Type = INDEX) -> Value:
        """A scalar or a splat."""
        literal = Constant(type_, (to_bits(number, element_of(type_)),))
        return self.op("arith.constant", (), (type_,), value=literal).results[0]

    def arith(self, name: str, *operands: Value) -> Value:
        """An `arith` op whose result has its last operand's type."""
        return self.value(f"arith.{name}", operands, operands[-1].type)

    def metadata(self, memref: Value) -> list[Value]:
        """The buffer, the offset, the sizes and the strides."""
        type_ = memref.memref
        types = [MemRefType((), type_.element, None, type_.space), *[INDEX] * (1 + 2 * len(type_.strides))]
        return self.op("memref.extract_strided_metadata", [memref], types).results

    def inside(self, block: Block) -> "Builder":
        return Builder(block, self.location)

    def loop(
        self,
        bounds: tuple[Value, Value, Value],
        starts: Sequence[Value],
        body: Callable[["Builder", Value, list[Value]], Sequence[Value] | None],
    ) -> list[Value]:
        """An `scf.for` over (lower, upper, step). `body` returns the next carried values."""
        block = Block([Value(bounds[0].type), *(Value(start.type) for start in starts)])
        inner = self.inside(block)
        inner.op("scf.yield", [body(inner, block.args[0], block.args[1:])])
        loop = self.op("scf.for", [*bounds, starts], [start.type for start in starts])
        loop.regions = [[block]]
        return loop.results

    def branch(
        self,
        condition: Value,
        then: Callable[["Builder"], Sequence[Value] | None],
        otherwise: Callable[["Builder"], Sequence[Value] | None] = lambda _: None,
    ) -> list[Value]:
        """An `scf.if`. Each arm returns what it yields."""
        arms = [self.inside(Block()), self.inside(Block())]
        yields = [arm.op("scf.yield", [fill(arm)]) for arm, fill in zip(arms, (then, otherwise), strict=True)]
        op = self.op("scf.if", [condition], [value.type for value in yields[0].operands])
        op.regions = [[arm.block] for arm in arms]
        return op.results


def constant_integer(value: Value) -> int | None:
    """The number that an integer scalar is known to be."""
    op, type_ = value.op, value.type
    if op is None or op.name != "arith.constant" or not isinstance(type_, ScalarType) or type_.is_float:
        return None
    return signed(op.attrs["value"].bits[0], type_.bits)


def literal_of(value: Value) -> Constant | None:
    """What an `arith.constant` gives."""
    op = value.op
    literal = op.attrs["value"] if op is not None and op.name == "arith.constant" else None
    return literal if isinstance(literal, Constant) else None
