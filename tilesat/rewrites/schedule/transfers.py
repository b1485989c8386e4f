"""The MLIR of each machine node that touches memory or a tile."""

from collections.abc import Iterator, Sequence
from typing import Any

from tilesat.ir.attributes import UNIT
from tilesat.ir.builder import Group
from tilesat.ir.core import Value
from tilesat.ir.dialects.arm_sme import PACKED
from tilesat.ir.types import Dim, VectorType, integer
from tilesat.rewrites.algebra.windows import register_type
from tilesat.rewrites.schedule.frames import Frame
from tilesat.rewrites.schedule.registers import lowers, recast, shuffle
from tilesat.rewrites.terms import machine
from tilesat.rewrites.terms.machine import Burst, Cut, CutTransfer, Instruction, Transfer


def _static(mask: Value) -> tuple[int, ...] | None:
    """The lanes of a constant predicate. A single one stands for all."""
    return mask.op.attrs["value"].bits if mask.op and mask.op.name == "arith.constant" else None


def needed(mask: Value) -> Value | None:
    return None if all(_static(mask) or (0,)) else mask


def _condition(frame: Frame, mask: Value) -> Value | None:
    """The one truth of a fixed mask whose lanes are all alike. A branch on it beats testing each lane."""
    op = mask.op
    if op is None or mask.vector.scalable or op.name not in ("vector.broadcast", "arith.andi"):
        return None
    if op.name == "vector.broadcast":
        return op.operands[0]
    first, second = (_condition(frame, operand) for operand in op.operands)
    return first and second and frame.code.arith("andi", first, second)


def _chunks(lanes: Sequence[int]) -> Iterator[range]:
    """The true lanes, as aligned runs of a power of two."""
    start = 0
    while start < len(lanes):
        size = 1
        while start % (2 * size) == 0 and sum(lanes[start : start + 2 * size]) == 2 * size:
            size *= 2
        if lanes[start]:
            yield range(start, start + size)
        start += size


@lowers(machine.Load)
def _load(frame: Frame, transfer: Transfer, mask: Value) -> Value:
    type_, address, period, *_ = transfer
    static, size = _static(mask), type_.dims[0].size
    if period and (static is None or any(static)):
        return frame.code.value(
            "tilesat.load_repeated", [*frame.address(address), needed(mask)], type_, lanes=period
        )
    if condition := _condition(frame, mask):
        whole: list[Group] = [*frame.address(address), None]
        zero = frame.literal(type_, 0)
        return frame.code.branch(
            condition, lambda arm: [arm.value("tilesat.load", whole, type_)], lambda _: [zero]
        )[0]
    if static is None or all(static):
        return frame.code.value("tilesat.load", [*frame.address(address), needed(mask)], type_)
    result = frame.literal(type_, 0)
    for chunk in _chunks(static):
        narrow = register_type(Dim(len(chunk)), type_.element)
        part = frame.code.value("tilesat.load", [*frame.address(address, chunk.start), None], narrow)
        part = shuffle(frame, part, part, [n % len(chunk) for n in range(size)])
        result = shuffle(
            frame, result, part, [size + n - chunk.start if n in chunk else n for n in range(size)]
        )
    return result


@lowers(machine.Store)
def _store(frame: Frame, transfer: Transfer, value: Value, mask: Value) -> None:
    static = _static(mask)
    if condition := _condition(frame, mask):
        whole: list[Group] = [value, *frame.address(transfer.address), None]
        frame.code.branch(condition, lambda arm: arm.op("tilesat.store", whole).results)
        return
    if static is None or all(static):
        frame.code.op("tilesat.store", [value, *frame.address(transfer.address), needed(mask)])
        return
    for chunk in _chunks(static):
        frame.code.op(
            "tilesat.store",
            [shuffle(frame, value, value, chunk), *frame.address(transfer.address, chunk.start), None],
        )


@lowers(machine.Gather)
def _gather(frame: Frame, transfer: Transfer, offsets: Value, mask: Value) -> Value:
    type_ = transfer.type
    groups = offsets.vector.of(integer(type_.element.bits * transfer.grain)) if transfer.grain > 1 else type_
    return recast(
        frame,
        frame.code.value("tilesat.gather", [*frame.address(transfer.address), offsets, mask], groups),
        type_,
    )


@lowers(machine.Scatter)
def _scatter(frame: Frame, transfer: Transfer, value: Value, offsets: Value, mask: Value) -> None:
    frame.code.op("tilesat.scatter", [value, *frame.address(transfer.address), offsets, mask])


@lowers(machine.LoadGroup)
def _load_group(frame: Frame, burst: Burst) -> list[Value]:
    groups = [*frame.address(burst.address), burst.active and frame.index(burst.active)]
    return frame.code.op("tilesat.load_group", groups, [burst.type] * burst.registers).results


@lowers(machine.StoreGroup2, machine.StoreGroup4)
def _store_group(frame: Frame, burst: Burst, *values: Value) -> None:
    frame.code.op(
        "tilesat.store_group",
        [values, *frame.address(burst.address), burst.active and frame.index(burst.active)],
    )


def layout_of(vertical: bool) -> str:
    return "vertical" if vertical else "horizontal"


def _in_memory(cut: Cut) -> dict[str, Any]:
    return {"layout": layout_of(cut.vertical)} | (
        {} if cut.lanes.element == cut.tile.element else {PACKED: UNIT}
    )


def _row(cut: Cut) -> VectorType:
    return register_type(cut.tile.dims[0], cut.tile.element)


@lowers(machine.Zero)
def _zero(frame: Frame, type_: VectorType) -> Value:
    return frame.code.value("arm_sme.zero", (), type_)


@lowers(machine.Mopa)
def _mopa(
    frame: Frame, instruction: Instruction, first: Value, second: Value, acc: Value, *masks: Value
) -> Value:
    mnemonic, type_, _ = instruction
    groups = [first, second, *(masks if any(map(needed, masks)) else (None, None)), acc]
    ways = type_.element.bits // first.vector.element.bits
    if ways == 1:
        return frame.code.value(
            "arm_sme.outerproduct", groups, type_, kind="sub" if mnemonic[-1] == "s" else "add"
        )
    return frame.code.value(f"arm_sme.{mnemonic.removeprefix('b')}_{ways}way", groups, type_)


@lowers(machine.Slice)
def _slice(frame: Frame, cut: Cut, tile: Value) -> Value:
    if cut.batch == 1:
        row = frame.code.value(
            "arm_sme.extract_tile_slice",
            [tile, frame.index(cut.at)],
            _row(cut),
            layout=layout_of(cut.vertical),
        )
        return recast(frame, row, cut.lanes)
    assert frame.turn is not None and frame.parent is not None
    shared, key = frame.parent.known, (tile, cut.vertical)
    if key not in shared:
        types = [_row(cut)] * cut.batch
        shared[key] = frame.code.op(
            "tilesat.extract_tile_slices", [tile, frame.turn.first], types, layout=layout_of(cut.vertical)
        ).results
    return recast(frame, shared[key][frame.turn.ahead], cut.lanes)


@lowers(machine.WithSlice)
def with_slice(frame: Frame, cut: Cut, value: Value, tile: Value) -> Value:
    groups = [recast(frame, value, _row(cut)), tile, frame.index(cut.at)]
    return frame.code.value("arm_sme.insert_tile_slice", groups, cut.tile, layout=layout_of(cut.vertical))


def with_slices(frame: Frame, cut: Cut, values: Sequence[Value], tile: Value, first: Value) -> Value:
    rows = [recast(frame, value, _row(cut)) for value in values]
    return frame.code.value(
        "tilesat.insert_tile_slices", [rows, tile, first], cut.tile, layout=layout_of(cut.vertical)
    )


def with_loaded_slice(frame: Frame, transfer: CutTransfer, mask: Value, tile: Value) -> Value:
    cut, (base, indices) = transfer.cut, frame.address(transfer.address)
    groups: list[Group] = [base, mask, tile, indices, frame.index(cut.at)]
    return frame.code.value("arm_sme.load_tile_slice", groups, cut.tile, **_in_memory(cut))


@lowers(machine.StoreSlice)
def _store_slice(frame: Frame, transfer: CutTransfer, tile: Value, mask: Value) -> None:
    groups: list[Group] = [tile, frame.index(transfer.cut.at), mask, *frame.address(transfer.address)]
    frame.code.op("arm_sme.store_tile_slice", groups, **_in_memory(transfer.cut))
