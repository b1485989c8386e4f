"""Machine terms: registers, tiles and stores, each with its cost.

A cost of 1 is one vector instruction. On Neon and SVE, loads have their own pipes and cost less. On
SME an outer product costs 2, since it also holds up the next one on its tile.
"""

from typing import NamedTuple

from tilesat.ir.linear import Linear
from tilesat.ir.types import I1, Dim, ScalarType, VectorType
from tilesat.rewrites.algebra.access import Address
from tilesat.rewrites.algebra.limits import Predicate
from tilesat.rewrites.algebra.routes import Move
from tilesat.rewrites.algebra.symbols import Counter, Point
from tilesat.rewrites.algebra.windows import Window, full_lanes
from tilesat.rewrites.terms.language import constructor
from tilesat.rewrites.terms.logical import Argument, Operation, Scalar, Slot
from tilesat.targets import Target


class Filled(NamedTuple):
    type: VectorType
    scalar: Scalar

    def __repr__(self) -> str:
        return f"{self.scalar.value} : {self.type}"


class Progression(NamedTuple):
    """`start`, plus a weight for each set bit of the lane's number and for each segment."""

    type: VectorType
    start: Linear
    weights: tuple[Linear, ...]


class Portion(NamedTuple):
    """Of a fixed argument, these `lanes`, with -1 for a zero. Of a scalable one, from `offset` on."""

    type: VectorType
    argument: Argument
    offset: int = 0
    lanes: tuple[int, ...] = ()


class Transfer(NamedTuple):
    """Consecutive elements. A load with a `period` repeats that many, under the mask's first lanes.

    `branchy` marks a run-time mask on a fixed register, which is tested lane by lane. In a gather,
    each offset and each lane of the mask stands for `grain` consecutive elements.
    """

    type: VectorType
    address: Address
    period: int = 0
    branchy: bool = False
    grain: int = 1

    def __repr__(self) -> str:
        return f"{self.address}{f' repeating {self.period}' if self.period else ''} : {self.type}"


class Burst(NamedTuple):
    """Several consecutive registers, of which `active` leading elements count, or all for None."""

    type: VectorType
    address: Address
    registers: int
    active: Linear | None


class Typed(NamedTuple):
    operation: Operation
    lanes: Dim

    def __repr__(self) -> str:
        return f"{self.operation} x{self.lanes}"


class Indexed(NamedTuple):
    type: VectorType
    at: Linear


class Instruction(NamedTuple):
    """A sum of products by its mnemonic, with its accumulator's type. Only `ByLane` has a `lane`."""

    mnemonic: str
    type: VectorType
    lane: int = 0

    def __repr__(self) -> str:
        return self.mnemonic


class Cut(NamedTuple):
    """A slice of a tile. Its register, of `lanes`, may split each tile element into several.

    With a `batch` above 1, `at` is a loop's counter, and that many turns share one instruction.
    """

    tile: VectorType
    lanes: VectorType
    vertical: bool
    at: Linear
    batch: int = 1

    def __repr__(self) -> str:
        return (
            f"{'column' if self.vertical else 'row'} {self.at}{f' by {self.batch}' if self.batch > 1 else ''}"
        )


class CutTransfer(NamedTuple):
    cut: Cut
    address: Address


class Lane(NamedTuple):
    """One window on a result of a loop or a branch."""

    slot: Slot
    window: Window


class Nest(NamedTuple):
    counters: tuple[Counter, ...]


def registers(lanes: Dim, element: ScalarType) -> float:
    return max(1, lanes.size / full_lanes(element))


def _size(type_: VectorType) -> float:
    return registers(type_.dims[0], type_.element)


def typical_vscale(target: Target) -> int:
    return 4 if target.has("sme") else 1


def _load(transfer: Transfer, target: Target) -> float:
    if transfer.branchy:
        return 3 * transfer.type.dims[0].size
    if target.has("sme"):
        return _size(transfer.type)
    return 1.2 if transfer.period and not transfer.type.scalable else 0.7 * _size(transfer.type)


def _by_lane(transfer: Transfer, target: Target) -> float:
    """Streaming mode has no gathers, so there a loop moves each lane."""
    lanes = transfer.type.dims[0].at(typical_vscale(target)) / transfer.grain
    return 2 + lanes * (8 if target.has("sme") else 3 if transfer.branchy else 1.5)


def _elementwise(typed: Typed, _: Target) -> float:
    operation = typed.operation
    if operation.widens and operation.operand == operation.result:
        return 0
    size = max(registers(typed.lanes, operation.operand), registers(typed.lanes, operation.result))
    return size * (8 if any(slow in operation.name for slow in ("div", "rem", "sqrt")) else 1)


# A duplicated lane folds into Neon's by-element forms, and a wide register's halves need no joining.
_FIXED_SHUFFLES = {"dup": 0.25, "half": 0.5, "permute": 2}
_SCALABLE_SHUFFLES = {"table": 1.5, "interleave": 2.5, "deinterleave": 1}


def _shuffle(move: Move, target: Target) -> float:
    if move.kind == "concat" and _size(move.type) > 1:
        return 0.01
    if target.has("sme") and not move.type.scalable:
        return 2  # Streaming mode has no Neon.
    table = _SCALABLE_SHUFFLES if move.type.scalable else _FIXED_SHUFFLES
    return table.get(move.kind, 1) * _size(move.type)


def _fill(filled: Filled, _: Target) -> float:
    return 0.01 if filled.type.element == I1 and isinstance(filled.scalar.value, int) else _size(filled.type)


def _slice(cut: Cut, _: Target) -> float:
    return (1.1 if cut.vertical else 1.05) / cut.batch


def _slice_transfer(transfer: CutTransfer, _: Target) -> float:
    return 1.05 if transfer.cut.vertical else 1


Fill = constructor("Fill", Filled, "", "The scalar in every lane.", _fill)
Indices = constructor("Indices", Progression, "", "The progression.", lambda p, _: 2 * _size(p.type))
Given = constructor("Given", Portion, "", "That portion of a skeleton's value.", 0.1)
Op1 = constructor(
    "Op1", Typed, "x", "The operation on each lane; an extension may be to the same type.", _elementwise
)
Op2 = constructor("Op2", Typed, "x y", "The operation on each lane.", _elementwise)
Op3 = constructor("Op3", Typed, "x y z", "The operation on each lane.", _elementwise)
Across = constructor("Across", Typed, "x acc", "The one lane of `acc` folded with all lanes of `x`.", 4)
Shuffle = constructor("Shuffle", Move, "x y", "The shuffle.", _shuffle)
Pick = constructor("Pick", Indexed, "x", "Lane `at` of `x`, in every lane.", 3)

While = constructor("While", Indexed, "", "True in the lanes below `at`, which is signed.", 1)
Below = constructor("Below", Predicate, "", "The predicate, by comparing lane numbers.", 4)
Psel = constructor("Psel", Linear, "p q", "`p` if that lane of `q` is true, else all false.", 1)

Load = constructor("Load", Transfer, "p", "The elements whose lane of `p` is true, and zeros.", _load)
Gather = constructor("Gather", Transfer, "offsets p", "A load with an offset for each lane.", _by_lane)
Store = constructor("Store", Transfer, "x p", "Stores the lanes of `x` where `p` is true.", _load)
Scatter = constructor("Scatter", Transfer, "x offsets p", "A store with an offset for each lane.", _by_lane)
Both = constructor("Both", None, "first second", "Two stores, after the loads of both.", 0)
Each = constructor("Each", Nest, "body", "The stores, for each turn of the loops in rising order.", 0)

Mmla = constructor(
    "Mmla", Instruction, "a b acc", "In each segment, `acc` (2x2) plus `a` times `b` transposed.", 1
)
Dot = constructor(
    "Dot", Instruction, "a b acc", "Each lane of `acc` plus the products of its lanes of `a` and `b`.", 1.1
)
ByLane = constructor(
    "ByLane",
    Instruction,
    "a b acc",
    "A `Dot`, or a fused multiply-add, whose `b` is in all of a segment what it is in that lane of `acc`.",
    lambda instruction, _: 0.95 if instruction.mnemonic == "fmla" else 1.05,
)
Mopa = constructor(
    "Mopa",
    Instruction,
    "a b acc p q",
    "The tile `acc` plus (or minus) the outer products of `a` and `b`, whose lanes `p` and `q` enable.",
    2,
)

Zero = constructor("Zero", VectorType, "", "A tile of zeros.", 1)
Slices = constructor(
    "Slices", Cut, "x", "The tile whose slice is `x`, for each turn of the counter `at`.", _slice
)
LoadedSlices = constructor("LoadedSlices", CutTransfer, "p", "`Slices` of a `Load`.", _slice_transfer)
Slice = constructor("Slice", Cut, "tile", "That slice of the tile.", _slice)
WithSlice = constructor("WithSlice", Cut, "x tile", "The tile with that slice replaced by `x`.", _slice)
StoreSlice = constructor("StoreSlice", CutTransfer, "tile p", "A `Store` of a `Slice`.", _slice_transfer)

Part = constructor("Part", int, "group", "That register of a group.", 0)
LoadGroup = constructor("LoadGroup", Burst, "", "A group of loads.", lambda b, _: 1 + b.registers / 20)
StoreGroup2 = constructor("StoreGroup2", Burst, "x y", "Two consecutive stores.", 1.1)
StoreGroup4 = constructor("StoreGroup4", Burst, "x y z w", "Four consecutive stores.", 1.2)
ZipGroup2 = constructor("ZipGroup2", Move, "x y", "Two registers interleaved by `grain`, as a group.", 1.2)
ZipGroup4 = constructor(
    "ZipGroup4", Move, "x y z w", "Four registers interleaved by `grain`, as a group.", 1.6
)

Phi = constructor("Phi", Lane, "start next", "A register or tile that a loop carries.", 0.01)
Last = constructor("Last", Lane, "start next", "What the `Phi` holds once its loop has ended.", 0)
Joined = constructor("Joined", Lane, "then otherwise", "A register or tile that a branch yields.", 0.01)
Keep = constructor("Keep", Point, "x", "`x`, computed before that point.", 0)
