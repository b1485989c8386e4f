"""How the sums of a block reach the result."""

from collections.abc import Callable
from typing import NamedTuple

from tilesat.ir.code import Cast, Code, at_most
from tilesat.ir.core import Value
from tilesat.ir.linear import Linear
from tilesat.ir.types import MAX_VSCALE, Type, VectorType, element_of
from tilesat.rewrites.shaping.access import Access
from tilesat.rewrites.shaping.linalg.blocks import Extent, Shape
from tilesat.rewrites.shaping.matrix import Matrix
from tilesat.rewrites.shaping.scratch import Scratch
from tilesat.rewrites.shaping.summing import add, nothing


class Result(NamedTuple):
    """`cast` extends an element to the type of the sums.

    `fill` is a scalar that stands for every element until the `depth` summed so far is positive.
    """

    code: Code
    scratch: Scratch
    matrix: Matrix
    cast: Cast | None
    fill: Value | None
    depth: Linear = Linear(0)

    def at(self, row: Linear, column: Linear) -> "Result":
        return self._replace(matrix=self.matrix.at(row, column))

    def _so_far(self, load: Callable[[], Value], type_: Type) -> Value:
        code, fill = self.code, self.fill
        if fill is None:
            return code.convert(load(), self.cast)

        def filled() -> list[Value]:
            return [code.value("vector.broadcast", [fill], type_) if isinstance(type_, VectorType) else fill]

        return code.convert(code.either(code.holds((self.depth, 0)), filled, lambda: [load()])[0], self.cast)

    def _read(self, block: Access) -> Value:
        return self._so_far(lambda: block.read(self.code), block.type)

    def _narrowed(self, value: Value) -> Value:
        element = element_of(self.matrix.memref.type)
        cast = Cast("arith.truncf" if element.is_float else "arith.trunci", element)
        return self.code.convert(value, cast if self.cast else None)

    def add_element(self, value: Value) -> None:
        """Adds a scalar to the first element."""
        code, (memref, place, _) = self.code, self.matrix
        old = self._so_far(lambda: code.load(memref, place), memref.memref.element)
        code.store(self._narrowed(add(code, old, value)), memref, place)

    def add_block(self, shape: Shape, left: Extent, sum_onto: Callable[[Value], Value]) -> None:
        """Adds products to the first block, of which `left` rows and columns exist."""
        code, (rows, columns, _) = self.code, shape
        box = ((left[0],), (left[1],))
        block = self.matrix.block(rows, columns, box)
        whole = [(Linear.extent(rows), left[0]), (Linear.extent(columns), left[1])]
        is_direct = columns.scalable or all(at_most(*pair) for pair in whole)
        if is_direct and self.matrix.is_contiguous(1) and self.cast is None:
            block.write(code, sum_onto(self._read(block)))
            return
        total = sum_onto(nothing(code, block.type.of(self.cast.element if self.cast else block.element)))

        def update(access: Access) -> None:
            access.write(code, self._narrowed(add(code, self._read(access), total)))

        def by_element() -> None:
            buffer = self.scratch.buffer("block", block.type.shape(MAX_VSCALE), total.vector.element)
            Matrix(buffer, (Linear(0), Linear(0)), (0, 1)).block(rows, columns).write(code, total)
            with code.over(0, code.least(*whole[0])) as i, code.over(0, code.least(*whole[1])) as j:
                self.at(i, j).add_element(code.load(buffer, (i, j)))

        def by_vector(matrix: Matrix) -> None:
            if not matrix.is_contiguous(1):
                by_element()
            elif columns.scalable:
                update(matrix.block(rows, columns, box))
            else:
                code.either(code.holds(*whole), lambda: update(matrix.block(rows, columns)), by_element)

        self.matrix.by_layout(code, by_vector, by_element)
