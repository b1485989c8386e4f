"""A matrix product as loops over blocks, with its operands packed into panels."""

from typing import NamedTuple

from tilesat.ir.code import Cast, Code, Index, form
from tilesat.ir.core import Value
from tilesat.ir.linear import Linear
from tilesat.ir.types import MAX_VSCALE, Dim
from tilesat.rewrites.shaping.linalg.blocks import Shape, multiply_add
from tilesat.rewrites.shaping.linalg.product import Operand, Product
from tilesat.rewrites.shaping.linalg.result import Result
from tilesat.rewrites.shaping.matrix import Matrix
from tilesat.rewrites.shaping.panels import PANEL_BYTES, PANEL_DEPTH, Layout, Panels
from tilesat.rewrites.shaping.scratch import Scratch
from tilesat.targets import Target

RIGHT_BYTES = 256 << 10  # The right operand's panels, which every row of blocks reads again.


class _Strip(NamedTuple):
    """The lanes of an operand that one block reads, in one chunk of depth.

    `sizes` are the lanes and the depth that exist from `source` on. Its panel starts at slot `start`.
    """

    factor: "_Factor"
    source: Matrix
    sizes: tuple[Linear, Linear]
    start: Linear

    def pack(self, first: Index = 0) -> None:
        if panels := self.factor.panels:
            panels.pack(self.source, self.factor.early, self.sizes, self.sizes[1], first)

    def read(self, code: Code, step: Linear) -> Value:
        factor = self.factor
        if factor.panels:
            return code.convert(factor.panels.step(step, self.start).read(code), factor.late)
        k = step * factor.depth
        box = (self.sizes[:1], (self.sizes[1] - k,) * (factor.depth > 1))
        block = self.source.at(0, k).block(factor.lanes, Dim(factor.depth), box)
        # -0 times the other operand's +0 leaves every sum as it is.
        padding = code.constant(-0.0, block.element) if factor.lanes == Dim(1) else None
        return code.convert(block.read(code, padding), factor.early or factor.late)


class _Factor:
    """An operand as lanes by depths. It is cast while it is packed, unless the instruction widens it."""

    def __init__(self, operand: Operand, source: Matrix, count: Linear, lanes: Dim, depth: int) -> None:
        self.source, self.count, self.lanes, self.depth = source, count, lanes, depth
        self.early: Cast | None = operand.cast if depth == 1 else None
        self.late: Cast | None = operand.cast if depth > 1 else None
        self.element = self.early.element if self.early else operand.element
        self.panels: Panels | None = None

    def layout(self, target: Target, is_read_once: bool) -> Layout | None:
        """None where reading it in place is as cheap."""
        is_loaded = self.source.is_contiguous(0) and (
            is_read_once or (self.lanes.scalable and self.depth == 1)
        )
        if is_loaded or self.lanes == Dim(1):
            return None
        return Layout.packing(self.source, self.element, self.lanes, self.depth, target)

    def strip(self, lane: Linear, k: Linear, depth: Linear, start: Index = 0) -> _Strip:
        count = self.count - lane if self.panels or self.lanes.scalable else Linear(self.lanes.size)
        return _Strip(self, self.source.at(lane, k), (count, depth), form(start))


def _factors(
    code: Code, scratch: Scratch, product: Product, shape: Shape, target: Target
) -> tuple[_Factor, _Factor, Linear]:
    """Both operands with their panels, and the depth of a chunk."""
    a, b = (
        _Factor(operand, operand.matrix(name, product.k), product.sizes[name], lanes, shape.depth)
        for operand, name, lanes in (
            (product.a, product.m, shape.rows),
            (product.b, product.n, shape.columns),
        )
    )
    depth = product.sizes[product.k]
    wanted = PANEL_DEPTH if depth.terms else min(max(depth.constant, 1), PANEL_DEPTH)
    if layout := a.layout(target, is_read_once=False):
        slots = layout.slots(PANEL_BYTES, a.lanes.at(MAX_VSCALE), wanted)
        a.panels = Panels(code, scratch, "left", layout, slots)
    if layout := b.layout(target, is_read_once=product.m is None):
        slots = layout.widened().slots(RIGHT_BYTES, None if b.count.terms else b.count.constant, wanted)
        b.panels = Panels(code, scratch, "right", layout.widened(), slots)
    limits = [factor.panels.deepest(wanted) for factor in (a, b) if factor.panels]
    return a, b, code.least(*limits) if limits else code.greatest(depth, 1)


def _block(result: Result, shape: Shape, rows: _Strip, columns: _Strip) -> None:
    code = result.code

    def turn(step: Linear, carried: list[Value]) -> list[Value]:
        return [multiply_add(code, rows.read(code, step), columns.read(code, step), carried[0])]

    steps, left = (0, code.ceiling(rows.sizes[1], shape.depth), 1), (rows.sizes[0], columns.sizes[0])
    result.add_block(shape, left, lambda start: code.accumulate(steps, [start], turn)[0])


def multiply(product: Product, result: Result, shape: Shape, target: Target) -> None:
    if (
        product.m is not None
        or product.n is None
        or product.b.stride(product.n) != 1
        or shape.columns.scalable
    ):
        return _nest(product, result, shape, target)
    # One row reads the matrix in place, where fixed lanes cannot be masked. The last columns go singly.
    count = product.sizes[product.n]
    whole = result.code.round_down(count, shape.columns.size)
    _nest(product._replace(sizes=product.sizes | {product.n: whole}), result, shape, target)
    rest = product.placed({product.n: whole})._replace(sizes=product.sizes | {product.n: count - whole})
    _nest(rest, result.at(Linear(0), whole), Shape(Dim(1), Dim(1), 1), target)


def _nest(product: Product, result: Result, shape: Shape, target: Target) -> None:
    """The depth is cut into chunks and the columns into bands, to what the panels hold."""
    code, depth, columns = result.code, product.sizes[product.k], Linear.extent(shape.columns)
    a, b, chunk = _factors(code, result.scratch, product, shape, target)
    with code.over(0, depth if result.fill is None else code.greatest(depth, 1), chunk) as k:
        deep = code.least(depth - k, chunk)
        pitch = b.panels.pitch(deep) if b.panels else Linear(0)
        band = b.panels.widest(pitch) if b.panels else code.greatest(b.count, 1)
        with code.over(0, b.count, band) as edge:
            width, abreast = code.least(b.count - edge, band), b.panels.layout.abreast if b.panels else 1
            with code.over(0, code.ceiling(width, columns), abreast) as number:
                b.strip(edge + code.times(number, columns), k, deep).pack(code.times(number, pitch))
            with code.over(0, a.count, Linear.extent(shape.rows)) as i:
                rows = a.strip(i, k, deep)
                rows.pack()
                if a.panels and shape.depth > 1 and a.element.is_float:
                    a.panels.negate_padding(deep)

                def block(j: Linear, carried: list[Value]) -> list[Value]:
                    start = Linear.of(carried[0])
                    _block(result._replace(depth=k).at(i, j), shape, rows, b.strip(j, k, deep, start))
                    return [code.index(start + code.times(pitch, columns))]

                code.accumulate((edge, edge + width, columns), [code.constant(0)], block)
