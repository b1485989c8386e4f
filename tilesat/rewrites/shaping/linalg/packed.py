"""A product of operands that are panels already, as `linalg.mmt4d` has them."""

from tilesat.ir.core import Value
from tilesat.ir.linear import Linear
from tilesat.ir.types import Dim
from tilesat.rewrites.shaping.linalg.blocks import Extent, Shape, multiply_add
from tilesat.rewrites.shaping.linalg.product import Product
from tilesat.rewrites.shaping.linalg.result import Result

_MOST_DEPTH = 16


def _dividing(lanes: Dim, size: Linear) -> Dim:
    """Fixed lanes that divide a static size, if a few fewer do, so that they need no mask."""
    fewer = range(min(lanes.size, size.constant), lanes.size // 2 * (size.constant > lanes.size), -1)
    return (
        lanes
        if lanes.scalable or size.terms
        else next((Dim(n) for n in fewer if size.constant % n == 0), lanes)
    )


def _left(lanes: Dim, size: Linear, lane: Linear) -> Linear:
    return size - lane if lanes.scalable or size.terms or size.constant % lanes.size else Linear(lanes.size)


def packed_shape(product: Product, shape: Shape) -> tuple[int, Shape] | None:
    """The outer dimension to sum over and the block, if a step of each operand is one run of memory."""
    a, b, c = product[:3]
    depth = product.sizes[product.k]
    summed = [name for name in product.outer if name in a.names and name in b.names and name not in c.names]
    if summed and product.k is not None and all(product.sizes[name] == Linear(1) for name in summed):
        # Blocks of depth one leave the outer sum as the only one.
        summed, depth = [product.k], Linear(1)
    if not summed or depth.terms or not 0 < depth.constant <= _MOST_DEPTH:
        return None
    for operand, name in ((a, product.m), (b, product.n)):
        if name is not None and operand.stride(name) != depth.constant:
            return None
        if depth.constant > 1 and operand.stride(product.k) != 1:
            return None
    rows = _dividing(shape.rows, product.sizes[product.m])
    columns = _dividing(shape.columns, product.sizes[product.n])
    if depth.constant == 1 and shape.depth > 1:
        return None
    return summed[-1], Shape(rows, columns, depth.constant)


def multiply_packed(product: Product, result: Result, summed: int, shape: Shape) -> None:
    code, inner = result.code, None if summed == product.k else product.k
    height, width = product.sizes[product.m], product.sizes[product.n]

    rows, columns = Linear.extent(shape.rows), Linear.extent(shape.columns)

    def add(i: Linear, j: Linear, left: Extent) -> None:
        def turn(step: Linear, carried: list[Value]) -> list[Value]:
            a, b, *_ = product.placed({summed: step})
            down = a.matrix(product.m, inner).at(i, 0).block(shape.rows, depth, (left[:1], ()))
            across = b.matrix(product.n, inner).at(j, 0).block(shape.columns, depth, (left[1:], ()))
            factors = code.convert(down.read(code), a.cast), code.convert(across.read(code), b.cast)
            return [multiply_add(code, *factors, carried[0])]

        steps, depth = (0, product.sizes[summed], 1), Dim(shape.depth)
        result.at(i, j).add_block(shape, left, lambda start: code.accumulate(steps, [start], turn)[0])

    with code.over(0, height, rows) as i, code.over(0, width, columns) as j:
        left = (_left(shape.rows, height, i), _left(shape.columns, width, j))
        # Masks on fixed dimensions are dear, so whole blocks have code of their own.
        whole = (left[0] if shape.rows.scalable else rows, left[1] if shape.columns.scalable else columns)
        is_whole = code.holds(*zip(whole, left, strict=True))
        code.either(is_whole, lambda: add(i, j, whole), lambda: add(i, j, left))
