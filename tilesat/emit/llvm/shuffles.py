"""The ops that move lanes and rows."""

from collections.abc import Iterable

from tilesat.emit.llvm.integers import intrinsic
from tilesat.emit.llvm.lanes import Lanes, is_awkward, lane_count
from tilesat.emit.llvm.syntax import is_split, lanes_of, spell
from tilesat.emit.llvm.writer import Translator, Writer
from tilesat.emit.modes import is_streaming
from tilesat.ir.core import Op
from tilesat.ir.types import F64, Dim, VectorType, register_type


def _shuffled(w: Writer, type_: VectorType, first: str, second: str, picks: Iterable[int]) -> str:
    lanes = [f"i32 {'poison' if pick < 0 else pick}" for pick in picks]
    mask = f"<{len(lanes)} x i32> <{', '.join(lanes)}>"
    return w.let(f"shufflevector {spell(type_)} {first}, {spell(type_)} {second}, {mask}")


def _by_halves(w: Writer, op: Op) -> str | None:
    """Moves halves of registers as 64-bit lanes. LLVM then finds ZIP1, not a copy and an insertion."""
    type_, picks = op.result.vector, op.attrs["mask"]
    half = len(picks) // 2
    if (
        is_streaming(w.function)
        or type_.element.bits * half != 64
        or any(x.type != type_ for x in op.operands)
    ):
        return None
    halves = [picks[0] // half, picks[half] // half]
    if -1 in picks or list(picks) != [start * half + lane for start in halves for lane in range(half)]:
        return None
    if halves[0] == halves[1]:
        return None  # A duplicated lane folds into the multiply that uses it.
    wide = VectorType((Dim(2),), F64)
    first, second = (w.let(f"bitcast {w.typed(x)} to {spell(wide)}") for x in op.operands)
    moved = f"{spell(wide)} {_shuffled(w, wide, first, second, halves)}"
    # The fence is no instruction. It keeps LLVM from folding the casts away again.
    return w.let(
        f"bitcast {spell(wide)} {w.intrinsic(spell(wide), 'arithmetic.fence', moved)} to {spell(type_)}"
    )


def _shuffle(w: Writer, op: Op) -> str:
    sizes = [lanes_of(x.vector).size for x in op.operands]
    longest = op.operands[sizes.index(max(sizes))].vector
    first, second = (
        w.name(x)
        if size == max(sizes)
        else _shuffled(w, x.vector, w.name(x), "poison", [*range(size), *[-1] * (max(sizes) - size)])
        for x, size in zip(op.operands, sizes, strict=True)
    )
    picks = [pick if pick < sizes[0] else pick - sizes[0] + max(sizes) for pick in op.attrs["mask"]]
    return _shuffled(w, longest, first, second, picks)


def _position(w: Writer, op: Op, vector: VectorType) -> tuple[str, str | None]:
    """The row, as LLVM's list of indices, and the lane if one is named."""
    static, dynamic = op.attrs["static_position"], iter(op.many("dynamic_position"))
    rows = static[: max(vector.rank - 1, 0)]
    if None in rows or -1 in rows:
        raise op.error("takes only constant row numbers at this level")
    lane = None
    if len(static) == vector.rank:
        last = static[-1] if static else 0
        lane = w.name(next(dynamic)) if last is None else str(last)
    return ", ".join(map(str, rows)), lane


def _extract(w: Writer, op: Op) -> str:
    vector, name = op.operands[0].vector, w.name(op.operands[0])
    (rows, lane), row = _position(w, op, vector), VectorType(vector.dims[-1:], vector.element)
    if rows:
        name = w.let(f"extractvalue {spell(vector)} {name}, {rows}")
    if lane is None:
        return name
    if is_awkward(row):
        return Lanes(w, row, "lanes", name).get(lane)
    return w.let(f"extractelement {spell(row)} {name}, i64 {lane}")


def _insert(w: Writer, op: Op) -> str:
    vector, whole = op.result.vector, w.name(op.operands[1])
    (rows, lane), row = _position(w, op, vector), VectorType(vector.dims[-1:], vector.element)
    part, name = spell(op.operands[0].type), w.name(op.operands[0])
    if lane is not None:
        old = w.let(f"extractvalue {spell(vector)} {whole}, {rows}") if rows else whole
        if is_awkward(row):
            (lanes := Lanes(w, row, "lanes", old)).set(lane, name)
            part, name = spell(row), lanes.whole()
        else:
            name = w.for_lanes(row, row.element, name)
            part, name = spell(row), w.let(f"insertelement {spell(row)} {old}, {part} {name}, i64 {lane}")
    return w.let(f"insertvalue {spell(vector)} {whole}, {part} {name}, {rows}") if rows else name


def _flatten(w: Writer, op: Op) -> str:
    source, type_, name = op.operands[0].vector, op.result.vector, w.name(op.operands[0])
    if source.rank != 2 or source.scalable or type_.rank != 1:
        raise op.error("only flattens a fixed 2-D vector at this level")
    flat = "poison"
    for index in range(source.dims[0].size):
        row = f"{spell(source.row)} {w.let(f'extractvalue {spell(source)} {name}, {index}')}"
        flat = w.intrinsic(
            spell(type_), "vector.insert", f"{spell(type_)} {flat}", row, f"i64 {index * source.dims[1].size}"
        )
    return flat


def _interleave(w: Writer, op: Op) -> str | None:
    type_ = op.operands[0].vector
    if not is_awkward(type_):
        return intrinsic("vector.interleave2")(w, op)
    halves = [Lanes(w, type_, f"operand {i}", w.name(x)) for i, x in enumerate(op.operands)]
    both = Lanes(w, op.result.vector, "result 0")
    with w.repeat(lane_count(w, type_)) as lane:
        for parity, half in enumerate(halves):
            both.set(_paired(w, lane, parity), half.get(lane))
    return both.whole()


def _paired(w: Writer, lane: str, parity: int) -> str:
    return w.let(f"add i64 {w.let(f'shl i64 {lane}, 1')}, {parity}")


def _deinterleave(w: Writer, op: Op) -> None:
    source, type_ = op.operands[0], op.result.vector
    if not is_awkward(type_):
        pair = f"{{{spell(type_)}, {spell(type_)}}}"
        packed = w.intrinsic(pair, "vector.deinterleave2", w.typed(source))
        w.bind(op.results, [w.let(f"extractvalue {pair} {packed}, {parity}") for parity in range(2)])
        return
    both = Lanes(w, source.vector, "operand 0", w.name(source))
    halves = [Lanes(w, type_, f"result {parity}") for parity in range(2)]
    with w.repeat(lane_count(w, type_)) as lane:
        for parity, half in enumerate(halves):
            half.set(lane, both.get(_paired(w, lane, parity)))
    w.bind(op.results, [half.whole() for half in halves])


def _subvector(w: Writer, op: Op) -> str:
    """Extracts or inserts. Of fixed parts, LLVM is sure to move only 128 bits."""
    inserts, whole, position = len(op.operands) == 2, op.operands[-1], op.attrs["pos"]
    part = (op.operands[0] if inserts else op.result).vector
    if part.scalable or (
        part.dims[0].size * part.element.bits == 128
        and whole.type == register_type(part.element)
        and not is_split(whole.type)
    ):
        arguments = [*map(w.typed, op.operands[::-1]), f"i64 {position * 2 if is_split(part) else position}"]
        return w.intrinsic(
            spell(op.result.type), "vector.insert" if inserts else "vector.extract", *arguments
        )
    outer = Lanes(w, whole.vector, "operand 0", w.name(whole))
    inner = Lanes(w, part, "operand 1", w.name(op.operands[0]) if inserts else None)
    with w.repeat(lane_count(w, part)) as lane:
        place = w.let(f"add i64 {lane}, {position}")
        if inserts:
            outer.set(place, inner.get(lane))
        else:
            inner.set(lane, outer.get(place))
    return (outer if inserts else inner).whole()


SHUFFLES: dict[str, Translator] = {
    "vector.shuffle": lambda w, op: _by_halves(w, op) or _shuffle(w, op),
    "vector.interleave": _interleave,
    "vector.deinterleave": _deinterleave,
    "vector.scalable.extract": _subvector,
    "vector.scalable.insert": _subvector,
    "vector.extract": _extract,
    "vector.insert": _insert,
    "vector.shape_cast": _flatten,
}
