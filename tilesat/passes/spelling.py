"""The scheduler's loads and stores, said with upstream's ops."""

from collections.abc import Container

from tilesat.ir.code import Code
from tilesat.ir.core import Op, Value
from tilesat.ir.editing import rewrite
from tilesat.ir.linear import Linear
from tilesat.ir.types import MemRefType, Strided


def _as_run(code: Code, base: Value, indices: list[Value]) -> tuple[Value, list[Value]]:
    """Upstream's loads stay within a row. Ours may run on where rows are known to follow each other."""
    type_ = base.memref
    if type_.strides[-1:] == (1,) and type_.strides[-2:-1] in ((), (None,)):
        return base, indices
    buffer, offset, *measures = code.metadata(base)
    at, length = Linear(), Linear(1)
    for dim, index in enumerate(indices):
        stride = Linear.of(measures[len(indices) + dim]) if (known := type_.strides[dim]) is None else known
        at += code.times(Linear.of(index), stride)
        length += code.times(Linear.of(measures[dim]) - 1, stride)
    run = code.value(
        "memref.reinterpret_cast",
        [buffer, [offset], [code.index(length)], ()],
        MemRefType((None,), type_.element, Strided((1,), None), type_.space),
        static_offsets=(None,),
        static_sizes=(None,),
        static_strides=(1,),
    )
    return run, [code.index(at)]


def _transfer(op: Op, code: Code) -> list[Value]:
    if op.name == "tilesat.load_repeated":
        element = code.value("memref.load", [op.one("base"), op.many("indices")], op.result.vector.element)
        return [code.value("vector.broadcast", [element], op.result.type)]
    address, mask = _as_run(code, op.one("base"), op.many("indices")), op.maybe("mask")
    if op.name == "tilesat.store":
        value = op.operands[0]
        if mask is None:
            return code.op("vector.store", [value, *address]).results
        return code.op("vector.maskedstore", [*address, mask, value]).results
    if mask is None:
        return [code.value("vector.load", address, op.result.type)]
    return [
        code.value("vector.maskedload", [*address, mask, code.constant(0, op.result.type)], op.result.type)
    ]


def spell_upstream(function: Op, among: Container[Op]) -> list[Op]:
    """Replaces the scheduler's own loads and stores. Returns the new ops."""
    made: list[Op] = []

    def replace(op: Op, code: Code) -> list[Value] | None:
        if op not in among or not op.name.startswith("tilesat."):
            return None
        results = _transfer(op, code)
        made.extend(code.block.ops)
        return results

    rewrite(function, replace)
    return made
