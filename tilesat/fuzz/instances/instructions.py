"""How to draw requests for registers, and the machine terms that rules usually match."""

from collections.abc import Sequence

from tilesat.fuzz.instances import attributes as draw
from tilesat.fuzz.instances.choices import Choices, Logical, Sort, fit
from tilesat.fuzz.instances.constructors import drawn, given, rank_of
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
    integer,
    tile_type,
)
from tilesat.rewrites.algebra.limits import Predicate
from tilesat.rewrites.algebra.routes import Move
from tilesat.rewrites.algebra.symbols import Counter
from tilesat.rewrites.algebra.windows import Window, full_lanes
from tilesat.rewrites.terms import logical, machine
from tilesat.rewrites.terms.logical import Operation
from tilesat.rewrites.terms.machine import Cut, Filled, Indexed, Instruction, Transfer, Typed

_OUTER = {
    F32: {"f": F32, "bf": BF16},
    F64: {"f": F64},
    I32: dict.fromkeys(("s", "u", "su", "us"), I8),
    I64: {"s": I16},
}


def register_sort(c: Choices) -> VectorType:
    element = c.pick("element", draw.ELEMENTS)
    if c.target.has("sme") and c.chance("tile", 3):
        return VectorType((Dim(4 if element == I1 else full_lanes(element), True),) * 2, element)
    return VectorType((draw.lanes(c, element),), element)


def _viewed(window: Window, type_: VectorType) -> Sequence[Sort]:
    fits = window.type == type_ if window.rows is None else (window.side,) * 2 == type_.dims
    return given(fits, Logical(window.element, len(window.origin)))


def _line(type_: VectorType) -> Dim:
    fit(type_.rank == 1)
    return type_.dims[0]


def _full(element: ScalarType, scalable: bool = True) -> VectorType:
    return VectorType((Dim(full_lanes(element), scalable),), element)


def _resized(type_: VectorType, size: int, scalable: bool) -> VectorType:
    fit(size)
    return VectorType((Dim(size, scalable),), type_.element)


def _move(c: Choices, type_: VectorType) -> Move:
    size, scalable = _line(type_)
    if not scalable:
        source = max(1, c.pick("input lanes", (size, size, 2 * size, 4 * size, size // 2)))
        kind = c.pick("fixed shuffle", ("dup", "permute", "dup"))
        lanes = tuple(c.pick(f"lane{n * (kind != 'dup')}", range(2 * source)) for n in range(size))
        return Move(kind, type_, lanes=lanes, source=source)
    permutes = ("zip", "zip", "uzp", "trn") * 2 if type_ == _full(type_.element) else ()
    kind = c.pick(f"shuffle {c.scope}", (*permutes, "half", "interleave", "concat", "deinterleave"))
    if kind not in ("zip", "uzp", "trn"):
        return Move(kind, type_, half=int(kind in ("half", "deinterleave") and c.chance("half")))
    fit(size > 1)
    grain = 1 << c.pick(f"grain {c.scope}", range(size.bit_length() - 1))
    return Move(kind, type_, grain, int(c.chance(f"half {c.scope}")))


def _moved(move: Move, type_: VectorType) -> Sequence[Sort]:
    size, scalable = _line(type_)
    scaled = {"interleave": size // 2, "concat": size // 2, "half": 2 * size, "deinterleave": 2 * size}
    source = _resized(type_, scaled.get(move.kind, size) if scalable else move.source, scalable)
    return given(move.type == type_, source, source)


def _typed(operands: int) -> None:
    def attribute(c: Choices, type_: VectorType) -> Typed:
        if operands == 3 and not c.chance("fma", 3):
            name = c.pick("three", ("multiply.add", "multiply.sub", "arith.select"))
            fit(type_.element != I1)
            return Typed(Operation(name, type_.element, type_.element), _line(type_))
        return Typed(draw.operation(c, type_.element, operands), _line(type_))

    def children(typed: Typed, type_: VectorType) -> Sequence[Sort]:
        operation, source = typed.operation, type_.of(typed.operation.operand)
        first = type_.of(I1) if operation.name == "arith.select" else source
        return given(type_ == VectorType((typed.lanes,), operation.result), first, *[source] * (operands - 1))

    drawn(VectorType, attribute, children, (machine.Op1, machine.Op2, machine.Op3)[operands - 1])


def _transfer(c: Choices, type_: VectorType, repeats: bool = True) -> Transfer:
    quad = repeats and type_ == _full(type_.element) and c.chance("repeats", 4)
    return Transfer(type_, draw.address(c, type_.element, (None, 1)), _line(type_).size * quad)


def _cut(c: Choices, lanes: VectorType, side: int, own: bool) -> Cut:
    fit(lanes == _full(lanes.element) and tile_type(lanes.element).is_tile)
    tile = tile_type(lanes.element if side == lanes.dims[0].size else integer(128 // side))
    turns = tile.dims[0] if own or not c.chance("short loop", 4) else Dim(1, True)
    at, batch = (
        Linear.of(Counter(turns)),
        min(side, 4) if turns == tile.dims[0] and c.chance("batched", 4) else 1,
    )
    if not own and c.chance("constant slice", 4):
        at, batch = Linear(c.pick("slice", range(side))), 1
    c.counters += [Counter(turns)] * bool(at.terms)
    return Cut(tile, lanes, c.chance("vertical"), at, batch)


def _slice(c: Choices, lanes: VectorType) -> Cut:
    return _cut(c, lanes, max(1, _line(lanes).size >> c.pick("group", (0, 0, 0, 1, 2))), own=False)


def _of_tile(c: Choices, tile: VectorType, own: bool = True) -> Cut:
    fit(tile.is_tile)
    grouped = tile.element in (I16, I32, I64) and c.chance("grouped", 4)
    return _cut(c, _full(I8 if grouped else tile.element), tile.dims[0].size, own)


def _instruction(kind: str) -> None:
    def attribute(c: Choices, type_: VectorType) -> Instruction:
        return Instruction(
            ("bf" if type_.element == F32 else c.pick("signs", ("s", "u", "us"))) + kind, type_
        )

    def children(instruction: Instruction, type_: VectorType) -> Sequence[Sort]:
        scalable = _line(type_).scalable
        narrow = _full(BF16 if type_.element == F32 else I8, scalable)
        fits = instruction.type == type_ and type_ in (_full(I32, scalable), _full(F32, scalable))
        return given(fits, narrow, narrow, type_)

    drawn(VectorType, attribute, children, machine.Mmla if kind == "mmla" else machine.Dot)


def _outer_product(c: Choices, tile: VectorType) -> Instruction:
    fit(tile.is_tile and tile.element in _OUTER)
    return Instruction(f"{c.pick('signs', list(_OUTER[tile.element]))}mop{c.pick('direction', 'as')}", tile)


def _outer_operands(instruction: Instruction, tile: VectorType) -> Sequence[Sort]:
    fit(instruction.type == tile)
    operand = _full(_OUTER[tile.element].get(instruction.mnemonic[:-4], F16))
    return operand, operand, tile, operand.of(I1), operand.of(I1)


drawn(VectorType, lambda c, t: draw.window(c, rank_of(c), t), _viewed, logical.View)
drawn(
    VectorType,
    lambda c, t: Predicate(_line(t), draw.lane_limits(c, _line(t))),
    lambda a, t: given(t == VectorType((a.lanes,), I1)),
    logical.Lanes,
    machine.Below,
)
drawn(
    VectorType,
    lambda c, t: Indexed(t, draw.form(c, "count") + 2),
    lambda a, t: given(a.type == t == VectorType((_line(t),), I1)),
    machine.While,
)
drawn(
    VectorType,
    lambda c, t: Filled(t, draw.scalar(c, t.element)),
    lambda a, t: given(a.type == t and _line(t)),
    machine.Fill,
)
drawn(
    VectorType,
    lambda c, t: Indexed(t, Linear(c.pick("lane", range(_line(t).size)))),
    lambda a, t: given(a.type == t, t),
    machine.Pick,
)
drawn(VectorType, _move, _moved, machine.Shuffle)
drawn(VectorType, _transfer, lambda a, t: given(a.type == t, t.of(I1)), machine.Load)
drawn(
    type(None),
    lambda c, _: _transfer(c, register_sort(c), False),
    lambda a, _: [a.type, a.type.of(I1)],
    machine.Store,
)
drawn(type(None), lambda _c, _s: None, lambda _a, _s: [None, None], machine.Both)
drawn(VectorType, lambda _, t: t, lambda a, t: given(a == t and t.is_tile), machine.Zero)
drawn(VectorType, _slice, lambda a, t: given(a.lanes == t, a.tile), machine.Slice)
drawn(VectorType, _of_tile, lambda a, t: given(a.tile == t, a.lanes), machine.Slices)
drawn(
    VectorType,
    lambda c, t: _of_tile(c, t, own=False),
    lambda a, t: given(a.tile == t, a.lanes, t),
    machine.WithSlice,
)
drawn(VectorType, _outer_product, _outer_operands, machine.Mopa)
for count in (1, 2, 3):
    _typed(count)
_instruction("mmla")
_instruction("dot")
