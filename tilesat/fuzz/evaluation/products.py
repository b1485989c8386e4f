"""The instructions that sum products."""

import numpy as np

from tilesat.fuzz.evaluation.arithmetic import elementwise, note_sum, simulated
from tilesat.fuzz.evaluation.world import WHOLE, Evaluator, expect, means
from tilesat.ir.types import BF16, F16, F32, I8, I16, Dim, VectorType
from tilesat.rewrites.terms import dialect, machine
from tilesat.rewrites.terms.language import Term
from tilesat.rewrites.terms.logical import Operation
from tilesat.rewrites.terms.machine import (
    Instruction,
)
from tilesat.sim.ops.sme import outer_product
from tilesat.sim.values import Array, data_of, dtype_of


@means(WHOLE, machine.Mmla, machine.Dot)
def _products(e: Evaluator, instruction: Instruction, *operands: Term) -> Array:
    mnemonic, type_, _ = instruction
    (lanes,), element = type_.dims, type_.element
    source = BF16 if mnemonic.startswith("bf") else I8 if element.bits == 32 else I16
    expect(lanes.size * element.bits == 128 and (element == F32) == (source == BF16), "a whole accumulator")
    narrow = VectorType((lanes._replace(size=128 // source.bits),), source)
    a, b, acc = map(e.value, operands, (narrow, narrow, type_))
    name = f"llvm.aarch64.sve.{mnemonic}" if mnemonic in ("usdot", "bfdot") else f"arm_sve.intr.{mnemonic}"
    e.notes |= {"bf16"} if source == BF16 else set()
    total = data_of(simulated(name, (type_, narrow, narrow), type_)([acc, a, b]))
    return note_sum(e, element, 4, False, total, acc, a, b)


@means(WHOLE, machine.ByLane)
def _by_lane(e: Evaluator, instruction: Instruction, *operands: Term) -> Array:
    mnemonic, type_, lane = instruction
    a, b, acc = map(e.value, operands, (None, None, type_))
    lanes = type_.dims[0].size
    expect(type_.scalable and lanes * type_.element.bits == 128, "a whole scalable accumulator")
    expect(a.shape == b.shape and a.nbytes == acc.nbytes and 0 <= lane < lanes, "whole registers and a lane")
    b = b.reshape(-1, lanes, len(b) // len(acc))[:, [lane] * lanes].ravel()
    if mnemonic == "fmla":
        return e.typed(
            elementwise(e, Operation("multiply.add", type_.element, type_.element), [a, b, acc]), type_
        )
    narrow = VectorType((Dim(4 * lanes, True),), I8 if type_.element.bits == 32 else I16)
    total: Array = data_of(simulated(f"arm_sve.intr.{mnemonic}", (type_, narrow, narrow), type_)([acc, a, b]))
    return total


@means(WHOLE, machine.Mopa)
def _mopa(e: Evaluator, instruction: Instruction, *operands: Term) -> Array:
    mnemonic, type_, _ = instruction
    a, b, acc, p, q = map(e.value, operands, (None, None, type_, None, None))
    ways = acc.itemsize // a.itemsize
    expect(a.dtype == b.dtype and p.dtype == q.dtype == bool, "operands of one type, and predicates")
    expect(a.shape == b.shape == p.shape == q.shape == (ways * len(acc),), "whole registers")
    if ways > 1 and type_.element.is_float:
        expect(a.dtype == dtype_of(BF16 if mnemonic.startswith("bf") else F16), f"the floats of {mnemonic}")
        e.notes |= {"bf16"} if mnemonic.startswith("bf") else set()
    total = outer_product(mnemonic, acc.dtype, ways).apply(acc, a[None], b[None], p[None], q[None])
    return note_sum(e, type_.element, ways, ways == 1, total, acc, a, b)


@means(WHOLE, dialect.Outer)
def _outer(e: Evaluator, type_: VectorType, *operands: Term) -> Array:
    a, b = (e.value(x, VectorType(type_.dims[:1], type_.element)) for x in operands)
    expect(type_.is_tile and type_.element.is_float, "a tile of floats")
    return elementwise(e, Operation.arith("mulf", type_.element), np.broadcast_arrays(a[:, None], b))
