"""Makes a cheap value again where it would otherwise be copied or reloaded."""

from tilesat.alloc.edits import Edits
from tilesat.alloc.flow import Flow, Kind
from tilesat.alloc.liveness import Ranges, is_live
from tilesat.alloc.ops import CONSTANTS, COPY, is_constant, takes_id
from tilesat.ir.builder import Builder
from tilesat.ir.core import Op, Value, is_tile
from tilesat.ir.dead_code import remove_unused

_LONGEST_RECIPE = 4  # Each op keeps its vector operands in registers for longer.
_NOT_REPEATED = (COPY, "arm_sme.load_tile_slice", "arm_sme.tile_load")


def recipe(value: Value) -> list[Op] | None:
    """The few ops that make a value from no tile and no memory, if there are any."""
    ops: list[Op] = []
    source: Value | None = value
    while source is not None:
        op = source.op
        if op is None or not takes_id(op) or op.name in _NOT_REPEATED or "tile_id" in op.attrs:
            return None
        if len(ops) == _LONGEST_RECIPE:
            return None
        ops.append(op)
        source = next(filter(is_tile, op.operands), None)
    return ops[::-1]


def is_only_moved(value: Value, flow: Flow) -> bool:
    """Whether it is a constant that needs no place, because each reader can make it in its target."""
    return is_constant(value) and all(step.moves and step.op.name != COPY for step in flow.readers[value])


def is_work(op: Op | None) -> bool:
    """Whether repeating the op costs an instruction."""
    return op is not None and op.name != "arm_sme.get_tile"


def remake(builder: Builder, ops: list[Op]) -> list[Value]:
    """The results of copies of a recipe's ops."""
    values: dict[Value, Value] = {}
    builder.block.ops += [op.clone(values) for op in ops]
    return list(values.values())


def remake_overwritten(flow: Flow, ranges: Ranges) -> int:
    """Remakes values for the ops and joins that overwrite them while they are live. Returns how many."""
    edits = Edits(flow.function)
    recipes: list[tuple[Op, int, list[Op]]] = []
    for step in flow.steps:
        if step.kind is Kind.EXIT or not step.moves:
            continue
        taken = set()
        for position, value in enumerate(step.op.operands):
            if value not in ranges or not (ops := recipe(value)):
                continue
            # A constant is not worth a tile on its way to a distant join or loop.
            distant = ops[-1].name in CONSTANTS and flow.writers[value][0].frequency != step.frequency
            if value in taken or distant or is_live(ranges[value], step.point + 1):
                recipes.append((step.op, position, ops))
            taken.add(value)
    copies = [(op, position, remake(edits.before(op), ops)) for op, position, ops in recipes]
    for op, position, values in copies:
        op.operands[position] = values[-1]
    edits.apply()
    if recipes:
        made = {value.op for *_, values in copies for value in values if value.op}
        made.update(op for *_, ops in recipes for op in ops)
        remove_unused(flow.function, made.__contains__)
    return sum(is_work(ops[-1]) for *_, ops in recipes)
