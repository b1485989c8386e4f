"""A product of operands that are panels already, as `linalg.mmt4d` has them."""

from tilesat.ir.core import Value
from tilesat.ir.linear import Linear
from tilesat.ir.types import Dim
from tilesat.rewrites.shaping.code import Code
from tilesat.rewrites.shaping.linalg.blocks import Shape, multiply_add, update_block
from tilesat.rewrites.shaping.linalg.product import Operand, Product
from tilesat.rewrites.shaping.scratch import Scratch

_MOST_DEPTH = 16


def _dividing(lanes: Dim, size: Linear) -> Dim | None:
    """Lanes that need no mask, unless they are scalable."""
    if lanes.scalable or size.terms:
        return lanes if lanes.scalable else None
    return Dim(next(n for n in range(lanes.size, 0, -1) if size.constant % n == 0))


def packed_shape(product: Product, shape: Shape) -> tuple[int, Shape] | None:
    """The outer dimension to sum over and the block, if a step of each operand is one run of memory."""
    a, b, c = product[:3]
    depth = product.sizes[product.k]
    summed = [name for name in product.outer if name in a.names and name in b.names and name not in c.names]
    if not summed and product.k is not None and product.outer:
        # Blocks of depth one leave the outer sum as the only one.
        summed, depth = [product.k], Linear(1)
    if not summed or depth.terms or not 0 < depth.constant <= _MOST_DEPTH:
        return None
    for operand, name in ((a, product.m), (b, product.n)):
        if name is not None and operand.stride(name) != depth.constant:
            return None
        if depth.constant > 1 and operand.stride(product.k) != 1:
            return None
    rows, columns = (
        _dividing(shape.rows, product.sizes[product.m]),
        _dividing(shape.columns, product.sizes[product.n]),
    )
    if rows is None or columns is None or (depth.constant == 1 and shape.depth > 1):
        return None
    return summed[-1], Shape(rows, columns, depth.constant)


def multiply_packed(
    code: Code, scratch: Scratch, product: Product, place: dict[int, Linear], summed: int, shape: Shape
) -> None:
    height, width = product.sizes[product.m], product.sizes[product.n]
    inner = None if summed == product.k else product.k

    def read(operand: Operand, name: int | None, lanes: Dim, lane: Linear, step: Linear) -> Value:
        source = operand.matrix(place | {summed: step}, name, inner).at(lane, 0)
        limits = (product.sizes[name] - lane,) if lanes.scalable else ()
        return code.convert(source.block(lanes, Dim(shape.depth), (limits, ())).read(code), operand.cast)

    with (
        code.over(0, height, Linear.extent(shape.rows)) as i,
        code.over(0, width, Linear.extent(shape.columns)) as j,
    ):

        def turn(step: Linear, carried: list[Value]) -> list[Value]:
            rows = read(product.a, product.m, shape.rows, i, step)
            return [multiply_add(code, rows, read(product.b, product.n, shape.columns, j, step), carried[0])]

        left = (
            height - i if shape.rows.scalable else Linear(shape.rows.size),
            width - j if shape.columns.scalable else Linear(shape.columns.size),
        )
        update_block(
            code, scratch, product.c.matrix(place, product.m, product.n).at(i, j), shape, left,
            lambda start: code.accumulate((0, product.sizes[summed], 1), [start], turn)[0],
        )  # fmt: skip
