"""The block of the result that stays in registers, and the products that it sums."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tilesat.ir.attributes import AffineMap
from tilesat.ir.core import Value
from tilesat.ir.linear import Linear
from tilesat.ir.types import F32, F64, Dim, Type, element_of
from tilesat.rewrites.shaping.code import Cast, Code
from tilesat.rewrites.shaping.linalg.product import Product
from tilesat.rewrites.shaping.machine import DOT, MATRIX, REGISTER_BITS, instruction_depth
from tilesat.targets import Target

_ROWS = 8  # Of two registers each, which leaves half of the 32 for operands.
_USUAL_VSCALE = 4  # Of SME hardware. It only guides the choice of a shape.

Extent = tuple[Linear, Linear]


class Shape(NamedTuple):
    rows: Dim
    columns: Dim
    depth: int


def depth_of(product: Product, target: Target, fp: str, kinds: tuple[str, ...]) -> int:
    a, b = product.a, product.b
    if a.cast is None or b.cast is None or product.k is None:
        return 1
    factors = Cast(a.cast.name, a.element), Cast(b.cast.name, b.element)
    return instruction_depth(*factors, product.c.element, target, fp, kinds)


def shape_for(product: Product, target: Target, fp: str) -> Shape:
    """All of ZA or sixteen registers, or less where a static size would leave some idle."""
    wide, depth = product.c.element, depth_of(product, target, fp, DOT if product.m is None else MATRIX)
    lanes = REGISTER_BITS // wide.bits

    def fits(name: int | None, size: int) -> bool:
        return not product.sizes[name].terms and product.sizes[name].constant <= size

    if product.n is None:
        return Shape(Dim(1), Dim(1), 1)
    if product.m is None:
        return Shape(Dim(1), Dim(4 * lanes, target.scalable), depth)
    if target.has("sme") and (depth > 1 or wide in (F32, F64)):
        down = 1 if fits(product.m, lanes * _USUAL_VSCALE) else 2
        across = next((n for n in (1, 2) if fits(product.n, n * lanes * _USUAL_VSCALE)), 4)
        across = min(across, wide.bits // 8 // down)
        return Shape(Dim(down * lanes, True), Dim(across * lanes, True), depth)
    rows = next((size for size in (2, 4) if fits(product.m, size)), _ROWS)
    across = next((n for n in (1, 2) if fits(product.n, n * lanes)), 2 if rows == _ROWS else 4)
    return Shape(Dim(rows), Dim(across * lanes, target.has("sve")), depth)


def nothing(code: Code, type_: Type) -> Value:
    """What adds nothing. For floats that is -0."""
    return code.constant(-0.0, type_)


def add(code: Code, left: Value, right: Value) -> Value:
    return code.arith("addf" if element_of(left.type).is_float else "addi", left, right)


def contract(code: Code, operands: Sequence[Value], names: Sequence[tuple[int, ...]]) -> Value:
    """A left factor, a right factor and an accumulator, with the names of their dimensions."""
    rank = len(set().union(*names))
    maps = tuple(AffineMap.selecting(rank, picks) for picks in names)
    kinds = tuple("parallel" if name in names[2] else "reduction" for name in range(rank))
    return code.value(
        "vector.contract", operands, operands[2].type, indexing_maps=maps, iterator_types=kinds, kind="add"
    )


def multiply_add(code: Code, rows: Value, columns: Value, accumulator: Value) -> Value:
    return contract(code, (rows, columns, accumulator), ((0, 2), (1, 2), (0, 1)))


def whole_or_edge(code: Code, shape: Shape, left: Extent, build: Callable[[Extent], None]) -> None:
    """Builds a block twice if it would mask a fixed dimension: for when that is whole, and for the edge."""
    pairs = list(zip((shape.rows, shape.columns), left, strict=True))
    rows, columns = (size if dim.scalable else Linear(dim.size) for dim, size in pairs)
    is_whole = code.holds((rows, left[0]), (columns, left[1]))
    code.either(is_whole, lambda: build((rows, columns)), lambda: build(left))
