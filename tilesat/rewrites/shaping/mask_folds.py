"""Folds that make a `vector.create_mask` again of what MLIR's mask lowering has taken apart."""

from collections.abc import Sequence

from tilesat.ir.builder import constant_integer
from tilesat.ir.code import Code, Forms, at_most
from tilesat.ir.core import Op, Value
from tilesat.ir.linear import Linear, linear_of
from tilesat.ir.types import I1, Dim
from tilesat.rewrites.sums import is_zero


def _bounds(mask: Value) -> list[Value] | None:
    op = mask.op
    return op.operands if op and op.name == "vector.create_mask" and mask.vector.dims else None


def _made(code: Code, bounds: Sequence[Value], op: Op) -> list[Value]:
    return [code.value("vector.create_mask", [bounds], op.result.type)]


def broadcast(op: Op, code: Code, known: Forms) -> Sequence[Value] | None:
    bounds, dims = _bounds(op.operands[0]), op.result.vector.dims
    if bounds is None or dims[-len(bounds) :] != op.operands[0].vector.dims:
        return None
    return _made(code, [*code.indices([Linear.extent(dim) for dim in dims[: -len(bounds)]]), *bounds], op)


def shape_cast(op: Op, code: Code, known: Forms) -> Sequence[Value] | None:
    """Only dimensions of one lane come and go, and those that go are known to be active."""
    bounds, dims = _bounds(op.operands[0]), op.result.vector.dims
    if bounds is None or not dims:
        return None
    pairs = list(zip(op.operands[0].vector.dims, bounds, strict=True))
    long = [(dim, bound) for dim, bound in pairs if dim != Dim(1)]
    if [dim for dim, _ in long] != [dim for dim in dims if dim != Dim(1)]:
        return None
    if not all(at_most(1, linear_of(bound, known)) for dim, bound in pairs if dim == Dim(1)):
        return None
    return _made(code, [code.constant(1) if dim == Dim(1) else long.pop(0)[1] for dim in dims], op)


def select(op: Op, code: Code, known: Forms) -> Sequence[Value] | None:
    """A mask or nothing is a mask whose first bound may be zero."""
    condition, mask, otherwise = op.operands
    bounds = _bounds(mask)
    if bounds is None or condition.type != I1 or not is_zero(otherwise):
        return None
    return _made(code, [code.arith("select", condition, bounds[0], code.constant(0)), *bounds[1:]], op)


def _row_below(row: Value, number: int) -> tuple[Value, ...] | None:
    """The count of rows and the row's own bounds, if it is active when the count is above its number."""
    bounds = _bounds(row)
    choice = bounds[0].op if bounds else None
    if not bounds or not choice or choice.name != "arith.select" or constant_integer(choice.operands[2]) != 0:
        return None
    test = choice.operands[0].op
    if not test or test.name != "arith.cmpi" or test.attrs["predicate"] != "sgt":
        return None
    count, at = test.operands
    is_counted = count.type == bounds[0].type and constant_integer(at) == number
    return (count, choice.operands[1], *bounds[1:]) if is_counted else None


def _stacked(code: Code, rows: Sequence[Value], op: Op) -> Sequence[Value] | None:
    bounds, *others = {_row_below(row, number) for number, row in enumerate(rows)}
    return _made(code, bounds, op) if bounds and not others else None


def _has_fixed_rows(mask: Value) -> bool:
    type_ = mask.vector
    return type_.element == I1 and type_.rank > 1 and not type_.dims[0].scalable


def insert(op: Op, code: Code, known: Forms) -> Sequence[Value] | None:
    """The last of the inserts that give each row in turn."""
    if not _has_fixed_rows(op.result):
        return None
    link, rows = op, list[Value]()
    for number in reversed(range(op.result.vector.dims[0].size)):
        if link.name != "vector.insert" or link.attrs["static_position"] != (number,):
            return None
        rows.append(link.operands[0])
        link = link.operands[1].op or op
    return _stacked(code, rows[::-1], op)


def from_elements(op: Op, code: Code, known: Forms) -> Sequence[Value] | None:
    """Fixed rows, each taken apart by a `vector.to_elements`."""
    if not _has_fixed_rows(op.result):
        return None
    count, *dims = op.result.vector.dims
    width, rows = len(op.operands) // count.size, []
    for start in range(0, len(op.operands), width):
        parts = op.operands[start].op
        if (
            not parts
            or parts.name != "vector.to_elements"
            or parts.results != op.operands[start : start + width]
        ):
            return None
        rows.append(parts.operands[0])
    return _stacked(code, rows, op) if all(list(row.vector.dims) == dims for row in rows) else None
