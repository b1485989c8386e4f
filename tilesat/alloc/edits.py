"""Changes to a function, gathered and then made in one sweep."""

from tilesat.ir.builder import Builder
from tilesat.ir.core import Block, Op, Value
from tilesat.ir.editing import resolve


class Edits:
    def __init__(self, function: Op) -> None:
        self.function = function
        self.removed: set[Op] = set()
        self.replaced: dict[Value, Value] = {}
        self._before: dict[Op, Block] = {}
        self._after: dict[Op, Block] = {}

    def before(self, op: Op) -> Builder:
        return Builder(self._before.setdefault(op, Block()), op.location)

    def after(self, op: Op) -> Builder:
        return Builder(self._after.setdefault(op, Block()), op.location)

    def apply(self) -> None:
        if self._before or self._after or self.removed:
            for block in [block for op in self.function.walk() for block in op.blocks()]:
                block.ops = self._edited(block.ops)
        if self.replaced:
            resolve(self.function, self.replaced)

    def _edited(self, ops: list[Op]) -> list[Op]:
        edited = []
        for op in ops:
            if op in self._before:
                edited += self._before[op].ops
            if op not in self.removed:
                edited.append(op)
            if op in self._after:
                edited += self._after[op].ops
        return edited


def define(builder: Builder, name: str, operands: list[Value], result: Value) -> Op:
    """A new op that takes over the definition of `result`, so that its uses stay as they are."""
    op = builder.op(name, operands)
    op.results, result.op = [result], op
    return op


def renew_result(op: Op, result: Value) -> Value:
    """Gives the op a fresh result in place of one that something else will define."""
    fresh = Value(result.type, op)
    op.results[op.results.index(result)] = fresh
    return fresh
