"""One description for contractions, outer products and reductions, masked or not."""

from typing import NamedTuple

from tilesat.ir.builder import Builder
from tilesat.ir.core import Op, Value
from tilesat.ir.types import Dim, Type, VectorType

Picks = tuple[int | None, ...]  # for each dimension of an operand, the iteration dimension that it follows
REARRANGEMENTS = ("vector.broadcast", "vector.transpose", "vector.extract", "vector.shape_cast")
_REBUILT = "tilesat.sum"  # It lives only between preparation and encoding.
_COMBINERS = {"add": "addi", "mul": "muli", "and": "andi", "or": "ori", "xor": "xori"}


class Sum(NamedTuple):
    """The product of the factors, folded into `acc` by `kind` along the dimensions that the result lacks."""

    dims: tuple[Dim, ...]
    factors: list[Value]
    picks: list[Picks]
    result: tuple[int, ...]
    acc: Value | None
    mask: Value | None
    kind: str
    ordered: bool = False

    @property
    def reduced(self) -> list[int]:
        """The last is the one that rules see as `k`: a scalable one, or else the longest."""
        dims = [dim for dim in range(len(self.dims)) if dim not in self.result]
        return sorted(dims, key=lambda dim: (self.dims[dim].scalable, self.dims[dim].size))

    def build(self, builder: Builder, type_: Type) -> Value:
        return builder.value(_REBUILT, [self.factors, self.acc, self.mask], type_, shape=self)


def combiner(kind: str, is_float: bool) -> str:
    """The `arith` op of a combining kind."""
    return f"{kind}f" if is_float and kind in ("add", "mul") else _COMBINERS.get(kind, kind)


def kind_of(name: str) -> str:
    name = name.removeprefix("arith.")
    return name[:-1] if name in ("addf", "mulf", *_COMBINERS.values()) else name


def dims_of(value: Value) -> tuple[Dim, ...]:
    return value.type.dims if isinstance(value.type, VectorType) else ()


def is_zero(value: Value) -> bool:
    op = value.op
    return op is not None and op.name == "arith.constant" and not any(op.attrs["value"].bits)


def negated(op: Op) -> Value | None:
    """What the op negates, if that is what it does."""
    is_negation = op.name == "arith.negf" or (op.name == "arith.subi" and is_zero(op.operands[0]))
    return op.operands[-1] if is_negation else None


def masked_op(op: Op) -> Op:
    """The op that a `vector.mask` holds, or else the op itself."""
    return op.body.ops[0] if op.name == "vector.mask" else op


def sum_of(op: Op) -> Sum | None:
    mask = op.operands[0] if op.name == "vector.mask" else None
    op = masked_op(op)
    kind, operands = op.attrs.get("kind", "add"), op.operands
    if op.name == _REBUILT:
        shape: Sum = op.attrs["shape"]
        rest = iter(operands[op.sizes[0] :])
        acc, mask = (next(rest) if size else None for size in op.sizes[1:])
        return shape._replace(factors=operands[: op.sizes[0]], acc=acc, mask=mask)
    if op.name == "vector.contract":
        *picks, result = (map_.picks for map_ in op.attrs["indexing_maps"])
        known = {
            pick: dim
            for x, p in zip(operands, picks, strict=False)
            for pick, dim in zip(p, dims_of(x), strict=True)
        }
        dims = tuple(known[dim] for dim in range(len(op.attrs["iterator_types"])))
        return Sum(dims, operands[:2], picks, result, operands[2], mask, kind)
    if op.name == "vector.outerproduct":
        dims = dims_of(op.result)
        picks = [(0,), (1,)[: len(dims) - 1]]
        return Sum(dims, operands[:2], picks, (0, 1)[: len(dims)], op.maybe("acc"), mask, kind, ordered=True)
    if op.name in ("vector.multi_reduction", "vector.reduction"):
        dims = dims_of(operands[0])
        result = tuple(dim for dim in range(len(dims)) if dim not in op.attrs.get("reduction_dims", (0,)))
        return Sum(dims, operands[:1], [tuple(range(len(dims)))], result, op.maybe("acc"), mask, kind)
    return None
