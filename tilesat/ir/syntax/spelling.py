"""How MLIR spells attribute values."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from tilesat.ir.attributes import AffineExpr, AffineMap, Constant, DenseArray, Unit, Verbatim
from tilesat.ir.numbers import from_bits, to_bits
from tilesat.ir.syntax.lexer import is_bare_name
from tilesat.ir.types import I1, ScalarType, Strided, TensorType, Type, VectorType, element_of

_UNPRINTABLE = re.compile(r"[^ !#-\[\]-~]")


def listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def _escape(match: re.Match[str]) -> str:
    errors = "surrogateescape" if "\udc80" <= match[0] <= "\udcff" else "surrogatepass"
    return "".join(f"\\{byte:02X}" for byte in match[0].encode(errors=errors))


def quoted(text: str) -> str:
    return f'"{_UNPRINTABLE.sub(_escape, text)}"'


def name_text(name: str) -> str:
    return name if is_bare_name(name) else quoted(name)


def number_text(bits: int, element: ScalarType) -> str:
    if element == I1:
        return "true" if bits else "false"
    number = bits if element.name[0] == "u" else from_bits(bits, element)
    if not element.is_float:
        return str(number)
    if not math.isfinite(number):
        return f"0x{bits:0{element.bits // 4}X}"
    spellings = (f"{number:.{digits}e}" for digits in (6, 8, 16))
    return next(text for text in spellings if to_bits(float(text), element) == bits)


def literal_shape(type_: VectorType | TensorType) -> tuple[int, ...]:
    return type_.shape(1) if isinstance(type_, VectorType) else tuple(size or 0 for size in type_.shape or ())


def literal_text(constant: Constant) -> str:
    """A constant without its type."""
    element = element_of(constant.type)
    items = [number_text(bits, element) for bits in constant.bits]
    if not isinstance(constant.type, VectorType | TensorType):
        return items[0]
    if len(items) > 1:
        for size in reversed(literal_shape(constant.type)):
            items = [f"[{', '.join(items[at : at + size])}]" for at in range(0, len(items), size)]
    return f"dense<{''.join(items)}>"


def _affine_text(expr: AffineExpr, binding: int = 0) -> str:
    """`binding` is 0 where a sum needs no parentheses, 1 where a product needs none, and else 2."""
    if not expr.operands:
        return {"dim": "d", "symbol": "s", "constant": ""}[expr.kind] + str(expr.value)
    left, right = expr.operands
    minus_one = AffineExpr("constant", -1)
    if expr.kind == "*" and right == minus_one and not left.operands and left.kind != "constant":
        return f"-{_affine_text(left)}"
    if expr.kind != "+":
        text = f"{_affine_text(left, 1)} {expr.kind} {_affine_text(right, 2)}"
        return text if binding < 2 else f"({text})"
    if right.kind == "*" and right.operands[1] == minus_one:
        text = f"{_affine_text(left)} - {_affine_text(right.operands[0], 1)}"
    elif right.kind == "constant" and right.value < 0:
        text = f"{_affine_text(left)} - {-right.value}"
    else:
        text = f"{_affine_text(left)} + {_affine_text(right, 1)}"
    return f"({text})" if binding else text


def map_text(map_: AffineMap) -> str:
    dims = listed(f"d{dim}" for dim in range(map_.dims))
    symbols = f"[{listed(f's{symbol}' for symbol in range(map_.symbols))}]" if map_.symbols else ""
    return f"({dims}){symbols} -> ({listed(map(_affine_text, map_.results))})"


def entries_text(entries: Mapping[str, str]) -> str:
    """A dictionary whose values are spelled already."""
    items = (
        name_text(key) + ("" if text == "unit" else f" = {text}") for key, text in sorted(entries.items())
    )
    return f"{{{', '.join(items)}}}"


def attribute_text(value: Any) -> str:
    match value:
        case bool():
            return "true" if value else "false"
        case int() | Type() | Strided():
            return str(value)
        case str():
            return quoted(value)
        case Unit():
            return "unit"
        case Verbatim():
            return value.text
        case Constant():
            return literal_text(value) + ("" if value.type == I1 else f" : {value.type}")
        case AffineMap():
            return f"affine_map<{map_text(value)}>"
        case DenseArray():
            items = listed(number_text(bits, value.element) for bits in value.bits)
            return f"array<{value.element}{': ' if items else ''}{items}>"
        case tuple():
            return f"[{listed(map(attribute_text, value))}]"
        case dict():
            return entries_text({key: attribute_text(entry) for key, entry in value.items()})
    raise TypeError(f"{value!r} is not an attribute")
