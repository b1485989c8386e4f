"""Constants, and the ops that move lanes or combine them."""

from collections.abc import Iterable

from tilesat.emit.llvm.floats import FLOATS, IN_LIBM
from tilesat.emit.llvm.integers import INTEGERS, conversion, intrinsic
from tilesat.emit.llvm.lanes import Lanes, by_lanes, lane_count, on_scalars
from tilesat.emit.llvm.syntax import is_split, lanes_of, literal, row_of, spell
from tilesat.emit.llvm.writer import Translator, Writer
from tilesat.emit.modes import is_streaming
from tilesat.ir.attributes import Constant
from tilesat.ir.core import Op, Value
from tilesat.ir.types import I32, Dim, ScalarType, VectorType, integer


def _elementwise(whole: Translator) -> Translator:
    def translate(w: Writer, op: Op) -> str | None:
        type_ = op.result.type
        if not isinstance(type_, VectorType) or (
            op.name == "arith.select" and isinstance(op.operands[0].type, ScalarType)
        ):
            return whole(w, op)
        if type_.rank > 1:
            raise op.error("takes only 1-D vectors at this level")
        too_wide = op.name.endswith("i_extended") and type_.scalable and type_.element.bits == 64
        awkward = lanes_of(type_) == Dim(1, True) or any(is_split(x.type) for x in (*op.operands, op.result))
        return (by_lanes if op.name in IN_LIBM or too_wide or awkward else whole)(w, op)

    return translate


def _splat(w: Writer, type_: VectorType, scalar: str) -> str:
    if is_split(type_):
        lanes = Lanes(w, type_, "splat")
        with w.repeat(lane_count(w, type_)) as lane:
            lanes.set(lane, scalar)
        return lanes.whole()
    first = w.let(f"insertelement {spell(type_)} poison, {spell(type_.element)} {scalar}, i64 0")
    return w.let(
        f"shufflevector {spell(type_)} {first}, {spell(type_)} poison, {spell(type_.of(I32))} zeroinitializer"
    )


def _constant(w: Writer, op: Op) -> str:
    constant, type_ = op.attrs["value"], op.result.type
    spell(type_)
    if isinstance(type_, VectorType) and is_split(type_) and any(constant.bits):
        return _splat(w, type_, literal(Constant(type_.element, constant.bits)))
    return literal(constant)


def _broadcast(w: Writer, op: Op) -> str:
    if not isinstance(op.operands[0].type, ScalarType) or op.result.vector.rank > 1:
        raise op.error("takes only a scalar to a 1-D vector at this level")
    return _splat(w, op.result.vector, w.name(op.operands[0]))


def _step(w: Writer, type_: VectorType) -> str:
    if type_.scalable:
        return w.intrinsic(spell(type_), "stepvector")
    return literal(Constant(type_, tuple(range(lanes_of(type_).size))))


def _create_mask(w: Writer, op: Op) -> str:
    type_ = op.result.vector
    if type_.rank > 1:
        raise op.error("makes only 1-D masks at this level")
    lanes = lanes_of(type_).size
    numbers = type_.of(
        I32 if type_.scalable or lanes > 128 else integer(8 if lanes > 8 else 16 if lanes > 4 else 32)
    )
    bound = w.intrinsic("i64", "smax", w.typed(op.operands[0]), "i64 0")
    bound = w.intrinsic("i64", "smin", f"i64 {bound}", f"i64 {lane_count(w, type_)}")
    bounds = _splat(w, numbers, w.let(f"trunc i64 {bound} to {spell(numbers.element)}"))
    return w.let(f"icmp ult {spell(numbers)} {_step(w, numbers)}, {bounds}")


def _shuffled(w: Writer, type_: VectorType, first: str, second: str, picks: Iterable[int]) -> str:
    lanes = [f"i32 {'poison' if pick < 0 else pick}" for pick in picks]
    return w.let(
        f"shufflevector {spell(type_)} {first}, {spell(type_)} {second}, <{len(lanes)} x i32> <{', '.join(lanes)}>"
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


def _deinterleave(w: Writer, op: Op) -> None:
    pair = f"{{{spell(op.result.type)}, {spell(op.result.type)}}}"
    halves = w.intrinsic(pair, "vector.deinterleave2", w.typed(op.operands[0]))
    w.bind(op.results, [w.let(f"extractvalue {pair} {halves}, {half}") for half in range(2)])


def _subvector(name: str) -> Translator:
    def translate(w: Writer, op: Op) -> str:
        position = op.attrs["pos"] * (2 if is_split(op.operands[-1].type) else 1)
        return w.intrinsic(spell(op.result.type), name, *map(w.typed, op.operands[::-1]), f"i64 {position}")

    return translate


def _position(w: Writer, op: Op, vector: VectorType) -> tuple[str, str | None]:
    """The row, as LLVM's list of indices, and the lane if one is named."""
    static, dynamic = op.attrs["static_position"], iter(op.many("dynamic_position"))
    rows = static[: max(vector.rank - 1, 0)]
    if None in rows:
        raise op.error("takes only constant row numbers at this level")
    lane = (
        None
        if len(static) < vector.rank
        else "0"
        if not static
        else w.name(next(dynamic))
        if static[-1] is None
        else str(static[-1])
    )
    return ", ".join(map(str, rows)), lane


def _extract(w: Writer, op: Op) -> str:
    vector, name = op.operands[0].vector, w.name(op.operands[0])
    (rows, lane), row = _position(w, op, vector), VectorType(vector.dims[-1:], vector.element)
    if rows:
        name = w.let(f"extractvalue {spell(vector)} {name}, {rows}")
    if lane is None:
        return name
    if _is_awkward(row):
        return Lanes(w, row, "lanes", name).get(lane)
    return w.let(f"extractelement {spell(row)} {name}, i64 {lane}")


def _is_awkward(type_: VectorType) -> bool:
    return is_split(type_) or lanes_of(type_) == Dim(1, True)


def _insert(w: Writer, op: Op) -> str:
    vector, whole = op.result.vector, w.name(op.operands[1])
    (rows, lane), row = _position(w, op, vector), VectorType(vector.dims[-1:], vector.element)
    part, name = spell(op.operands[0].type), w.name(op.operands[0])
    if lane is not None:
        old = w.let(f"extractvalue {spell(vector)} {whole}, {rows}") if rows else whole
        if _is_awkward(row):
            (lanes := Lanes(w, row, "lanes", old)).set(lane, name)
            part, name = spell(row), lanes.whole()
        else:
            part, name = spell(row), w.let(f"insertelement {spell(row)} {old}, {part} {name}, i64 {lane}")
    return w.let(f"insertvalue {spell(vector)} {whole}, {part} {name}, {rows}") if rows else name


def _flatten(w: Writer, op: Op) -> str:
    source, type_, name = op.operands[0].vector, op.result.vector, w.name(op.operands[0])
    if source.rank != 2 or source.scalable or type_.rank != 1:
        raise op.error("only flattens a fixed 2-D vector at this level")
    flat = "poison"
    for index in range(source.dims[0].size):
        row = f"{spell(row_of(source))} {w.let(f'extractvalue {spell(source)} {name}, {index}')}"
        flat = w.intrinsic(
            spell(type_), "vector.insert", f"{spell(type_)} {flat}", row, f"i64 {index * source.dims[1].size}"
        )
    return flat


_REDUCTIONS = {
    **{kind: (f"arith.{kind}i", kind) for kind in ("add", "mul", "and", "or", "xor")},
    **{f"{name}{sign}i": (f"arith.{name}{sign}i", sign + name) for name in ("min", "max") for sign in "su"},
    **{f"{name}numf": (f"arith.{name}numf", f"f{name}") for name in ("min", "max")},
    **{f"{name}f": (f"arith.{name}f", f"f{name}") for name in ("minimum", "maximum")},
    **{f"f{kind}": (f"arith.{kind}f", f"f{kind}") for kind in ("add", "mul")},
}


def _reduction(w: Writer, op: Op) -> str:
    vector, start, kind = op.operands[0], op.maybe("acc"), op.attrs["kind"]
    type_, element = vector.vector, vector.vector.element
    ordered = element.is_float and kind in ("add", "mul")
    name, suffix = _REDUCTIONS[f"f{kind}" if ordered else kind]
    step = Op(name, [Value(element), Value(element)], (1, 1), [Value(element)], location=op.location)
    total = w.name(start) if start else w.number(element, kind == "mul") if ordered else None
    lacking = type_.scalable and (kind == "mul" or (ordered and is_streaming(w.function)))
    if not lacking and not _is_awkward(type_) and not (element.is_float and element.bits == 16):
        first = [f"{spell(element)} {total}"] if ordered else []
        reduced = w.intrinsic(spell(element), f"vector.reduce.{suffix}", *first, w.typed(vector))
        return reduced if ordered or total is None else on_scalars(w, step, [total, reduced])[0]
    lanes, running = Lanes(w, type_, "lanes", w.name(vector)), w.slot(spell(element), "total")
    neutral = w.number(element, kind == "mul") if kind in ("add", "mul", "xor") else lanes.get("0")
    w.do(f"store {spell(element)} {total or neutral}, ptr {running}")
    with w.repeat(lane_count(w, type_)) as lane:
        [total] = on_scalars(w, step, [w.let(f"load {spell(element)}, ptr {running}"), lanes.get(lane)])
        w.do(f"store {spell(element)} {total}, ptr {running}")
    return total


def _undefined(word: str) -> Translator:
    return lambda w, op: w.bind(op.results, w.unpack(op.result.type, word))


VECTORS: dict[str, Translator] = {
    **{name: _elementwise(translator) for name, translator in {**INTEGERS, **FLOATS}.items()},
    "arith.constant": _constant,
    "llvm.mlir.constant": _constant,
    "llvm.mlir.zero": _undefined("zeroinitializer"),
    "llvm.mlir.undef": _undefined("undef"),
    "llvm.mlir.poison": _undefined("poison"),
    "ub.poison": _undefined("poison"),
    "llvm.intr.stepvector": lambda w, op: _step(w, op.result.vector),
    "vector.step": lambda w, op: _step(w, op.result.vector),
    "vector.vscale": lambda w, op: None,
    "vector.broadcast": _broadcast,
    "vector.create_mask": _create_mask,
    "vector.bitcast": conversion("bitcast"),
    "vector.shuffle": _shuffle,
    "vector.interleave": intrinsic("vector.interleave2"),
    "vector.deinterleave": _deinterleave,
    "vector.scalable.extract": _subvector("vector.extract"),
    "vector.scalable.insert": _subvector("vector.insert"),
    "vector.extract": _extract,
    "vector.insert": _insert,
    "vector.shape_cast": _flatten,
    "vector.reduction": _reduction,
}
