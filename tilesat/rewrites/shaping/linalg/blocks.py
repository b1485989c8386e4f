"""The block of the result that stays in registers, and the products that it sums."""

from typing import NamedTuple

from tilesat.ir.code import Cast, Code
from tilesat.ir.core import Value
from tilesat.ir.linear import Linear
from tilesat.ir.types import F32, F64, I32, I64, REGISTER_BITS, TYPICAL_VSCALE, Dim
from tilesat.rewrites.shaping.linalg.product import Product
from tilesat.rewrites.shaping.machine import DOT, MATRIX, instruction_depth
from tilesat.rewrites.shaping.summing import contract
from tilesat.targets import Target

_ROWS = 8  # Of two registers each, which leaves half of the 32 for operands.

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
    return instruction_depth(*factors, product.wide, target, fp, kinds)


def widened(product: Product, target: Target, fp: str) -> Product:
    """Sums in a wider type where only that has an instruction. Truncating integers makes that exact."""
    element, operands = product.c.element, product[:3]
    extends = all(x.cast is None or x.cast.name.startswith("arith.ext") for x in operands)
    if not extends or depth_of(product, target, fp, MATRIX) > 1 or (element.is_float and fp != "fast"):
        return product
    usual = "arith.extf" if element.is_float else "arith.extsi"
    for wide in (F32,) if element.is_float else (I32, I64):
        a, b, c = (x._replace(cast=Cast(x.cast.name if x.cast else usual, wide)) for x in operands)
        wider = product._replace(a=a, b=b, c=c)
        is_emulated = element.is_float and not target.scalable  # Neon has no 16-bit float arithmetic.
        if wide.bits > element.bits and (is_emulated or depth_of(wider, target, fp, MATRIX) > 1):
            return wider
    return product


def shape_for(product: Product, target: Target, fp: str) -> Shape:
    """All of ZA or sixteen registers, or less where a static size would leave some idle."""
    wide, depth = product.wide, depth_of(product, target, fp, DOT if product.m is None else MATRIX)
    lanes = REGISTER_BITS // wide.bits

    def fits(name: int | None, size: int) -> bool:
        return not product.sizes[name].terms and product.sizes[name].constant <= size

    if product.n is None:
        return Shape(Dim(1), Dim(1), 1)
    if product.m is None:
        return Shape(Dim(1), Dim(4 * lanes, target.scalable), depth)
    if target.has("sme") and (depth > 1 or wide in (F32, F64)):
        down = 1 if fits(product.m, lanes * TYPICAL_VSCALE) else 2
        across = next((n for n in (1, 2) if fits(product.n, n * lanes * TYPICAL_VSCALE)), 4)
        across = min(across, wide.bits // 8 // down)
        return Shape(Dim(down * lanes, True), Dim(across * lanes, True), depth)
    rows = next((size for size in (2, 4) if fits(product.m, size)), _ROWS)
    across = next((n for n in (1, 2) if fits(product.n, n * lanes)), 2 if rows == _ROWS else 4)
    return Shape(Dim(rows), Dim(across * lanes, target.has("sve")), depth)


def multiply_add(code: Code, rows: Value, columns: Value, accumulator: Value) -> Value:
    return contract(code, (rows, columns), ((0, 2), (1, 2)), (0, 1), accumulator)
