"""What every transform does to blocks and loops."""

from collections.abc import Callable, Sequence

from tilesat.ir.core import Block, Op, Value
from tilesat.ir.linear import Linear, linear_of
from tilesat.ir.types import INDEX
from tilesat.rewrites.shaping.code import Code, Forms, Index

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
    if values:
        root.substitute(values)
    return changed


def defined_in(op: Op) -> set[Value]:
    blocks = [block for inner in op.walk() for block in inner.blocks()]
    results = {value for block in blocks for inner in block.ops for value in inner.results}
    return results.union(*(block.args for block in blocks))


def inline(code: Code, block: Block, arguments: Sequence[Value] = ()) -> list[Value]:
    """Copies a block's ops and returns what it yields."""
    values = dict(zip(block.args, arguments, strict=True))
    code.block.ops += [op.clone(values) for op in block.ops[:-1]]
    return [values.get(value, value) for value in block.ops[-1].operands]


def is_counted(op: Op) -> bool:
    """Whether this is an `scf.for` over signed indices."""
    return op.name == "scf.for" and op.operands[0].type == INDEX and "unsignedCmp" not in op.attrs


def is_reduction(op: Op) -> bool:
    """Whether this is a counted loop that carries values and holds no other loop."""
    if not is_counted(op) or not op.results:
        return False
    return all(not inner.regions or inner.name == "vector.mask" for inner in op.body.ops)


def bounds_of(loop: Op, known: Forms) -> tuple[Linear, Linear, Linear]:
    lower, upper, step = (linear_of(bound, known) for bound in loop.operands[:3])
    return lower, upper, step


def copy_loop(code: Code, loop: Op, bounds: Sequence[Index], starts: Sequence[Value]) -> Op:
    """The same loop over other bounds."""
    copy = loop.clone()
    copy.operands = [*code.indices(bounds), *starts]
    code.block.ops.append(copy)
    return copy
