"""For each constructor, how to draw its attribute for a sort, and the sorts that its children then have."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from tilesat.fuzz.instances import attributes as draw
from tilesat.fuzz.instances.attributes import END, FOLDS, INTEGERS, PARTIAL, START
from tilesat.fuzz.instances.choices import Choices, Logical, Sort, fit
from tilesat.ir.linear import Linear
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
    Dim,
    ScalarType,
    VectorType,
    element_of,
)
from tilesat.rewrites.algebra.covers import Cover, Destination
from tilesat.rewrites.algebra.symbols import Hazard
from tilesat.rewrites.algebra.windows import PER_VSCALE, full_lanes, tile_layout, times, unit
from tilesat.rewrites.terms import dialect, logical
from tilesat.rewrites.terms.language import Constructor
from tilesat.rewrites.terms.logical import (
    Argument,
    Factor,
    Merging,
    Operation,
    Product,
    Reduction,
    Seam,
    Slot,
)

_SOURCES = {
    I32: (I8, I8, I8, I16, I32, I32),
    I64: (I16, I16, I64, I8),
    F32: (F32, BF16, F16),
    F64: (F64, F64, F32),
}


class Drawing(NamedTuple):
    """`sort` is the class of the sorts that the constructor can have. Either function may raise `Misfit`."""

    sort: type
    attribute: Callable[[Choices, Any], Any]
    children: Callable[[Any, Any], Sequence[Sort]]


DRAWINGS: dict[Constructor, Drawing] = {}


def drawn(
    sort: type,
    attribute: Callable[[Choices, Any], Any],
    children: Callable[[Any, Any], Sequence[Sort]],
    *ops: Constructor,
) -> None:
    DRAWINGS.update(dict.fromkeys(ops, Drawing(sort, attribute, children)))


def given(condition: object, *sorts: Sort) -> Sequence[Sort]:
    fit(condition)
    return sorts


def rank_of(c: Choices) -> int:
    return c.pick("rank", (2, 1, 2, 2, 1, 2, 3, 0))


def _plain(s: Logical, element: ScalarType | None = None, more: int = 0) -> Logical:
    return Logical(element or s.element, s.rank + more)


def _argument(c: Choices, s: Logical) -> Argument:
    fit(s.rank == 1 or (s.rank == 2 and c.target.has("sme") and s.element != I1))
    dims = (draw.dim(c, "length"),) if s.rank == 1 else (Dim(full_lanes(s.element), True),) * 2
    return Argument(c.value(f"argument_{c.scope}", VectorType(dims, s.element)), (), dims, s.element)


def _product(c: Choices, s: Logical) -> Product:
    fit(s.element != I1 and s.rank)
    element, sources = s.element, _SOURCES.get(s.element, (s.element,))
    source = c.pick("factor", sources)
    own = c.pick("rows", (max(0, s.rank - 2), s.rank - 1))
    factors = []
    for side in ("left", "right"):
        varies = [(dim == own) == (side == "left") or dim < s.rank - 2 for dim in range(s.rank)]
        if c.chance("any maps"):
            varies = [not c.chance(f"{side} ignores {dim}", 3) for dim in range(s.rank)]
        narrow = c.pick(f"{side} factor", sources) if c.chance("mixed", 4) else source
        factors.append(
            Factor(
                narrow,
                tuple(varies),
                narrow == element or element.is_float or not c.chance(f"{side} unsigned"),
            )
        )
    depth = c.pick(
        c.pick("same depth", ("depth", f"depth {c.scope}")), (1, 2, 4, 8, 1, 2, 3, 1, 4, 8, 16, 12, 5, 0)
    )
    shape = draw.extents(c, s.rank)
    flags = c.chance("subtracts", 4), element.is_float and c.chance("ordered", 3)
    position = c.pick(f"position {c.scope}", (0, depth, 0, depth, 2, 4))
    return Product(element, factors[0], factors[1], depth, shape, *flags, position, c.chance("masked"))


def _factors(p: Product, s: Logical) -> Sequence[Sort]:
    factors, mask = [_plain(s, factor.element, 1) for factor in (p.left, p.right)], _plain(s, I1, 1)
    return given((p.element, len(p.shape)) == s[:2], *factors, _plain(s), mask, mask)


def _reduction(c: Choices, s: Logical) -> Reduction:
    fit(s.element != I1)
    operation = Operation.arith(c.pick("fold", FOLDS[s.element.is_float]), s.element)
    depth = Dim(
        c.pick("fold depth", (2, 1, 3, 4, 5, 16, 16, 32, 0)), c.target.scalable and c.chance("deep", 4)
    )
    return Reduction(operation, depth, draw.extents(c, s.rank), c.chance("masked"))


def _operands(count: int) -> Callable[[Operation, Logical], Sequence[Sort]]:
    def sorts(o: Operation, s: Logical) -> Sequence[Sort]:
        last = Logical(o.operand, s.rank, small=o.name.removeprefix("arith.") in PARTIAL)
        fit(s.within is None or o == logical.AND)
        return given(o.result == s.element, *[Logical(o.operand, s.rank, s.within)] * (count - 1), last)

    return sorts


def _along(c: Choices, s: Logical) -> int:
    fit(s.rank)
    return c.pick("along", range(s.rank)[::-1])


def _seam(c: Choices, s: Logical) -> Seam:
    at = Linear(c.pick("seam", (1, 2, 4, 3, 8)))
    return Seam(_along(c, s), at + draw.form(c, "seam") if c.chance("moving seam", 6) else at)


def _slot(c: Choices, _: Logical) -> Slot:
    return Slot(c.value(f"result_{c.scope}", I32), START, END)


def _place(c: Choices) -> tuple[ScalarType, int]:
    return c.pick("element", draw.ELEMENTS[:-1]), rank_of(c)


def _destination(c: Choices, _: None) -> Destination:
    element, rank = _place(c)
    access, wider = draw.access(c, element, rank), c.pick("widest", (element, I32, I64))
    hazard = Hazard(frozenset(), access.where)
    return Destination(access, element, hazard, wider, c.chance("summed"), c.chance("compact", 4))


def _cover(c: Choices, _: None) -> Cover:
    element, rank = _place(c)
    first = draw.window(c, rank, VectorType((draw.lanes(c, element),), element))
    step = first.segment if first.segment and not c.chance("apart", 5) else unit(rank, 0)
    count = c.pick("pieces", (1, 1, 1, 2, 4, 3))
    return Cover(
        draw.access(c, element, rank), tuple(first.shifted(times(step, n), PER_VSCALE) for n in range(count))
    )


def _tiles(c: Choices, _: None) -> Cover:
    element = _place(c)[0]
    side = Dim(full_lanes(element), True)
    first = (
        draw.window(c, 2, VectorType((side, side), F32))._replace(element=element).laid_out(tile_layout(side))
    )
    steps = [(0, n * side.size) for n in range(c.pick("pieces", (1, 1, 2, 3)))]
    return Cover(draw.access(c, element, 2), tuple(first.shifted(step, PER_VSCALE) for step in steps))


def _stored(where: Cover | Destination, _: None) -> Sequence[Sort]:
    start, dims, _strides, extents, *_rest = where.access
    return Logical(element_of(start.memref.type), len(dims)), Logical(I1, len(dims), extents)


drawn(
    Logical,
    lambda c, s: draw.scalar(c, s.element),
    lambda a, s: given(a.element == s.element and not s.within),
    logical.Splat,
)
drawn(
    Logical,
    lambda c, s: draw.layout(c, s.rank, Dim(2)).bits[0],
    lambda _, s: given(s.element in INTEGERS),
    logical.Ramp,
)
drawn(
    Logical, lambda c, s: draw.limits(c, s.rank, s.within), lambda _, s: given(s.element == I1), logical.Box
)
drawn(Logical, _argument, lambda a, s: given((a.element, len(a.dims)) == s[:2]), logical.Arg)
drawn(
    Logical,
    lambda c, s: draw.access(c, s.element, s.rank),
    lambda a, s: given(
        (element_of(a.start.memref.type), len(a.dims)) == s[:2], Logical(I1, s.rank, a.extents)
    ),
    logical.Read,
)
drawn(Logical, lambda _c, _s: END, lambda _, s: [s], logical.Hold)
drawn(
    Logical,
    lambda c, s: draw.indexing(c, s.rank),
    lambda a, s: given(len(a.steps) == s.rank, Logical(s.element, len(a.offset))),
    logical.Reindex,
)
drawn(
    Logical,
    lambda c, s: Merging(_along(c, s), c.pick("inner", (2, 4, 3, 8, 16))),
    lambda a, s: given(a.dim < s.rank, _plain(s, more=1)),
    logical.Merge,
)
drawn(Logical, _seam, lambda a, s: given(a.dim < s.rank, _plain(s), _plain(s)), logical.Concat)
drawn(Logical, lambda c, s: draw.operation(c, s.element, 1), _operands(1), logical.Unary)
drawn(Logical, lambda c, s: draw.operation(c, s.element, 2), _operands(2), logical.Binary)
drawn(Logical, lambda c, s: draw.operation(c, s.element, 3), _operands(3), logical.Ternary)
drawn(Logical, lambda _c, _s: None, lambda _, s: [_plain(s, I1), s, s], logical.Select)
drawn(Logical, _product, _factors, logical.Contract)
drawn(
    Logical,
    _reduction,
    lambda a, s: given(a.operation.result == s.element, _plain(s, more=1), _plain(s), _plain(s, I1, 1)),
    logical.Reduce,
)
drawn(Logical, _slot, lambda _, s: [s, s], logical.Carried, logical.Final, logical.Chosen)
drawn(type(None), _destination, _stored, logical.Write)
drawn(type(None), _cover, _stored, logical.Pieces)
drawn(type(None), _tiles, _stored, dialect.Tiles)
