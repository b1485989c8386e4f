"""Two dimensions of a memref, seen as a matrix."""

from collections.abc import Callable
from typing import NamedTuple

from tilesat.ir.code import Code, Index
from tilesat.ir.core import Value
from tilesat.ir.linear import Linear
from tilesat.ir.types import Dim, MemRefType, Strided
from tilesat.rewrites.shaping.access import Access, Box


class Matrix(NamedTuple):
    """An axis is a dimension of the memref, or None where the matrix is one element long."""

    memref: Value
    origin: tuple[Linear, ...]
    axes: tuple[int | None, int | None]

    def at(self, row: Index, column: Index) -> "Matrix":
        """The part from there on."""
        origin = list(self.origin)
        for axis, offset in zip(self.axes, (row, column), strict=True):
            if axis is not None:
                origin[axis] += offset
        return self._replace(origin=tuple(origin))

    def block(self, rows: Dim, columns: Dim, box: Box = ((), ())) -> Access:
        return Access(self.memref, self.origin, self.axes, (rows, columns), box)

    def is_contiguous(self, side: int) -> bool:
        axis = self.axes[side]
        return axis is not None and self.memref.memref.strides[axis] == 1

    def dense_side(self) -> int | None:
        """The side that is contiguous, or else the innermost that may turn out to be."""
        strides = self.memref.memref.strides
        ranked = [
            (strides[axis] == 1, axis, side)
            for side, axis in enumerate(self.axes)
            if axis is not None and strides[axis] in (1, None)
        ]
        return max(ranked)[2] if ranked else None

    def by_layout(self, code: Code, fast: Callable[["Matrix"], None], slow: Callable[[], None]) -> None:
        """Builds `fast` for a matrix with a contiguous side, tested at run time if the type is silent."""
        side = self.dense_side()
        axis = None if side is None else self.axes[side]
        if axis is None:
            slow()
        elif self.memref.memref.strides[axis] == 1:
            fast(self)
        else:
            is_dense = code.compare("eq", code.stride(self.memref, axis), 1)
            code.either(
                is_dense, lambda: fast(self._replace(memref=with_unit_stride(code, self.memref, axis))), slow
            )


def with_unit_stride(code: Code, memref: Value, axis: int) -> Value:
    """The memref, whose stride is 1 along this axis, under a type that says so."""
    type_ = memref.memref
    strides = tuple(1 if dim == axis else stride for dim, stride in enumerate(type_.strides))
    layout = Strided(strides, type_.layout.offset if type_.layout else 0)
    dense = MemRefType(type_.shape, type_.element, layout, type_.space)
    return memref if strides == type_.strides else code.value("memref.cast", [memref], dense)
