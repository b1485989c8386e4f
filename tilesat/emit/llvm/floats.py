"""Floating-point arithmetic, with no fast-math flags and one rounding for each op.

LLVM computes in f32 what the target cannot in f16 or bf16. That is exact for the basic operations, but
would round twice in a fused multiply-add or a conversion, so those are spelled out here.
"""

from tilesat.emit.llvm.integers import conversion, instruction, intrinsic
from tilesat.emit.llvm.syntax import spell
from tilesat.emit.llvm.writer import Translator, Writer
from tilesat.emit.llvm.za import call_library
from tilesat.ir.core import Op
from tilesat.ir.types import (
    BF16,
    F16,
    F32,
    F64,
    I1,
    I16,
    I32,
    I64,
    Type,
    VectorType,
    element_of,
    with_element,
)

_SAME_IN_C = (
    "exp exp2 expm1 log log2 log10 log1p erf erfc cbrt "
    "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh"
)
_C_NAMES = {**{f"math.{name}": name for name in _SAME_IN_C.split()}, "math.powf": "pow", "arith.remf": "fmod"}
IN_LIBM = (*_C_NAMES, "math.sincos", "math.fpowi")


def _libm(w: Writer, op: Op, name: str) -> str:
    type_ = op.result.type
    if type_ in (F32, F64):
        return call_library(w, spell(type_), name + "f" * (type_ == F32), *map(w.typed, op.operands))
    arguments = [f"float {w.let(f'fpext {w.typed(x)} to float')}" for x in op.operands]
    return w.let(f"fptrunc float {call_library(w, 'float', name + 'f', *arguments)} to {spell(type_)}")


def _integer_power(w: Writer, op: Op) -> str:
    base, power = op.operands
    wide = w.name(base) if base.type == F64 else w.let(f"fpext {w.typed(base)} to double")
    exponent = w.let(f"sitofp {w.typed(power)} to double")
    result = call_library(w, "double", "pow", f"double {wide}", f"double {exponent}")
    return result if base.type == F64 else _narrow(w, result, base.type)


def _clamp(w: Writer, op: Op) -> str:
    type_, (value, low, high) = spell(op.result.type), map(w.typed, op.operands)
    return w.intrinsic(type_, "maximum", f"{type_} {w.intrinsic(type_, 'minimum', value, high)}", low)


def _to_odd(w: Writer, type_: Type, rounded: str, error: str) -> str:
    """Of the two neighbours of `rounded + error`, the one whose last bit is set.

    Rounding that again, to a type at least two bits narrower, is as good as rounding the exact value."""
    whole = with_element(type_, I64 if element_of(type_) == F64 else I32)
    real, bits, flags = spell(type_), spell(whole), spell(with_element(type_, I1))
    pattern, error_bits = (w.let(f"bitcast {real} {x} to {bits}") for x in (rounded, error))
    signs = w.let(f"xor {bits} {pattern}, {error_bits}")
    overshot = w.let(f"ashr {bits} {signs}, {w.number(whole, element_of(whole).bits - 1)}")
    odd = w.let(f"or {bits} {w.let(f'add {bits} {pattern}, {overshot}')}, {w.number(whole, 1)}")
    inexact = w.let(f"fcmp one {real} {error}, zeroinitializer")
    return w.let(
        f"bitcast {bits} {w.let(f'select {flags} {inexact}, {bits} {odd}, {bits} {pattern}')} to {real}"
    )


def is_fixed_bfloats(type_: Type) -> bool:
    return isinstance(type_, VectorType) and not type_.scalable and type_.element == BF16


def lacks_bfloats(w: Writer, type_: Type) -> bool:
    """Without Neon, LLVM aborts on some loads and roundings of fixed bf16 vectors."""
    return w.lacks_neon and is_fixed_bfloats(type_)


def _from_single(w: Writer, single: str, type_: Type) -> str:
    real, whole = spell(with_element(type_, F32)), with_element(type_, I32)
    if not lacks_bfloats(w, type_):
        return w.let(f"fptrunc {real} {single} to {spell(type_)}")

    def step(name: str, left: str, right: str | int) -> str:
        return w.let(
            f"{name} {spell(whole)} {left}, {w.number(whole, right) if isinstance(right, int) else right}"
        )

    bits = w.let(f"bitcast {real} {single} to {spell(whole)}")
    nearest = step("add", step("add", bits, 0x7FFF), step("and", step("lshr", bits, 16), 1))
    is_nan, quiet = w.let(f"fcmp uno {real} {single}, {single}"), step("or", bits, 0x400000)
    chosen = w.let(
        f"select {spell(with_element(type_, I1))} {is_nan}, {spell(whole)} {quiet}, {spell(whole)} {nearest}"
    )
    high = w.let(f"trunc {spell(whole)} {step('lshr', chosen, 16)} to {spell(with_element(type_, I16))}")
    return w.let(f"bitcast {spell(with_element(type_, I16))} {high} to {spell(type_)}")


def _narrow(w: Writer, double: str, type_: Type) -> str:
    """Rounds an f64 once."""
    wide, single = spell(with_element(type_, F64)), with_element(type_, F32)
    if element_of(type_) != BF16:
        return w.let(f"fptrunc {wide} {double} to {spell(type_)}")
    rounded = w.let(f"fptrunc {wide} {double} to {spell(single)}")
    back = w.let(f"fpext {spell(single)} {rounded} to {wide}")
    above, below = (w.let(f"fcmp {order} {wide} {double}, {back}") for order in ("ogt", "olt"))
    error, flags, real = "zeroinitializer", spell(with_element(type_, I1)), spell(single)
    for condition, sign in ((above, 1), (below, -1)):
        error = w.let(f"select {flags} {condition}, {real} {w.number(single, sign)}, {real} {error}")
    return _from_single(w, _to_odd(w, single, rounded, error), type_)


def _fma(w: Writer, op: Op) -> str | None:
    type_, element = op.result.type, element_of(op.result.type)
    if element.bits > 16 or (element == F16 and w.target.scalable):
        return intrinsic("fma")(w, op)
    wide = spell(with_element(type_, F64))
    left, right, addend = (w.let(f"fpext {w.typed(x)} to {wide}") for x in op.operands)
    product = w.let(f"fmul {wide} {left}, {right}")
    total = w.let(f"fadd {wide} {product}, {addend}")
    if element == BF16:  # With f16's short range, no f64 sum is rounded onto a tie.
        kept = w.let(f"fsub {wide} {total}, {product}")
        lost = [
            w.let(f"fsub {wide} {x}, {y}")
            for x, y in ((addend, kept), (product, w.let(f"fsub {wide} {total}, {kept}")))
        ]
        total = _to_odd(w, with_element(type_, F64), total, w.let(f"fadd {wide} {lost[0]}, {lost[1]}"))
    return _narrow(w, total, type_)


def _truncate(w: Writer, op: Op) -> str | None:
    if op.attrs.get("roundingmode", "to_nearest_even") != "to_nearest_even":
        raise op.error("can only round to the nearest even")
    if element_of(op.operands[0].type) == F64:
        return _narrow(w, w.name(op.operands[0]), op.result.type)
    return _from_single(w, w.name(op.operands[0]), op.result.type)


def _from_integer(sign: str) -> Translator:
    def convert(w: Writer, op: Op) -> str | None:
        source, type_ = op.operands[0].type, op.result.type
        bits, whole, name = element_of(source).bits, spell(source), w.name(op.operands[0])
        if element_of(type_) != BF16:
            return conversion(f"{sign}itofp")(w, op)
        # In a large number, the low bits become one sticky bit, so that an f64 holds it exactly.
        for low in range(bits - 52, 0, -40):
            size = w.intrinsic(whole, "abs", f"{whole} {name}", "i1 false") if sign == "s" else name
            large = w.let(f"icmp uge {whole} {size}, {w.number(source, 1 << low + 12)}")
            mask = w.number(source, (1 << low) - 1)
            sticky = w.let(f"add {whole} {w.let(f'and {whole} {name}, {mask}')}, {mask}")
            odd = w.let(f"and {whole} {w.let(f'or {whole} {name}, {sticky}')}, {w.number(source, -1 << low)}")
            name = w.let(f"select {spell(with_element(source, I1))} {large}, {whole} {odd}, {whole} {name}")
        if bits > 24:
            return _narrow(
                w, w.let(f"{sign}itofp {whole} {name} to {spell(with_element(type_, F64))}"), type_
            )
        single = spell(with_element(type_, F32))
        return _from_single(w, w.let(f"{sign}itofp {whole} {name} to {single}"), type_)

    return convert


def _reciprocal_root(w: Writer, op: Op) -> str:
    return w.let(f"fdiv {spell(op.result.type)} {w.number(op.result.type, 1)}, {intrinsic('sqrt')(w, op)}")


def _in_class(classes: int) -> Translator:
    return intrinsic("is.fpclass", f"i32 {classes}")


FLOATS: dict[str, Translator] = {
    **{f"arith.{name}f": instruction(f"f{name}") for name in ("add", "sub", "mul", "div", "neg")},
    **{f"arith.{name}f": intrinsic(name) for name in ("minimum", "maximum", "minnum", "maxnum")},
    **{
        f"math.{name}": intrinsic(name)
        for name in ("sqrt", "ceil", "floor", "round", "roundeven", "trunc", "copysign")
    },
    **dict.fromkeys(_C_NAMES, lambda w, op: _libm(w, op, _C_NAMES[op.name])),
    "math.sincos": lambda w, op: w.bind(op.results, [_libm(w, op, "sin"), _libm(w, op, "cos")]),
    "math.fpowi": _integer_power,
    "math.clampf": _clamp,
    "arith.extf": conversion("fpext"),
    "arith.truncf": _truncate,
    "arith.sitofp": _from_integer("s"),
    "arith.uitofp": _from_integer("u"),
    "arith.fptosi": conversion("fptosi"),
    "arith.fptoui": conversion("fptoui"),
    "math.absf": intrinsic("fabs"),
    "math.rsqrt": _reciprocal_root,
    "math.isnan": _in_class(0x003),
    "math.isinf": _in_class(0x204),
    "math.isfinite": _in_class(0x1F8),
    "math.isnormal": _in_class(0x108),
    "math.fma": _fma,
    "vector.fma": _fma,
}
