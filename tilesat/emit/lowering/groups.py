"""SME2's loads and stores of two or four registers, and the merging of neighbouring loads into them."""

from typing import NamedTuple

from tilesat.emit.lowering.accesses import mode_of
from tilesat.emit.lowering.addresses import ADDRESS, Mode, Polynomials, address
from tilesat.emit.lowering.building import extent, index_cast, intrinsic
from tilesat.emit.lowering.handlers import Handler, apply_handlers
from tilesat.emit.lowering.sve import while_operands
from tilesat.emit.lowering.tidy import is_removable
from tilesat.emit.lowering.views import Layouts
from tilesat.ir.builder import Builder
from tilesat.ir.core import Block, Op, Value
from tilesat.ir.dead_code import remove_unused
from tilesat.ir.linear import VSCALE, Linear
from tilesat.ir.types import COUNTER, I1, I32, I64, POINTER, Dim, VectorType, register_type

LOAD_REGISTERS = "tilesat.load_registers"  # (address), with every lane active; `merge_loads` removes it
_MOST_EARLY = 16  # how many registers may be loaded between two loads that merge


def _group_mode(type_: VectorType) -> Mode:
    """The instructions take an immediate too, but LLVM 22 never selects that form."""
    return Mode(scale=type_.element.bits // 8)


def _counter(builder: Builder, type_: VectorType, count: int, active: Value | None) -> Value:
    suffix = f"c{type_.element.bits}"
    if active is None:
        return intrinsic(builder, f"sve.ptrue.{suffix}", [], COUNTER)[0]
    lanes = Dim(count * type_.dims[0].size, True)
    operands = [*while_operands(builder, active, lanes), builder.constant(count, I32)]
    return intrinsic(builder, f"sve.whilelt.{suffix}", operands, COUNTER)[0]


def _load(
    builder: Builder, pointer: Value, type_: VectorType, count: int, active: Value | None
) -> list[Value]:
    counter = _counter(builder, type_, count, active)
    return intrinsic(builder, f"sve.ld1.pn.x{count}", [counter, pointer], *[type_] * count)


def _needs_copies(values: list[Value]) -> bool:
    """LLVM stores only consecutive registers, and these belong to other groups."""
    parts = [x.op for x in values if x.op and x.op.name in ("llvm.extractvalue", LOAD_REGISTERS)]
    if len(parts) == len(values) and all(op.operands == parts[0].operands for op in parts):
        return False
    return len(parts) * 2 > len(values)


def group_handlers(layouts: Layouts) -> dict[str, Handler]:
    def load(builder: Builder, op: Op) -> list[Value]:
        type_, count, active = op.result.vector, len(op.results), op.maybe("count")
        pointer = address(builder, layouts[op.one("base")], op.many("indices"), _group_mode(type_))
        if active is None:
            return builder.op(LOAD_REGISTERS, [pointer], [type_] * count).results
        return _load(builder, pointer, type_, count, active)

    def store(builder: Builder, op: Op) -> list[Value]:
        values, active = op.many("values"), op.maybe("count")
        type_, layout, indices = values[0].vector, layouts[op.one("base")], op.many("indices")
        if not _needs_copies(values):
            pointer = address(builder, layout, indices, _group_mode(type_))
            counter = _counter(builder, type_, len(values), active)
            return intrinsic(builder, f"sve.st1.pn.x{len(values)}", [*values, counter, pointer])
        for position, value in enumerate(values):
            ahead = extent(builder, Dim(position * type_.dims[0].size, True))
            pointer = address(builder, layout, indices, mode_of(type_, active is not None), [ahead])
            if active is None:
                builder.op("llvm.store", [value, pointer], alignment=1)
            else:
                bounds = [index_cast(builder, bound, I64) for bound in (ahead, active)]
                mask = builder.value("arm_sve.intr.whilelt", bounds, type_.of(I1))
                builder.op("llvm.intr.masked.store", [value, pointer, mask], alignment=1)
        return []

    return {"tilesat.load_group": load, "tilesat.store_group": store}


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
    return name not in (
        LOAD_REGISTERS,
        "llvm.load",
        "llvm.intr.masked.load",
        "scf.yield",
    ) and not is_removable(op)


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
        pointer = builder.value(ADDRESS, (), POINTER, **{**source.attrs, "mode": _group_mode(type_)})
        builder.block.ops[-1].operands, builder.block.ops[-1].sizes = source.operands, source.sizes
        registers = iter(_load(builder, pointer, type_, count, None))
        merged.update({load: [next(registers) for _ in load.results] for load in chain})
        return merged[op]

    apply_handlers(function, {"llvm.load": merge, LOAD_REGISTERS: merge})
    remove_unused(function, is_removable)  # The old addresses would be given registers.
