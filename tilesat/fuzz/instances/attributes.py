"""Draws indices, windows, limits, accesses and operations. Most are shaped as instructions' are."""

from tilesat.fuzz.instances.choices import Choices, fit
from tilesat.ir.core import Value
from tilesat.ir.linear import VSCALE, ZERO, Linear
from tilesat.ir.numbers import to_bits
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
    MemRefType,
    ScalarType,
    Strided,
    VectorType,
)
from tilesat.rewrites.algebra.access import Access, Address
from tilesat.rewrites.algebra.limits import NOWHERE, Limit, Limits
from tilesat.rewrites.algebra.symbols import Clamped, Counter, Hazard, Place, Point
from tilesat.rewrites.algebra.windows import Indexing, Layout, Step, Window, full_lanes, run, times, unit
from tilesat.rewrites.terms.logical import Operation, Scalar

INTEGERS, FLOATS = (I8, I16, I32, I64), (F16, BF16, F32, F64)
ELEMENTS = (I32, F32, I8, I32, F32, I16, I64, F16, BF16, F64, I32, F32, INDEX, I1)
FOLDS = {
    False: "addi muli andi ori xori maxsi minsi maxui minui addi addi addi".split(),
    True: "addf mulf maximumf minimumf maxnumf minnumf addf addf".split(),
}
PARTIAL = "shli shrsi shrui divsi divui remsi remui ceildivsi ceildivui floordivsi".split()
START, END = Point(1, Place()), Point(2, Place())


class _AllMemory(frozenset[Value]):
    def __contains__(self, _: object) -> bool:
        return True


_OVERWRITING = Hazard(_AllMemory(), (None,))


def dim(c: Choices, label: str, sizes: tuple[int, ...] = (4, 2, 8, 1, 3, 16, 4, 8, 6)) -> Dim:
    return Dim(c.pick(label, sizes), c.target.scalable and c.chance(f"{label} scalable"))


def extents(c: Choices, rank: int) -> tuple[Dim, ...]:
    return tuple(dim(c, f"extent{rank - d}", *([(2, 1, 3)] if rank - d > 2 else [])) for d in range(rank))


def lanes(c: Choices, element: ScalarType) -> Dim:
    full = c.pick("predicate", (4, 2, 8, 16)) if element == I1 else full_lanes(element)
    size = max(1, c.pick("lanes", (full, full, full, full, full, full // 2, 2 * full, 1, full // 4)))
    return Dim(size, c.target.scalable and not c.chance("fixed", 4))


def form(c: Choices, label: str, side: int = 4) -> Linear:
    """An index. Its slice numbers tend to span `side` elements of each segment."""
    at = Linear(c.pick(f"{label} constant", (0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 8, -1)))
    if c.target.scalable:
        at += Linear.of(
            VSCALE, c.pick(f"{label} vscale", (0, 0, 0, 0, 0, 0, 0, side, side, 2 * side, 3 * side, 1))
        )
    kind = c.pick(f"{label} symbol", ("", "", "", "", "", "", "value", "counter", "counter", "clamped"))
    if c.counters and c.chance(f"{label} follows"):
        return at + Linear.of(c.counters[-1])
    if not kind:
        return at
    value = c.value(c.pick(f"{label} name", "ij"), INDEX)
    span = Dim(
        c.pick("span", (side, side, side, 2, 4, 3, 16)), c.target.scalable and not c.chance("fixed span", 4)
    )
    counter = Counter(span, hazard=_OVERWRITING if "origin" in label and c.chance("overwrites", 3) else None)
    clamped = Clamped(Linear.of(value), Linear.extent(span) - 1, value.serial)
    symbol = {"value": value, "counter": counter, "clamped": clamped}[kind]
    return at + Linear.of(symbol, c.pick(f"{label} factor", (1, 1, 1, 1, 2, 4, -1)))  # type: ignore[arg-type]


def _wild(c: Choices, label: str, rank: int) -> Step:
    return tuple(c.pick(f"{label} move{d}", (0, 1, 0, 2, 3, -1, 4)) for d in range(rank))


def layout(c: Choices, rank: int, count: Dim, label: str = "") -> Layout:
    """Each bit goes on along the last one's dimension, or turns to another, or repeats."""
    reach = [c.pick(f"{label}stride", (1, 1, 1, 1, 1, 1, 2))] * rank
    along: int | None = rank - 1 if rank else None
    steps, turns = [], c.pick(f"{label}turns", (0, 0, 1, 1, 2))
    total = count.size.bit_length() - (not count.scalable)
    corners = [c.pick(f"{label}corner{turn}", range(total + 1)) for turn in range(turns)]
    sizes = extents(c, rank) if c.chance(f"{label}row-major", 3) else None
    for bit in range(total):
        if sizes and along and reach[along] >= sizes[along].size:
            along -= 1
        elif bit in corners and not sizes:
            along = c.pick(f"{label}along{corners.index(bit)}", [*range(rank), None])
        steps.append((0,) * rank if along is None else unit(rank, along, reach[along]))
        if along is not None:
            reach[along] *= 2
    if steps and c.chance(f"{label}wild", 12):
        steps[c.pick(f"{label}wild bit", range(total))] = _wild(c, label, rank)
    return Layout(tuple(steps[:-1]), steps[-1]) if count.scalable else Layout(tuple(steps))


def tile(c: Choices, rank: int, side: int, group: int = 0) -> Layout:
    fit(rank)
    down, across = (c.pick(label, range(rank)) for label in ("down", "across"))
    if rank > 1 and not c.chance("any square", 5):
        down, across = c.pick("upright", ((rank - 2, rank - 1), (rank - 1, rank - 2)))
    inner = rank - 1
    rows, columns = (unit(rank, d, 1 << group if d == inner else 1) for d in (down, across))
    repeats = c.pick("repeated", ("", "", "", "", "", "", "rows", "columns"))
    rows, columns = times(rows, repeats != "rows"), times(columns, repeats != "columns")
    return Layout(run(unit(rank, inner), 1 << group) + run(columns, side), times(columns, side), rows)


def window(c: Choices, rank: int, type_: VectorType) -> Window:
    element, group, side = type_.element, 0, type_.dims[-1].size
    if type_.rank == 2 and element in INTEGERS[1:] and c.chance("grouped", 6):
        element = c.pick("grain", INTEGERS[: INTEGERS.index(element)])
        group = (type_.element.bits // element.bits).bit_length() - 1
    steps = tile(c, rank, side, group) if type_.rank == 2 else layout(c, rank, type_.dims[0])
    origin = tuple(
        ZERO if c.chance("at zero", 3) else form(c, f"origin{rank - d}", side) for d in range(rank)
    )
    return Window(element, origin, *steps, group)


def _bound(c: Choices, label: str) -> Linear:
    if c.chance(f"{label} unknown", 3):
        return Linear.of(c.value(c.pick(f"{label} name", "nm"), INDEX))
    return form(c, label) + c.pick(f"{label} size", (3, 0, 1, 2, 4, 8, 70))


def limits(c: Choices, rank: int, within: tuple[Dim, ...] | None = None) -> Limits:
    found: list[Limit] = []
    for n in range(c.pick("limits", (0, 1, 1, 2, 0, 1, 2, 3))):
        kind = c.pick(
            f"limit{n}",
            ("below", "below", "below", "below", "above", "slice", "wild", "wild", "flag", "none"),
        )
        along = c.pick(f"limit{n} dim", range(rank)) if rank else 0
        if kind == "slice":
            at = form(c, f"limit{n}")
            found += [Limit(unit(rank, along, -1), at * -1 + 1), Limit(unit(rank, along), at + 1)]
        elif kind == "none":
            return NOWHERE
        else:
            weights = {"below": unit(rank, along), "above": unit(rank, along, -1), "flag": (0,) * rank}
            bound = _bound(c, f"limit{n}") * (-1 if kind == "above" else 1)
            found.append(Limit(weights.get(kind) or _wild(c, f"limit{n}", rank), bound))
    return Limits.of(found if within is None else (*found, *Limits.shape(within).items))


def lane_limits(c: Choices, count: Dim) -> Limits:
    """Limits on the bits and the segment of a lane's number."""
    size, found = count.size.bit_length() - (not count.scalable), []
    for n in range(c.pick("limits", (0, 1, 1, 2, 3))):
        skipped, sign = c.pick(f"skipped{n}", (0, 0, 1, size)), c.pick(f"sign{n}", (1, 1, 1, -1))
        weights = tuple(sign * (1 << bit) >> skipped if bit >= skipped else 0 for bit in range(size))
        weights = _wild(c, f"limit{n}", size) if c.chance(f"wild{n}", 4) else weights
        found.append(Limit(weights, Linear(c.pick(f"room{n}", (3, 0, 1, 6))) - form(c, f"limit{n}")))
    return Limits.of(found)


def address(c: Choices, element: ScalarType, strides: tuple[int | None, ...]) -> Address:
    fit(element != I1)
    memref = c.value(f"memory_{c.scope}", MemRefType((None,) * len(strides), element, Strided(strides)))
    return Address(memref, tuple(form(c, f"index{d}") for d in range(len(strides))), START)


def access(c: Choices, element: ScalarType, rank: int) -> Access:
    sizes, strides = extents(c, rank), list[int | None]()
    span: int | None = c.pick("inner stride", (1, 1, 1, 1, 1, 2, 2, None))
    for extent in reversed(sizes):
        strides.insert(0, span)
        packed = span and not extent.scalable and c.chance(f"packed{len(strides)}")
        span = span * extent.size if span and packed else c.pick("pitch", (None, 1000 * (span or 100)))
    outer = c.chance("outer dimension", 4)
    start = address(c, element, (None,) * outer + tuple(strides))
    return Access(start, tuple(range(outer, outer + rank)), tuple(strides), sizes, not c.chance("unboxed", 3))


def indexing(c: Choices, rank: int) -> Indexing:
    kind = c.pick("map", ("identity", "picking", "picking", "picking", "broadcast", "shift", "wild"))
    source = (
        rank if kind in ("identity", "shift") else max(0, min(4, rank + c.pick("rank change", (0, -1, 1))))
    )
    picks: list[int | None] = [*range(rank), None, None]
    if kind != "identity" and kind != "shift":
        picks = [
            picks.pop(c.pick(f"pick{d}", range(len(picks) - 2 * (kind == "picking")) or [0]))
            for d in range(source)
        ]
    shifts = kind in ("shift", "wild") or c.chance("shifts", 4)
    offset = tuple(form(c, f"offset{d}") if shifts else ZERO for d in range(source))
    if kind == "wild":
        return Indexing(tuple(_wild(c, f"step{d}", source) for d in range(rank)), offset)
    return Indexing.picking(rank, picks[:source], offset)


def scalar(c: Choices, element: ScalarType) -> Scalar:
    top = 1 << element.bits - 1
    numbers = (
        (0.0, 1.0, -0.0, 2.0, -1.0, 0.5, 4.0)
        if element.is_float
        else (0, 1, -1, 2, 4, 3, 8, 255, top, top - 1)
    )
    number = c.pick("number", (0, None, *numbers))
    return Scalar(
        element, c.value(f"scalar_{c.scope}", element) if number is None else to_bits(number, element)
    )


def _unary(c: Choices, element: ScalarType) -> Operation:
    family = FLOATS if element.is_float else INTEGERS
    narrower = [x for x in family if x.bits < element.bits]
    kind = c.pick("unary", ("extend", "extend", "extend", "extend", "same", "same", "truncate", "convert"))
    if kind == "extend" and narrower:
        name = "extf" if element.is_float else c.pick(f"sign {c.scope}", ("extsi", "extui"))
        odd = [] if element.is_float else [I1]
        return Operation(f"arith.{name}", c.pick("source", [narrower[0], *narrower * 2, *odd]), element)
    if kind == "truncate" and (wider := [x for x in family if x.bits > element.bits]):
        return Operation(
            "arith.truncf" if element.is_float else "arith.trunci", c.pick("source", wider), element
        )
    if kind == "convert" and element.is_float:
        return Operation(
            c.pick("conversion", ("arith.sitofp", "arith.uitofp")), c.pick("source", INTEGERS), element
        )
    floats = "arith.negf math.absf arith.negf math.sqrt math.floor math.ceil math.trunc math.roundeven"
    fit(element != I1)
    names = floats if element.is_float else "math.absi math.ctpop math.ctlz math.cttz"
    return Operation(c.pick("function", names.split()), element, element)


def operation(c: Choices, element: ScalarType, operands: int) -> Operation:
    if operands == 1:
        return _unary(c, element)
    if operands == 3:
        fit(element.is_float)
        return Operation("vector.fma", element, element)
    if element == I1 and c.chance("compares", 3):
        source = c.pick("compared", ELEMENTS[:-1])
        predicates = (
            "oeq one olt ole ogt oge ult une uno"
            if source.is_float
            else "eq ne slt sle sgt sge ult ule ugt uge"
        )
        return Operation(
            f"arith.cmp{'f' if source.is_float else 'i'}", source, I1, c.pick("test", predicates.split())
        )
    usual = ["addf", "mulf", "subf"] if element.is_float else ["addi", "muli", "subi"]
    names = usual * 4 + FOLDS[element.is_float] + (["divf"] if element.is_float else PARTIAL)
    name = c.pick(
        c.pick("operator", ("shared operator", f"operator {c.scope}")),
        "andi ori xori".split() if element == I1 else names,
    )
    return Operation(f"arith.{name}", element, element, relaxed=element.is_float and c.chance("relaxed"))
