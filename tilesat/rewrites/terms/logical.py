"""Logical terms: what a kernel computes, with no word on registers.

A logical value is a function of an index `i`, defined outside its shape too. Shapes live on only in
the masks of reads and writes and in the depth of sums, so a register may overhang a value's edge.
"""

from typing import NamedTuple

from tilesat.ir.core import Value
from tilesat.ir.linear import Linear
from tilesat.ir.types import I1, Dim, ScalarType
from tilesat.rewrites.algebra.access import Access
from tilesat.rewrites.algebra.covers import Cover, Destination
from tilesat.rewrites.algebra.limits import EVERYWHERE, Limits, Predicate
from tilesat.rewrites.algebra.symbols import Point
from tilesat.rewrites.algebra.windows import Indexing, Layout, Window
from tilesat.rewrites.terms.language import constructor


class Scalar(NamedTuple):
    """A constant's bits, or a run-time value."""

    element: ScalarType
    value: int | Value = 0

    def __repr__(self) -> str:
        return f"{self.value}:{self.element}"


class Argument(NamedTuple):
    """A row of a value that the skeleton makes, or all of a tile. `position` indexes the row."""

    value: Value
    position: tuple[int, ...]
    dims: tuple[Dim, ...]
    element: ScalarType

    def __repr__(self) -> str:
        return f"{self.value}{list(self.position) or ''}"


class Operation(NamedTuple):
    """An elementwise MLIR op. `relaxed` is its `contract` flag; one that can trap has an `anchor`."""

    name: str
    operand: ScalarType
    result: ScalarType
    predicate: str | None = None
    relaxed: bool = False
    anchor: Point | None = None

    @staticmethod
    def arith(name: str, element: ScalarType) -> "Operation":
        return Operation(f"arith.{name}", element, element)

    @property
    def widens(self) -> bool:
        return self.name in ("arith.extsi", "arith.extui", "arith.extf") and self.operand != I1

    def __repr__(self) -> str:
        return f"{self.name.partition('.')[2] or self.name}{f' {self.predicate}' if self.predicate else ''}"


AND = Operation.arith("andi", I1)


class Seam(NamedTuple):
    dim: int
    at: Linear


class Merging(NamedTuple):
    dim: int
    inner: int


class Factor(NamedTuple):
    """An operand of a contraction. It and its mask are read at 0 in the dimensions not in `varies`."""

    element: ScalarType
    varies: tuple[bool, ...]
    signed: bool = True

    def extension(self, element: ScalarType) -> Operation:
        name = "extf" if element.is_float else "extsi" if self.signed else "extui"
        return Operation(f"arith.{name}", self.element, element)

    def __repr__(self) -> str:
        return str(self.element) if self.signed else f"u{self.element.bits}"


class Product(NamedTuple):
    """A sum of `depth` products, or their difference from the accumulator.

    Floats are added by fused multiply-adds in rising `k`; that order binds only when `ordered`. The
    rest guides the search: the result's `shape`, the `position` of the first product in its chain,
    and whether the masks may be false.
    """

    element: ScalarType
    left: Factor
    right: Factor
    depth: int
    shape: tuple[Dim, ...]
    subtracts: bool = False
    ordered: bool = False
    position: int = 0
    masked: bool = False

    def __repr__(self) -> str:
        return f"{self.element} {'-' if self.subtracts else '+'}= {self.left}*{self.right} depth {self.depth}"


class Reduction(NamedTuple):
    """A fold by `operation`, in any order. The rest guides the search, as in a `Product`."""

    operation: Operation
    depth: Dim
    shape: tuple[Dim, ...]
    masked: bool = False
    position: int = 0

    def __repr__(self) -> str:
        return f"{self.operation} depth {self.depth}"


class Slot(NamedTuple):
    """A result of a loop or a branch. `inside` is the start of its body, and `after` its end."""

    result: Value
    inside: Point
    after: Point

    def __repr__(self) -> str:
        return repr(self.result)


Splat = constructor("Splat", Scalar, "", "The scalar, everywhere.")
Ramp = constructor("Ramp", tuple, "", "The sum of `i`, weighted by a step.")
Box = constructor("Box", Limits, "", "True where `i` is within the limits.")
Arg = constructor("Arg", Argument, "", "The skeleton's value at `i`, and zero outside it.")
Read = constructor("Read", Access, "mask", "Memory at `i` where the mask is true, and zero elsewhere.")
Write = constructor("Write", Destination, "x mask", "Stores `x[i]` where the mask is true, after all reads.")
Hold = constructor("Hold", Point, "x", "`x`, fetched before the point at which its memory may change.")
Reindex = constructor("Reindex", Indexing, "x", "`x` at the image of `i`: transposes, broadcasts, slices.")
Merge = constructor("Merge", Merging, "x", "`x` with `i[dim]` split into quotient and remainder by `inner`.")
Concat = constructor("Concat", Seam, "x y", "`x[i]` where `i[dim] < at`, else `y` at `i[dim] - at`.")
Unary = constructor("Unary", Operation, "x", "The operation on `x[i]`.")
Binary = constructor("Binary", Operation, "x y", "The operation on `x[i]` and `y[i]`.")
Ternary = constructor("Ternary", Operation, "x y z", "The operation on `x[i]`, `y[i]` and `z[i]`.")
Select = constructor("Select", None, "mask x y", "`x[i]` where the mask is true, else `y[i]`.")
Contract = constructor(
    "Contract",
    Product,
    "a b acc p q",
    "`acc[i]` plus the extended `a[i, k] * b[i, k]` for each `k` at which both masks are true.",
)
Reduce = constructor("Reduce", Reduction, "x acc mask", "`acc[i]` folded with each unmasked `x[i, k]`.")
Carried = constructor("Carried", Slot, "start next", "`start` in a loop's first turn, then the last `next`.")
Final = constructor("Final", Slot, "start next", "The carried value once its loop has ended.")
Chosen = constructor("Chosen", Slot, "then otherwise", "What the arm of a branch that ran has yielded.")

View = constructor("View", Window, "x", "The register or tile that holds this window on `x`.")
Pieces = constructor("Pieces", Cover, "x mask", "The part of a write that these windows hold.")
Lanes = constructor("Lanes", Predicate, "", "The predicate register that is true within the limits.")
Offer = constructor("Offer", Layout, "x", "A hint that `x` is cheap to make in this layout. It has no value.")

ALL = Box(EVERYWHERE)

LOGICAL = (
    *(Splat, Ramp, Box, Arg, Read, Write, Hold, Reindex, Merge, Concat, Unary, Binary, Ternary, Select),
    *(Contract, Reduce, Carried, Final, Chosen, View, Pieces, Lanes),
)
