"""Counted loops, which are the ones that shaping changes."""

from collections.abc import Sequence

from tilesat.ir.code import Code, Forms, Index
from tilesat.ir.core import Op, Value
from tilesat.ir.linear import Linear, linear_of
from tilesat.ir.types import INDEX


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
