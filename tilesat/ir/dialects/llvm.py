"""The part of the LLVM dialect that intrinsic-level code needs."""

from tilesat.ir.attribute_kinds import (
    DICTIONARIES,
    INT32,
    INT64,
    INTEGERS,
    LITERAL,
    PRESENCE,
    TEXT,
    TYPE,
    Choice,
    Flags,
    Integers,
)
from tilesat.ir.constraints import is_llvm, is_sized_integer, lane
from tilesat.ir.core import Op
from tilesat.ir.declarations import declare
from tilesat.ir.dialects.arith import FLOAT_FLAGS, same_shapes
from tilesat.ir.dialects.common import mismatch, result_must_be
from tilesat.ir.syntax.formats import Draft, Piece, silent
from tilesat.ir.syntax.parser import Parser
from tilesat.ir.syntax.printer import Printer
from tilesat.ir.types import I32, I64, INDEX, POINTER, ScalarType, StructType, Type, VectorType, element_of

# Bit 0 is inbounds, which implies nusw in bit 1.
_NO_WRAP = {"inbounds": 3, "nusw": 2, "nuw": 4}


def _constant(op: Op) -> str | None:
    literal, result = op.attrs["value"].type, op.result.type
    if not isinstance(result, ScalarType | VectorType):
        return f"cannot make {result}"
    if isinstance(result, VectorType) and result.scalable and len(op.attrs["value"].bits) != 1:
        return "can only repeat one value through a scalable vector"
    if literal == INDEX and is_sized_integer(result):
        return None
    return result_must_be(op, literal)


def _field(container: Type, position: tuple[int, ...]) -> Type | None:
    for index in position:
        if not isinstance(container, StructType) or not 0 <= index < len(container.fields):
            return None
        container = container.fields[index]
    return container


def _read_field_type(parser: Parser, draft: Draft) -> None:
    container = draft.groups["container"][0].type
    draft.types["res"] = (_field(container, draft.attrs["position"]) or container,)


def _holds(op: Op, value: Type) -> str | None:
    field = _field(op.operands[0].type, op.attrs["position"])
    return (
        mismatch("the field", [value], [field]) if field else f"has a position outside {op.operands[0].type}"
    )


def _bitcast(op: Op) -> str | None:
    source, result = op.operands[0].type, op.result.type
    if isinstance(source, StructType) or isinstance(result, StructType):
        return "cannot cast a struct"
    return (
        "cannot cast between a pointer and a number"
        if (lane(source) == POINTER) != (lane(result) == POINTER)
        else None
    )


def _read_no_wrap(parser: Parser, draft: Draft) -> None:
    flags = 0
    while parser.token in _NO_WRAP:
        flags |= _NO_WRAP[parser.advance()]
        parser.accept("|")
    if flags:
        draft.attrs["noWrapFlags"] = flags


def _write_no_wrap(printer: Printer, op: Op) -> str:
    flags = op.attrs.get("noWrapFlags", 0)
    words = [
        word for word, bits in _NO_WRAP.items() if flags & bits == bits and not (word == "nusw" and flags & 1)
    ]
    return f" {'|'.join(words)}" if words else ""


def _element_pointer(op: Op) -> str | None:
    indices, element = op.attrs["rawConstantIndices"], op.attrs["elem_type"]
    if indices.count(None) != len(op.many("dynamicIndices")):
        return f"needs {indices.count(None)} operands for its indices"
    if op.attrs.get("noWrapFlags", 0) not in (0, 2, 3, 4, 6, 7):
        return "has unknown noWrapFlags"
    if not is_llvm(element) or (len(indices) > 1 and isinstance(element, ScalarType)):
        return f"cannot index {element}"
    return None


def _call_intrinsic(op: Op) -> str | None:
    if op.many("op_bundle_operands") or op.attrs.get("op_bundle_sizes"):
        return "cannot have operand bundles"
    return None if op.attrs["intrin"].startswith("llvm.") else "needs a name that starts with 'llvm.'"


def _one_pointer_a_lane(op: Op) -> str | None:
    lanes = op.one("mask").vector
    return mismatch("its pointers", [op.one("ptrs").type], [lanes.of(POINTER)])


_ACCESS = {
    "alignment": INT64.optional(),
    "volatile_": PRESENCE,
    "nontemporal": PRESENCE,
    "ordering": Choice(I64, "not_atomic").optional("not_atomic"),
}
_ALIGNED = {"alignment": INT32}
_CAST = " $arg{} : @arg to @res"

declare("llvm.mlir.{undef poison zero}", "-> res:llvm", "{} : @res")
declare("llvm.mlir.constant", "-> res:llvm", "($value){} : @res", {"value": LITERAL}, _constant)
declare("llvm.bitcast", "arg:llvm -> res:llvm", _CAST, rule=_bitcast)
declare("llvm.inttoptr", "arg:sized_integers -> res:pointers", _CAST, rule=same_shapes)
declare("llvm.ptrtoint", "arg:pointers -> res:sized_integers", _CAST, rule=same_shapes)
declare(
    "llvm.getelementptr",
    "base:pointers dynamicIndices*:sized_integers -> res:pointers",
    (
        Piece(_read_no_wrap, _write_no_wrap, ("noWrapFlags",)),
        " $base$rawConstantIndices/dynamicIndices{} : @(), $elem_type",
    ),
    {"rawConstantIndices": Integers(I32, mixed=True), "elem_type": TYPE, "noWrapFlags": INT32.optional(0)},
    _element_pointer,
    defaults=lambda op: {"noWrapFlags": 0},
)
declare(
    "llvm.alloca",
    "arraySize:sized_integer -> res:pointer",
    " $arraySize x $elem_type{} : @()",
    {"elem_type": TYPE, "alignment": INT64.optional()},
    effect="ordered",
)
declare(
    "llvm.load",
    "addr:pointer -> res:llvm",
    "?volatile_=volatile $addr{} : @addr -> @res",
    _ACCESS,
    effect="unknown",
)
declare(
    "llvm.store",
    "value:llvm addr:pointer",
    "?volatile_=volatile $value, $addr{} : @value, @addr",
    _ACCESS,
    effect="unknown",
)
declare(
    "llvm.extractvalue",
    "container:struct -> res:llvm",
    (" $container$position{} : @container", silent(_read_field_type)),
    {"position": INTEGERS},
    lambda op: _holds(op, op.result.type),
)
declare(
    "llvm.insertvalue",
    "container:struct value:llvm -> res:=container",
    " $value, $container$position{} : @container",
    {"position": INTEGERS},
    lambda op: _holds(op, op.operands[1].type),
)
declare(
    "llvm.call_intrinsic",
    "args*:llvm op_bundle_operands*:llvm -> results?:llvm",
    " $intrin($args){} : @()",
    {
        "intrin": TEXT,
        "fastmathFlags": Flags("#llvm.fastmath<{}>", FLOAT_FLAGS).optional(frozenset()),
        "op_bundle_sizes": Integers(I32).optional(()),
        "arg_attrs": DICTIONARIES,
        "res_attrs": DICTIONARIES,
    },
    _call_intrinsic,
    effect="unknown",
    defaults=lambda op: {"op_bundle_sizes": ()},
    segments=True,
)
declare(
    "llvm.intr.masked.load",
    "data:pointer mask:=mask(res) pass_thru?:=res -> res:llvm_vector",
    " $data, $mask<<, $pass_thru>>{} : @()",
    {**_ALIGNED, "nontemporal": PRESENCE},
    effect="unknown",
)
declare(
    "llvm.intr.masked.store",
    "value:llvm_vector data:pointer mask:=mask(value)",
    " $value, $data, $mask{} : @value, @mask into @data",
    _ALIGNED,
    effect="unknown",
)
declare(
    "llvm.intr.masked.gather",
    "ptrs:pointers mask:=mask(res) pass_thru?:=res -> res:llvm_vector",
    " $ptrs, $mask<<, $pass_thru>>{} : @()",
    _ALIGNED,
    _one_pointer_a_lane,
    effect="unknown",
)
declare(
    "llvm.intr.masked.scatter",
    "value:llvm_vector ptrs:pointers mask:=mask(value)",
    " $value, $ptrs, $mask{} : @value, @mask into @ptrs",
    _ALIGNED,
    _one_pointer_a_lane,
    effect="unknown",
)
declare(
    "llvm.intr.stepvector",
    "-> res:llvm_vector",
    "{} : @res",
    rule=lambda op: None if is_sized_integer(element_of(op.result.type)) else "needs a vector of integers",
)
declare("llvm.intr.vscale", "-> res:sized_integer")
