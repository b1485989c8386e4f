"""A matrix product as loops over blocks, with its operands packed into panels."""

from typing import NamedTuple

from tilesat.ir.core import Value
from tilesat.ir.linear import Linear
from tilesat.ir.types import Dim
from tilesat.rewrites.shaping.code import MOST_VSCALE, Cast, Code, Index
from tilesat.rewrites.shaping.linalg.blocks import Shape, multiply_add, update_block
from tilesat.rewrites.shaping.linalg.product import Operand, Product
from tilesat.rewrites.shaping.matrix import Matrix
from tilesat.rewrites.shaping.panels import PANEL_BYTES, PANEL_DEPTH, Layout, Panels
from tilesat.rewrites.shaping.scratch import Scratch
from tilesat.targets import Target

RIGHT_BYTES = 256 << 10  # The right operand's panels, which every row of blocks reads again.


class _Factor(NamedTuple):
    """An operand as lanes by depths. It is cast while it is packed, unless the instruction widens it."""

    source: Matrix
    lanes: Dim
    panels: Panels | None
    early: Cast | None
    late: Cast | None

    def pack(self, lane: Linear, start: Linear, sizes: tuple[Linear, Linear], first: Index = 0) -> None:
        if self.panels is not None:
            self.panels.pack(self.source.at(lane, start), self.early, sizes, sizes[1], first)

    def read(
        self, code: Code, lane: Linear, left: Linear, start: Linear, first: Index, step: Linear
    ) -> Value:
        if self.panels is not None:
            return code.convert(self.panels.step(step + first).read(code), self.late)
        block = self.source.at(lane, start + step).block(self.lanes, Dim(1), ((left,), ()))
        return code.convert(block.read(code), self.early)


def multiply(
    code: Code, scratch: Scratch, product: Product, place: dict[int, Linear], shape: Shape, target: Target
) -> None:
    """Columns and depth are cut to what the panels hold. The right operand is packed once."""
    height, width, depth = (product.sizes[name] for name in (product.m, product.n, product.k))
    rows, columns = Linear.extent(shape.rows), Linear.extent(shape.columns)

    wanted = PANEL_DEPTH if depth.terms else min(max(depth.constant, 1), PANEL_DEPTH)

    def factor(operand: Operand, name: int | None, lanes: Dim, is_right: bool) -> _Factor:
        source = operand.matrix(place, name, product.k)
        if shape.depth == 1 and (lanes == Dim(1) or (lanes.scalable and source.is_contiguous(0))):
            return _Factor(source, lanes, None, operand.cast, None)
        early, late = (operand.cast, None) if shape.depth == 1 else (None, operand.cast)
        layout = Layout.packing(
            source, early.element if early else operand.element, lanes, shape.depth, target
        )
        if is_right:
            layout = layout.widened()
            slots = layout.slots(RIGHT_BYTES, None if width.terms else width.constant, wanted)
        else:
            slots = layout.slots(PANEL_BYTES, lanes.at(MOST_VSCALE), wanted)
        return _Factor(
            source, lanes, Panels(code, scratch, "right" if is_right else "left", layout, slots), early, late
        )

    a, b = factor(product.a, product.m, shape.rows, False), factor(product.b, product.n, shape.columns, True)
    result = product.c.matrix(place, product.m, product.n)
    limits = [x.panels.deepest(wanted) for x in (a, b) if x.panels is not None]
    chunk = code.least(*limits) if limits else code.greatest(depth, 1)

    with code.over(0, depth, chunk) as k:
        deep = code.least(depth - k, chunk)
        steps = code.ceiling(deep, shape.depth)
        pitch = b.panels.pitch(deep) if b.panels else Linear(0)
        band = b.panels.widest(pitch) if b.panels else code.greatest(width, 1)
        with code.over(0, width, band) as edge:
            count = code.ceiling(code.least(width - edge, band), columns)
            with code.over(0, count, b.panels.layout.abreast if b.panels else 1) as number:
                j = edge + code.times(number, columns)
                b.pack(j, k, (width - j, deep), code.times(number, pitch))
            with code.over(0, height, rows) as i:
                a.pack(i, k, (code.least(height - i, rows), deep))
                if a.panels and shape.depth > 1 and product.c.element.is_float:
                    a.panels.negate_padding(deep)
                with code.over(0, count) as number:
                    j, first = edge + code.times(number, columns), code.times(number, pitch)

                    def turn(step: Linear, carried: list[Value]) -> list[Value]:
                        left = a.read(code, i, height - i, k, 0, step)
                        return [
                            multiply_add(code, left, b.read(code, j, width - j, k, first, step), carried[0])
                        ]

                    update_block(
                        code, scratch, result.at(i, j), shape, (height - i, width - j),
                        lambda start: code.accumulate((0, steps, 1), [start], turn)[0],
                    )  # fmt: skip
