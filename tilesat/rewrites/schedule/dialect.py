"""The MLIR of the terms on whole tiles."""

from functools import partial, reduce

from tilesat.ir.builder import Group
from tilesat.ir.core import Value
from tilesat.ir.linear import Linear
from tilesat.ir.types import I1, VectorType
from tilesat.rewrites.schedule.frames import Frame
from tilesat.rewrites.schedule.registers import lowers
from tilesat.rewrites.schedule.transfers import layout_of, needed
from tilesat.rewrites.terms.dialect import Corner, Outer, TileLoad, TileMask, TileStore, TileTransfer


@lowers(TileMask)
def _tile_mask(frame: Frame, corner: Corner) -> Value:
    type_, code = corner.type, frame.code
    if not corner.limits.items:
        return frame.literal(type_, 1)
    rows, columns, guards = (
        [frame.index(limit.bound) for limit in corner.limits.items if limit.weights == weights]
        for weights in ((1, 0), (0, 1), (0, 0))
    )
    height, width = (
        reduce(partial(code.arith, "minsi"), bounds or [frame.index(Linear.extent(type_.dims[0]))])
        for bounds in (rows, columns)
    )
    for guard in guards:
        holds = code.value("arith.cmpi", [guard, frame.number(0)], I1, predicate="sgt")
        height = code.arith("select", holds, height, frame.number(0))
    return code.value("vector.create_mask", [[height, width]], type_)


@lowers(TileLoad)
def _tile_load(frame: Frame, transfer: TileTransfer, mask: Value) -> Value:
    groups: list[Group] = [*frame.address(transfer.address), None, None]
    if needed(mask):
        element, padding = transfer.padding
        groups[2:] = [frame.literal(element, padding) if isinstance(padding, int) else padding, mask]
    return frame.code.value("arm_sme.tile_load", groups, transfer.type, layout=layout_of(transfer.vertical))


@lowers(TileStore)
def _tile_store(frame: Frame, transfer: TileTransfer, tile: Value, mask: Value) -> None:
    groups: list[Group] = [tile, *frame.address(transfer.address), needed(mask)]
    frame.code.op("arm_sme.tile_store", groups, layout=layout_of(transfer.vertical))


@lowers(Outer)
def _outer(frame: Frame, type_: VectorType, first: Value, second: Value) -> Value:
    return frame.code.value("vector.outerproduct", [first, second, None], type_, kind="add")
