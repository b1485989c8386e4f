"""The tiles that a value must have, or must avoid."""

import re
from bisect import bisect_left
from collections.abc import Container
from functools import reduce
from operator import or_
from typing import NamedTuple

from tilesat.alloc.flow import Flow, Kind
from tilesat.alloc.liveness import Ranges, sweep
from tilesat.alloc.ops import COPY
from tilesat.alloc.places import ALL_CELLS, MASKS, SUFFIXES, Tile, tile_count
from tilesat.ir.builder import constant_integer
from tilesat.ir.core import Op, Value, members
from tilesat.ir.types import VectorType

_WRITES_CALLERS_ZA = ("arm_in_za", "arm_out_za", "arm_inout_za")
_TILE_COUNTS = {suffix: count for count, suffix in SUFFIXES.items()}


class Constraints(NamedTuple):
    given: dict[Value, Tile]
    reserved: int  # the cells that intrinsics name
    clobbered: set[Value]  # live across a call that overwrites ZA

    def barred(self, value: Value) -> int:
        """The cells that a value may not use."""
        if value in self.given:
            return ALL_CELLS & ~self.given[value].mask
        return ALL_CELLS if value in self.clobbered else self.reserved


def za_writers(module: Op) -> set[str]:
    """The functions that may change their caller's ZA."""
    writers = (op for op in members(module) if any(mode in op.attrs for mode in _WRITES_CALLERS_ZA))
    return {op.attrs.get("sym_name", "") for op in writers}


def constraints_of(flow: Flow, ranges: Ranges, outsiders: dict[Op, int]) -> Constraints:
    given = _given_tiles(flow)
    _check_overlaps(given, ranges)
    reserved = reduce(or_, (cells for op, cells in outsiders.items() if op.name != "func.call"), 0)
    calls = [step.point for step in flow.steps if step.op in outsiders]
    clobbered = {
        value
        for value, segments in (ranges.items() if calls else ())
        if any(bisect_left(calls, start) < bisect_left(calls, end - 1) for start, end in segments)
    }
    return Constraints(given, reserved, clobbered)


def _given_tiles(flow: Flow) -> dict[Value, Tile]:
    given: dict[Value, Tile] = {}
    for step in flow.steps:
        if step.kind is Kind.OP and "tile_id" in step.op.attrs:
            value = (step.defs or step.uses)[0]
            tile = Tile(tile_count(value), step.op.attrs["tile_id"])
            if not 0 <= tile.id < tile.among:
                limit = f"the last tile of {value.type} is {tile.among - 1}"
                raise step.op.error(f"has tile_id {tile.id}, but {limit}")
            for operand in step.uses if step.op.name != COPY else ():
                if given.get(operand, tile) != tile:
                    raise step.op.error(f"has tile_id {tile.id}, but its operand is in {given[operand]}")
            given[value] = tile
    return given


def _check_overlaps(given: dict[Value, Tile], ranges: Ranges) -> None:
    live: list[Value] = []
    for _, value, starts in sweep({value: ranges[value] for value in given}):
        if not starts:
            live.remove(value)
            continue
        for other in live:
            if given[value].mask & given[other].mask and (op := value.op or other.op):
                raise op.error(f"is given {given[value]}, which overlaps {given[other]} while both are live")
        live.append(value)


def outside_users(function: Op, writers: Container[str]) -> dict[Op, int]:
    """The ops that use ZA without tile values, with the cells that each may overwrite."""
    users = {}
    for op in function.walk():
        if op.name == "func.call" and op.attrs["callee"] in writers:
            users[op] = ALL_CELLS
        elif op.name.startswith("arm_sme.intr."):
            users[op] = _named_cells(op, op.name, op.attrs.get("tile_id", op.attrs.get("tile_mask")))
        elif op.name == "llvm.call_intrinsic" and op.attrs["intrin"].startswith("llvm.aarch64.sme."):
            numbers = (n for n in map(constant_integer, op.operands) if n is not None)
            users[op] = _named_cells(op, op.attrs["intrin"], next(numbers, None))
    return users


def _named_cells(op: Op, name: str, number: int | None) -> int:
    if ".cnts" in name:
        return 0
    if number is None:
        return ALL_CELLS
    if name.endswith(".zero"):
        return (number & 0xFF) * 0x101
    count = _intrinsic_tile_count(op, name)
    return MASKS[count][number] if count in MASKS and 0 <= number < count else ALL_CELLS


def _intrinsic_tile_count(op: Op, name: str) -> int:
    """How many tiles there are of the size that an intrinsic works on; 1 if it may touch any row."""
    if sized := re.search(r"\.(?:ld1|st1|read|write)([bhwdq])\.", name):
        return _TILE_COUNTS[sized[1].replace("w", "s")]
    types = (value.type for value in (*op.operands, *op.results))
    element = next((t.element for t in types if isinstance(t, VectorType) and t.element.bits > 1), None)
    if element is None or not re.search(r"\.(hor|ver)|mop[as]", name):
        return 1
    if name.endswith(".za32") or (name.endswith(".wide") and element.is_float):
        return 4
    return element.bits // 8 * (4 if name.endswith(".wide") else 1)
