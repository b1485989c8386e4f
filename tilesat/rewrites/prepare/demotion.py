"""Moves values into stack slots, from where the rules can read any view of them."""

from collections.abc import Collection, Sequence

from tilesat.ir.code import Code
from tilesat.ir.core import Block, Op, Value
from tilesat.ir.types import VectorType
from tilesat.rewrites.encode.context import positions
from tilesat.rewrites.encode.function import meaning_of
from tilesat.rewrites.prepare.expansions import reshape_in_memory
from tilesat.rewrites.prepare.parts import extract
from tilesat.rewrites.prepare.slots import Slots, get, put, widened

_STRUCTURED = ("scf.for", "scf.if", "vector.mask")


def _vectors(values: Sequence[Value]) -> list[int]:
    return [position for position, value in enumerate(values) if isinstance(value.type, VectorType)]


def _without(values: Sequence[Value], positions: Collection[int]) -> list[Value]:
    return [value for position, value in enumerate(values) if position not in positions]


class _Demoter:
    def __init__(self, function: Op) -> None:
        self.function, self.slots = function, Slots(function)
        self.replaced: dict[Value, Value] = {}

    def take(self, code: Code, values: list[Value], slots: dict[int, Value], skip: int = 0) -> list[Value]:
        """Reads these of the values from their slots. Returns the others."""
        for position, slot in slots.items():
            self.replaced[values[skip + position]] = get(code, slot, values[skip + position].vector)
        return values[:skip] + _without(values[skip:], slots)

    def receive(self, block: Block, slots: dict[int, Value], skip: int = 0) -> None:
        code = Code(location=block.ops[0].location)
        block.args = self.take(code, block.args, slots, skip)
        block.ops[:0] = code.block.ops

    def send(self, code: Code, op: Op, slots: dict[int, Value], staged: bool = False) -> None:
        """Writes these of the op's last group of operands to their slots.

        `staged` goes through second slots, for values that are computed from the slots that they replace.
        """
        skip = len(op.operands) - op.sizes[-1]
        values = {position: op.operands[skip + position] for position in slots}
        if staged:
            stages = {position: self.slots.holding(code, value) for position, value in values.items()}
        for position, slot in slots.items():
            put(
                code,
                get(code, stages[position], values[position].vector) if staged else values[position],
                slot,
            )
        op.operands = op.operands[:skip] + _without(op.operands[skip:], slots)
        op.sizes = (*op.sizes[:-1], op.sizes[-1] - len(slots))

    def send_at_end(self, block: Block, slots: dict[int, Value], staged: bool = False) -> None:
        code = Code(location=block.ops[-1].location)
        self.send(code, block.ops[-1], slots, staged)
        block.ops[-1:-1] = code.block.ops

    def slots_for(self, values: Sequence[Value], positions: Sequence[int]) -> dict[int, Value]:
        return {position: self.slots.new(values[position].vector) for position in positions}

    def region_op(self, code: Code, op: Op, positions: Sequence[int]) -> None:
        results = self.slots_for(op.results, positions)
        if op.name == "scf.for":
            self.send(code, op, results)
            self.receive(op.body, results, skip=1)
            self.send_at_end(op.body, results, staged=True)
        elif op.name == "scf.while":
            before, after = op.blocks()
            carried = self.slots_for(before.args, _vectors(before.args))
            self.send(code, op, carried)
            self.receive(before, carried)
            self.send_at_end(before, results)
            self.receive(after, results)
            self.send_at_end(after, carried)
        else:
            for block in op.blocks():
                if not block.ops[-1].successors:
                    self.send_at_end(block, results)
        code.block.ops.append(op)
        op.results = self.take(code, op.results, results)

    def plain(self, code: Code, value: Value, copies: dict[Value, Value]) -> None:
        # The slot's own store uses a stand-in, which escapes the substitution of `value`.
        stand_in = Value(value.type)
        copies[stand_in] = value
        type_, slot = value.vector, self.slots.new(value.vector)
        given = value.op is None or value.op.name == "arith.constant" or meaning_of(value.op) is None
        if given and type_.rank and not type_.scalable:
            # Rows of a given vector can only be named one by one, however many they are.
            for position in positions(type_.dims[:-1]):
                row = widened(code, extract(code, stand_in, position), type_.element)
                code.op("tilesat.store", [row, slot, code.indices([*position, 0]), None])
        else:
            put(code, stand_in, slot)
        self.replaced[value] = get(code, slot, type_)

    def finish(self) -> None:
        self.function.substitute(self.replaced)
        self.slots.finish()


def demote(function: Op, values: Collection[Value], throughout: bool = True) -> None:
    """Demotes these values, and all vectors that regions other than loops and branches pass on.

    The result of a loop or a branch stays in registers until it ends, unless `throughout`.
    """
    demoter, copies = _Demoter(function), dict[Value, Value]()
    blocks = [block for op in function.walk() if op.name != "vector.mask" for block in op.blocks()]
    for block in reversed(blocks):
        code = Code(location=function.location)
        for argument in block.args if block is function.body else ():
            if argument in values:
                demoter.plain(code, argument, copies)
        for op in block.ops:
            code.location = op.location
            chosen = [position for position, result in enumerate(op.results) if result in values]
            if op.regions and op.name not in _STRUCTURED and _vectors([*op.results, *op.operands]):
                demoter.region_op(code, op, _vectors(op.results))
            elif chosen and throughout and op.name in ("scf.for", "scf.if"):
                demoter.region_op(code, op, chosen)
            elif chosen and op.name == "vector.shape_cast":
                demoter.replaced[op.result] = reshape_in_memory(code, demoter.slots, op)[0]
            else:
                code.block.ops.append(op)
                for position in chosen:
                    demoter.plain(code, op.results[position], copies)
        block.ops = code.block.ops
    demoter.finish()
    function.substitute(copies)


def _split_edges(demoter: _Demoter, region: list[Block]) -> None:
    slots = {block: demoter.slots_for(block.args, _vectors(block.args)) for block in region[1:]}
    for block in list(region):
        branch = block.ops[-1]
        if not _vectors(branch.operands) or not branch.successors:
            continue
        if branch.name not in ("cf.br", "cf.cond_br"):
            raise branch.error("cannot pass vectors; use cf.cond_br or scf.index_switch")
        start = len(branch.sizes) - len(branch.successors)
        for position, successor in enumerate(branch.successors):
            first = sum(branch.sizes[: start + position])
            edge = Code(location=branch.location)
            edge.op("cf.br", [branch.operands[first : first + branch.sizes[start + position]]]).successors = [
                successor
            ]
            demoter.send_at_end(edge.block, slots[successor])
            branch.successors[position] = edge.block
            region.append(edge.block)
        branch.operands, branch.sizes = branch.operands[:start], (1,) * start + (0,) * len(branch.successors)
    for block, held in slots.items():
        demoter.receive(block, held)


def _separate_blocks(slots: Slots, region: list[Block]) -> None:
    homes = {result: block for block in region for op in block.ops for result in op.results}
    held: dict[Value, Value] = {}
    for block in region:
        code, copies = Code(location=block.ops[0].location), dict[Value, Value]()
        for op in (inner for outer in block.ops for inner in outer.walk()):
            for position in _vectors(op.operands):
                value = op.operands[position]
                if homes.get(value, block) is not block:
                    if value not in held:
                        held[value] = slots.new(value.vector)
                    if value not in copies:
                        copies[value] = get(code, held[value], value.vector)
                    op.operands[position] = copies[value]
        block.ops[:0] = code.block.ops
    for value, slot in held.items():
        code = Code(location=homes[value].ops[-1].location)
        put(code, value, slot)
        homes[value].ops[-1:-1] = code.block.ops


def demote_between_blocks(function: Op) -> None:
    """Terms follow structured control flow only, so vectors cross `cf` branches in memory."""
    regions = [region for op in function.walk() for region in op.regions if len(region) > 1]
    if regions:
        demoter = _Demoter(function)
        for region in regions:
            _split_edges(demoter, region)
        demoter.finish()
        for region in regions:
            _separate_blocks(demoter.slots, region)
        demoter.slots.finish()
