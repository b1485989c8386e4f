"""Merges loads of neighbouring registers into SME2's loads of two or four."""

from typing import NamedTuple

from tilesat.emit.lowering.addresses import ADDRESS, Polynomials
from tilesat.emit.lowering.groups import LOAD_REGISTERS, group_mode, load_group
from tilesat.emit.lowering.handlers import apply_handlers
from tilesat.emit.lowering.tidy import is_removable
from tilesat.ir.builder import Builder
from tilesat.ir.core import Block, Op, Value
from tilesat.ir.dead_code import remove_unused
from tilesat.ir.linear import VSCALE, Linear
from tilesat.ir.types import VectorType, register_type

_MOST_EARLY = 16  # how many registers may be loaded between two loads that merge
_HARMLESS = (LOAD_REGISTERS, "llvm.load", "llvm.intr.masked.load", "scf.yield")


def loads_registers(op: Op) -> bool:
    """Whether this op loads whole scalable registers, with no mask."""
    if op.name != "llvm.load":
        return op.name == LOAD_REGISTERS
    type_, source = op.result.type, op.operands[0].op
    whole = (
        isinstance(type_, VectorType) and type_.element.bits <= 64 and type_ == register_type(type_.element)
    )
    return whole and source is not None and source.name == ADDRESS


def may_write(op: Op) -> bool:
    name = op.attrs.get("intrin", op.name)
    if name.startswith(("arm_sme.intr.", "llvm.aarch64.sme.", "llvm.aarch64.sve.")):
        return ".st" in name
    return name not in _HARMLESS and not is_removable(op)


class _Load(NamedTuple):
    op: Op
    start: Linear
    earlier: int  # registers loaded before it in its block


def _neighbours(block: Block, polynomials: Polynomials) -> list[list[Op]]:
    """Loads of consecutive registers with no write between them."""
    runs: list[list[_Load]] = [[]]
    loaded = 0
    for op in block.ops:
        if loads_registers(op) and op.operands[0].op:
            runs[-1].append(_Load(op, polynomials.of_address(op.operands[0].op), loaded))
            loaded += len(op.results)
        elif may_write(op):
            runs.append([])
    chains: list[list[_Load]] = []
    for run in runs:
        ending_at: dict[tuple[Linear, VectorType], list[_Load]] = {}
        for load in run:
            type_, count = load.op.result.vector, len(load.op.results)
            chain = ending_at.pop((load.start, type_), None)
            if chain is None or _width(chain) + count > 4 or load.earlier - chain[0].earlier > _MOST_EARLY:
                chains.append(chain := [])
            chain.append(load)
            ending_at[load.start + Linear.of(VSCALE, 16 * count), type_] = chain
    return [[load.op for load in (chain[:-1] if _width(chain) == 3 else chain)] for chain in chains]


def _width(chain: list[_Load]) -> int:
    return sum(len(load.op.results) for load in chain)


def merge_loads(function: Op) -> None:
    """Loads each run of two or four neighbouring registers with one instruction."""
    polynomials = Polynomials()
    blocks = [block for op in function.walk() if op.regions for block in op.blocks()]
    chains = {chain[0]: chain for block in blocks for chain in _neighbours(block, polynomials)}
    merged: dict[Op, list[Value]] = {}

    def merge(builder: Builder, op: Op) -> list[Value] | None:
        chain = chains.get(op, [op])
        count = sum(len(load.results) for load in chain)
        if op in merged or count == 1:
            return merged.get(op)
        source, type_ = op.operands[0].op, op.result.vector
        assert source is not None
        builder.block.ops.append(pointer := source.clone())
        pointer.attrs["mode"] = group_mode(type_)
        registers = iter(load_group(builder, pointer.result, type_, count, None))
        merged.update({load: [next(registers) for _ in load.results] for load in chain})
        return merged[op]

    apply_handlers(function, {"llvm.load": merge, LOAD_REGISTERS: merge})
    remove_unused(function, is_removable)  # The old addresses would be given registers.
