"""MLIR's builtin types. They are immutable, compare by value and print as MLIR spells them."""

from dataclasses import dataclass
from typing import NamedTuple

REGISTER_BITS = 128  # times vscale, where it is scalable
MAX_VSCALE = 16
TYPICAL_VSCALE = 4  # SME hardware's. It guides estimates, and nothing relies on it.


@dataclass(frozen=True, slots=True, repr=False)
class Type:
    def __repr__(self) -> str:
        return str(self)

    @property
    def is_tile(self) -> bool:
        """Whether one ZA tile holds exactly this type."""
        return False


@dataclass(frozen=True, slots=True, repr=False)
class ScalarType(Type):
    """An integer, a float, `index` or a pointer: what a vector can hold."""

    name: str
    bits: int

    def __str__(self) -> str:
        return self.name

    @property
    def is_float(self) -> bool:
        return self.name[0] in "fbt"

    @property
    def bytes(self) -> int:
        """What one takes up in memory: a power of two."""
        return 1 << ((self.bits + 7) // 8 - 1).bit_length()


def integer(bits: int) -> ScalarType:
    return ScalarType(f"i{bits}", bits)


I1, I8, I16, I32, I64, I128 = map(integer, (1, 8, 16, 32, 64, 128))
INDEX = ScalarType("index", 64)
F16, BF16 = ScalarType("f16", 16), ScalarType("bf16", 16)
F32, F64 = ScalarType("f32", 32), ScalarType("f64", 64)


class Dim(NamedTuple):
    """A vector's extent: `size`, times vscale when it is scalable."""

    size: int
    scalable: bool = False

    def __repr__(self) -> str:
        return f"[{self.size}]" if self.scalable else str(self.size)

    def at(self, vscale: int) -> int:
        return self.size * vscale if self.scalable else self.size


_TILE_DIMS = {bits: (Dim(REGISTER_BITS // bits, True),) * 2 for bits in (8, 16, 32, 64, 128)}


@dataclass(frozen=True, slots=True, repr=False)
class VectorType(Type):
    dims: tuple[Dim, ...]
    element: ScalarType

    def __str__(self) -> str:
        return f"vector<{''.join(f'{dim}x' for dim in self.dims)}{self.element}>"

    @property
    def rank(self) -> int:
        return len(self.dims)

    @property
    def scalable(self) -> bool:
        return any(dim.scalable for dim in self.dims)

    @property
    def is_tile(self) -> bool:
        return self.dims == _TILE_DIMS.get(self.element.bits) and self.element != INDEX

    @property
    def row(self) -> "VectorType":
        """Without the first dimension."""
        return VectorType(self.dims[1:], self.element)

    def shape(self, vscale: int) -> tuple[int, ...]:
        return tuple(dim.at(vscale) for dim in self.dims)

    def of(self, element: ScalarType) -> "VectorType":
        return VectorType(self.dims, element)


def register_type(element: ScalarType) -> VectorType:
    """The scalable vector that fills one register."""
    return VectorType((Dim(REGISTER_BITS // element.bits, True),), element)


def tile_type(element: ScalarType) -> VectorType:
    return VectorType(register_type(element).dims * 2, element)


Sizes = tuple[int | None, ...]  # None is `?`


def _size(size: int | None) -> str:
    return "?" if size is None else str(size)


def _shape(shape: Sizes | None) -> str:
    return "*x" if shape is None else "".join(f"{_size(size)}x" for size in shape)


class Strided(NamedTuple):
    strides: Sizes
    offset: int | None = 0

    def __repr__(self) -> str:
        offset = "" if self.offset == 0 else f", offset: {_size(self.offset)}"
        return f"strided<[{', '.join(map(_size, self.strides))}]{offset}>"


@dataclass(frozen=True, slots=True, repr=False)
class MemRefType(Type):
    """`shape` is None when unranked, and `layout` when row-major."""

    shape: Sizes | None
    element: Type
    layout: Strided | None = None
    space: str | None = None

    def __str__(self) -> str:
        extras = "".join(f", {extra}" for extra in (self.layout, self.space) if extra is not None)
        return f"memref<{_shape(self.shape)}{self.element}{extras}>"

    @property
    def strides(self) -> Sizes:
        """In elements."""
        if self.layout is not None:
            return self.layout.strides
        strides: list[int | None] = []
        stride: int | None = 1
        for size in reversed(self.shape or ()):
            strides.append(stride)
            stride = None if stride is None or size is None else stride * size
        return tuple(reversed(strides))


@dataclass(frozen=True, slots=True, repr=False)
class TensorType(Type):
    shape: Sizes | None
    element: Type

    def __str__(self) -> str:
        return f"tensor<{_shape(self.shape)}{self.element}>"


@dataclass(frozen=True, slots=True, repr=False)
class FunctionType(Type):
    inputs: tuple[Type, ...]
    results: tuple[Type, ...]

    def __str__(self) -> str:
        results = ", ".join(map(str, self.results))
        bare = len(self.results) == 1 and not isinstance(self.results[0], FunctionType)
        return f"({', '.join(map(str, self.inputs))}) -> {results if bare else f'({results})'}"


@dataclass(frozen=True, slots=True, repr=False)
class StructType(Type):
    """`!llvm.struct`, which intrinsics with several results return."""

    fields: tuple[Type, ...]

    def __str__(self) -> str:
        return f"!llvm.struct<({', '.join(map(str, self.fields))})>"


@dataclass(frozen=True, slots=True, repr=False)
class OpaqueType(Type):
    """Any other type, kept as it was written."""

    text: str

    def __str__(self) -> str:
        return self.text


POINTER = ScalarType("!llvm.ptr", 64)
COUNTER = OpaqueType('!llvm.target<"aarch64.svcount">')


def element_of(type_: Type) -> ScalarType:
    """The scalar that a scalar, vector, memref or tensor type is made of."""
    while not isinstance(type_, ScalarType):
        if not isinstance(type_, (VectorType, MemRefType, TensorType)):
            raise TypeError(f"{type_} has no scalar element")
        type_ = type_.element
    return type_


def with_element(type_: Type, element: ScalarType) -> Type:
    """A vector of the same shape, or else the scalar."""
    return type_.of(element) if isinstance(type_, VectorType) else element
