"""Panels: an operand copied to the stack in the order in which a loop of products reads it.

A panel is a run of steps. A step holds `depth` consecutive depths of each of its lanes, lane by lane,
so it is what one turn of the loop loads. The source is a matrix of lanes by depths.
"""

from math import lcm
from typing import NamedTuple

from tilesat.ir.code import Cast, Code, Index, at_most, form
from tilesat.ir.core import Value
from tilesat.ir.linear import Linear
from tilesat.ir.types import MAX_VSCALE, REGISTER_BITS, Dim, MemRefType, ScalarType, Strided, VectorType
from tilesat.rewrites.shaping.access import Access
from tilesat.rewrites.shaping.matrix import Matrix
from tilesat.rewrites.shaping.scratch import Scratch
from tilesat.targets import Target

PANEL_BYTES = 64 << 10
PANEL_DEPTH = 512


class Layout(NamedTuple):
    """`grain` is the block of lanes by depths that packing moves at once."""

    element: ScalarType
    lanes: Dim
    depth: int
    grain: tuple[Dim, Dim]

    @staticmethod
    def packing(source: Matrix, element: ScalarType, lanes: Dim, depth: int, target: Target) -> "Layout":
        register = REGISTER_BITS // element.bits
        if source.dense_side() == 0:
            grain = (lanes, Dim(depth))
        elif lanes.scalable and target.has("sme"):
            grain = (lanes, Dim(register, True))  # ZA transposes it.
        else:
            grain = (Dim(lanes.size), Dim(depth if depth > 1 else register))
        return Layout(element, lanes, depth, grain)

    def widened(self) -> "Layout":
        """Packs several panels at once where that interleaves whole registers instead of parts."""
        lanes, depths = self.grain
        if not lanes.scalable or depths.scalable or self.depth == 1:
            return self
        return self._replace(grain=(Dim(lcm(lanes.size, REGISTER_BITS // self.element.bits), True), depths))

    @property
    def abreast(self) -> int:
        """How many panels one grain reaches."""
        return self.grain[0].size // self.lanes.size

    @property
    def grain_steps(self) -> Dim:
        return Dim(self.grain[1].size // self.depth, self.grain[1].scalable)

    def slots(self, budget: int, lanes: int | None, depth: int) -> int:
        """How many steps of single lanes to make room for: `budget` bytes, or what that much would use."""
        most = budget * 8 // (self.element.bits * self.depth)
        if lanes is None:
            return most
        lanes = _round_up(lanes, self.lanes.at(MAX_VSCALE) * self.abreast)
        return min(most, lanes * _round_up(depth, self.grain[1].at(MAX_VSCALE)) // self.depth)

    def surely_holds(self, slots: int) -> int:
        """The depth that fits at every vector length."""
        return min(
            slots // (self.lanes.at(vscale) * self.abreast * grain) * grain * self.depth
            for vscale in range(1, MAX_VSCALE + 1)
            for grain in [self.grain_steps.at(vscale)]
        )


class Panels:
    def __init__(self, code: Code, scratch: Scratch, role: str, layout: Layout, slots: int) -> None:
        self.code, self.layout, self.slots = code, layout, slots
        self.lanes = Linear.extent(layout.lanes)
        self.flat = scratch.buffer(role, (slots, layout.depth), layout.element)
        self.steps = code.quotient(slots, self.lanes)
        self.cube = self._by_step()

    def _by_step(self) -> Value:
        depth, lanes = self.layout.depth, self.layout.lanes
        width = None if lanes.scalable else lanes.size
        strides = (width and width * depth, depth, 1)
        sizes = self.code.indices([self.steps, self.lanes] if lanes.scalable else [self.steps])
        groups = (self.flat, (), sizes, self.code.indices([self.lanes * depth] if lanes.scalable else []))
        type_ = MemRefType((None, width, depth), self.layout.element, Strided(strides))
        statics = {"static_offsets": (0,), "static_sizes": type_.shape, "static_strides": strides}
        return self.code.value("memref.reinterpret_cast", groups, type_, **statics)

    def deepest(self, wanted: int) -> Linear:
        """As much of a depth as one panel can hold."""
        if wanted <= self.layout.surely_holds(self.slots):
            return Linear(wanted)
        steps = self.code.quotient(self.steps, self.layout.abreast)
        held = self.code.round_down(steps, Linear.extent(self.layout.grain_steps)) * self.layout.depth
        return self.code.least(held, wanted)

    def pitch(self, depth: Index) -> Linear:
        """The steps from one panel of this depth to the next."""
        steps = self.code.ceiling(depth, self.layout.depth)
        return self.code.round_up(steps, Linear.extent(self.layout.grain_steps))

    def widest(self, pitch: Linear) -> Linear:
        """The most lanes that panels of this pitch can hold together."""
        groups = self.code.quotient(self.steps, self.code.greatest(pitch, 1) * self.layout.abreast)
        return self.code.times(groups, self.lanes * self.layout.abreast)

    def step(self, number: Index, start: Index = 0) -> Access:
        """Lanes by depth, in the panel that starts at this slot."""
        slot = self.code.times(number, self.lanes) + start
        return Matrix(self.flat, (slot, Linear(0)), (0, 1)).block(self.layout.lanes, Dim(self.layout.depth))

    def pack(
        self, source: Matrix, cast: Cast | None, sizes: tuple[Linear, Linear], depth: Linear, first: Index = 0
    ) -> None:
        """Fills panels abreast to a depth, from step `first`. What lies past the source's `sizes` is zero."""
        packer = _Packer(self, cast, sizes, depth, form(first), self.pitch(depth))
        source.by_layout(self.code, packer.by_grain, lambda: packer.without_vectors(source))

    def negate_padding(self, depth: Linear) -> None:
        """Pads the first panel with -0. Times the other operand's +0, that leaves every sum as it is."""
        code, layout = self.code, self.layout
        step = code.quotient(depth, layout.depth)
        used = depth - step * layout.depth
        with code.over(used, code.round_up(used, layout.depth)) as k, code.over(0, self.lanes) as lane:
            code.store(code.constant(-0.0, layout.element), self.cube, (step, lane, k))


def _round_up(number: int, multiple: int) -> int:
    return -(-max(number, 1) // multiple) * multiple


class _Packer(NamedTuple):
    panels: Panels
    cast: Cast | None
    sizes: tuple[Linear, Linear]
    depth: Linear
    first: Linear
    pitch: Linear

    def by_grain(self, source: Matrix) -> None:
        code, (lanes, depths), (count, depth) = self.panels.code, self.panels.layout.grain, self.sizes
        stride = Linear.extent(depths)
        if lanes.scalable:
            # A depth mask that cuts into a step is dear, so only the last grain has one.
            is_free = depths.scalable and self.panels.layout.depth == 1
            whole = Linear(0) if is_free else code.quotient(depth, stride)
            with code.over(0, whole) as number:
                self.move(source, Linear(0), number, masked=(True, False))
            with code.over(whole, code.ceiling(self.depth, stride)) as number:
                self.move(source, Linear(0), number, masked=(True, True))
            return
        # A mask on a fixed vector is applied lane by lane, so ragged edges are copied apart.
        with code.over(0, self.panels.lanes, lanes.size) as lane:
            is_full = code.holds((lane + lanes.size, count))
            whole = code.quotient(depth, stride)
            whole = whole if at_most(self.panels.lanes, count) else code.choose(is_full, whole, 0)
            with code.over(0, whole) as number:
                self.move(source, lane, number, masked=(False, False))
            self.by_element(source, lane, lanes, whole * depths.size, self.first)

    def move(self, source: Matrix, lane: Linear, number: Linear, masked: tuple[bool, bool]) -> None:
        """Packs the grain with this number along the depth."""
        code, layout = self.panels.code, self.panels.layout
        (lanes, depths), steps, depth = layout.grain, layout.grain_steps, Dim(layout.depth)
        step = code.times(number, Linear.extent(steps))
        start = (lane, step * layout.depth)
        box = tuple(
            (size - at,) if on else () for size, at, on in zip(self.sizes, start, masked, strict=True)
        )
        block = code.convert(source.at(*start).block(lanes, depths, box).read(code), self.cast)
        if layout.abreast > 1:
            run = code.reshape(block, [Dim(lanes.size * layout.depth, True)])
            part = VectorType((Dim(layout.lanes.size * layout.depth, True),), layout.element)
            for panel in range(layout.abreast):
                value = code.value("vector.scalable.extract", [run], part, pos=panel * part.dims[0].size)
                place = self.panels.step(self.first + self.pitch * panel + step)
                place.write(code, code.reshape(value, place.dims))
        else:
            block = code.transpose(code.reshape(block, (lanes, steps, depth)), (1, 0, 2))
            self.steps_from(self.first + step, lane, steps, lanes).write(code, block)

    def steps_from(self, step: Linear, lane: Linear, steps: Dim, lanes: Dim) -> Access:
        dims = (steps, lanes, Dim(self.panels.layout.depth))
        return Access(self.panels.cube, (step, lane, Linear(0)), (0, 1, 2), dims, ((), (), ()))

    def without_vectors(self, source: Matrix) -> None:
        panels = self.panels
        with panels.code.over(0, panels.layout.abreast) as panel:
            offset = panels.code.times(panel, panels.lanes)
            rest = self._replace(sizes=(self.sizes[0] - offset, self.sizes[1]))
            first = self.first + panels.code.times(panel, self.pitch)
            rest.by_element(source.at(offset, 0), Linear(0), panels.layout.lanes, Linear(0), first)

    def by_element(self, source: Matrix, lane: Linear, lanes: Dim, done: Linear, first: Linear) -> None:
        """Packs some lanes from the depth `done` on."""
        code, layout, (count, depth) = self.panels.code, self.panels.layout, self.sizes
        with code.over(code.quotient(done, layout.depth), code.ceiling(self.depth, layout.depth)) as step:
            place = self.steps_from(first + step, lane, Dim(1), lanes)
            place.write(code, code.constant(0, place.type))
            last = code.least(depth - step * layout.depth, layout.depth)
            with (
                code.over(lane, code.least(lane + Linear.extent(lanes), count)) as row,
                code.over(0, last) as k,
            ):
                element = code.load(source.memref, source.at(row, step * layout.depth + k).origin)
                code.store(code.convert(element, self.cast), self.panels.cube, (first + step, row, k))
