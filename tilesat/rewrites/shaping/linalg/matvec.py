"""A matrix times a vector, both contiguous along the depth: a few dot products at a time, with no packing."""

from tilesat.ir.core import Value
from tilesat.ir.linear import Linear
from tilesat.ir.types import Dim, VectorType
from tilesat.rewrites.shaping.access import create_mask
from tilesat.rewrites.shaping.code import Code
from tilesat.rewrites.shaping.linalg.blocks import add, contract, depth_of, nothing
from tilesat.rewrites.shaping.linalg.product import Operand, Product
from tilesat.rewrites.shaping.machine import DOT, REGISTER_BITS
from tilesat.targets import Target

_ROWS = 8  # They share each load of the vector, and their sums do not wait for each other.


def is_dot_products(product: Product) -> bool:
    return product.m is None and product.a.stride(product.k) == product.b.stride(product.k) == 1


def dot_products(code: Code, product: Product, place: dict[int, Linear], target: Target, fp: str) -> None:
    group = depth_of(product, target, fp, DOT)
    count = product.sizes[product.n]
    whole = code.round_down(count, _ROWS)
    for rows, bounds in ((_ROWS, (Linear(0), whole)), (1, (whole, count))):
        with code.over(*bounds, rows) as row:
            _rows(code, product, place, [row + offset for offset in range(rows)], group, target)


def _rows(
    code: Code, product: Product, place: dict[int, Linear], rows: list[Linear], group: int, target: Target
) -> None:
    """Each lane of a row's sum takes `group` products a turn."""
    a, b, c = product[:3]
    wide, depth = c.element, product.sizes[product.k]
    lanes = Dim(REGISTER_BITS // wide.bits, target.scalable)
    stretch = Dim(lanes.size * group, lanes.scalable)

    def read(operand: Operand, row: Linear, k: Linear) -> Value:
        limits = (depth - k,) if lanes.scalable else ()
        access = operand.matrix(place, product.n, product.k).at(row, k).block(Dim(1), stretch, ((), limits))
        vector = access.reordered([1]).read(code)
        if limits and operand is a and a.element.is_float:
            # -0 times the matrix's +0 leaves every sum as it is.
            mask = create_mask(code, [stretch], [limits])
            vector = code.arith("select", mask, vector, nothing(code, vector.vector))
        return code.convert(code.reshape(vector, (lanes, Dim(group))), operand.cast)

    def turn(k: Linear, sums: list[Value]) -> list[Value]:
        vector = read(a, Linear(0), k)
        pairs = zip(rows, sums, strict=True)
        return [contract(code, (read(b, row, k), vector, x), ((0, 1), (0, 1), (0,))) for row, x in pairs]

    step = Linear.extent(stretch)
    done = depth if lanes.scalable else code.round_down(depth, step)
    sums = code.accumulate((0, done, step), [nothing(code, VectorType((lanes,), wide))] * len(rows), turn)
    unordered = {"fastmath": frozenset({"reassoc"})} if wide.is_float else {}
    places = [c.matrix(place, product.n, None).at(row, 0).origin for row in rows]
    totals = [
        code.value("vector.reduction", [x, code.load(c.memref, at)], wide, kind="add", **unordered)
        for x, at in zip(sums, places, strict=True)
    ]

    def element(operand: Operand, row: Linear, k: Linear) -> Value:
        at = operand.matrix(place, product.n, product.k).at(row, k).origin
        return code.convert(code.load(operand.memref, at), operand.cast)

    def last_turn(k: Linear, carried: list[Value]) -> list[Value]:
        name, x = "mulf" if wide.is_float else "muli", element(a, Linear(0), k)
        return [
            add(code, y, code.arith(name, x, element(b, row, k)))
            for row, y in zip(rows, carried, strict=True)
        ]

    totals = code.accumulate((done, depth, 1), totals, last_turn)
    for total, at in zip(totals, places, strict=True):
        code.store(total, c.memref, at)
