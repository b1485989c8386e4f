"""Moves the chosen values to memory, with a store or a reload beside each op that needs them in ZA."""

from tilesat.alloc.edits import Edits, define, renew_result
from tilesat.alloc.flow import Loop
from tilesat.alloc.ops import COPY
from tilesat.alloc.remaking import is_work, recipe, remake
from tilesat.alloc.spill_costs import SpillCosts, needs_za
from tilesat.ir.core import Op, Value
from tilesat.ir.dead_code import remove_unused


def spill(costs: SpillCosts) -> int:
    """Carries out the chosen plans, and returns the number of remakes."""
    edits = Edits(costs.flow.function)
    # Recipes are copied first, while every op still has the operands and results that it had.
    remade = [value for plan in costs.chosen if plan.remake for value in plan.values]
    originals = {op for value in remade for op in recipe(value) or ()}
    uses = [use for value in remade for use in _remakes(costs, edits, value)]
    for op, value, copy in uses:
        _replace_operand(op, value, copy)
    for plan in costs.chosen:
        for value in () if plan.remake else plan.values:
            _to_memory(costs, edits, value)
    edits.apply()
    if originals:
        made = originals | {copy.op for *_, copy in uses}
        remove_unused(costs.flow.function, made.__contains__)
    return sum(is_work(copy.op) for *_, copy in uses)


def _replace_operand(op: Op, old: Value, new: Value) -> None:
    op.operands = [new if operand is old else operand for operand in op.operands]


def _remakes(costs: SpillCosts, edits: Edits, value: Value) -> list[tuple[Op, Value, Value]]:
    uses = []
    for step in dict.fromkeys(costs.flow.readers[value]):
        copies = remake(edits.before(step.op), recipe(value) or [])
        costs.spills.remade.update(copies)
        uses.append((step.op, value, copies[-1]))
    return uses


def _to_memory(costs: SpillCosts, edits: Edits, value: Value) -> None:
    spills = costs.spills
    if value in spills.reloaded and value.op:
        edits.removed.add(value.op)
        edits.replaced[value] = spills.reloaded[value]
    else:
        spills.in_memory.add(value)
        for step in costs.flow.writers[value]:
            if needs_za(step, value):
                made = renew_result(step.op, value)
                spills.temporary.add(made)
                define(edits.after(step.op), COPY, [made], value)
    hoisted: dict[Loop, Value] = {}
    for step in dict.fromkeys(costs.flow.readers[value]):
        if (loop := costs.reload_loop(value, step)) and loop.entry:
            if loop not in hoisted:
                hoisted[loop] = edits.before(loop.entry).value(COPY, [value], value.type)
                spills.reloaded[hoisted[loop]] = value
            _replace_operand(step.op, value, hoisted[loop])
        elif needs_za(step, value):
            reload = edits.before(step.op).value(COPY, [value], value.type)
            spills.temporary.add(reload)
            _replace_operand(step.op, value, reload)
