"""Arithmetic on scalars, and lane by lane on vectors and tensors."""

from collections.abc import Callable

from tilesat.ir.attribute_kinds import LITERAL, PRESENCE, Choice, Flags
from tilesat.ir.constraints import is_float, is_integer, is_sized_integer, lane, with_element
from tilesat.ir.core import Op
from tilesat.ir.declarations import Rule, declare
from tilesat.ir.dialects.common import result_must_be
from tilesat.ir.syntax.formats import Draft, Piece, silent
from tilesat.ir.syntax.parser import Parser
from tilesat.ir.syntax.printer import Printer
from tilesat.ir.types import I1, I32, I64, INDEX, MemRefType, ScalarType, Type, VectorType, element_of

EXTENSIONS = ("arith.extsi", "arith.extui", "arith.extf")
FLOAT_FLAGS = "reassoc nnan ninf nsz arcp contract afn fast"
_FLAGS = Flags("#arith.fastmath<{}>", FLOAT_FLAGS)
FASTMATH = {"fastmath": _FLAGS.optional(frozenset())}
FASTMATH_SYNTAX = "<< fastmath$fastmath>>{}"
INTEGER_PREDICATES = "eq ne slt sle sgt sge ult ule ugt uge"
_FLOAT_PREDICATES = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true"
_OVERFLOW = {"overflowFlags": Flags("#arith.overflow<{}>", "nsw nuw").optional(frozenset())}
_ROUNDING = Choice(I32, "to_nearest_even downward upward toward_zero to_nearest_away").optional()
_WIDENING = {"fastmath": _FLAGS.optional()}
_NARROWING = {"roundingmode": _ROUNDING, **_WIDENING}


def _constant(op: Op) -> str | None:
    value = op.attrs["value"]
    if element_of(value.type).name[0] in "su" and isinstance(value.type, ScalarType):
        return "needs a signless integer type"
    if isinstance(value.type, VectorType) and value.type.scalable and len(value.bits) != 1:
        return "can only repeat one value through a scalable vector"
    return result_must_be(op, value.type)


def _read_constant_type(parser: Parser, draft: Draft) -> None:
    draft.types["result"] = (draft.attrs["value"].type,)


def _outline(type_: Type) -> object:
    """What a cast keeps."""
    return (type_.shape,) if isinstance(type_, MemRefType) else with_element(type_, I1)


def same_shapes(op: Op) -> str | None:
    if all(_outline(value.type) == _outline(op.result.type) for value in op.operands):
        return None
    return "needs its operands and its result to have one shape"


def _cast(allowed: Callable[[ScalarType, ScalarType], bool]) -> Rule:
    def rule(op: Op) -> str | None:
        source, result = op.operands[0].type, op.result.type
        old, new = (t.element if isinstance(t, MemRefType) else lane(t) for t in (source, result))
        if isinstance(old, ScalarType) and isinstance(new, ScalarType) and allowed(old, new):
            return same_shapes(op)
        return f"cannot cast {source} to {result}"

    return rule


def _read_select_types(parser: Parser, draft: Draft) -> None:
    start, types = parser.start, [parser.type()]
    types = [*types, parser.type()] if parser.accept(",") else [I1, *types]
    parser.check_types([values[0] for values in draft.groups.values()], [*types, types[1]], start)
    draft.types["result"] = types[1:]


def _write_select_types(printer: Printer, op: Op) -> str:
    return printer.types(op.results if op.operands[0].type == I1 else op.operands[:2])


def _select(op: Op) -> str | None:
    needed = with_element(op.result.type, I1)
    return None if op.operands[0].type in (I1, needed) else f"needs its condition to be i1 or {needed}"


declare(
    "arith.constant",
    "-> result:any",
    ("{} $value", silent(_read_constant_type)),
    {"value": LITERAL},
    _constant,
)

INTEGER_BINARY = "lhs:=result rhs:=result -> result:integers"
FLOAT_BINARY = "lhs:=result rhs:=result -> result:floats"
declare(
    "arith.{addi subi muli shli}",
    INTEGER_BINARY,
    " $lhs, $rhs<< overflow$overflowFlags>>{} : @result",
    _OVERFLOW,
)
declare(
    "arith.{divsi divui shrsi shrui}",
    INTEGER_BINARY,
    " $lhs, $rhs?isExact=exact{} : @result",
    {"isExact": PRESENCE},
)
declare(
    "arith.{andi ori xori remsi remui ceildivsi ceildivui floordivsi maxsi maxui minsi minui}",
    INTEGER_BINARY,
    " $lhs, $rhs{} : @result",
)
declare(
    "arith.addui_extended",
    "lhs:=sum rhs:=sum -> sum:integers overflow:=mask(sum)",
    " $lhs, $rhs{} : @sum, @overflow",
)
declare(
    "arith.{mulsi_extended mului_extended}",
    "lhs:integers rhs:=lhs -> low:=lhs high:=lhs",
    " $lhs, $rhs{} : @lhs",
)
declare(
    "arith.{addf subf mulf divf remf maximumf minimumf maxnumf minnumf}",
    FLOAT_BINARY,
    f" $lhs, $rhs{FASTMATH_SYNTAX} : @result",
    FASTMATH,
)
declare("arith.negf", "operand:=result -> result:floats", f" $operand{FASTMATH_SYNTAX} : @result", FASTMATH)
declare(
    "arith.cmpi",
    "lhs:integers rhs:=lhs -> result:=mask(lhs)",
    " $predicate, $lhs, $rhs{} : @lhs",
    {"predicate": Choice(I64, INTEGER_PREDICATES)},
)
declare(
    "arith.cmpf",
    "lhs:floats rhs:=lhs -> result:=mask(lhs)",
    f" $predicate, $lhs, $rhs{FASTMATH_SYNTAX} : @lhs",
    {"predicate": Choice(I64, _FLOAT_PREDICATES), **FASTMATH},
)
declare(
    "arith.select",
    "condition:booleans true_value:=result false_value:=result -> result:any",
    (" $condition, $true_value, $false_value{} : ", Piece(_read_select_types, _write_select_types)),
    rule=_select,
)

_CAST = " $in{} : @in to @out"
_WIDER, _NARROWER = _cast(lambda old, new: old.bits < new.bits), _cast(lambda old, new: old.bits > new.bits)
declare("arith.{extsi extui}", "in:sized_integers -> out:sized_integers", _CAST, rule=_WIDER)
declare(
    "arith.trunci",
    "in:sized_integers -> out:sized_integers",
    " $in<< overflow$overflowFlags>>{} : @in to @out",
    _OVERFLOW,
    _NARROWER,
)
declare("arith.extf", "in:floats -> out:floats", f" $in{FASTMATH_SYNTAX} : @in to @out", _WIDENING, _WIDER)
declare(
    "arith.truncf",
    "in:floats -> out:floats",
    f" $in<< $roundingmode>>{FASTMATH_SYNTAX} : @in to @out",
    _NARROWING,
    _NARROWER,
)
declare(
    "arith.scaling_extf",
    "in:floats scale:floats -> out:floats",
    f" $in, $scale{FASTMATH_SYNTAX} : @in, @scale to @out",
    _WIDENING,
    _WIDER,
)
declare(
    "arith.scaling_truncf",
    "in:floats scale:floats -> out:floats",
    f" $in, $scale<< $roundingmode>>{FASTMATH_SYNTAX} : @in, @scale to @out",
    _NARROWING,
    _NARROWER,
)
declare("arith.{sitofp uitofp}", "in:sized_integers -> out:floats", _CAST, rule=same_shapes)
declare("arith.{fptosi fptoui}", "in:floats -> out:sized_integers", _CAST, rule=same_shapes)
declare(
    "arith.{index_cast index_castui}",
    "in:any -> out:any",
    _CAST,
    rule=_cast(lambda old, new: is_integer(old) and is_integer(new) and (old == INDEX) != (new == INDEX)),
)
declare(
    "arith.bitcast",
    "in:any -> out:any",
    _CAST,
    rule=_cast(
        lambda old, new: old.bits == new.bits and all(is_sized_integer(t) or is_float(t) for t in (old, new))
    ),
)
