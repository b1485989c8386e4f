"""What follows a conversion: new values replace old ones, our ops become upstream's, and dead ones go."""

from collections import Counter
from collections.abc import Container, Sequence

from tilesat.ir import effects
from tilesat.ir.core import Op, Value
from tilesat.ir.linear import Linear
from tilesat.ir.types import MemRefType, Strided
from tilesat.rewrites.shaping.code import Code
from tilesat.rewrites.shaping.editing import rewrite


def resolve(function: Op, replaced: dict[Value, Value]) -> None:
    """Substitutes values, some of whose replacements have been replaced in turn."""
    for old, new in replaced.items():
        while new in replaced:
            new = replaced[new]
        replaced[old] = new
    function.substitute(replaced)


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


def sweep(function: Op, suspects: Sequence[Op]) -> None:
    """Drops those of the suspects that nothing uses, and then what only they used."""
    ops = list(function.walk())
    uses, alive, pending = Counter(value for op in ops for value in op.operands), set(ops), list(suspects)
    while pending:
        op = pending.pop()
        if op in alive and op.results and not any(uses[result] for result in op.results):
            touched = effects(op)
            if touched is not None and not touched.writes and not touched.ordered:
                for inner in filter(alive.__contains__, op.walk()):
                    alive.remove(inner)
                    uses.subtract(inner.operands)
                    pending += [value.op for value in inner.operands if value.op]
    for op in ops:
        for block in op.blocks():
            block.ops = [inner for inner in block.ops if inner in alive]
