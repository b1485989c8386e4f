"""Runs a program and what it was compiled to on the same inputs, in the simulator or under QEMU."""

from math import prod
from typing import Any

import numpy as np

from tilesat.fuzz.numbers import largest, precision
from tilesat.fuzz.programs import ENTRY, Program
from tilesat.ir.core import Op, functions
from tilesat.ir.types import MemRefType, ScalarType, VectorType
from tilesat.rewrites.sums import masked_op
from tilesat.sim import Machine, PoisonError, Snapshot, UndefinedError
from tilesat.sim.equivalence.cases import Case, argument_name, innermost
from tilesat.sim.equivalence.outcomes import Comparison
from tilesat.sim.equivalence.rounding import Rounding
from tilesat.sim.values import Array
from tilesat.toolchain import Executable, ToolError

_FOLDS = ("vector.contract", "vector.reduction", "vector.multi_reduction", "vector.scan")


class _ExactSums(Rounding):
    """Only the sign of a zero may differ."""

    def excused(self, expected: Array, actual: Array) -> Array:
        return np.zeros(expected.shape, bool)


def entry_of(module: Op) -> Op:
    return next(function for function in functions(module) if function.attrs["sym_name"] == ENTRY)


class Reference:
    """What a program does on a case. Values are compared only if its sums are `exact` in any order."""

    def __init__(self, program: Program, module: Op, case: Case) -> None:
        self.case, self.function, self.whole, self.exact = case, entry_of(module), program.whole, True
        self.arguments = case.arguments(self.function)
        machine = Machine(module, case.vscale, after_op=self._watch if program.whole else None)
        self.results, self.output = machine.call(ENTRY, *self.arguments), machine.output

    def _watch(self, snapshot: Snapshot) -> None:
        op = masked_op(snapshot.op)
        if not op.results or not isinstance(op.result.type, ScalarType | VectorType):
            return
        element = innermost(op.result.type)
        if isinstance(element, ScalarType) and element.is_float:
            reach = largest(snapshot.value(snapshot.op.result))
            if op.name in _FOLDS:
                first, *others = (snapshot.value(operand) for operand in op.operands)
                depth = max(np.size(x) for x in (first, *others[:1]))
                reach += min(depth, 64) * prod(largest(x) or 1 for x in (first, *others[:-1]))
            self.exact &= reach <= 2 ** (precision(element) - 1)

    def _difference(self, arguments: list[Any], results: list[Any], output: str) -> str | None:
        comparison = Comparison(_ExactSums(0) if self.whole else None)
        pairs = [(f"result {n}", *pair) for n, pair in enumerate(zip(self.results, results, strict=True))]
        for n, value in enumerate(self.function.body.args):
            if isinstance(value.type, MemRefType):
                pairs.append((argument_name(self.function, n), self.arguments[n], arguments[n]))
        with np.errstate(all="ignore"):
            found = [comparison.values(*pair) for pair in pairs] + [
                comparison.text("the output", self.output, output)
            ]
        difference = next(filter(None, found), None) if self.exact else None
        return difference and f"{difference}, at vscale {self.case.vscale}"

    def simulated(self, compiled: Op) -> str | None:
        """How the compiled module differs."""
        arguments, machine = self.case.arguments(self.function), Machine(compiled, self.case.vscale)
        try:
            results = machine.call(ENTRY, *arguments)
        except (UndefinedError, PoisonError) as error:
            return f"it is undefined at vscale {self.case.vscale}: {error.message}"
        return self._difference(arguments, results, machine.output)

    def emulated(self, executable: Executable) -> str | None:
        arguments, vscale = self.case.arguments(self.function), self.case.vscale
        try:
            results = executable.call(
                ENTRY, *arguments, vscale=vscale, guard_at_end=vscale != 1 or not self.whole
            )
        except ToolError as error:
            return error.message
        return self._difference(arguments, results, executable.output)
