"""Functions and calls."""

from collections.abc import Sequence
from typing import Any

from tilesat.ir.attribute_kinds import DICTIONARIES, PRESENCE, SYMBOL_NAME, SYMBOL_USE, VISIBILITY, TypeValue
from tilesat.ir.constraints import CONSTRAINTS, is_llvm
from tilesat.ir.core import Op
from tilesat.ir.declarations import declare
from tilesat.ir.dialects.common import YIELD, check_operands, mismatch, result_must_be, types_of
from tilesat.ir.syntax.formats import KEYWORD_ATTRIBUTES, Draft, Piece, function_type_of
from tilesat.ir.syntax.parser import Parser
from tilesat.ir.syntax.printer import Printer
from tilesat.ir.syntax.scopes import Argument
from tilesat.ir.syntax.spelling import attribute_text, listed
from tilesat.ir.types import FunctionType, Type


def _read_function(parser: Parser, draft: Draft) -> None:
    attrs = draft.attrs
    if parser.token in ("public", "private", "nested"):
        attrs["sym_visibility"] = parser.advance()
    attrs["sym_name"] = parser.symbol()
    arguments: list[Argument] = []

    def described(type_: Type) -> tuple[Type, dict[str, Any]]:
        return type_, parser.dictionary() if parser.token == "{" else {}

    def parameter() -> tuple[Type, dict[str, Any]]:
        named = parser.token.startswith("%")
        if named:
            arguments.append(parser.argument())
        entry = described(arguments[-1].type if named else parser.type())
        parser.skip_location()
        return entry

    start, inputs, results = parser.start, parser.enclosed("(", parameter), []
    if 0 < len(arguments) < len(inputs):
        raise parser.error("either every argument has a name or none has", start)
    if parser.accept("->"):
        bare = parser.token != "("
        results = [(parser.type(), {})] if bare else parser.enclosed("(", lambda: described(parser.type()))
    attrs["function_type"] = FunctionType(tuple(t for t, _ in inputs), tuple(t for t, _ in results))
    for name, entries in (("arg_attrs", inputs), ("res_attrs", results)):
        if any(dictionary for _, dictionary in entries):
            attrs[name] = tuple(dictionary for _, dictionary in entries)
    KEYWORD_ATTRIBUTES.read(parser, draft)
    start, has_body = parser.start, parser.token == "{"
    draft.regions.append(parser.region(arguments, isolated=True) if has_body else [])
    if has_body and not draft.regions[0]:
        raise parser.error("a function's body cannot be empty", start)


def _described(items: Sequence[object], dictionaries: Sequence[dict[str, Any]] | None) -> str:
    pairs = zip(items, dictionaries or [{}] * len(items), strict=True)
    return listed(f"{item} {attribute_text(attrs)}" if attrs else item for item, attrs in pairs)


def _write_function(printer: Printer, op: Op) -> str:
    attrs, type_, body = op.attrs, op.attrs["function_type"], op.regions[0]
    inputs = [printer.argument(value) for value in body[0].args] if body else type_.inputs
    results = _described(type_.results, attrs.get("res_attrs"))
    if len(type_.results) > 1 or results.startswith("(") or any(attrs.get("res_attrs", ())):
        results = f"({results})"
    parts = (
        f" {attrs['sym_visibility']}" if "sym_visibility" in attrs else "",
        f" {SYMBOL_NAME.write(attrs['sym_name'])}({_described(inputs, attrs.get('arg_attrs'))})",
        f" -> {results}" if results else "",
        KEYWORD_ATTRIBUTES.write(printer, op),
        f" {printer.region(body, named_arguments=True)}" if body else "",
    )
    return "".join(parts)


def _function(op: Op) -> str | None:
    type_ = op.attrs["function_type"]
    for name, types in (("arg_attrs", type_.inputs), ("res_attrs", type_.results)):
        if name in op.attrs and len(op.attrs[name]) != len(types):
            return f"needs {len(types)} dictionaries in {name}"
        if any("." not in key for dictionary in op.attrs.get(name, ()) for key in dictionary):
            return "needs a dialect's prefix on each attribute of an argument or result"
    for argument, attrs in zip(type_.inputs, op.attrs.get("arg_attrs", ()), strict=False):
        if "llvm.noalias" in attrs and is_llvm(argument) and not CONSTRAINTS["pointer"].accepts(argument):
            return f"cannot mark {argument} as llvm.noalias"
    if not op.regions[0]:
        return (
            "needs a body, or to be private" if op.attrs.get("sym_visibility", "public") == "public" else None
        )
    for block in op.regions[0]:
        if block.ops[-1].name == "func.return":
            check_operands(block.ops[-1], block.ops[-1].operands, type_.results)
    return mismatch("its block's arguments", types_of(op.body.args), type_.inputs)


def _call(op: Op, callee: Op) -> str | None:
    if callee.name != "func.func":
        return f"refers to a {callee.name}, not a function"
    type_ = callee.attrs["function_type"]
    if op.name == "func.constant":
        return result_must_be(op, type_)
    return (
        None if function_type_of(op) == type_ else f"has the type {function_type_of(op)}, but calls {type_}"
    )


def _read_callee_type(parser: Parser, draft: Draft) -> None:
    start, type_ = parser.start, parser.function_type()
    parser.check_types(
        draft.groups["callee"] + draft.groups["callee_operands"], (type_, *type_.inputs), start
    )
    draft.types["results"] = type_.results


def _indirect_call(op: Op) -> str | None:
    called = FunctionType(tuple(types_of(op.operands[1:])), tuple(types_of(op.results)))
    return mismatch("its callee", [op.operands[0].type], [called])


_DESCRIPTIONS = {"arg_attrs": DICTIONARIES, "res_attrs": DICTIONARIES, "no_inline": PRESENCE}
_HEADER = {
    "sym_name": SYMBOL_NAME,
    "sym_visibility": VISIBILITY,
    "function_type": TypeValue(FunctionType, "a function type"),
}

declare(
    "func.func",
    "",
    (Piece(_read_function, _write_function, (*_HEADER, "arg_attrs", "res_attrs")),),
    _HEADER | _DESCRIPTIONS,
    _function,
    effect="unknown",
    regions=1,
    parents=("builtin.module",),
    isolated=True,
)
declare("func.return", "operands*:any", YIELD, effect="terminator", parents=("func.func",))
declare(
    "func.call",
    "operands*:any -> results*:any",
    " $callee($operands){} : @()",
    {"callee": SYMBOL_USE, **_DESCRIPTIONS},
    effect="unknown",
    refers=("callee", _call),
)
declare(
    "func.constant", "-> result:any", "{} $value : @result", {"value": SYMBOL_USE}, refers=("value", _call)
)
declare(
    "func.call_indirect",
    "callee:function callee_operands*:any -> results*:any",
    (
        " $callee($callee_operands){} : ",
        Piece(_read_callee_type, lambda printer, op: str(op.operands[0].type)),
    ),
    rule=_indirect_call,
    effect="unknown",
)
