"""Changes to a function, gathered and then made in one sweep."""

from tilesat.ir.builder import Builder
from tilesat.ir.core import Block, Op, Value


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
            self.function.substitute({value: self._final(value) for value in list(self.replaced)})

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

    def _final(self, value: Value) -> Value:
        """Follows replacements of replacements, shortening the path for the next time."""
        path = []
        while value in self.replaced:
            path.append(value)
            value = self.replaced[value]
        self.replaced.update(dict.fromkeys(path, value))
        return value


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


def keep_operands(op: Op, kept: list[bool]) -> None:
    sizes, start = [], 0
    for size in op.sizes:
        sizes.append(sum(kept[start : start + size]))
        start += size
    op.sizes = tuple(sizes)
    op.operands = [operand for operand, keep in zip(op.operands, kept, strict=True) if keep]
