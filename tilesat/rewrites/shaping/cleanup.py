"""Folds ops, merges repeated ones, moves them out of loops, and removes dead code."""

from itertools import compress
from typing import NamedTuple

from tilesat.ir import is_pure
from tilesat.ir.code import Code, Forms, at_most
from tilesat.ir.core import Block, Op, Value
from tilesat.ir.dead_code import remove_unused
from tilesat.ir.editing import keep_operands, resolve
from tilesat.ir.linear import linear_of
from tilesat.ir.memory_effects import DIVISIONS
from tilesat.ir.types import I1, INDEX, MemRefType, ScalarType, VectorType
from tilesat.rewrites.shaping.folding import FOLDS
from tilesat.rewrites.shaping.loops import bounds_of, is_counted

# These are undefined for some operands, so they leave only loops that are known to run.
_PARTIAL = DIVISIONS | {
    f"memref.{name}"
    for name in ("cast", "assume_alignment", "subview", "expand_shape", "collapse_shape", "view")
}


def _is_bookkeeping(op: Op) -> bool:
    """Scalars, views and masks. Other vectors float in the e-graph, which places them itself."""
    return (
        bool(op.results)
        and not op.regions
        and is_pure(op)
        and all(
            isinstance(x.type, ScalarType | MemRefType)
            or (isinstance(x.type, VectorType) and x.type.element == I1)
            for x in op.results
        )
    )


def _may_run_early(op: Op) -> bool:
    if op.name not in _PARTIAL:
        return True
    return op.result.type == INDEX and at_most(1, linear_of(op.operands[-1]))


class _Scope(NamedTuple):
    ops: list[Op]
    seen: dict[object, list[Op]]
    floor: int  # The outermost scope that is only loops away,
    sure_floor: int  # and only loops that are known to run.


class _Simplifier:
    def __init__(self, has_jumps: bool) -> None:
        self.has_jumps = has_jumps
        self.scopes: list[_Scope] = []
        self.level: dict[Value, int] = {}
        self.replaced: dict[Value, Value] = {}
        self.known: Forms = {}

    def current(self, value: Value) -> Value:
        while value in self.replaced:
            value = self.replaced[value]
        return value

    def block(self, block: Block, owner: Op) -> None:
        floor = sure_floor = here = len(self.scopes)
        if owner.name == "scf.for":
            floor = self.scopes[-1].floor
        if is_counted(owner):
            lower, upper, _ = bounds_of(owner, self.known)
            sure_floor = self.scopes[-1].sure_floor if at_most(lower + 1, upper) else here
        self.scopes.append(_Scope([], {}, floor, sure_floor))
        self.level.update(dict.fromkeys(block.args, here))
        pending = block.ops[::-1]
        while pending:
            op = pending.pop()
            op.operands = [self.current(operand) for operand in op.operands]
            pending += reversed(self.visit(op))
        block.ops = self.scopes.pop().ops

    def visit(self, op: Op) -> list[Op]:
        """Places an op, or returns the ops to visit in its stead."""
        if fold := FOLDS.get(op.name):
            code = Code(location=op.location)
            if (results := fold(op, code, self.known)) is not None:
                self.replaced.update(zip(op.results, results, strict=True))
                return code.block.ops
        if op.name != "vector.mask":
            for block in op.blocks():
                self.block(block, op)
        if op.name == "scf.for" and (branch := self.unswitch(op)):
            return [branch]
        self.place(op)
        return []

    def unswitch(self, loop: Op) -> Op | None:
        """Swaps a loop with the invariant one-armed branch that is all that it does."""
        *setup, branch, end = [None, *loop.body.ops]
        if branch is None or end is None or branch.name != "scf.if" or loop.results or branch.results:
            return None
        is_invariant = self.level.get(branch.operands[0], len(self.scopes)) < len(self.scopes)
        has_else = any(len(block.ops) > 1 for block in branch.regions[1])
        if has_else or not is_invariant or not all(op is None or _is_bookkeeping(op) for op in setup):
            return None
        loop.body.ops[-2:] = branch.body.ops
        branch.body.ops = [loop, end]
        return branch

    def place(self, op: Op) -> None:
        level = here = len(self.scopes) - 1
        if _is_bookkeeping(op):
            key = (op.name, *op.operands, op.result.type, op.attrs.get("value"))
            for scope in self.scopes:
                for twin in scope.seen.get(key, ()):
                    if twin.attrs == op.attrs and twin.sizes == op.sizes:
                        self.replaced.update(zip(op.results, twin.results, strict=True))
                        return
            floor = self.scopes[-1].floor if _may_run_early(op) else self.scopes[-1].sure_floor
            unseen = here if self.has_jumps else 0  # A later block's value, or a scratch buffer.
            level = max([floor, *(self.level.get(x, unseen) for x in op.operands)])
            self.scopes[level].seen.setdefault(key, []).append(op)
        self.scopes[level].ops.append(op)
        self.level.update(dict.fromkeys(op.results, level))


def drop_unchanged(function: Op) -> None:
    """Bufferization leaves loops that carry a memref and never change it. Inner loops come first."""
    same: dict[Value, Value] = {}
    for loop in reversed([op for op in function.walk() if op.name == "scf.for"]):
        end, starts = loop.body.ops[-1], loop.operands[3:]
        kept = []
        for start, carried, next_, result in zip(
            starts, loop.body.args[1:], end.operands, loop.results, strict=True
        ):
            while next_ in same:
                next_ = same[next_]
            kept.append(next_ is not carried)
            if next_ is carried:
                same[carried] = same[result] = start
        if not all(kept):
            keep_operands(loop, [True] * 3 + kept)
            keep_operands(end, kept)
            loop.body.args[1:] = compress(loop.body.args[1:], kept)
            loop.results = list(compress(loop.results, kept))
    if same:
        resolve(function, same)


def clean_up(function: Op) -> None:
    simplifier = _Simplifier(any(len(region) > 1 for op in function.walk() for region in op.regions))
    for block in function.blocks():
        simplifier.block(block, function)
    resolve(function, simplifier.replaced)
    remove_unused(function)
