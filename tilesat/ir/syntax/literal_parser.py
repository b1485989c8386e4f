"""Reads numbers, `dense<...>` and `array<...>`."""

import math
import re
from typing import NamedTuple

from tilesat.ir import limits
from tilesat.ir.attributes import Constant, DenseArray
from tilesat.ir.numbers import to_bits
from tilesat.ir.syntax.spelling import literal_shape
from tilesat.ir.syntax.type_parser import TypeParser
from tilesat.ir.types import F64, I1, I64, INDEX, POINTER, ScalarType, TensorType, Type, VectorType


class _Number(NamedTuple):
    """A literal whose type is not known yet."""

    magnitude: int | float
    negative: bool
    hexadecimal: bool
    offset: int


class LiteralParser(TypeParser):
    def scalar(self) -> Constant:
        number = self._number()
        if isinstance(number.magnitude, bool):
            type_: Type = I1
        else:
            type_ = self.type() if self.accept(":") else F64 if isinstance(number.magnitude, float) else I64
        return Constant(type_, (self._bits(number, self._element(type_, number.offset)),))

    def dense_array(self) -> DenseArray:
        self.expect("array")
        self.expect("<")
        start = self.start
        element = self._element(self.type(), start)
        numbers = self.separated(self._number) if self.accept(":") else []
        self.expect(">")
        return DenseArray(element, tuple(self._bits(number, element) for number in numbers))

    def dense(self, type_: Type | None = None) -> Constant:
        """The type follows the elements unless it is given."""
        start = self.start
        self.expect("dense")
        self.expect("<")
        numbers: list[_Number] = []
        blob = self.string() if self.token.startswith('"') else None
        written = self._elements(numbers) if blob is None and self.token != ">" else None
        self.expect(">")
        if type_ is None:
            self.expect(":")
            type_ = self.type()
        if not (isinstance(type_, VectorType) or (isinstance(type_, TensorType) and _is_static(type_))):
            raise self.error(f"dense elements need a vector or a tensor of static shape, not {type_}", start)
        element, shape = self._element(type_.element, start), literal_shape(type_)
        if blob is not None:
            bits = self._unpack(blob, element, math.prod(shape), start)
        elif written in ((), shape) or (written is None and 0 in shape):
            bits = [self._bits(number, element) for number in numbers]
        else:
            raise self.error(f"these elements do not have the shape of {type_}", start)
        return Constant(type_, tuple(bits[:1] if len(set(bits)) == 1 else bits))

    def _elements(self, numbers: list[_Number]) -> tuple[int, ...]:
        """Adds to `numbers` and returns the shape."""
        if self.token != "[":
            numbers.append(self._number())
            return ()
        start = self.start
        shapes = self.enclosed("[", lambda: self._elements(numbers))
        if len(set(shapes)) > 1:
            raise self.error("the rows of this literal differ in shape", start)
        return (len(shapes), *(shapes[0] if shapes else ()))

    def _unpack(self, blob: str, element: ScalarType, count: int, start: int) -> list[int]:
        if len(blob) % 2 or not re.fullmatch("0x[0-9a-fA-F]*", blob):
            raise self.error("expected pairs of hexadecimal digits after 0x", start)
        data, width = bytes.fromhex(blob[2:]), (element.bits + 7) // 8
        if element.bits == 1 and data in (b"\x00", b"\xff"):
            return [data[0] & 1]
        if element.bits == 1 and len(data) == (count + 7) // 8:
            return [data[at // 8] >> (at % 8) & 1 for at in range(count)]
        if element.bits == 1 or len(data) not in (width, width * count):
            raise self.error(f"{len(data)} bytes are not {count} elements of {element}", start)
        mask = (1 << element.bits) - 1
        return [int.from_bytes(data[at : at + width], "little") & mask for at in range(0, len(data), width)]

    def _element(self, type_: Type, offset: int) -> ScalarType:
        if not isinstance(type_, ScalarType) or type_ is POINTER:
            raise self.error(f"a number cannot have the type {type_}", offset)
        return type_

    def _number(self) -> _Number:
        offset = self.start
        if self.token in ("true", "false"):
            return _Number(self.advance() == "true", False, False, offset)
        negative, token = self.accept("-"), self.token
        if not "0" <= token[:1] <= "9":
            raise self.expected("a number")
        magnitude = float(self.advance()) if "." in token else self.natural(limits.INTEGER_BITS)
        return _Number(magnitude, negative, token.startswith("0x"), offset)

    def _bits(self, number: _Number, element: ScalarType) -> int:
        magnitude, negative, hexadecimal, offset = number
        if isinstance(magnitude, float) and element.is_float:
            return to_bits(-magnitude if negative else magnitude, element)
        if isinstance(magnitude, float) or (isinstance(magnitude, bool) and element.bits != 1):
            raise self.error(f"this literal is not a value of {element}", offset)
        if element.is_float and (negative or not hexadecimal):
            raise self.error(
                f"a value of {element} needs a decimal point, or its bits in hexadecimal", offset
            )
        half = 1 << (element.bits - 1)
        if negative:
            fits = 0 < magnitude <= half and element.name[0] != "u"
        else:
            fits = magnitude < (half if element is INDEX or element.name[0] == "s" else 2 * half)
        if not fits:
            raise self.error(f"this number is out of range for {element}", offset)
        return (-magnitude if negative else magnitude) & (2 * half - 1)


def _is_static(tensor: TensorType) -> bool:
    return tensor.shape is not None and None not in tensor.shape
