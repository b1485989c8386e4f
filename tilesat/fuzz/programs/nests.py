"""Tiled matrix products, which are what the loop transforms look for, in their many spellings."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from tilesat.fuzz.programs.draft import STATEMENTS, Draft, among
from tilesat.fuzz.programs.elementwise import extended
from tilesat.fuzz.programs.memory import Site, argument, read, write
from tilesat.ir.builder import Builder, Group
from tilesat.ir.code import Code
from tilesat.ir.core import Value
from tilesat.ir.types import BF16, F16, F32, I1, I8, I16, I32, I64, Dim, ScalarType, VectorType, element_of
from tilesat.rewrites.shaping.summing import add, contract, spread

_INTEGERS = ((I8, I32), (I8, I32), (I8, I32), (I8, I16), (I16, I32), (I16, I64), (I32, I32))
_FLOATS = ((F32, F32), (F16, F32), (BF16, F32))
M, N, K = range(3)


class _Axis(NamedTuple):
    """A block's extent, and the whole one. Blocks may overhang a `ragged` axis."""

    block: Dim
    size: int
    ragged: bool


def _axis(d: Draft, block: Dim, blocks: int) -> _Axis:
    size, ragged = block.at(d.vscale) * blocks, d.chance(0.3)
    return _Axis(block, size - ragged * d.random.randrange(block.at(d.vscale)), ragged)


def _room(d: Draft, axis: _Axis, at: Value) -> Value:
    return d.arith("minsi", d.arith("subi", d.constant(axis.size), at), d.extent(axis.block))


def _when_above(d: Draft, count: Value, number: int, mask: Value) -> Value:
    test = d.value("arith.cmpi", [count, d.constant(number)], I1, predicate="sgt")
    return d.arith("select", test, mask, d.constant(0, mask.type))


def _corner(d: Draft, axes: Sequence[_Axis], at: Sequence[Value]) -> Value:
    """The mask of a block, whole or row by row, as MLIR lowers it."""
    type_ = VectorType(tuple(axis.block for axis in axes), I1)
    rows, columns = map(partial(_room, d), axes, at)
    if type_.dims[0].scalable or d.chance(0.6):
        return d.value("vector.create_mask", [[rows, columns]], type_)
    mask, row = (
        d.constant(0, type_),
        d.value("vector.create_mask", [[columns]], VectorType(type_.dims[1:], I1)),
    )
    for number in range(type_.dims[0].size):
        groups: list[Group] = [_when_above(d, rows, number, row), mask, ()]
        mask = d.value("vector.insert", groups, type_, static_position=(number,))
    return mask


class _Matrix:
    """A memref over two of the axes, which it holds in either order."""

    def __init__(self, d: Draft, axes: Sequence[_Axis], names: tuple[int, int], element: ScalarType) -> None:
        self.d, self.axes, self.names = d, axes, names
        self.order, self.is_masked = d.pick((0, 1), (0, 1), (1, 0)), d.chance(0.3)
        self.type = VectorType(tuple(axes[name].block for name in names), element)
        self.memref = argument(
            d, element, [axes[names[side]].size for side in self.order], d.chance(0.7)
        ).value

    def site(self, at: Sequence[Value]) -> Site:
        names = [self.names[side] for side in self.order]
        indices = [at[name] for name in names]
        mask = _corner(self.d, [self.axes[name] for name in names], indices) if self.is_masked else None
        inside = tuple(self.is_masked or not self.axes[name].ragged for name in self.names)
        return Site(self.memref, indices, self.order, inside, mask)

    def read(self, at: Sequence[Value]) -> Value:
        return read(self.d, self.type, self.site(at))


def _widening(d: Draft, matrix: _Matrix, wide: ScalarType) -> Callable[[Value], Value]:
    """Extends a block, and may shift it by a zero point that is made here, before the loops."""
    signed, shifts = d.chance(0.6), matrix.type.element == I8 and d.chance(0.4)
    middle, name = d.pick(wide, wide, I16) if shifts else wide, d.pick("subi", "subi", "addi")
    kept = d.pick([], [], [0], [1])
    source = d.of([matrix.type.dims[dim] for dim in kept], d.pick(I8, middle)) if shifts else None

    def widen(block: Value) -> Value:
        value = extended(d, block, middle, signed)
        if source is not None:
            point = spread(Code(d.block), source, kept, matrix.type.of(element_of(source.type)))
            value = d.arith(name, value, extended(d, point, middle, signed))
        return extended(d, value, wide, d.chance(0.8))

    return widen


def _products(code: Code, x: Value, y: Value, acc: Value) -> Value:
    cube = VectorType((*acc.vector.dims, x.vector.dims[1]), acc.vector.element)
    name = "mulf" if cube.element.is_float else "muli"
    return code.arith(name, spread(code, x, (M, K), cube), spread(code, y, (N, K), cube))


def _slices(code: Code, value: Value) -> list[Value]:
    """Along the last dimension."""
    *dims, depth = value.vector.dims
    turned = code.transpose(value, [len(dims), *range(len(dims))])
    type_ = VectorType(tuple(dims), value.vector.element)
    return [
        code.value("vector.extract", [turned, ()], type_, static_position=(k,)) for k in range(depth.size)
    ]


def _sum(d: Draft, x: Value, y: Value, acc: Value, left: Value) -> Value:
    """`left` counts the depths that remain. Outer products may be masked by it."""
    code, spelling = Code(d.block), d.pick("contract", "contract", "reduce", "outer", "added", "from zero")
    (rows, depth), columns = x.vector.dims, y.vector.dims[0]
    is_short = not depth.scalable and depth.size <= 8
    if spelling == "reduce":
        terms = _products(code, x, y, acc)
        return code.value("vector.multi_reduction", [terms, acc], acc.type, kind="add", reduction_dims=(K,))
    if spelling == "from zero":
        return add(code, acc, contract(code, (x, y), ((M, K), (N, K)), (M, N), d.constant(0, acc.type)))
    if spelling == "outer" and is_short and (columns.scalable or not rows.scalable):
        bounds = [d.extent(rows), d.index(9).value]
        mask = d.value("vector.create_mask", [bounds], acc.vector.of(I1)) if d.chance(0.4) else None
        for k, pair in enumerate(zip(_slices(code, x), _slices(code, y), strict=True)):
            own = mask and _when_above(d, left, k, mask)
            op = d.op("vector.outerproduct", [*pair, acc], [acc.type], kind="add")
            acc = (d.masked(op, own) if own else op).result
    elif spelling == "added" and is_short:
        for term in _slices(code, _products(code, x, y, acc)):
            acc = add(code, acc, term)
    else:
        acc = contract(code, (x, y), ((M, K), (N, K)), (M, N), acc)
    return acc


def _blocks(d: Draft, wide: ScalarType) -> tuple[Dim, Dim, Dim]:
    lanes = 128 // wide.bits
    if d.chance(0.2):  # dot products
        return Dim(d.pick(1, 2, 4)), Dim(1), Dim(d.pick(4, 8, 16), d.scalable and d.chance(0.5))
    rows = Dim(lanes, True) if d.scalable and d.target.has("sme") else Dim(d.pick(1, 2, 4))
    return rows, Dim(lanes * d.pick(1, 1, 2), d.scalable), Dim(d.pick(1, 2, 4, 4, 8, 8, 16))


def _along(
    d: Draft, axis: _Axis, starts: list[Value], body: Callable[[Value, list[Value]], list[Value]]
) -> list[Value]:
    def turn(inner: Builder, counter: Value, carried: list[Value]) -> list[Value]:
        with d.scope(inner.block):
            return body(counter, carried)

    return d.loop((d.constant(0), d.constant(axis.size), d.extent(axis.block)), starts, turn)


@among(STATEMENTS, 3)
def _tiled_product(d: Draft) -> bool:
    if d.loop_ends:
        return False
    narrow, wide = d.pick(*_INTEGERS, *_FLOATS * d.whole)
    counts = 1, d.pick(1, 2), d.pick(2, 3, 5)
    axes = [_axis(d, *pair) for pair in zip(_blocks(d, wide), counts, strict=True)]
    a, b, c = (_Matrix(d, axes, *pair) for pair in (((M, K), narrow), ((N, K), narrow), ((M, N), wide)))
    left, right = _widening(d, a, wide), _widening(d, b, wide)
    first, is_hoisted = d.constant(0), d.chance(0.6)

    def column(j: Value, _: list[Value]) -> list[Value]:
        def step(k: Value, carried: list[Value]) -> list[Value]:
            at = first, j, k
            acc = carried[0] if carried else c.read(at)
            total = _sum(d, left(a.read(at)), right(b.read(at)), acc, _room(d, axes[K], k))
            if not carried:
                write(d, total, c.site(at))
            return [total][: len(carried)]

        for total in _along(d, axes[K], [c.read((first, j))] if is_hoisted else [], step):
            write(d, total, c.site((first, j)))
        return []

    _along(d, axes[N], [], column)
    d.fuel -= 2
    return True
