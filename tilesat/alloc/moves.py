"""Inserts a copy wherever an accumulator, a branch or a loop passes a value to another place."""

from collections import Counter
from collections.abc import Sequence

from tilesat.alloc.edits import Edits, renew_result
from tilesat.alloc.flow import Flow, Kind
from tilesat.alloc.ops import COPY, ROTATE, is_constant
from tilesat.alloc.places import CELLS, Place, Slot
from tilesat.alloc.remaking import is_work, remake
from tilesat.ir.builder import Builder
from tilesat.ir.core import Value, is_tile

_LONGEST_ROTATION = 8  # It holds a row of each tile in registers.


def insert_moves(flow: Flow, places: dict[Value, Place]) -> int:
    """Constants are remade and not copied, and may have no place. Returns the number of remakes."""
    edits, remakes = Edits(flow.function), 0
    for step in flow.steps:
        if step.op.name == COPY or all(places.get(source) == places[target] for source, target in step.moves):
            continue
        op, targets = step.op, [places[value] for value in step.defs]
        if step.kind is Kind.EXIT:
            carried = [renew_result(op, result) for result in step.defs]
            places.update(zip(carried, (places[value] for value in step.uses), strict=True))
            moved = _ParallelCopy(edits.after(op), places, carried, targets).run()
            edits.replaced.update(zip(step.defs, moved, strict=True))
        else:
            copy = _ParallelCopy(edits.before(op), places, step.uses, targets)
            operands = iter(copy.run())
            op.operands = [next(operands) if is_tile(value) else value for value in op.operands]
            remakes += sum(map(is_work, copy.constants.values()))
    for value, readers in flow.readers.items():
        replaced = readers and is_constant(value) and not any(value in step.op.operands for step in readers)
        if value.op and (replaced or value not in places):
            edits.removed.add(value.op)
            places.pop(value, None)
    edits.apply()
    return remakes


def _cells(place: Place) -> Sequence[int | Slot]:
    return [place] if isinstance(place, Slot) else range(place.id, CELLS, place.among)


class _ParallelCopy:
    """Orders moves so that none overwrites what another has yet to read."""

    def __init__(
        self, builder: Builder, places: dict[Value, Place], values: list[Value], targets: list[Place]
    ) -> None:
        self.builder, self.places, self.values, self.targets = builder, places, list(values), targets
        moves = [move for move, value in enumerate(values) if places.get(value) != targets[move]]
        self.constants = {move: op for move in moves if is_constant(values[move]) and (op := values[move].op)}
        self.pending = [move for move in moves if move not in self.constants]
        self.parked = 0

    def run(self) -> list[Value]:
        """The values, each in its target."""
        while self.pending:
            readers = Counter(cell for move in self.pending for cell in _cells(self._source(move)))
            blocked = []
            for move in self.pending:
                if any(readers[cell] for cell in _cells(self.targets[move])):
                    blocked.append(move)
                else:
                    readers.subtract(_cells(self._source(move)))
                    self.values[move] = self._copy(self.values[move], self.targets[move])
            stuck, self.pending = len(blocked) == len(self.pending), blocked
            if stuck and not any(self._rotate(move, readers) for move in blocked):
                self._park()
        for move, constant in self.constants.items():
            [self.values[move]] = remake(self.builder, [constant])
            self.places[self.values[move]] = self.targets[move]
        return self.values

    def _source(self, move: int) -> Place:
        return self.places[self.values[move]]

    def _copy(self, value: Value, target: Place) -> Value:
        copy = self.builder.value(COPY, [value], value.type)
        self.places[copy] = target
        return copy

    def _rotate(self, first: int, readers: Counter[int | Slot]) -> bool:
        """Does a cycle of moves of one type in place, if one starts here."""
        type_ = self.values[first].type
        leaving = {self._source(move): move for move in self.pending if self.values[move].type == type_}
        cycle = [first]
        while (move := leaving.get(self.targets[cycle[-1]])) != first:
            if move is None or len(cycle) == _LONGEST_ROTATION:
                return False
            cycle.append(move)
        if any(readers[_cells(self._source(move))[0]] > 1 for move in cycle):
            return False
        rotation = self.builder.op(ROTATE, [[self.values[move] for move in cycle]], [type_] * len(cycle))
        for move, result in zip(cycle, rotation.results, strict=True):
            self.values[move], self.places[result] = result, self.targets[move]
            self.pending.remove(move)
        return True

    def _park(self) -> None:
        """Breaks any other cycle through a scratch slot. These have negative numbers."""
        wanted = {cell for move in self.pending for cell in _cells(self.targets[move])}
        value = next(self.values[m] for m in self.pending if not wanted.isdisjoint(_cells(self._source(m))))
        self.parked += 1
        parked = self._copy(value, Slot(value.vector, -self.parked))
        for move in self.pending:
            if self.values[move] is value:
                self.values[move] = parked
