"""Drops mask limits, paddings and selects that only decide lanes which nothing observes."""

from tilesat.ir.builder import constant_integer
from tilesat.ir.code import Code, Forms, at_most
from tilesat.ir.core import Op, Value
from tilesat.ir.editing import rewrite
from tilesat.ir.linear import Linear
from tilesat.ir.types import VectorType
from tilesat.rewrites.shaping.access import READS, Access, access_of, box_of, create_mask, pads_with_zero
from tilesat.rewrites.shaping.demand import Demand, beyond
from tilesat.rewrites.shaping.loops import bounds_of, is_counted
from tilesat.rewrites.sums import sum_of


def _is_size(size: Linear, memref: Value, dim: int) -> bool:
    """Whether a form is known to be at most the size of a dimension."""
    static = (memref.memref.shape or ())[dim]
    if static is not None:
        return at_most(size, static)
    return any(
        isinstance(x, Value) and x.op is not None and x.op.name == "memref.dim" and x.op.operands[0] is memref
        and constant_integer(x.op.operands[1]) == dim and at_most(size, Linear.of(x))
        for x in size.symbols
    )  # fmt: skip


class _Relaxer:
    def __init__(self, function: Op) -> None:
        self.known: Forms = {}
        self.demand = Demand(function, self.known)
        self.loops = {op.body.args[0]: op for op in function.walk() if is_counted(op)}

    def range_of(self, index: Linear) -> tuple[Linear, Linear]:
        """An index at the first and at the last turn of the loops that raise it."""
        first = last = index
        for symbol, factor in index.terms:
            if isinstance(symbol, Value) and symbol in self.loops and factor > 0:
                lower, upper, step = bounds_of(self.loops[symbol], self.known)
                length, final = upper - lower, upper - 1
                if not length.terms and not step.terms and step.constant > 0:
                    final -= (length.constant - 1) % step.constant
                first, last = first.substitute({symbol: lower}), last.substitute({symbol: final})
        return first, last

    def lies_inside(self, access: Access) -> bool:
        """Whether every lane, active or not, is known to be in the memref."""
        ranges = enumerate(map(self.range_of, access.indices))
        return all(
            at_most(0, first) and _is_size(last + access.extent(dim), access.memref, dim)
            for dim, (first, last) in ranges
        )

    def read(self, op: Op, code: Code) -> list[Value] | None:
        access = access_of(op, self.known)
        if access is None or not any(access.box):
            return None
        needed, padding = beyond(access.box, self.demand.of(op.result)), op.one("padding")
        is_free = not any(needed) or (padding.op is not None and padding.op.name == "ub.poison")
        if needed != access.box and self.lies_inside(access):
            access = access._replace(box=needed)
        elif not is_free or pads_with_zero(op):
            return None
        return [access.read(code, None if is_free else padding)]

    def product(self, op: Op, code: Code) -> list[Value] | None:
        sum_, box = sum_of(op), box_of(op.one("mask"), self.known)
        if sum_ is None or box is None or len(box) != len(sum_.dims):
            return None
        observed = dict(zip(sum_.result, self.demand.of(op.result), strict=True))
        needed = beyond(box, tuple(observed.get(dim, ()) for dim in range(len(box))))
        if needed == box:
            return None
        copy = op.clone({op.one("mask"): create_mask(code, op.one("mask").vector.dims, needed)})
        code.block.ops.append(copy)
        return copy.results

    def select(self, op: Op) -> list[Value] | None:
        mask = op.operands[0]
        box = box_of(mask, self.known) if isinstance(mask.type, VectorType) else None
        return None if box is None or any(beyond(box, self.demand.of(op.result))) else [op.operands[1]]

    def __call__(self, op: Op, code: Code) -> list[Value] | None:
        if op.name in READS:
            return self.read(op, code)
        if op.name == "arith.select":
            return self.select(op)
        return self.product(op, code) if op.name == "vector.mask" else None


def relax_masks(function: Op) -> bool:
    return rewrite(function, _Relaxer(function))
