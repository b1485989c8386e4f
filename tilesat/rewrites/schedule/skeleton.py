"""Rebuilds the function: its skeleton in order, with registers and tiles in place of logical vectors."""

from collections import defaultdict
from collections.abc import Sequence

from tilesat.ir.builder import Group
from tilesat.ir.core import Block, Op, Value
from tilesat.ir.dead_code import remove_unused
from tilesat.ir.linear import VSCALE
from tilesat.ir.types import VectorType
from tilesat.rewrites.egraph import EGraph
from tilesat.rewrites.encode.function import Encoded, Part
from tilesat.rewrites.extract.search import Extraction
from tilesat.rewrites.schedule.frames import Frame
from tilesat.rewrites.schedule.registers import broadcast, insert_run, lane, shuffle, undefined
from tilesat.rewrites.schedule.values import Values
from tilesat.rewrites.terms.machine import Joined, Keep, Lane, Last, Phi


def _scalars(values: Sequence[Value]) -> list[Value]:
    return [value for value in values if not isinstance(value.type, VectorType)]


def assemble(frame: Frame, type_: VectorType, parts: Sequence[Part], registers: Sequence[Value]) -> Value:
    """A whole vector from the registers of its parts."""
    if not type_.rank:
        return broadcast(frame, lane(frame, registers[0]), type_)
    row_type, rows = VectorType(type_.dims[-1:], type_.element), dict[tuple[int, ...], Value]()
    for (position, offset, _), register in zip(parts, registers, strict=True):
        if register.type in (row_type, type_):
            rows[position] = register
        elif row_type.scalable:
            rows[position] = insert_run(
                frame, register, rows.get(position) or undefined(frame, row_type), offset
            )
        else:
            rows[position] = shuffle(frame, register, register, range(row_type.dims[0].size))
    if () in rows:
        return rows[()]
    result = undefined(frame, type_)
    for position, row in rows.items():
        result = frame.code.value("vector.insert", [row, result, ()], type_, static_position=position)
    return result


class _Scheduler:
    def __init__(self, encoded: Encoded, graph: EGraph, extraction: Extraction) -> None:
        self.encoded, self.class_of, self.values = encoded, graph.class_of, Values(extraction)
        self.timeline, self.blocks = encoded.context.timeline, dict[Block, Block]()
        self.due = defaultdict[int, list[int]](list)
        self.lanes = defaultdict[Op | None, dict[Lane, tuple[int, ...]]](dict)
        self.classes = dict[tuple[object, Lane], int]()
        for c, node in sorted(extraction.nodes.items(), key=lambda item: _order(item[1].attribute)):
            if node.op is Keep:
                self.due[node.attribute.time].append(c)
            elif node.op in (Phi, Last, Joined):
                self.lanes[node.attribute.slot.result.op][node.attribute] = node.children
                self.classes[node.op, node.attribute] = c

    def renew(self, old: Sequence[Value], frame: Frame, op: Op | None = None) -> list[Value]:
        new = [Value(value.type, op, value.name) for value in old]
        frame.values.update(zip(old, new, strict=True))
        return new

    def bind(self, frame: Frame, kind: object, lanes: Sequence[Lane], values: Sequence[Value]) -> None:
        for carried, value in zip(lanes, values, strict=True):
            if (kind, carried) in self.classes:
                frame.known[self.classes[kind, carried]] = value

    def inner_frame(self, block: Block, parent: Frame) -> Frame:
        place = self.timeline.starts[block].place
        frame = Frame(parent, place.depth, place.repeats)
        frame.code.block = self.blocks.setdefault(block, frame.block)
        return frame

    def structured(self, op: Op, frame: Frame) -> None:
        """A loop or a branch carries its scalars, then the registers and tiles that extraction chose."""
        lanes, loops = list(self.lanes[op]), op.name == "scf.for"
        sides = list(zip(*self.lanes[op].values(), strict=True)) or [(), ()]
        starts = self.values.need_all(sides[0], frame) if loops else []
        regions: list[list[Block]] = []
        for region, yielded in zip(op.regions, sides[loops:], strict=False):
            regions.append([])
            for block in region:
                inner = self.inner_frame(block, frame)
                if loops:
                    carried = [Value(start.type) for start in starts]
                    inner.block.args = self.renew(_scalars(block.args), inner) + carried
                    self.bind(inner, Phi, lanes, carried)
                self.fill(block.ops[:-1], inner)
                scalars = map(inner.value, _scalars(block.ops[-1].operands))
                inner.code.op("scf.yield", [[*scalars, *self.values.need_all(yielded, inner)]])
                regions[-1].append(inner.block)
        operands = [frame.value(value) for value in _scalars(op.operands)]
        groups: Sequence[Group] = [*operands[:3], operands[3:] + starts] if loops else operands
        new = frame.code.op(op.name, groups, [carried.window.type for carried in lanes], **op.attrs)
        self.bind(frame, Last if loops else Joined, lanes, new.results)
        new.regions, new.results = regions, self.renew(_scalars(op.results), frame, new) + new.results

    def whole(self, value: Value, frame: Frame) -> Value:
        parts = self.encoded.wholes.get(value)
        if parts is None:
            return frame.value(value)
        registers = self.values.need_all([self.class_of[part.term] for part in parts], frame)
        return assemble(frame, value.vector, parts, registers)

    def kept(self, op: Op, frame: Frame) -> None:
        new = Op(op.name, [self.whole(value, frame) for value in op.operands], op.sizes, [], dict(op.attrs))
        new.successors = [self.blocks.setdefault(block, Block()) for block in op.successors]
        new.regions = [
            [self.block(block, self.inner_frame(block, frame)) for block in region] for region in op.regions
        ]
        new.results, new.location = self.renew(op.results, frame, new), op.location
        frame.block.ops.append(new)

    def block(self, block: Block, frame: Frame) -> Block:
        frame.block.args = self.renew(block.args, frame)
        self.fill(block.ops, frame)
        return frame.block

    def fill(self, ops: Sequence[Op], frame: Frame) -> None:
        encoded = self.encoded
        for op in ops:
            if op in encoded.floating:
                continue
            frame.code.location = op.location
            if due := self.due.get(self.timeline.starts[op].time):
                self.values.need_all(due, frame)
            if op in encoded.stores:
                self.values.write(
                    self.class_of[encoded.stores[op]], frame, op in encoded.context.lifetimes.overwritten
                )
            elif op in encoded.scalars:
                registers = self.values.need_all([self.class_of[term] for term in encoded.scalars[op]], frame)
                frame.values.update(
                    (result, lane(frame, x)) for result, x in zip(op.results, registers, strict=True)
                )
            elif op.name in ("scf.for", "scf.if"):
                self.structured(op, frame)
            else:
                self.kept(op, frame)


def _order(attribute: object) -> tuple[object, ...]:
    """Carried registers go in row-major order, so that neighbours share operands."""
    if not isinstance(attribute, Lane):
        return ()
    return attribute.slot.result.serial, [
        at.constant + 4 * at.factor(VSCALE) for at in attribute.window.origin
    ]


def schedule(encoded: Encoded, graph: EGraph, extraction: Extraction) -> Op:
    old, scheduler = encoded.function, _Scheduler(encoded, graph, extraction)
    function = Op(old.name, attrs=dict(old.attrs), location=old.location)
    start = Frame(None, 0)
    start.born, start.code.location = encoded.context.timeline.born, old.location
    # Constants go to a block of their own, which precedes the first.
    function.regions = [
        [scheduler.block(block, scheduler.inner_frame(block, start)) for block in old.blocks()]
    ]
    function.body.ops[:0] = start.block.ops
    if any(len(region) > 1 for op in old.walk() for region in op.regions):
        function.substitute(start.values)
    remove_unused(function)
    return function
