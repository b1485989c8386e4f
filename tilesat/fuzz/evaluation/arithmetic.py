"""Elementwise operations and sums, by the simulator's arithmetic."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from tilesat.fuzz.evaluation.world import Evaluator, expect
from tilesat.fuzz.numbers import largest
from tilesat.ir.builder import Builder
from tilesat.ir.core import Block, Op, Value
from tilesat.ir.types import Dim, ScalarType, VectorType
from tilesat.rewrites.terms.logical import Operation
from tilesat.sim import Limits
from tilesat.sim.interpreter import FunctionPlanner, Program
from tilesat.sim.meaning import MEANINGS
from tilesat.sim.numerics.floats import negate
from tilesat.sim.numerics.reductions import fold_products
from tilesat.sim.state import State
from tilesat.sim.values import Array, Poisoned, dtype_of

_EXACT = ("ext", "neg", "abs", "max", "min", "copysign", "bitcast")


@lru_cache(maxsize=1024)
def simulated(
    name: str, operands: tuple[VectorType, ...], result: VectorType, predicate: str | None = None
) -> Callable[[Sequence[Array]], Array | Poisoned]:
    """An op as a function. Elementwise ones take any number of lanes."""
    expect(name in MEANINGS, f"a known operation, not {name}")
    op = Builder().op(
        name, list(map(Value, operands)), [result], **({"predicate": predicate} if predicate else {})
    )
    function = Op("func.func", attrs={"sym_name": name})
    program = Program(Op("builtin.module", regions=[[Block([], [function])]]), State(Limits(), 1, None, None))
    step = FunctionPlanner(program, function).step(op)

    def run(values: Sequence[Array]) -> Array | Poisoned:
        step(frame := dict[Value, Array | Poisoned](zip(op.operands, values, strict=True)))
        return frame[op.result]

    return run


def products(
    element: ScalarType, acc: Array, a: Array, b: Array, active: Array | None, subtracts: bool
) -> Array:
    """`acc` plus or minus `a[k] * b[k]`, in rising `k`."""
    if subtracts:
        a = negate(a) if element.is_float else -a
    return np.asarray(fold_products("add", element, acc, a, b, active))


def note_sum(
    e: Evaluator, element: ScalarType, depth: int, ordered: bool, total: Array, *parts: Array
) -> Array:
    """`parts` are the accumulator and the factors."""
    if element.is_float:
        acc, *factors = map(largest, parts)
        e.rounded(element, 2 * depth, acc + depth * float(np.prod(factors)), total, ordered)
    return total


def elementwise(e: Evaluator, operation: Operation, operands: Sequence[Array]) -> Array:
    name, source, element, predicate = operation[:4]
    data = operands[name == "arith.select" :]
    expect(all(x.dtype == dtype_of(source) for x in data), f"operands of {source} for {operation}")
    expect(len({x.shape for x in operands}) == 1, "operands of one shape")
    if name == "arith.select":
        expect(operands[0].dtype == bool, "a mask")
        return np.where(*operands)
    if name.startswith("arith.ext"):
        expect(source.bits < element.bits or source == element, "an extension to a wider type")
        expect(
            source.is_float == element.is_float == (name == "arith.extf"), f"another extension than {name}"
        )
        if source == element:
            return operands[0]
    if name.startswith("multiply."):
        a, b, acc = operands
        total = products(element, acc, a[None], b[None], None, name.endswith("sub"))
        return note_sum(e, element, 1, True, total, acc, a, b)
    types = tuple(VectorType((Dim(1),), source) for _ in operands)
    result = simulated(name, types, VectorType((Dim(1),), element), predicate)(operands)
    if isinstance(result, Poisoned):
        e.notes.add("poison")
        result = result.data
    if element.is_float and not name.partition(".")[2].startswith(_EXACT):
        e.rounded(element, 1, max(map(largest, operands)), np.asarray(result), not operation.relaxed)
    return np.asarray(result)
