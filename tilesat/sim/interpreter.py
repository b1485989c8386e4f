"""Turns blocks into lists of steps when they first run, and runs them."""

from collections.abc import Sequence
from typing import Any

import tilesat.sim.ops  # noqa: F401  (declares the meanings)
from tilesat.ir.core import OPERAND_NAMES, Block, Op, Region, Value
from tilesat.ir.types import VectorType
from tilesat.sim.boundary import exported, is_scalable
from tilesat.sim.errors import LimitError, SimulationError, UndefinedError, UnsupportedError
from tilesat.sim.meaning import MEANINGS, Body, Frame, Site, Step, getter
from tilesat.sim.ops.opaque import opaque
from tilesat.sim.residency import fetched, is_allocated, on_za
from tilesat.sim.state import LANES_PER_STEP, MOST_LANES, Snapshot, State
from tilesat.sim.za import ZA

_SHARES_ZA = ("arm_in_za", "arm_out_za", "arm_inout_za", "arm_preserves_za")
_YIELDS = ("func.return", "scf.yield", "scf.condition", "linalg.yield", "memref.alloca_scope.return")


class Program:
    """A module's functions, prepared for each vector length at which they get called."""

    def __init__(self, module: Op, state: State) -> None:
        self.state = state
        self.scopes: dict[Op, dict[str, Op]] = {}  # for each function, the symbols that it sees
        self.allocated = any(map(is_allocated, module.walk()))
        self.held = 0  # bytes that the prepared blocks' vectors can take up at once
        self._bodies: dict[tuple[Op, int], Body] = {}
        modules = [module]
        for current in modules:
            scope = {op.attrs["sym_name"]: op for op in current.body.ops if "sym_name" in op.attrs}
            self.scopes.update({op: scope for op in current.body.ops if op.name == "func.func"})
            modules += [op for op in current.body.ops if op.name == "builtin.module"]

    def call(self, function: Op, arguments: Sequence[Any]) -> Sequence[Any]:
        state = self.state
        if state.depth >= state.limits.call_depth:
            raise LimitError(f"needs more than the limit of {state.limits.call_depth} nested calls")
        body = self._bodies.get((function, state.vscale))
        if body is None:
            planner = FunctionPlanner(self, function)
            body = self._bodies[function, state.vscale] = planner.body(function.regions[0])
        callers_za, height = state.za, len(state.stack)
        shares_za = state.depth > 0 and any(name in function.attrs for name in _SHARES_ZA)
        if not shares_za:
            zeroed = "arm_new_za" in function.attrs
            state.za = ZA(state.vscale, 0 if zeroed else state.source(function, "the unset contents of ZA"))
        state.depth += 1
        results = [fetched(state, value) for value in body({None: None}, arguments)]
        state.depth -= 1
        if state.depth:  # the outermost call leaves its stack and ZA to be looked at
            state.unwind(height)
            state.za = callers_za
        return results


class FunctionPlanner:
    def __init__(self, program: Program, function: Op) -> None:
        self.program, self.state, self.vscale = program, program.state, program.state.vscale
        self._function = function
        self._scope = program.scopes[function]
        self._costs: dict[Block, int] = {}

    def symbol(self, name: str) -> Op | None:
        return self._scope.get(name)

    def call(self, function: Op, arguments: Sequence[Any]) -> Sequence[Any]:
        if self.state.vscale != self.vscale:
            signature = function.attrs["function_type"]
            types = (*signature.inputs, *signature.results)
            if any(name in function.attrs for name in _SHARES_ZA) or any(map(is_scalable, types)):
                raise UndefinedError("passes ZA or a scalable vector across a change of vector length")
        return self.program.call(function, arguments)

    def step(self, op: Op, mask: Value | None = None) -> Step:
        try:
            build = MEANINGS.get(op.name)
            if build is None and op.name in OPERAND_NAMES:
                raise UnsupportedError("cannot be simulated")
            step = (build or opaque)(Site(self, op, op.name, mask))
            return on_za(self.state, op, step) if self.program.allocated else step
        except SimulationError as error:
            raise error.blame(op) from None

    def cost(self, block: Block) -> int:
        """The steps that one run of a block takes, without those of the blocks inside it."""
        if block not in self._costs:
            self._costs[block] = len(block.ops) + sum(map(self._lanes_made, block.ops)) // LANES_PER_STEP
        return self._costs[block]

    def _lanes_made(self, op: Op) -> int:
        total = 0
        for value in op.results:
            if type(value.type) is VectorType:
                lanes = 1
                for size, scalable in value.type.dims:
                    lanes *= size * self.vscale if scalable else size
                total += lanes
                self.program.held += lanes * value.type.element.bits // 8
        if total > MOST_LANES:
            raise LimitError(f"makes {total:,} lanes, over the limit of {MOST_LANES:,}").blame(op)
        if total and self.program.held > self.state.limits.memory:
            message = f"takes the vectors over the limit of {self.state.limits.memory:,} bytes"
            raise LimitError(message).blame(op)
        return total

    def _watched(self, op: Op, step: Step) -> Step:
        state = self.state

        def watched(frame: Frame) -> None:
            step(frame)
            if state.after_op is not None:
                state.after_op(
                    Snapshot(op, state.za, lambda value: exported(state, fetched(state, frame[value])))
                )

        return watched

    def _can_end_with_unknown(self, block: Block) -> bool:
        """Upstream's tests end functions that return nothing with an unregistered op."""
        returns = self._function.attrs["function_type"].results
        return block in self._function.regions[0] and not returns and not block.ops[-1].successors

    def _block(self, block: Block) -> Body:
        """Gives what the block's terminator yields."""
        state, parameters, last = self.state, block.args, block.ops[-1]
        ops = block.ops[:-1] if last.name in _YIELDS else block.ops
        steps: list[Step] = []
        yielded, cost = getter(last.operands if last.name in _YIELDS else ()), 0

        def run(frame: Frame, arguments: Sequence[Any]) -> Sequence[Any]:
            nonlocal cost
            if not cost:
                needed = self.cost(block)
                if last.name not in OPERAND_NAMES and not self._can_end_with_unknown(block):
                    raise UnsupportedError("is unknown, so what runs after it is too").blame(last)
                steps[:] = map(self.step, ops)
                if state.after_op is not None:
                    steps[:] = map(self._watched, ops, steps[:])
                cost = needed
            state.steps_left -= cost
            if state.steps_left < 0:
                raise state.out_of_steps().blame(last)
            if parameters:
                frame.update(zip(parameters, arguments))  # noqa: B905  (the keyword is slow)
            try:
                for step in steps:
                    step(frame)
            except SimulationError as error:
                raise error.blame(ops[steps.index(step)]) from None
            return yielded(frame)

        return run

    def body(self, region: Region) -> Body:
        blocks = {block: self._block(block) for block in region}
        if not region[0].ops[-1].successors:
            return blocks[region[0]]

        def run(frame: Frame, arguments: Sequence[Any]) -> Sequence[Any]:
            block = region[0]
            while True:
                yielded, last = blocks[block](frame, arguments), block.ops[-1]
                if not last.successors:
                    return yielded
                block, arguments = frame[last]

        return run
