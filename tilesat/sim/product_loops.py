"""Runs many trips of an SME main loop at once.

Such a loop only advances addresses, loads through them, and adds outer products to ZA. It writes no
memory, so each load can fetch the rows of all the trips together. The ops keep their usual steps.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tilesat.ir.core import Block, Op, Value
from tilesat.ir.types import ScalarType, VectorType
from tilesat.sim.errors import SimulationError
from tilesat.sim.meaning import Frame, Planner, Step
from tilesat.sim.memory import Ramp
from tilesat.sim.numerics.integers import integers
from tilesat.sim.za import MOST_PENDING

LEAST_TRIPS = 8  # below this, the ordinary way is as quick
_LINEAR = ("llvm.getelementptr", "arith.addi", "arith.subi", "arith.muli", "arith.index_cast")
_ADDRESS_OPERAND = {
    "llvm.load": 0,
    "llvm.intr.masked.load": 0,
    "llvm.aarch64.sve.ld1.pn.x2": 1,
    "llvm.aarch64.sve.ld1.pn.x4": 1,
}


def _is_word(value: Value) -> bool:
    return isinstance(value.type, ScalarType) and value.type.bits == 64 and not value.type.is_float


def _is_linear(op: Op, varying: set[Value]) -> bool:
    if (
        op.name not in _LINEAR
        or op.attrs.get("overflowFlags")
        or not all(map(_is_word, op.operands + op.results))
    ):
        return False
    return op.name != "arith.muli" or not varying.issuperset(op.operands)


class ProductLoop(NamedTuple):
    body: Block
    addressing: list[Step]
    addresses: list[Value]
    loads: list[Step]
    products: list[Step]

    @staticmethod
    def of(planner: Planner, body: Block) -> "ProductLoop | None":
        """None if the body does anything else."""
        varying, addresses = set(body.args), []
        addressing, loads, products = [], [], []
        for op in body.ops[:-1]:
            changing = [value for value in op.operands if value in varying]
            position = _ADDRESS_OPERAND.get(op.attrs.get("intrin", op.name))
            if _is_linear(op, varying) or op.name == "arith.constant":
                addressing.append(op)
            elif (
                position is not None
                and changing == [op.operands[position]]
                and not isinstance(op.result.type, ScalarType)
            ):
                addresses += changing
                loads.append(op)
            elif op.name == "llvm.extractvalue" and isinstance(op.result.type, VectorType):
                loads.append(op)
            elif (
                op.name.startswith("arm_sme.intr.")
                and "mop" in op.name
                and varying.isdisjoint(op.operands[:2])
            ):
                products.append(op)
            else:
                return None
            varying.update(op.results if changing else ())
        kinds = {(op.name, op.operands[2].type) for op in products}
        if len(kinds) != 1 or len(products) >= MOST_PENDING or not all(map(_is_word, body.args)):
            return None
        steps = (list(map(planner.step, ops)) for ops in (addressing, loads, products))
        return ProductLoop(body, next(steps), addresses, next(steps), next(steps))

    def _trip(self, frame: Frame, count: int, carried: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        """The addresses of one trip, and what it carries on."""
        frame.update(zip(self.body.args, (count, *carried), strict=True))
        for step in self.addressing:
            step(frame)
        return [frame[value] for value in self.addresses], [
            frame[value] for value in self.body.ops[-1].operands
        ]

    def _load(self, frame: Frame, counts: range, carried: Sequence[Any]) -> list[int] | None:
        """Loads for all these trips, and gives what the last carries on. None if they are irregular."""
        first, once = self._trip(frame, counts[0], carried)
        second, twice = self._trip(frame, counts[1], once)
        if any(type(number) is not int for number in (*carried, *once, *twice, *first, *second)):
            return None
        # Every op is linear, so steps that are equal twice are equal for ever.
        if any(b - a != c - b for a, b, c in zip(carried, once, twice, strict=True)):
            return None
        for value, start, after in zip(self.addresses, first, second, strict=True):
            frame[value] = Ramp(start, after - start, len(counts))
        try:
            for step in self.loads:
                step(frame)
        except SimulationError:
            return None  # the ordinary way will say which trip and op
        wrap = integers(64, False).close
        return [wrap(a + (b - a) * len(counts)) for a, b in zip(carried, once, strict=True)]

    def run(
        self, planner: Planner, frame: Frame, counts: range, carried: Sequence[Any]
    ) -> tuple[range, Sequence[Any]]:
        """Gives the trips that are left for the ordinary way, and what they start from."""
        state, most = planner.state, max(LEAST_TRIPS, 4 * MOST_PENDING // len(self.products))
        while len(batch := counts[:most]) >= LEAST_TRIPS:
            after = self._load(frame, batch, carried)
            if after is None:
                break
            state.spend(len(batch) * planner.cost(self.body))
            state.za.settle()
            for step in self.products:
                step(frame)
            state.za.settle(len(batch))
            counts, carried = counts[most:], after
        return counts, carried
