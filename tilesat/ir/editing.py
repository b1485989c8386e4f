"""Replaces ops, values and operands, and copies blocks."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise

from tilesat.ir.code import Code
from tilesat.ir.core import Block, Op, Value

Rewrite = Callable[[Op, Code], Sequence[Value] | None]


def rewrite(root: Op, replace: Rewrite) -> bool:
    """Offers each op in `root` to `replace`, which builds others and returns their results, or None.

    Outer ops come first, and what is built is not offered. Returns whether any op was replaced.
    """
    values: dict[Value, Value] = {}
    changed = False
    pending = list(root.blocks())[::-1]
    while pending:
        block = pending.pop()
        ops: list[Op] = []
        inner: list[Block] = []
        for op in block.ops:
            code = Code(location=op.location)
            results = replace(op, code)
            if results is None:
                ops.append(op)
                inner += op.blocks() if op.name != "vector.mask" else ()
            else:
                changed = True
                ops += code.block.ops
                values.update(zip(op.results, results, strict=True))
        block.ops = ops
        pending += reversed(inner)
    for old, new in values.items():
        while new in values:  # An op may be replaced by its operand, which was replaced too.
            values[old] = new = values[new]
    if values:
        root.substitute(values)
    return changed


def uses_in(root: Op) -> Counter[Value]:
    return Counter(value for op in root.walk() for value in op.operands)


def defined_in(op: Op) -> set[Value]:
    blocks = [block for inner in op.walk() for block in inner.blocks()]
    results = {value for block in blocks for inner in block.ops for value in inner.results}
    return results.union(*(block.args for block in blocks))


def inline(code: Code, block: Block, arguments: Sequence[Value] = ()) -> list[Value]:
    """Copies a block's ops and returns what it yields."""
    values = dict(zip(block.args, arguments, strict=True))
    code.block.ops += [op.clone(values) for op in block.ops[:-1]]
    return [values.get(value, value) for value in block.ops[-1].operands]


def resolve(root: Op, replaced: dict[Value, Value]) -> None:
    """Substitutes values, some of whose replacements have been replaced in turn."""
    for value in replaced:
        path = []
        while value in replaced:
            path.append(value)
            value = replaced[value]
        for step in path:
            replaced[step] = value
    root.substitute(replaced)


def splice_operands(op: Op, runs: Sequence[Sequence[Value]]) -> None:
    """Puts a run of values in the place of each operand, in that operand's group."""

    def resized(sizes: Sequence[int], start: int) -> tuple[int, ...]:
        return tuple(sum(map(len, runs[a:b])) for a, b in pairwise(accumulate(sizes, initial=start)))

    if op.name == "cf.switch":
        op.attrs["case_operand_segments"] = resized(op.attrs["case_operand_segments"], sum(op.sizes[:2]))
    op.sizes, op.operands = resized(op.sizes, 0), [value for run in runs for value in run]


def keep_operands(op: Op, kept: Sequence[bool]) -> None:
    splice_operands(op, [[value] * keep for value, keep in zip(op.operands, kept, strict=True)])
