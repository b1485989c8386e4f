"""Tiles linalg ops on memrefs into vector loops."""

from contextlib import ExitStack
from itertools import pairwise

from tilesat.ir import is_pure
from tilesat.ir.code import Code
from tilesat.ir.core import Op, Value
from tilesat.ir.editing import rewrite
from tilesat.ir.linear import Linear
from tilesat.rewrites.shaping.linalg.blocks import depth_of, shape_for, widened
from tilesat.rewrites.shaping.linalg.matmul import multiply
from tilesat.rewrites.shaping.linalg.matvec import dot_products, is_dot_products, one_line
from tilesat.rewrites.shaping.linalg.packed import multiply_packed, packed_shape
from tilesat.rewrites.shaping.linalg.product import Product, check_operands, product_of
from tilesat.rewrites.shaping.linalg.result import Result
from tilesat.rewrites.shaping.machine import DOT, MATRIX
from tilesat.rewrites.shaping.scratch import Scratch
from tilesat.rewrites.shaping.sweeps import fill
from tilesat.targets import Target


class _Tiler:
    def __init__(self, code: Code, scratch: Scratch, target: Target, fp: str) -> None:
        self.code, self.scratch, self.target, self.fp = code, scratch, target, fp

    def tile(self, product: Product, filling: Op | None) -> None:
        code = self.code
        packed = packed_shape(product, shape_for(product, self.target, self.fp))
        outer = [name for name in product.outer if packed is None or name != packed[0]]
        if filling and any(
            name not in product.c.names and product.sizes[name] != Linear(1) for name in outer
        ):
            fill(code, filling, self.target)  # Each element is visited many times, or never.
            filling = None
        start = filling.operands[0] if filling else None
        with ExitStack() as loops:
            place = {name: loops.enter_context(code.over(0, product.sizes[name])) for name in outer}
            product = product.placed(place)
            if packed is None:
                self.by_size(product, start, [product.m, product.n] if self.has_line_form(product) else [])
            else:
                multiply_packed(product, self.result(product, start), *packed)

    def result(self, product: Product, start: Value | None) -> Result:
        return Result(self.code, self.scratch, product.c.matrix(product.m, product.n), product.c.cast, start)

    def has_line_form(self, product: Product) -> bool:
        """Without a dot product to widen them, narrow factors are better off in a padded block."""
        dot, matrix = (depth_of(product, self.target, self.fp, kinds) for kinds in (DOT, MATRIX))
        return dot > 1 or matrix == 1

    def by_size(self, product: Product, start: Value | None, names: list[int | None]) -> None:
        """One row or one column would fill a block with padding, so they are told apart at run time."""
        if names and (line := one_line(self.code, product, names[0])):
            is_line, narrowed = line
            self.code.either(
                is_line,
                lambda: self.by_size(narrowed(), start, []),
                lambda: self.by_size(product, start, names[1:]),
            )
        elif names:
            self.by_size(product, start, names[1:])
        elif is_dot_products(product):
            dot_products(product, self.result(product, start), self.target, self.fp)
        else:
            multiply(
                product, self.result(product, start), shape_for(product, self.target, self.fp), self.target
            )


def _fills_before(function: Op) -> dict[Op, Op]:
    """The `linalg.fill` of each product's output, where nothing comes between them."""
    found = {}
    for block in (block for op in function.walk() for block in op.blocks()):
        if any(op.name == "linalg.fill" for op in block.ops):
            for first, second in pairwise(op for op in block.ops if not is_pure(op)):
                is_product = second.name.startswith("linalg.") and second.name != "linalg.fill"
                if first.name == "linalg.fill" and is_product and first.operands[-1] is second.operands[-1]:
                    found[second] = first
    return found


def tile_linalg(function: Op, scratch: Scratch, target: Target, fp: str) -> bool:
    fills = _fills_before(function)
    fused = set(fills.values())

    def tile(op: Op, code: Code) -> list[Value] | None:
        if not op.name.startswith("linalg."):
            return None
        check_operands(op)
        if op.name != "linalg.fill":
            _Tiler(code, scratch, target, fp).tile(widened(product_of(op, code), target, fp), fills.get(op))
        elif op not in fused:
            fill(code, op, target)
        return []

    return rewrite(function, tile)
