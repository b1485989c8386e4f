"""How far rounding alone moves a result. A cancellation or a comparison can magnify it without limit."""

from random import Random
from typing import Any

import numpy as np

from tilesat.ir.code import Code
from tilesat.ir.core import Op, Value
from tilesat.ir.editing import rewrite
from tilesat.ir.types import F32, F64, ScalarType, VectorType, element_of

_EPSILON = {F32: 2.0**-23, F64: 2.0**-52}  # Narrower floats would move far enough to hide a fault.
_ADDS = ("arith.addf", "arith.subf", "vector.fma", "vector.outerproduct", "vector.contract")
_FOLDS = ("vector.reduction", "vector.multi_reduction")


def shaken(module: Op, seed: int) -> Op:
    """A copy in which what each float sum takes is off in its last bits."""
    copy, random = module.clone(), Random(seed)

    def moved(code: Code, value: Value) -> Value:
        is_number = isinstance(value.type, ScalarType | VectorType)
        epsilon = _EPSILON.get(element_of(value.type)) if is_number else None
        if epsilon is None:
            return value
        return code.arith("mulf", value, code.constant(1 + random.randint(-4, 4) * epsilon, value.type))

    def shake(op: Op, code: Code) -> list[Value] | None:
        inner = op.body.ops[0] if op.name == "vector.mask" else op
        if inner.name not in _ADDS + _FOLDS:
            return None
        inner.operands = [moved(code, operand) for operand in inner.operands]
        code.block.ops.append(again := op.clone())
        return again.results

    rewrite(copy, shake)
    return copy


def settled(expected: Any, actual: Any, others: list[Any]) -> Any:
    """What is expected, but for the elements that the shaken runs move about as far as `actual` is off."""
    if isinstance(expected, str) or np.shape(expected) != np.shape(actual):
        return expected
    want, got, *runs = (np.ma.getdata(x).astype(float) for x in (expected, actual, *others))
    reach = np.max([abs(run - want) for run in runs], axis=0)
    unsure = (reach > 0) & (abs(got - want) <= 2 * reach)
    return np.ma.masked_array(expected, unsure)
