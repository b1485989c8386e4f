"""A matrix times a vector. When both are contiguous along the depth, that is plain dot products."""

from collections.abc import Callable

from tilesat.ir.code import Code
from tilesat.ir.core import Value
from tilesat.ir.linear import Linear
from tilesat.ir.types import REGISTER_BITS, Dim, VectorType
from tilesat.rewrites.shaping.linalg.blocks import depth_of
from tilesat.rewrites.shaping.linalg.product import Operand, Product
from tilesat.rewrites.shaping.linalg.result import Result
from tilesat.rewrites.shaping.machine import DOT
from tilesat.rewrites.shaping.matrix import with_unit_stride
from tilesat.rewrites.shaping.summing import across, add, contract, nothing
from tilesat.targets import Target

_ROWS = 8  # They share each load of the vector, and their sums do not wait for each other.


def is_dot_products(product: Product) -> bool:
    return product.m is None and product.a.stride(product.k) == product.b.stride(product.k) == 1


def one_line(code: Code, product: Product, name: int | None) -> tuple[Value, Callable[[], Product]] | None:
    """The test that `m` or `n` is one long and the vector contiguous, and what builds the product then."""
    if product.m is None or product.n is None or not product.sizes[name].terms:
        return None
    line = (product if name == product.m else product.swapped())._replace(m=None)
    if line.b.stride(line.k) == 1:
        vector, along = line.a, line.k
    elif line.b.stride(line.n) == 1:
        vector, along = line.c, line.n
    else:
        return None
    axis = vector.axis(along)
    if axis is None or vector.stride(along) not in (1, None):
        return None
    size, stride = product.sizes[name], code.stride(vector.memref, axis)

    def narrowed() -> Product:
        dense = vector._replace(memref=with_unit_stride(code, vector.memref, axis))
        return line._replace(a=dense) if vector is line.a else line._replace(c=dense)

    return code.holds((1, size), (size, 1), (1, stride), (stride, 1)), narrowed


def dot_products(product: Product, result: Result, target: Target, fp: str) -> None:
    code, count, group = result.code, product.sizes[product.n], depth_of(product, target, fp, DOT)
    whole = code.round_down(count, _ROWS)
    for height, bounds in ((_ROWS, (Linear(0), whole)), (1, (whole, count))):
        with code.over(*bounds, height) as first:
            rows = [first + offset for offset in range(height)]
            for row, total in zip(rows, _totals(code, product, rows, group, target), strict=True):
                result.at(Linear(0), row).add_element(total)


def _totals(code: Code, product: Product, rows: list[Linear], group: int, target: Target) -> list[Value]:
    """Each lane of a row's sum takes `group` products a turn. Neon takes the last ones singly."""
    a, b = product.a, product.b
    wide, depth = product.wide, product.sizes[product.k]
    lanes = Dim(REGISTER_BITS // wide.bits, target.scalable)
    stretch = Dim(lanes.size * group, lanes.scalable)

    def read(operand: Operand, row: Linear, k: Linear) -> Value:
        limits = (depth - k,) if lanes.scalable else ()
        access = operand.matrix(product.n, product.k).at(row, k).block(Dim(1), stretch, ((), limits))
        # -0 times the matrix's +0 leaves every sum as it is.
        vector = access.reordered([1]).read(code, code.constant(-0.0, a.element) if operand is a else None)
        return code.convert(code.reshape(vector, (lanes, Dim(group))), operand.cast)

    def turn(k: Linear, sums: list[Value]) -> list[Value]:
        vector, pairs = read(a, Linear(0), k), zip(rows, sums, strict=True)
        return [contract(code, (read(b, row, k), vector), ((0, 1), (0, 1)), (0,), x) for row, x in pairs]

    def element(operand: Operand, row: Linear, k: Linear) -> Value:
        at = operand.matrix(product.n, product.k).at(row, k).origin
        return code.convert(code.load(operand.memref, at), operand.cast)

    def last_turn(k: Linear, totals: list[Value]) -> list[Value]:
        name, x = "mulf" if wide.is_float else "muli", element(a, Linear(0), k)
        pairs = zip(rows, totals, strict=True)
        return [add(code, total, code.arith(name, x, element(b, row, k))) for row, total in pairs]

    step = Linear.extent(stretch)
    done = depth if lanes.scalable else code.round_down(depth, step)
    sums = code.accumulate((0, done, step), [nothing(code, VectorType((lanes,), wide))] * len(rows), turn)
    return code.accumulate((done, depth, 1), [across(code, x) for x in sums], last_turn)
