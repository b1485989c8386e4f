"""The words of an op's signature: what a type must be, and how one type follows from another."""

from collections.abc import Callable
from typing import NamedTuple, TypeGuard

from tilesat.ir.types import (
    I1,
    I32,
    I64,
    INDEX,
    POINTER,
    Dim,
    FunctionType,
    MemRefType,
    OpaqueType,
    ScalarType,
    StructType,
    TensorType,
    Type,
    VectorType,
    tile_type,
)


class Constraint(NamedTuple):
    description: str
    accepts: Callable[[Type], bool]


def lane(type_: Type) -> Type:
    """The element of a vector or tensor; any other type is its own."""
    return type_.element if isinstance(type_, (VectorType, TensorType)) else type_


def is_integer(type_: Type) -> bool:
    """Signless, or `index`."""
    return isinstance(type_, ScalarType) and type_.name[0] == "i"


def is_sized_integer(type_: Type) -> bool:
    return is_integer(type_) and type_ != INDEX


def is_any_integer(type_: Type) -> bool:
    return isinstance(type_, ScalarType) and type_.name[0] in "isu"


def is_float(type_: Type) -> bool:
    return isinstance(type_, ScalarType) and type_.is_float


def is_vector(type_: Type) -> TypeGuard[VectorType]:
    """With at least one dimension."""
    return isinstance(type_, VectorType) and bool(type_.dims)


def is_ranked_memref(type_: Type) -> TypeGuard[MemRefType]:
    return isinstance(type_, MemRefType) and type_.shape is not None


def is_line(type_: Type) -> TypeGuard[VectorType]:
    return isinstance(type_, VectorType) and len(type_.dims) == 1


def is_register(type_: Type) -> TypeGuard[VectorType]:
    """Whether it fills one SVE register."""
    if not is_line(type_) or not (is_sized_integer(type_.element) or type_.element.is_float):
        return False
    (size, scalable), bits = type_.dims[0], type_.element.bits
    return scalable and bits >= 8 and size * bits == 128


def _is_predicates(type_: Type, sizes: tuple[int, ...] = (1, 2, 4, 8, 16)) -> bool:
    if not is_vector(type_) or type_.element != I1 or any(dim.scalable for dim in type_.dims[:-1]):
        return False
    return type_.dims[-1].scalable and type_.dims[-1].size in sizes


def is_llvm(type_: Type) -> bool:
    if isinstance(type_, OpaqueType):
        return type_.text.startswith("!llvm.")
    if isinstance(type_, StructType):
        return all(map(is_llvm, type_.fields))
    if is_line(type_):
        type_ = type_.element
    return is_sized_integer(type_) or is_float(type_) or type_ == POINTER


def _is_pointer(type_: Type) -> bool:
    return type_ == POINTER or (isinstance(type_, OpaqueType) and type_.text.startswith("!llvm.ptr<"))


def with_element(type_: Type, element: ScalarType) -> Type:
    if isinstance(type_, TensorType):
        return TensorType(type_.shape, element)
    return type_.of(element) if isinstance(type_, VectorType) else element


def _exactly(fixed: Type) -> Constraint:
    return Constraint(str(fixed), lambda t: t is fixed or t == fixed)


FIXED_TYPES: dict[str, Type] = {"index": INDEX, "i1": I1, "i32": I32, "i64": I64}

CONSTRAINTS = {
    "any": Constraint("any type", lambda t: True),
    "integer": Constraint("a signless integer or index", is_integer),
    "any_integer": Constraint("an integer or index", is_any_integer),
    "sized_integer": Constraint("a signless integer", is_sized_integer),
    "integers": Constraint("made of signless integers or indices", lambda t: is_integer(lane(t))),
    "sized_integers": Constraint("made of signless integers", lambda t: is_sized_integer(lane(t))),
    "floats": Constraint("made of floats", lambda t: is_float(lane(t))),
    "booleans": Constraint("made of i1", lambda t: lane(t) == I1),
    "function": Constraint("a function", lambda t: isinstance(t, FunctionType)),
    "any_vector": Constraint("a vector", lambda t: isinstance(t, VectorType)),
    "vector": Constraint("a vector with at least one dimension", is_vector),
    "fixed": Constraint("a vector of fixed size", lambda t: isinstance(t, VectorType) and not t.scalable),
    "scalable": Constraint("a scalable vector", lambda t: isinstance(t, VectorType) and t.scalable),
    "line": Constraint("a 1-D vector", is_line),
    "scalable_line": Constraint("a scalable 1-D vector", lambda t: is_line(t) and t.scalable),
    "float_vector": Constraint(
        "a vector of floats", lambda t: isinstance(t, VectorType) and t.element.is_float
    ),
    "offsets": Constraint("a vector of integers", lambda t: is_vector(t) and is_any_integer(t.element)),
    "any_mask": Constraint("a vector of i1", lambda t: isinstance(t, VectorType) and t.element == I1),
    "mask": Constraint(
        "a vector of i1 with at least one dimension", lambda t: is_vector(t) and t.element == I1
    ),
    "any_memref": Constraint("a memref", lambda t: isinstance(t, MemRefType)),
    "memref": Constraint("a ranked memref", is_ranked_memref),
    "shaped": Constraint(
        "a ranked memref or tensor", lambda t: isinstance(t, MemRefType | TensorType) and t.shape is not None
    ),
    "any_tensor": Constraint("a tensor", lambda t: isinstance(t, TensorType)),
    "tensor": Constraint("a ranked tensor", lambda t: isinstance(t, TensorType) and t.shape is not None),
    "tile": Constraint(
        "a vector that fills one SME tile",
        lambda t: is_vector(t) and t.is_tile and (t.element.is_float or is_integer(t.element)),
    ),
    "slice": Constraint("a vector that fills one SVE register", is_register),
    "register": Constraint(
        "a vector that fills one SVE register with elements of up to 64 bits",
        lambda t: is_register(t) and t.element.bits <= 64,
    ),
    "predicate": Constraint("an SVE predicate", lambda t: is_line(t) and _is_predicates(t)),
    "predicates": Constraint("a vector of SVE predicates", _is_predicates),
    "svbool": Constraint("vector<[16]xi1>", lambda t: is_line(t) and _is_predicates(t, (16,))),
    "llvm": Constraint("a type that LLVM has", is_llvm),
    "llvm_vector": Constraint("a vector that LLVM has", lambda t: is_line(t) and is_llvm(t)),
    "struct": Constraint("an !llvm.struct", lambda t: isinstance(t, StructType) and is_llvm(t)),
    "pointer": Constraint("a pointer", _is_pointer),
    "pointers": Constraint("a pointer or a vector of them", lambda t: is_llvm(t) and _is_pointer(lane(t))),
    **{name: _exactly(type_) for name, type_ in FIXED_TYPES.items()},
}


def _resized(type_: Type, size: Callable[[int], int]) -> Type | None:
    """With another last dimension."""
    if not is_vector(type_) or not size(type_.dims[-1].size):
        return None
    *leading, last = type_.dims
    return VectorType((*leading, Dim(size(last.size), last.scalable)), type_.element)


def _doubled(type_: Type) -> Type | None:
    if isinstance(type_, VectorType) and not type_.dims:
        return VectorType((Dim(2),), type_.element)
    return _resized(type_, lambda size: 2 * size)


# Each gives None for a type that it does not apply to.
DERIVATIONS: dict[str, Callable[[Type], Type | None]] = {
    "": lambda t: t,
    "mask": lambda t: with_element(t, I1),
    "element": lambda t: t.element if isinstance(t, VectorType | MemRefType | TensorType) else None,
    "row": lambda t: VectorType(t.dims[1:], t.element) if is_vector(t) else None,
    "row_mask": lambda t: VectorType(t.dims[1:], I1) if is_vector(t) else None,
    "tile": lambda t: tile_type(t.element) if is_register(t) else None,
    "svbool": lambda t: _resized(t, lambda _: 16),
    "doubled": _doubled,
    "halved": lambda t: _resized(t, lambda size: 0 if size % 2 else size // 2),
}
