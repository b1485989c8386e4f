"""Verifies an allocation by running the function on a symbolic ZA.

It shares no logic with the allocator: it uses no liveness, no interference and no tile masks. It
follows which value each row of ZA and each slot holds, and demands that every operand is still there.
"""

from collections.abc import Container, Hashable, Iterable, Mapping, Sequence
from heapq import heappop, heappush

from tilesat.alloc.places import Place, Slot
from tilesat.ir.core import Block, Op, Region, Value
from tilesat.ir.errors import TilesatError
from tilesat.ir.types import I1

_State = dict[Hashable, Value]
_COPIES = ("arm_sme.copy_tile", "tilesat.rotate_tiles")
_ZEROED = Value(I1)


class AllocationError(TilesatError):
    """A fault of the allocator, not of the input."""


def check(
    function: Op, places: Mapping[Value, Place], outsiders: Mapping[Op, int], given: Container[Place]
) -> None:
    """`places` is only a claim. A tile value that it leaves out is neither in ZA nor in a slot.

    `outsiders` are the intrinsics and calls, with the rows that each overwrites as a bit mask. They
    spare the `given` tiles, which the input shares with them on purpose.
    """
    _Checker(places, outsiders, given).unknown_region(function, function.regions[0], {})


def _meet(states: Sequence[_State]) -> _State:
    common = states[0] if states else {}
    for state in states[1:]:
        common = {cell: value for cell, value in common.items() if state.get(cell) is value}
    return common


def _zeroed_rows(op: Op) -> list[int]:
    mask = op.attrs.get("tile_mask") if op.name == "arm_sme.zero" else None
    return [row for row in range(16) if mask >> row % 8 & 1] if mask else []


def _demand(condition: bool, op: Op, complaint: str) -> None:
    if not condition:
        raise AllocationError(f"wrong tile allocation: '{op.name}' {complaint}", op.location)


class _Checker:
    def __init__(
        self, places: Mapping[Value, Place], outsiders: Mapping[Op, int], given: Container[Place]
    ) -> None:
        self.places, self.outsiders, self.given = places, outsiders, given

    def cells(self, value: Value) -> Sequence[Hashable]:
        """The slot, or the first 16 rows of ZA that hold a row of the value. The rest repeat them."""
        place = self.places.get(value)
        if place is None or isinstance(place, Slot):
            return [place] if place else []
        return range(place.id, 16, value.vector.element.bits // 8)

    def read(self, op: Op, values: Iterable[Value], state: _State) -> None:
        for value in values:
            if value in self.places and any(state.get(cell) is not value for cell in self.cells(value)):
                _demand(False, op, f"reads {value} from {self.places[value]}, which was overwritten")

    def write(self, op: Op, values: Iterable[Value], state: _State) -> None:
        for value in values:
            if (place := self.places.get(value)) is not None:
                exists = isinstance(place, Slot) or 0 <= place.id < value.vector.element.bits // 8
                _demand(exists, op, "names a tile that does not exist")
                state.update(dict.fromkeys(self.cells(value), value))

    def hand_over(self, op: Op, sources: Sequence[Value], targets: Sequence[Value], state: _State) -> _State:
        """Control flow moves no data, so each value must already be where its new name expects it."""
        self.read(op, sources, state)
        for source, target in zip(sources, targets, strict=True):
            same = self.places.get(source) == self.places.get(target)
            _demand(same, op, "passes a value to another place with no copy")
        cells = [cell for target in targets for cell in self.cells(target)]
        _demand(len(set(cells)) == len(cells), op, "passes two values in one place")
        state = dict(state)
        self.write(op, targets, state)
        return state

    def region(self, region: Region, state: _State) -> list[tuple[Op, _State]]:
        """Each op that leaves the region, with the state before it."""
        rank = {block: position for position, block in enumerate(region)}
        entries, exits = {region[0]: state}, {}
        pending, queued = [0], {region[0]}
        while pending:
            block = region[heappop(pending)]
            queued.remove(block)
            if not block.ops:
                continue
            state, last = dict(entries[block]), block.ops[-1]
            for op in block.ops[:-1]:
                state = self.op(op, state)
            if not last.successors:
                exits[block] = last, state
            for successor, arriving in self.edges(last, state):
                known = entries.get(successor)
                entries[successor] = arriving if known is None else _meet([known, arriving])
                if (known is None or len(entries[successor]) < len(known)) and successor not in queued:
                    queued.add(successor)
                    heappush(pending, rank[successor])
        return list(exits.values())

    def edges(self, op: Op, state: _State) -> Iterable[tuple[Block, _State]]:
        self.read(op, op.operands if op.successors else (), state)
        start = 0 if op.name == "cf.br" else 1
        for successor in op.successors:
            passed = op.operands[start : start + len(successor.args)]
            start += len(passed)
            known = op.name.startswith("cf.")
            yield successor, self.hand_over(op, passed, successor.args, state) if known else state

    def yielding(self, region: Region, targets: Sequence[Value], state: _State) -> _State:
        if not region:
            return state
        exits = self.region(region, state)
        skipped = {"scf.condition": 1}
        return _meet(
            [self.hand_over(op, op.operands[skipped.get(op.name, 0) :], targets, at) for op, at in exits]
        )

    def unknown_region(self, owner: Op, region: Region, state: _State) -> None:
        state = dict(state)
        self.write(owner, region[0].args, state)
        for op, leaving in self.region(region, state):
            self.op(op, leaving)

    def surviving(self, loop: Op, state: _State) -> _State:
        """What every turn of a loop may rely on: nothing that any turn overwrites."""
        written: list[Value] = []
        state = dict(state)
        for op in loop.walk():
            written += op.results if op is not loop else ()
            written += [arg for block in op.blocks() for arg in block.args]
            self.intrude(op, state)
            for row in _zeroed_rows(op):
                state.pop(row, None)
        for cell in (cell for value in written for cell in self.cells(value)):
            state.pop(cell, None)
        return state

    def intrude(self, op: Op, state: _State) -> None:
        for row in range(16) if op in self.outsiders else ():
            if (
                self.outsiders[op] >> row & 1
                and row in state
                and self.places.get(state[row]) not in self.given
            ):
                del state[row]

    def op(self, op: Op, state: _State) -> _State:
        if op.name in ("scf.if", "scf.index_switch", "scf.execute_region"):
            return _meet([self.yielding(region, op.results, state) for region in op.regions])
        if op.name in ("scf.for", "scf.while"):
            return self.loop(op, state)
        self.read(op, op.operands, state)
        if op.regions:
            state = self.surviving(op, state)
            for region in filter(None, op.regions):
                self.unknown_region(op, region, state)
        elif op.name.startswith(("arm_sme.", "tilesat.")):
            self.named_tile(op)
        if op.name == "arm_sme.zero" and "tile_mask" in op.attrs:
            state.update(dict.fromkeys(_zeroed_rows(op), _ZEROED))
            _demand(
                all(state.get(row) is _ZEROED for row in self.cells(op.result)), op, "is in no zeroing's mask"
            )
        self.intrude(op, state)
        self.write(op, op.results, state)
        return state

    def loop(self, op: Op, state: _State) -> _State:
        skipped = 1 if op.name == "scf.for" else 0
        carried = leaving = op.body.args[skipped:]
        self.hand_over(op, op.operands[3 * skipped :], carried, state)
        state = self.surviving(op, state)
        self.write(op, carried, state)
        if op.name == "scf.while":
            leaving = op.regions[1][0].args
            state = self.yielding(op.regions[0], leaving, state)
        self.yielding(op.regions[-1], carried, state)
        return self.hand_over(op, leaving, op.results, state)

    def named_tile(self, op: Op) -> None:
        """An op has one ID, for its result and its operand alike."""
        values = op.results if op.name in _COPIES else op.results + op.operands
        tiles = [value for value in values if value.type.is_tile]
        if op.name == _COPIES[1]:
            targets = [self.places[value] for value in op.operands[1:] + op.operands[:1]]
            _demand([self.places[value] for value in tiles] == targets, op, "does not rotate in place")
        elif tiles:
            place = self.places.get(tiles[0])
            _demand(place is not None, op, "has no tile")
            _demand(all(self.places.get(value) == place for value in tiles), op, "changes tile with no copy")
            expected = None if place is None or isinstance(place, Slot) else place.id
            _demand(op.attrs.get("tile_id") == expected, op, f"works on {place} under another ID")
