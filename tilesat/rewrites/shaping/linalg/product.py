"""Reads a linalg op as a sum of products over named dimensions."""

from typing import NamedTuple

from tilesat.ir import is_pure
from tilesat.ir.code import Cast, Code
from tilesat.ir.core import Block, Op, Value
from tilesat.ir.declarations import DECLARATIONS
from tilesat.ir.dialects.linalg import indexing_maps
from tilesat.ir.linear import Linear
from tilesat.ir.types import MemRefType, ScalarType, element_of
from tilesat.rewrites.shaping.matrix import Matrix

_CASTS = ("arith.ext", "arith.trunc", "arith.sitofp", "arith.uitofp", "arith.fpto", "arith.index_cast")
_BODIES = (("arith.addi", "arith.muli"), ("arith.addf", "arith.mulf"))


class Operand(NamedTuple):
    """`names` has the op's dimension for each of the memref's. `cast` gives the type of the sums."""

    memref: Value
    names: tuple[int, ...]
    cast: Cast | None
    origin: tuple[Linear, ...]

    @property
    def element(self) -> ScalarType:
        return element_of(self.memref.type)

    def axis(self, name: int | None) -> int | None:
        return self.names.index(name) if name is not None and name in self.names else None

    def stride(self, name: int | None) -> int | None:
        axis = self.axis(name)
        return None if axis is None else self.memref.memref.strides[axis]

    def placed(self, place: dict[int, Linear]) -> "Operand":
        pairs = zip(self.names, self.origin, strict=True)
        return self._replace(origin=tuple(place.get(name, index) for name, index in pairs))

    def matrix(self, rows: int | None, columns: int | None) -> Matrix:
        return Matrix(self.memref, self.origin, (self.axis(rows), self.axis(columns)))


class Product(NamedTuple):
    """c[m, n] += a[m, k] * b[n, k], for each value of the `outer` dimensions. An absent one is None."""

    a: Operand
    b: Operand
    c: Operand
    m: int | None
    n: int | None
    k: int | None
    outer: list[int]
    sizes: dict[int | None, Linear]

    @property
    def wide(self) -> ScalarType:
        """The type of the sums."""
        return self.c.cast.element if self.c.cast else self.c.element

    def placed(self, place: dict[int, Linear]) -> "Product":
        """With some outer dimensions at these indices."""
        return self._replace(a=self.a.placed(place), b=self.b.placed(place), c=self.c.placed(place))

    def swapped(self) -> "Product":
        return self._replace(a=self.b, b=self.a, m=self.n, n=self.m)


def check_operands(op: Op) -> None:
    for operand in op.operands:
        type_ = operand.type.element if isinstance(operand.type, MemRefType) else operand.type
        if not isinstance(type_, ScalarType) or type_.bits not in (8, 16, 32, 64):
            raise op.error(f"needs memrefs of floats or of 8- to 64-bit integers, not {operand.type}")


def _casts_in(body: Block) -> list[Cast | None] | None:
    """The cast of each input, if the body adds the product of its two inputs to its one output."""
    *inputs, accumulator = body.args
    add, *others = (value.op for value in body.ops[-1].operands)
    terms = [x.op for x in add.operands if x is not accumulator] if add is not None else []
    multiply = terms[0] if len(terms) == 1 and len(inputs) == 2 and not others else None
    if add is None or multiply is None or (add.name, multiply.name) not in _BODIES:
        return None
    casts: dict[Value, Cast | None] = {}
    for factor in multiply.operands:
        if factor.op is not None and factor.op.name.startswith(_CASTS):
            casts[factor.op.operands[0]] = Cast(factor.op.name, element_of(factor.type))
        else:
            casts[factor] = None
    is_all = casts.keys() == set(inputs) and all(map(is_pure, body.ops[:-1]))
    return [casts[value] for value in inputs] if is_all else None


def _operands(op: Op) -> list[Operand]:
    implied_body = DECLARATIONS[op.name].implied_body
    casts = _casts_in(implied_body(op) if implied_body else op.body)
    if casts is None:
        raise op.error("compiles only as a contraction: the output plus the product of two inputs")
    operands = []
    for memref, map_, cast in zip(op.operands, indexing_maps(op), (*casts, None), strict=True):
        names = tuple(name for name in map_.picks if name is not None)
        if not isinstance(memref.type, MemRefType) or len(set(names)) < len(map_.picks):
            raise op.error("compiles only on memrefs whose indexing maps are projected permutations")
        operands.append(Operand(memref, names, cast, (Linear(0),) * len(names)))
    if op.operands[2] in op.operands[:2]:
        raise op.error("writes one of its inputs, which leaves the result undefined")
    return operands


def product_of(op: Op, code: Code) -> Product:
    a, b, c = _operands(op)
    sizes: dict[int | None, Linear] = {None: Linear(1)}
    for operand in (c, a, b):
        for axis, name in enumerate(operand.names):
            if name not in sizes or (
                sizes[name].terms and (operand.memref.memref.shape or ())[axis] is not None
            ):
                sizes[name] = code.size(operand.memref, axis)

    def innermost(first: Operand, second: Operand, absent: Operand) -> int | None:
        names = [
            x for x in first.names if x in second.names and x not in absent.names and sizes[x] != Linear(1)
        ]
        return names[-1] if names else None

    m, n, k = innermost(c, a, b), innermost(c, b, a), innermost(a, b, c)
    product = Product(a, b, c, m, n, k, [x for x in sizes if x is not None and x not in (m, n, k)], sizes)
    # Vectors run along n, so it is the dimension in which the result is contiguous.
    if m is not None and (n is None or (c.stride(n) != 1 and (c.stride(m) == 1 or c.names[-1] == m))):
        return product.swapped()
    return product
