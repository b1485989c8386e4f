"""How LLVM spells types, constants and names."""

import struct
from collections.abc import Sequence
from functools import cache
from math import prod

from tilesat.ir.attributes import Constant
from tilesat.ir.errors import TilesatError
from tilesat.ir.numbers import signed
from tilesat.ir.types import COUNTER, POINTER, Dim, MemRefType, ScalarType, StructType, Type, VectorType

_FLOATS = {"f16": "half", "bf16": "bfloat", "f32": "float", "f64": "double"}
_OPAQUE: dict[Type, str] = {POINTER: "ptr", COUNTER: 'target("aarch64.svcount")'}


def quoted(data: bytes) -> str:
    return '"' + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in data) + '"'


def symbol(name: str) -> str:
    if not name or name.startswith(("llvm.", "\1")) or "\0" in name:
        raise TilesatError(f"{name!r} cannot be the name of a symbol in an object")
    return "@" + (name if name.isascii() and name.isidentifier() else quoted(name.encode()))


def is_split(type_: Type) -> bool:
    """LLVM has no scalable vector of i128, so each such lane is held as two of i64."""
    return isinstance(type_, VectorType) and type_.scalable and type_.element.bits == 128


def lanes_of(type_: VectorType) -> Dim:
    return type_.dims[-1] if type_.dims else Dim(1)


@cache
def spell(type_: Type) -> str:
    if isinstance(type_, ScalarType) and type_ != POINTER and (not type_.is_float or type_.name in _FLOATS):
        return _FLOATS.get(type_.name) or f"i{type_.bits}"
    if isinstance(type_, VectorType) and type_.rank < 2:
        lanes = lanes_of(type_)
        shape = f"{2 * lanes.size} x i64" if is_split(type_) else f"{lanes.size} x {spell(type_.element)}"
        return f"<vscale x {shape}>" if lanes.scalable else f"<{shape}>"
    if isinstance(type_, VectorType) and not type_.dims[0].scalable:
        return f"[{type_.dims[0].size} x {spell(type_.row)}]"
    if isinstance(type_, MemRefType):
        extents = f", [{len(type_.shape)} x i64]" * 2 if type_.shape else ""
        return "{i64, ptr}" if type_.shape is None else f"{{ptr, ptr, i64{extents}}}"
    if isinstance(type_, StructType):
        return f"{{{', '.join(map(spell, type_.fields))}}}"
    if type_ not in _OPAQUE:
        raise TilesatError(f"the type {type_} has no form in LLVM")
    return _OPAQUE[type_]


@cache
def parts_of(type_: Type) -> Sequence[tuple[str, str]]:
    """The LLVM values that stand for one of this type, each with its place in the whole.

    A memref is passed, and held, as the fields of its descriptor."""
    if not isinstance(type_, MemRefType):
        return [(spell(type_), "")]
    if type_.shape is None:
        return [("i64", "0"), ("ptr", "1")]
    extents = [("i64", f"{field}, {axis}") for field in (3, 4) for axis in range(len(type_.shape))]
    return [("ptr", "0"), ("ptr", "1"), ("i64", "2"), *extents]


def _scalar(element: ScalarType, bits: int) -> str:
    if not element.is_float:
        return ("false", "true")[bits] if element.bits == 1 else str(signed(bits, element.bits))
    if element.bits == 16:
        return f"0x{'H' if element.name == 'f16' else 'R'}{bits:04X}"
    if element.bits == 32 and bits >> 23 & 0xFF == 0xFF:  # A float is written as a double; keep NaNs' bits.
        bits = bits >> 31 << 63 | 0x7FF << 52 | (bits & 0x7FFFFF) << 29
    elif element.bits == 32:
        bits = int.from_bytes(struct.pack("<d", *struct.unpack("<f", bits.to_bytes(4, "little"))), "little")
    return f"0x{bits:016X}"


def literal(constant: Constant) -> str:
    type_, bits = constant
    if isinstance(type_, ScalarType):
        return _scalar(type_, bits[0])
    assert isinstance(type_, VectorType)
    if not any(bits):
        return "zeroinitializer"
    if type_.rank > 1:
        row, rows = type_.row, type_.dims[0].size
        length = prod(dim.size for dim in row.dims)
        pieces = (
            [bits] * rows if len(bits) == 1 else [bits[i : i + length] for i in range(0, len(bits), length)]
        )
        return f"[{', '.join(f'{spell(row)} {literal(Constant(row, piece))}' for piece in pieces)}]"
    lanes = [f"{spell(type_.element)} {_scalar(type_.element, lane)}" for lane in bits]
    return f"splat ({lanes[0]})" if len(set(bits)) == 1 else f"<{', '.join(lanes)}>"
