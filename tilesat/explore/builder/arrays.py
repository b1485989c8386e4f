"""Vectors and scalars, with numpy's operators, broadcasting and indexing."""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any

from tilesat.explore.builder.tracing import Variable, code
from tilesat.explore.builder.types import (
    Annotation,
    Element,
    Size,
    boolean,
    dims_of,
    element,
    refuse,
    size_of,
)
from tilesat.ir.attributes import AffineMap
from tilesat.ir.core import Block, Value
from tilesat.ir.linear import Linear
from tilesat.ir.types import Dim, Type, VectorType

Dims = tuple[Dim, ...]
Names = tuple[str, str, str]  # of an op on signed integers, on unsigned ones and on floats
ADD, MAXIMUM, MINIMUM = (
    ("addi", "addi", "addf"),
    ("maxsi", "maxui", "maximumf"),
    ("minsi", "minui", "minimumf"),
)


def type_of(dims: Dims, dtype: Element) -> Type:
    return VectorType(dims, dtype.type) if dims else dtype.type


def _operator(names: Names, swapped: bool = False) -> Callable[["Vector", "Operand"], "Vector"]:
    return lambda self, other: elementwise(names, *((other, self) if swapped else (self, other)))


def _in_place(names: Names) -> Callable[["Vector", "Operand"], "Vector"]:
    return lambda self, other: self.assign(elementwise(names, self, other))


def _comparison(signed: str, unsigned: str, floating: str) -> Callable[["Vector", Any], Any]:
    def compare(self: "Vector", other: "Operand") -> "Vector":
        operands, dims, dtype = broadcast_together(self, other)
        name, predicate = dtype.op("cmpi", "cmpi", "cmpf"), dtype.op(signed, unsigned, floating)
        return Vector(
            code().value(f"arith.{name}", operands, type_of(dims, boolean), predicate=predicate), boolean
        )

    return compare


class Vector(Variable):
    """A vector, or with no dimensions a scalar. `Vector[f32, 8, 4 * vscale]` is an argument's type."""

    __array_ufunc__ = None  # so that numpy's scalars leave the operators to this class

    def __class_getitem__(cls, parameters: Any) -> Annotation:
        dtype, *shape = parameters if isinstance(parameters, tuple) else (parameters,)
        return Annotation(type_of(dims_of(shape), element(dtype)), dtype)

    def __init__(self, value: Value, dtype: Element) -> None:
        super().__init__(value)
        self.dtype = dtype
        self.dims: Dims = value.type.dims if isinstance(value.type, VectorType) else ()
        self.onto: Callable[[Value], Value] | None = None  # Of a product not yet used: makes it onto a sum.

    def __repr__(self) -> str:
        return "x".join(map(str, (*self.dims, self.dtype)))

    def __bool__(self) -> bool:
        raise refuse("a vector is not known while the kernel is built; `where` takes the place of `if`")

    def read(self) -> Value:
        self.onto = None
        return super().read()

    @property
    def shape(self) -> tuple[Size, ...]:
        return tuple(size_of(Linear.extent(dim)) for dim in self.dims)

    def assign(self, new: "Operand") -> "Vector":
        self.write(broadcast(new, self.dims, self.dtype))
        return self

    def astype(self, dtype: Element) -> "Vector":
        """Floats become integers by rounding towards zero."""
        old, new = self.dtype.type, element(dtype).type
        if old == new:
            return Vector(self.read(), dtype)
        if old.is_float != new.is_float:
            name = dtype.op("fptosi", "fptoui", self.dtype.op("sitofp", "uitofp", ""))
        elif old.bits < new.bits:
            name = self.dtype.op("extsi", "extui", "extf")
        else:
            name = dtype.op("trunci", "trunci", "truncf")
        return Vector(code().value(f"arith.{name}", [self.read()], type_of(self.dims, dtype)), dtype)

    def transpose(self, *axes: int) -> "Vector":
        order = axes or tuple(reversed(range(len(self.dims))))
        if sorted(order) != list(range(len(self.dims))):
            raise refuse(f"{order} is no order of the dimensions of {self}")
        return Vector(code().transpose(self.read(), order) if len(order) > 1 else self.read(), self.dtype)

    T = property(transpose)

    def sum(self, axis: int | None = None, initial: "Operand" = 0) -> "Vector":
        rank = len(self.dims)
        if not rank or (axis is not None and not -rank <= axis < rank):
            raise refuse(f"{self} has no dimension {axis or 0} to sum over")
        reduced = tuple(range(rank)) if axis is None else (axis % rank,)
        dims = tuple(dim for n, dim in enumerate(self.dims) if n not in reduced)
        operands = [self.read(), broadcast(initial, dims, self.dtype)]
        type_ = type_of(dims, self.dtype)
        total = code().value("vector.multi_reduction", operands, type_, kind="add", reduction_dims=reduced)
        return Vector(total, self.dtype)

    def __getitem__(self, key: Any) -> "Vector":
        """Whole numbers pick from fixed dimensions, `:` keeps a dimension, and None adds one."""
        keys = list(key if isinstance(key, tuple) else (key,))
        used = [x for x in keys if x is not None]
        if len(used) > len(self.dims) or not all(isinstance(x, int) or x == slice(None) for x in used):
            raise refuse(f"{self} takes up to {len(self.dims)} whole numbers or `:`, and None")
        picked = {n: x for n, x in enumerate(used) if isinstance(x, int)}
        for n, at in picked.items():
            if not 0 <= at < self.dims[n].size:
                raise refuse(f"{at} is outside dimension {n} of {self}")
        order = [*picked, *(n for n in range(len(self.dims)) if n not in picked)]
        result = self if order == sorted(order) else self.transpose(*order)
        value, dims = result.read(), result.dims[len(picked) :]
        if picked:
            type_, position = type_of(dims, self.dtype), tuple(picked.values())
            value = code().value("vector.extract", [value, ()], type_, static_position=position)
        kept = [x for x in keys if not isinstance(x, int)]
        if not (added := kept.count(None)):
            return Vector(value, self.dtype)
        # A broadcast adds leading dimensions, and a transpose puts them in their places.
        grown = Vector(broadcast(Vector(value, self.dtype), (Dim(1),) * added + dims, self.dtype), self.dtype)
        new, old = iter(range(added)), iter(range(added, len(grown.dims)))
        order = [*(next(new if x is None else old) for x in kept), *old]
        return grown if order == sorted(order) else grown.transpose(*order)

    def __setitem__(self, key: Any, new: "Operand") -> None:
        if key is not Ellipsis:
            raise refuse("a vector is assigned as a whole: x[...] = y")
        self.assign(new)

    def __iadd__(self, other: "Operand") -> "Vector":
        """A product accumulates in the op that makes it, as in a matrix instruction."""
        if isinstance(other, Vector) and (onto := other.onto) and repr(other) == repr(self):
            other.read()
            self.write(onto(self.read()))
            return self
        return self.assign(self + other)

    def __matmul__(self, other: "Vector") -> "Vector":
        if not isinstance(other, Vector) or not {len(self.dims), len(other.dims)} <= {1, 2}:
            raise refuse(f"@ takes vectors and matrices, not {self} and {other!r}")
        left, right = "mk"[-len(self.dims) :], "kn"[: len(other.dims)]
        return contraction(left, right, left[:-1] + right[1:], self, other, None)

    def __neg__(self) -> "Vector":
        return Vector(code().arith("negf", self.read()), self.dtype) if self.dtype.type.is_float else 0 - self

    __add__, __radd__ = _operator(ADD), _operator(ADD, swapped=True)
    _SUBTRACT, _MULTIPLY = ("subi", "subi", "subf"), ("muli", "muli", "mulf")
    __sub__, __rsub__, __isub__ = _operator(_SUBTRACT), _operator(_SUBTRACT, True), _in_place(_SUBTRACT)
    __mul__, __rmul__, __imul__ = _operator(_MULTIPLY), _operator(_MULTIPLY, True), _in_place(_MULTIPLY)
    __and__, __or__ = _operator(("andi",) * 3), _operator(("ori",) * 3)
    __lshift__, __rshift__ = _operator(("shli",) * 3), _operator(("shrsi", "shrui", "shrsi"))
    __lt__, __le__ = _comparison("slt", "ult", "olt"), _comparison("sle", "ule", "ole")
    __gt__, __ge__ = _comparison("sgt", "ugt", "ogt"), _comparison("sge", "uge", "oge")
    __eq__, __ne__ = _comparison("eq", "eq", "oeq"), _comparison("ne", "ne", "une")


Operand = Vector | int | float


def broadcast(operand: Operand, dims: Dims, dtype: Element) -> Value:
    if isinstance(operand, int) or (isinstance(operand, float) and dtype.type.is_float):
        return code().constant(operand, type_of(dims, dtype))
    if not isinstance(operand, Vector) or operand.dtype != dtype:
        raise refuse(f"expected elements of {dtype}, not {operand!r}; `astype` converts")
    pairs = zip_longest(reversed(operand.dims), reversed(dims))
    if any(have and (not want or have not in (want, Dim(1))) for have, want in pairs):
        raise refuse(f"{operand} does not broadcast to {type_of(dims, dtype)}")
    value = operand.read()
    return value if operand.dims == dims else code().value("vector.broadcast", [value], type_of(dims, dtype))


def common_dims(operands: Sequence[Operand]) -> Dims:
    columns = zip_longest(*(reversed(x.dims) for x in operands if isinstance(x, Vector)), fillvalue=Dim(1))
    return tuple(map(max, columns))[::-1]


def broadcast_together(*operands: Operand, dims: Dims | None = None) -> tuple[list[Value], Dims, Element]:
    dtype = next((x.dtype for x in operands if isinstance(x, Vector)), None)
    if dtype is None:
        raise refuse("one operand must be a vector, so that the element type is known")
    dims = common_dims(operands) if dims is None else dims
    return [broadcast(operand, dims, dtype) for operand in operands], dims, dtype


def elementwise(names: Names, *operands: Operand) -> Vector:
    values, _, dtype = broadcast_together(*operands)
    return Vector(code().arith(dtype.op(*names), *values), dtype)


def product(
    name: str, factors: Sequence[Vector], dims: Dims, mask: Value | None, zero: bool, **attrs: Any
) -> Vector:
    """An op that takes two factors and then a sum, which must be given if `zero`."""
    dtype = Element(factors[0].dtype.type, any(x.dtype.signed for x in factors))
    if factors[1].dtype.type != dtype.type:
        raise refuse(f"the factors {factors[0]} and {factors[1]} differ in their elements; `astype` converts")
    operands, type_ = [factor.read() for factor in factors], type_of(dims, dtype)

    def onto(acc: Value | None) -> Value:
        outer = code()
        if mask is None:
            return outer.value(name, [*operands, acc], type_, **attrs)
        inner = outer.inside(Block())
        inner.op("vector.yield", [[inner.value(name, [*operands, acc], type_, **attrs)]])
        masked = outer.op("vector.mask", [mask, None], [type_])
        masked.regions = [[inner.block]]
        return masked.result

    result = Vector(onto(broadcast(0, dims, dtype) if zero else None), dtype)
    result.onto = onto
    return result


def contraction(left: str, right: str, result: str, a: Vector, b: Vector, where: Vector | None) -> Vector:
    """The letters name each dimension, as in einsum. A mask spans the result's letters, then the others."""
    sizes: dict[str, Dim] = {}
    for letters, operand in ((left, a), (right, b)):
        if len(letters) != len(operand.dims) or len(set(letters)) < len(letters):
            raise refuse(f"'{letters}' must name each dimension of {operand} once")
        for letter, dim in zip(letters, operand.dims, strict=True):
            if sizes.setdefault(letter, dim) != dim:
                raise refuse(f"{a} and {b} disagree on dimension '{letter}'")
    if not set(result) <= set(sizes):
        raise refuse(f"'{result}' has a letter that no operand has")
    space = list(dict.fromkeys(result + left + right))
    maps = tuple(AffineMap.selecting(len(space), tuple(map(space.index, x))) for x in (left, right, result))
    iterators = tuple("parallel" if letter in result else "reduction" for letter in space)
    mask = None if where is None else broadcast(where, tuple(sizes[letter] for letter in space), boolean)
    dims = tuple(sizes[letter] for letter in result)
    return product("vector.contract", (a, b), dims, mask, True, indexing_maps=maps, iterator_types=iterators)
