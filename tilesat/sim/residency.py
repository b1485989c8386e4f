"""Runs ops that have a `tile_id` on the physical ZA.

Such an op finds its tile operand in the tile that its own ID names, wherever that operand was put,
and leaves its result there. So two live values in overlapping tiles destroy each other.
"""

from typing import Any, NamedTuple

from tilesat.ir.core import Op, is_tile
from tilesat.sim.meaning import Frame, Step
from tilesat.sim.state import State
from tilesat.sim.values import DType, data_of, dtype_of
from tilesat.sim.za import check_tile

_FIRST_IN_MEMORY = 16  # upstream's allocator numbers spilled tiles from here


class Resident(NamedTuple):
    """Stands for a tile value that lives in ZA."""

    dtype: DType
    tile: int


def fetched(state: State, value: Any) -> Any:
    return state.za.read(value.dtype, value.tile) if type(value) is Resident else value


def is_allocated(op: Op) -> bool:
    return "tile_id" in op.attrs and ".intr." not in op.name


def on_za(state: State, op: Op, step: Step) -> Step:
    """Wraps a step that works on tile values."""
    tile = op.attrs.get("tile_id", _FIRST_IN_MEMORY)
    placed = isinstance(tile, int) and tile < _FIRST_IN_MEMORY
    operands, results = (
        list(filter(is_tile, op.operands)),
        list(filter(is_tile, op.results)) if placed else [],
    )
    if op.regions or op.successors or not (operands or results):
        return step
    for value in (*operands, *results) if placed else ():
        check_tile(tile, value.vector.element.bits // 8)
    if placed and op.name == "arm_sme.get_tile":  # no instruction: the tile keeps what it holds
        claimed = Resident(dtype_of(op.result.vector.element), tile)
        return lambda frame: frame.__setitem__(op.result, claimed)
    in_place = placed and op.name.startswith(("arm_sme.", "tilesat.")) and op.name != "arm_sme.copy_tile"

    def resident(frame: Frame) -> None:
        before = {value: frame[value] for value in operands}
        for value, held in before.items():
            if type(held) is Resident:
                frame[value] = state.za.read(held.dtype, tile if in_place else held.tile)
        step(frame)
        frame.update(before)
        for value in results:
            state.za.write(frame[value], tile)
            frame[value] = Resident(data_of(frame[value]).dtype, tile)

    return resident
