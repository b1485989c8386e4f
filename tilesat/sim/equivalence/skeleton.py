"""Follows a function's integers and control flow, without its data, to learn what it asks of its inputs.

This is only a guide: the simulator decides whether the inputs that come of it are valid.
"""

import math
import operator
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

from tilesat.ir.attributes import Constant
from tilesat.ir.core import Block, Op, Region, Value
from tilesat.ir.dialects.cf import branch_edges
from tilesat.ir.linear import VSCALE, linear_of
from tilesat.ir.numbers import signed
from tilesat.ir.types import ScalarType, VectorType
from tilesat.sim.equivalence.accesses import ACCESSES, Accesses, Mask
from tilesat.sim.equivalence.cases import innermost
from tilesat.sim.equivalence.estimates import ARITHMETIC, DATA, GUESS, Estimate, apply_map, combine

_MOST_TRIPS = 64  # of a loop that has to be followed trip by trip
_MOST_OPS = 200_000
_DEEPEST_CALL = 16
_LANES_PER_STEP = 1024  # about as dear to simulate as one more op
_COPIES = frozenset(["index_cast", "index_castui", "casts", "castu", "extsi", "extui", "trunci", "broadcast"])
_COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


def _holds_a_loop(loop: Op) -> bool:
    bounds = (op.operands[1].op for op in loop.walk() if op.name == "scf.for" and op is not loop)
    return any(bound is None or bound.name != "arith.constant" for bound in bounds)


class Skeleton(Accesses):
    """`work` estimates the simulator's steps."""

    def walk(self, function: Op, arguments: Sequence[Any], callees: Mapping[str, Op]) -> None:
        self._callees = callees
        self._depth = self._visited = self._unstructured = 0
        self.work = 0
        self._region(function.regions[0], arguments)

    def _region(self, region: Region, arguments: Sequence[Any]) -> list[Any]:
        """The operands of the terminator that leaves the region."""
        block, left = region[0], list[Any]()
        self._unstructured += len(region) > 1
        for _ in range(_MOST_TRIPS * len(region)):
            self._block(block, arguments)
            if not block.ops or not (last := block.ops[-1]).successors:
                left = [self.known(value) for op in block.ops[-1:] for value in op.operands]
                break
            block, passed = self._successor(last)
            arguments = [self.known(value) for value in passed]
        self._unstructured -= len(region) > 1
        return left

    def _successor(self, op: Op) -> tuple[Block, list[Value]]:
        edges = branch_edges(op)
        if op.name != "cf.cond_br":
            return edges[0]
        condition = self.number(op.operands[0])
        return edges[self._visited % 2 if condition.sources & DATA else not condition.value]

    def _block(self, block: Block, arguments: Sequence[Any]) -> None:
        self.values.update(zip(block.args, arguments, strict=False))
        self._visited += len(block.ops)
        if self._visited > _MOST_OPS:
            return
        for op in block.ops:
            self.work += 1
            if op.results and isinstance(type_ := op.results[0].type, VectorType):
                self.work += math.prod(type_.shape(self.trial.vscale)) // _LANES_PER_STEP
            if access := ACCESSES.get(op.name):
                access(self, op)
            elif op.regions or op.name == "func.call":
                self.values.update(zip(op.results, self._control(op), strict=False))
            elif op.results and (result := self._integer(op)) is not None:
                self.values[op.results[0]] = result

    def _control(self, op: Op) -> list[Any]:
        operands = [self.known(value) for value in op.operands]
        if op.name == "scf.for":
            return self._for(op, operands[3:])
        if op.name == "scf.while":
            return self._while(op, operands)
        if op.name == "scf.if" and not (condition := self.number(op.operands[0])).sources & DATA:
            arm = op.regions[0 if condition.value else 1 :][:1]
            return self._region(arm[0], ()) if arm and arm[0] else []
        regions, results = op.regions, list[Any]()
        if op.name == "func.call" and op.attrs["callee"] in self._callees and self._depth < _DEEPEST_CALL:
            regions = self._callees[op.attrs["callee"]].regions
        self._depth += 1
        self.mask = self.known(op.operands[0]) if op.name == "vector.mask" else None
        for region in filter(None, regions):
            results = self._region(region, operands if op.name == "func.call" else ())
        self.mask = None
        self._depth -= 1
        return results

    def _for(self, op: Op, carried: list[Any]) -> list[Any]:
        lower, upper, step = map(self.number, op.operands[:3])
        self.demands.need(step, Estimate(1))
        self.demands.needed |= upper.sources | lower.sources
        if step.value < 1:
            return carried
        wanted = self.trial.outer_trips if _holds_a_loop(op) else self.trial.inner_trips
        self.wish(upper, lower.value + wanted * step.value - self.demands.shortfall(op, step.value))
        trips = max(0, -((lower.value - upper.value) // step.value))
        carries_numbers = any(isinstance(x, Estimate) and not x.sources & DATA for x in carried)
        # Indices are nearly always monotonic, so the first and last trips find their extremes.
        every = trips <= 2 or (carries_numbers and trips <= _MOST_TRIPS)
        visits = range(trips) if every else (0, trips - 1)
        before, first = self.work, self.first_trip
        for trip in visits:
            self.first_trip = first and not trip
            counter = lower.plus(Estimate(trip * step.value, (upper.sources | step.sources) if trip else 0))
            carried = self._region(op.regions[0], [counter, *carried])
        self.first_trip = first
        self.work = before + (self.work - before) * trips // max(1, len(visits))
        return carried

    def _while(self, op: Op, carried: list[Any]) -> list[Any]:
        self._unstructured += 1
        passed: list[Any] = []
        for trip in range(_MOST_TRIPS):
            condition, *passed = self._region(op.regions[0], carried) or [GUESS]
            if trip if condition.sources & DATA else not condition.value:
                break
            carried = self._region(op.regions[1], passed)
        self._unstructured -= 1
        return passed

    def _integer(self, op: Op) -> Any:
        """The estimate of an op that computes integers or masks."""
        dialect, _, name = op.name.partition(".")
        if name == "constant":
            literal = op.attrs["value"]
            if isinstance(literal, int):
                return Estimate(literal)
            element = innermost(op.result.type)
            if not isinstance(element, ScalarType) or element.is_float or not isinstance(literal, Constant):
                return None
            return Estimate(max((signed(bits, element.bits) for bits in literal.bits), default=0))
        if dialect == "affine":
            results = apply_map(op.attrs["map"], [self.number(value) for value in op.operands])
            return reduce(lambda a, b: combine(max if name == "max" else min, a, b), results)
        if name in ARITHMETIC and dialect in ("arith", "index"):
            left, right = map(self.known, op.operands)
            if isinstance(left, Mask) and isinstance(right, Mask) and name == "andi":
                return Mask(combine(min, *bounds) for bounds in zip(left, right, strict=True))
            if name.startswith(("div", "rem", "ceildiv", "floordiv")):
                self.demands.need(self.number(op.operands[1]), Estimate(1))
            return combine(ARITHMETIC[name], *map(self.number, op.operands))
        if name in _COPIES:
            return self.number(op.operands[0])
        if name in ("cmpi", "cmp") and not isinstance(op.result.type, VectorType):
            return self._compare(op)
        if op.name == "arith.select" and not (condition := self.number(op.operands[0])).sources & DATA:
            return self.known(op.operands[1 if condition.value else 2])
        if op.name == "vector.step":
            return Estimate(op.result.vector.shape(self.trial.vscale)[0] - 1)
        if op.name in ("vector.vscale", "arm_sme.streaming_vl"):
            return Estimate(self.trial.vscale * linear_of(op.result).factor(VSCALE))
        return None

    def _compare(self, op: Op) -> Estimate:
        left, right = map(self.number, op.operands)
        free, bound = (left, right) if left.sources & ~DATA else (right, left)
        self.demands.needed |= (left.sources | right.sources) & DATA  # small data takes both branches
        if self._unstructured:
            self.wish(free, self.trial.inner_trips)
        elif not bound.sources and bound.value <= _MOST_TRIPS and (side := self.demands.draw(op, 3)):
            self.wish(free, bound.value + side - 1)  # so that trials fall below, on and above a threshold
        predicate = op.attrs["predicate" if op.name == "arith.cmpi" else "pred"]
        return combine(_COMPARISONS[predicate[-2:]], left, right)
