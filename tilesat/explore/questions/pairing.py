"""Two functions as one, when their loops, stores and other effects are the same and only values differ."""

from collections.abc import Iterator, Sequence

from tilesat.ir import is_pure
from tilesat.ir.builder import Builder
from tilesat.ir.core import Block, Op, Value, is_vector
from tilesat.rewrites.encode.function import meaning_of
from tilesat.rewrites.encode.memory import WRITES
from tilesat.rewrites.encode.timeline import inputs_of
from tilesat.rewrites.sums import masked_op


class UnpairedError(Exception):
    """The functions differ in more than the rules can speak of."""


def _floats(op: Op) -> bool:
    """Whether the op only computes: a term of the e-graph, or scalar arithmetic."""
    if meaning_of(op):
        return masked_op(op).name not in WRITES and all(map(is_vector, op.results))
    return is_pure(op) and bool(op.results) and not op.regions


def _stretches(block: Block) -> Iterator[tuple[list[Op], Op]]:
    """Each op that keeps its place, with the floating ones before it."""
    floating: list[Op] = []
    for op in block.ops:
        if _floats(op):
            floating.append(op)
        else:
            yield floating, op
            floating = []


def _signature(op: Op) -> tuple[object, ...]:
    types = [value.type for value in (*op.operands, *op.results)]
    return op.name, sorted(op.attrs.items()), types, [len(region) for region in op.regions]


class Pairing:
    """`function` is the first, changed to hold the second's computations beside its own.

    The two are equal if each of `pairs` is: by induction, they then carry, store and return the same.
    """

    def __init__(self, first: Op, second: Op) -> None:
        self.function = first
        self.pairs: list[tuple[Op, Value, Value]] = []
        self._same: dict[Value, Value] = {}
        self._pair_regions(self.function, second, {})
        self.function.substitute(self._same)

    def _twins(self, kept: Sequence[Value], others: Sequence[Value]) -> None:
        self._same.update(zip(others, kept, strict=True))

    def _is_new(self, op: Op, known: dict[str, list[Op]]) -> bool:
        """Equal ops that are no terms become one, since terms compare their results by identity."""
        op.substitute(self._same)
        if meaning_of(op) and op.name != "arith.constant":
            return True
        key = repr((_signature(op), [value.serial for value in op.operands]))
        if key in known:
            self._twins(known[key][0].results, op.results)
        return known.setdefault(key, [op])[0] is op

    def _pair_regions(self, first: Op, second: Op, known: dict[str, list[Op]]) -> None:
        if any(len(region) > 1 for region in (*first.regions, *second.regions)):
            raise UnpairedError("the rules do not follow branches between blocks")
        for mine, theirs in zip(first.blocks(), second.blocks(), strict=True):
            self._twins(mine.args, theirs.args)
            self._pair_blocks(mine, theirs, dict(known))

    def _pair_blocks(self, mine: Block, theirs: Block, known: dict[str, list[Op]]) -> None:
        merged = Builder()
        # Both end in a terminator, so a longer block differs from the other before either runs out.
        for (before, op), (others, other) in zip(_stretches(mine), _stretches(theirs), strict=False):
            merged.block.ops += [x for x in (*before, *others) if self._is_new(x, known)]
            if any(_signature(x) != _signature(y) for x, y in ((op, other), map(masked_op, (op, other)))):
                raise UnpairedError(f"the rules do not change effects, and '{op.name}' meets '{other.name}'")
            for pair in zip(inputs_of(op), inputs_of(other), strict=True):
                value, twin = (self._same.get(x, x) for x in pair)
                if value is not twin:
                    if not is_vector(value):
                        raise UnpairedError(f"the rules compare vectors, and scalars of '{op.name}' differ")
                    self.pairs.append((op, value, twin))
                    # A use, so that its reads live as long as those of the first.
                    corner = (0,) * twin.vector.rank
                    merged.value("vector.extract", [twin, ()], twin.vector.element, static_position=corner)
            if op.name != "vector.mask":
                self._pair_regions(op, other, known)
            self._twins(op.results, other.results)
            merged.block.ops.append(op)
        mine.ops = merged.block.ops
