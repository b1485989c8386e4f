"""Tiles linalg ops on memrefs into vector loops."""

from contextlib import ExitStack

from tilesat.ir.core import Op, Value
from tilesat.rewrites.shaping.code import Code
from tilesat.rewrites.shaping.editing import rewrite
from tilesat.rewrites.shaping.linalg.blocks import shape_for
from tilesat.rewrites.shaping.linalg.fill import fill
from tilesat.rewrites.shaping.linalg.matmul import multiply
from tilesat.rewrites.shaping.linalg.matvec import dot_products, is_dot_products
from tilesat.rewrites.shaping.linalg.packed import multiply_packed, packed_shape
from tilesat.rewrites.shaping.linalg.product import Product, check_operands, product_of
from tilesat.rewrites.shaping.scratch import Scratch
from tilesat.targets import Target


def _tile(code: Code, scratch: Scratch, product: Product, target: Target, fp: str) -> None:
    shape = shape_for(product, target, fp)
    packed = packed_shape(product, shape)
    with ExitStack() as loops:
        outer = [name for name in product.outer if packed is None or name != packed[0]]
        place = {name: loops.enter_context(code.over(0, product.sizes[name])) for name in outer}
        if packed is not None:
            multiply_packed(code, scratch, product, place, *packed)
        elif is_dot_products(product):
            dot_products(code, product, place, target, fp)
        else:
            multiply(code, scratch, product, place, shape, target)


def tile_linalg(function: Op, scratch: Scratch, target: Target, fp: str) -> bool:
    def tile(op: Op, code: Code) -> list[Value] | None:
        if not op.name.startswith("linalg."):
            return None
        check_operands(op)
        if op.name == "linalg.fill":
            fill(code, op, target)
        else:
            _tile(code, scratch, product_of(op, code), target, fp)
        return []

    return rewrite(function, tile)
