"""Constants, masks, and elementwise ops on vectors."""

from tilesat.emit.llvm.floats import FLOATS, IN_LIBM
from tilesat.emit.llvm.integers import INTEGERS, conversion
from tilesat.emit.llvm.lanes import Lanes, by_lanes, is_awkward, lane_count
from tilesat.emit.llvm.syntax import is_split, lanes_of, literal, spell
from tilesat.emit.llvm.writer import Translator, Writer
from tilesat.ir.attributes import Constant
from tilesat.ir.core import Op
from tilesat.ir.types import I32, ScalarType, VectorType, integer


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
        awkward = any(is_awkward(x.type) for x in (*op.operands, op.result))
        return (by_lanes if op.name in (*IN_LIBM, "math.ipowi") or too_wide or awkward else whole)(w, op)

    return translate


def _splat(w: Writer, type_: VectorType, scalar: str) -> str:
    if is_split(type_):
        lanes = Lanes(w, type_, "splat")
        with w.repeat(lane_count(w, type_)) as lane:
            lanes.set(lane, scalar)
        return lanes.whole()
    scalar = w.for_lanes(type_, type_.element, scalar)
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
}
