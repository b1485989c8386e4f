"""Reads types."""

import math
import re
from abc import ABC, abstractmethod
from typing import Any

from tilesat.ir import limits, types
from tilesat.ir.attributes import AffineMap
from tilesat.ir.source import Span
from tilesat.ir.syntax.aliases import AliasParser
from tilesat.ir.syntax.lexer import BLANK
from tilesat.ir.syntax.spelling import attribute_text, listed
from tilesat.ir.types import (
    Dim,
    FunctionType,
    MemRefType,
    OpaqueType,
    ScalarType,
    Sizes,
    Strided,
    StructType,
    TensorType,
    Type,
    VectorType,
)

_COMMON = {
    type_.name: type_
    for type_ in (
        *(types.I1, types.I8, types.I16, types.I32, types.I64, types.I128, types.INDEX),
        *(types.F16, types.BF16, types.F32, types.F64),
    )
}
_INTEGER = re.compile(r"([su]?i)(\d+)", re.ASCII)
_OTHER_FLOAT = re.compile(r"tf32|f80|f128|f[468]E\dM\d\w*")
_EXTENT = re.compile(rf"{BLANK}(?:(\d+|[?*])|\[\s*(\d+)\s*\]){BLANK}x", re.ASCII)


class TypeParser(AliasParser, ABC):
    def __init__(self, text: str, file: str, span: Span) -> None:
        super().__init__(text, file, span)
        self.known_types: dict[str, Type] = dict(_COMMON)

    @abstractmethod
    def attribute(self) -> Any: ...

    def type(self) -> Type:
        token = self.token
        type_ = self.known_types.get(token)
        if type_ is not None:
            self.advance()
            return type_
        expanded = self.expanded
        self.descend()
        type_ = self._new_type()
        self.depth -= 1
        if len(token) > 1 and token[-1] == ">" and "/" not in token and self.expanded == expanded:
            self.known_types[token] = type_
        return type_

    def types(self) -> list[Type]:
        return self.separated(self.type)

    def result_types(self) -> list[Type]:
        """What follows `->`."""
        return self.enclosed("(", self.type) if self.token == "(" else [self.type()]

    def function_type(self) -> FunctionType:
        start = self.start
        type_ = self._signature() if self.token == "(" else self.type()
        if not isinstance(type_, FunctionType):
            raise self.error(f"expected a function type, found {type_}", start)
        return type_

    def _signature(self) -> FunctionType:
        inputs = self.enclosed("(", self.type)
        self.expect("->")
        return FunctionType(tuple(inputs), tuple(self.result_types()))

    def _new_type(self) -> Type:
        token, keyword = self.token, self.token.partition("<")[0]
        if keyword in ("vector", "memref", "tensor"):
            return self._shaped(keyword)
        if token == "(":
            return self._signature()
        if len(token) > 1 and token[0] == "!":
            return self._named_type()
        if token in ("complex", "tuple"):
            self.advance()
            start, parts = self.start, self.enclosed("<", self.type)
            if token == "complex" and not (len(parts) == 1 and isinstance(parts[0], ScalarType)):
                raise self.error("a complex number is made of one integer or float type", start)
            return OpaqueType(f"{token}<{listed(parts)}>")
        if token == "none":
            return OpaqueType(self.advance())
        if _OTHER_FLOAT.fullmatch(token):
            raise self.error(f"{token} is not supported: the float types are f16, bf16, f32 and f64")
        if not (match := _INTEGER.fullmatch(token)):
            raise self.expected("a type")
        if len(token) > 10 or not 0 < int(match[2]) <= limits.INTEGER_BITS:
            raise self.error(f"an integer type has from 1 to {limits.INTEGER_BITS} bits")
        self.advance()
        return ScalarType(f"{match[1]}{int(match[2])}", int(match[2]))

    def _named_type(self) -> Type:
        if self.at_alias():
            type_: Type = self.expand(self.token)
            self.advance()
            return type_
        if self.token == "!llvm.struct" and self.text.startswith("<(", self.end):
            self.seek(self.end + 1)
            fields = self.enclosed("(", self._field)
            self.expect(">")
            return StructType(tuple(fields))
        return _dialect_type(self.dialect_text())

    def _field(self) -> Type:
        """Inside an LLVM type, others may go without their `!llvm.`."""
        if self.token in ("ptr", "struct", "array", "target"):
            self.token = f"!llvm.{self.token}"
        return self.type()

    def _shaped(self, keyword: str) -> Type:
        start = self.start
        self.seek(start + len(keyword))
        if self.token != "<":
            raise self.expected("'<'")
        extents, offset = [], self.end
        while match := _EXTENT.match(self.text, offset, self.stop):
            extents.append(match[1] or f"[{match[2]}]")
            offset = match.end()
            if len(extents) > limits.RANK:
                raise self.error(f"the rank is above the limit of {limits.RANK}", start)
            if len(extents[-1]) > 18:
                raise self.error("a dimension of this type is too large", start)
        self.seek(offset)
        element = self.type()
        if keyword == "vector":
            type_: Type = self._vector(extents, element, start)
        elif isinstance(element, FunctionType | TensorType):
            raise self.error(f"a {keyword} cannot hold {element}", start)
        elif keyword == "memref":
            type_ = self._memref(self._shape(extents, start), element, start)
        else:
            type_ = TensorType(self._shape(extents, start), element)
            if self.accept(","):
                type_ = OpaqueType(f"{str(type_)[:-1]}, {attribute_text(self.attribute())}>")
        self.expect(">")
        return type_

    def _vector(self, extents: list[str], element: Type, start: int) -> VectorType:
        if not isinstance(element, ScalarType):
            raise self.error(f"a vector cannot hold {element}", start)
        if any(not extent.strip("[]?*0") for extent in extents):
            raise self.error("a vector's dimensions must be positive constants", start)
        dims = tuple(Dim(int(extent.strip("[]")), extent[0] == "[") for extent in extents)
        if math.prod(dim.size for dim in dims) > limits.VECTOR_ELEMENTS:
            raise self.error(f"a vector has more than the limit of {limits.VECTOR_ELEMENTS} elements", start)
        return VectorType(dims, element)

    def _shape(self, extents: list[str], start: int) -> Sizes | None:
        if extents == ["*"]:
            return None
        if any(extent[0] in "[*" for extent in extents):
            raise self.error("a dimension of a memref or tensor is a number or '?'", start)
        return tuple(None if extent == "?" else int(extent) for extent in extents)

    def _memref(self, shape: Sizes | None, element: Type, start: int) -> MemRefType:
        layout = space = None
        while space is None and self.accept(","):
            extra = self.attribute()
            if not isinstance(extra, Strided | AffineMap):
                space = attribute_text(extra)
            elif shape is None or len(shape) != (
                len(extra.strides) if isinstance(extra, Strided) else extra.dims
            ):
                raise self.error("the layout does not have the memref's rank", start)
            elif isinstance(extra, Strided):
                layout = extra
            elif extra != AffineMap.selecting(extra.dims, tuple(range(extra.dims))):
                layout = extra.strided()
                if layout is None:
                    raise self.error("an affine layout must be a stride for each dimension", start)
        return MemRefType(shape, element, layout, None if space == "0" else space)

    def strided(self) -> Strided:
        self.expect("strided")
        self.expect("<")
        strides = self.enclosed("[", self._size)
        offset: int | None = 0
        if self.accept(","):
            self.expect("offset")
            self.expect(":")
            offset = self._size()
        self.expect(">")
        return Strided(tuple(strides), offset)

    def _size(self) -> int | None:
        return None if self.accept("?") else self.integer()


def _dialect_type(text: str) -> Type:
    return types.POINTER if text in ("!llvm.ptr", "!llvm.ptr<0>") else OpaqueType(text)
