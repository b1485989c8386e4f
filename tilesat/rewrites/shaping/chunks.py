"""A reduction loop cut into chunks of depth, each of which reads some operands from panels."""

from collections.abc import Sequence
from typing import NamedTuple

from tilesat.ir.code import Code, at_most
from tilesat.ir.core import Block, Op, Value
from tilesat.ir.editing import inline
from tilesat.ir.linear import Linear
from tilesat.ir.types import Dim
from tilesat.rewrites.shaping.access import Access
from tilesat.rewrites.shaping.panels import Layout, Panels
from tilesat.rewrites.shaping.scratch import Scratch
from tilesat.rewrites.shaping.streams import Sip, Stream
from tilesat.rewrites.shaping.summing import spread


class Packed(NamedTuple):
    """A stream with the room for its panel. `is_reused` says that the loop around reads it on each turn."""

    stream: Stream
    sips: list[Sip]
    layout: Layout
    slots: int
    is_reused: bool


class Chunks:
    def __init__(
        self, code: Code, scratch: Scratch, loop: Op, bounds: tuple[Linear, Linear, Linear],
        operands: dict[str, Packed], wanted: int,
    ) -> None:  # fmt: skip
        self.loop, self.operands = loop, list(operands.values())
        self.lower, self.upper, self.step = bounds[0], bounds[1], bounds[2].constant
        self.panels = [Panels(code, scratch, role, x.layout, x.slots) for role, x in operands.items()]
        self.depth = code.round_down(code.least(*(x.deepest(wanted) for x in self.panels)), self.step)
        self.code = code

    @property
    def is_single(self) -> bool:
        return at_most(self.upper - self.lower, self.depth)

    def _turns(self, start: Linear) -> Linear:
        code = self.code
        return code.ceiling(code.greatest(code.least(self.upper - start, self.depth), 0), self.step)

    def pack(self, start: Linear, reused: bool) -> None:
        """Fills the panels of the reused operands, or of the others."""
        code, depth = self.code, self._turns(start) * self.step
        for operand, panels in zip(self.operands, self.panels, strict=True):
            stream = operand.stream
            if operand.is_reused == reused:
                count = code.least(Linear.extent(stream.lanes), *stream.counts)
                deep = code.greatest(code.least(depth, *(end - start for end in stream.ends)), 0)
                panels.pack(stream.source.at(0, start), None, (count, deep), depth)

    def run(self, start: Linear, carried: Sequence[Value]) -> list[Value]:
        """The loop's turns in one chunk."""
        code = self.code

        def turn(number: Linear, values: list[Value]) -> list[Value]:
            reads = {
                sip.read.result: _read(panels, x.stream, sip, number * (self.step // x.layout.depth))
                for x, panels in zip(self.operands, self.panels, strict=True)
                for sip in x.sips
            }
            ops = [op for op in self.loop.body.ops if not op.results or op.result not in reads]
            body = Block([*self.loop.body.args, *reads], ops)
            return inline(code, body, [code.index(start + number * self.step), *values, *reads.values()])

        return code.accumulate((0, self._turns(start), 1), carried, turn)


def _read(panels: Panels, stream: Stream, sip: Sip, step: Linear) -> Value:
    code, depth = panels.code, panels.layout.depth
    step += sip.offset // depth
    steps = Access(panels.cube, (step, Linear(0), Linear(0)), (), (), ())
    if 1 < depth < sip.depth:
        dims = (stream.lanes, Dim(sip.depth // depth), Dim(depth))
        block = steps._replace(picks=(1, 0, 2), dims=dims, box=((),) * 3).read(code)
        kept = [sip.access.picks.index(axis) for axis in stream.source.axes]
        return spread(code, code.reshape(block, (stream.lanes, Dim(sip.depth))), kept, sip.access.type)
    access, axes = (panels.step(step), (0, 1)) if sip.depth == depth else (steps, (1, 0))
    picks = tuple(map(dict(zip(stream.source.axes, axes, strict=True)).get, sip.access.picks))
    return access._replace(picks=picks, dims=sip.access.dims, box=((),) * len(picks)).read(code)
