"""A program under construction. Values are made on demand, by a producer that can give the type."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import inf, prod
from random import Random
from typing import NamedTuple, TypeVar

from tilesat.ir.builder import Builder
from tilesat.ir.core import Block, Op, Value
from tilesat.ir.types import (
    BF16,
    F16,
    F32,
    F64,
    I1,
    I8,
    I16,
    I32,
    I64,
    INDEX,
    Dim,
    ScalarType,
    Type,
    VectorType,
)
from tilesat.targets import Target

T = TypeVar("T")
INTEGERS, FLOATS = (I8, I16, I32, I64), (F16, BF16, F32, F64)
_ELEMENTS = (I8, I16, I32, I32, I32, I32, I64, F16, BF16, F32, F32, F32, F64)
_FIXED, _SCALABLE = (1, 2, 2, 3, 4, 4, 4, 5, 6, 7, 8, 8, 12, 16), (1, 2, 2, 4, 4, 4, 4, 4, 8, 8, 8, 16, 3, 6)
_MOST_ELEMENTS = 256


class Index(NamedTuple):
    """A run-time number from 0 to `most`."""

    value: Value
    most: int


class Memory(NamedTuple):
    """A memref, with its run-time sizes and strides in elements."""

    value: Value
    shape: tuple[int, ...]
    strides: tuple[int, ...]


Producer = Callable[["Draft", VectorType], Value | None]  # None if it cannot give the type
Statement = Callable[["Draft"], object]
LEAVES: list[Producer] = []
PRODUCERS: list[Producer] = []
STATEMENTS: list[Statement] = []


def among(table: list[T], weight: int = 1) -> Callable[[T], T]:
    def register(function: T) -> T:
        table.extend([function] * weight)
        return function

    return register


def size_of(dims: Sequence[Dim]) -> int:
    return prod(dim.size for dim in dims)


def is_passable(type_: VectorType, most: float = inf) -> bool:
    """Whether a public function can pass it, in at most so many scalable registers."""
    *rows, (size, scalable) = type_.dims or (Dim(1),)
    lanes = min(size & -size, 128 // max(8, type_.element.bits))
    fits = not scalable or size_of(rows) * size <= most * lanes
    return fits and not any(dim.scalable for dim in rows) and type_.element.bits <= 64


class Draft(Builder):
    """The program is defined at every vscale up to `vscale`.

    With `whole`, floats stay whole numbers, so that their sums may be regrouped. Without it there is
    no float sum of open order. `fuel` counts the producers that may still have operands of their own.
    """

    def __init__(self, random: Random, target: Target, vscale: int, whole: bool, fuel: int) -> None:
        super().__init__()
        self.random, self.target, self.vscale, self.whole, self.fuel = random, target, vscale, whole, fuel
        self.parameters: dict[Value, Memory | Sequence[int] | None] = {}  # with what each may be given
        self.apart: list[Value] = []  # memrefs that must overlap no other
        self.callees: list[Op] = []
        self.vectors: list[Value] = []
        self.counters: list[Index] = []
        self.memories: list[Memory] = []
        self.loop_ends: list[Value] = []  # how far each enclosing loop has to go
        self.scalable = target.scalable and self.chance(0.8)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick(self, *options: T) -> T:
        return self.random.choice(options)

    def parameter(self, type_: Type, given: Sequence[int] | None = None) -> Value:
        value = Value(type_)
        self.parameters[value] = given
        return value

    @contextmanager
    def scope(self, block: Block) -> Iterator[None]:
        outer = self.block, self.vectors, self.counters, self.memories, self.loop_ends
        self.block, self.vectors, self.counters = block, self.vectors[:], self.counters[:]
        self.memories, self.loop_ends = self.memories[:], self.loop_ends[:]
        yield
        self.block, self.vectors, self.counters, self.memories, self.loop_ends = outer

    def element(self) -> ScalarType:
        return self.pick(*_ELEMENTS)

    def dim(self, scalable: float = 0.3) -> Dim:
        if self.scalable and self.chance(scalable):
            return Dim(self.pick(*_SCALABLE), True)
        return Dim(self.pick(*_FIXED))

    def type(self, element: ScalarType | None = None) -> VectorType:
        element = element or self.element()
        side = max(1, 128 // max(8, element.bits))
        if self.scalable and self.target.has("sme") and self.chance(0.4):
            return VectorType(
                tuple(Dim(side * self.pick(1, 1, 1, 1 + (side < 8)), True) for _ in "rc"), element
            )
        rank = self.pick(0, *[1] * 8, *[2] * 16, 3, 3, 3)
        dims = [self.dim(0.7 if dim == rank - 1 else 0.15) for dim in range(rank)]
        while size_of(dims) > _MOST_ELEMENTS // 2:
            dims.pop(0)
        return VectorType(tuple(dims), element)

    def fits(self, dims: Sequence[Dim]) -> bool:
        return size_of(dims) <= _MOST_ELEMENTS and len(dims) <= 4

    def vector(self, type_: VectorType) -> Value:
        known = [value for value in self.vectors if value.type == type_]
        if known and self.chance(0.3):
            return self.pick(*known)
        grows = self.fuel > 0 and self.chance(0.7) and type_.element.bits <= 64
        self.fuel -= grows
        while (value := self.pick(*(PRODUCERS if grows else LEAVES))(self, type_)) is None:
            pass
        assert value.type == type_, (value.op, type_)
        self.vectors.append(value)
        return value

    def of(self, dims: Sequence[Dim], element: ScalarType) -> Value:
        """A vector, or a scalar for no dimensions."""
        return self.vector(VectorType(tuple(dims), element)) if dims else self.scalar(element)

    def number(self, element: ScalarType) -> float:
        if element == I1:
            return self.pick(0, 1, 1)
        if element.is_float:
            return self.pick(0.0, -0.0, 1.0, -1.0, 2.0, 0.0 if self.whole else 0.3)
        return self.pick(0, 0, 1, -1, 2, 3, 7, -128, 127)

    def scalar(self, element: ScalarType) -> Value:
        if self.fuel > 0 and self.chance(0.15):
            self.fuel -= 1
            source = self.vector(self.type(element))
            position, dynamic = self.position(source.vector.dims)
            return self.value("vector.extract", [source, dynamic], element, static_position=position)
        if element.bits > 64 or self.chance(0.6):
            return self.constant(self.number(element), element)
        return self.parameter(element)

    def position(self, dims: Sequence[Dim]) -> tuple[tuple[int | None, ...], list[Value]]:
        """A static position with gaps, and the values that fill them."""
        static = tuple(None if self.chance(0.3) else self.random.randrange(dim.size) for dim in dims)
        dynamic = []
        for at, dim in zip(static, dims, strict=True):
            if at is None and dim.scalable and self.chance(0.5):
                dynamic.append(self.arith("remui", self.index(40).value, self.extent(dim)))
            elif at is None:
                dynamic.append(self.index(dim.size - 1).value)
        return static, dynamic

    def extent(self, dim: Dim) -> Value:
        size = self.constant(dim.size)
        return self.arith("muli", self.value("vector.vscale", (), INDEX), size) if dim.scalable else size

    def index(self, room: int) -> Index:
        """An index of at most `room`, which tends to follow the innermost loop."""
        counters = [counter for counter in self.counters if counter.most <= room]
        if counters and self.chance(0.7):
            value, most = counters[-1] if self.chance(0.7) else self.pick(*counters)
            if most < room and self.chance(0.25):
                return Index(self.arith("addi", value, self.constant(1)), most + 1)
            return Index(value, most)
        most = min(room, self.pick(0, 0, 0, 1, 2, 3, 5))
        if self.chance(0.2):
            return Index(self.parameter(INDEX, range(most + 1)), most)
        if self.scalable and room >= 4 * self.vscale and self.chance(0.1):
            return Index(self.extent(Dim(4, True)), 4 * self.vscale)
        return Index(self.constant(most), most)

    def condition(self) -> Value:
        if self.chance(0.5):
            return self.parameter(I1)
        sides = [self.index(20).value, self.parameter(INDEX, range(3))]
        return self.value("arith.cmpi", sides, I1, predicate=self.pick("eq", "ne", "slt", "uge"))

    def masked(self, op: Op, mask: Value) -> Op:
        """Wraps the last op in a `vector.mask`."""
        assert self.block.ops.pop() is op
        body = Block([], [op])
        self.inside(body).op("vector.yield", [op.results])
        outer = self.op("vector.mask", [mask, None], [result.type for result in op.results])
        outer.regions = [[body]]
        return outer

    def statement(self) -> None:
        while not self.pick(*STATEMENTS)(self):
            pass
