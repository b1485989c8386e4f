"""Products that are added to a value afterwards become sums that start from it, which can fuse."""

from tilesat.ir.code import Code
from tilesat.ir.core import Op, Value
from tilesat.ir.editing import rewrite, uses_in
from tilesat.ir.types import Dim, VectorType, element_of
from tilesat.rewrites.shaping.factors import replay
from tilesat.rewrites.sums import is_zero, sum_of

_VIEWS = ("vector.transpose", "vector.shape_cast", "vector.extract")
_PRODUCTS = {"arith.addi": "arith.muli", "arith.addf": "arith.mulf"}


def _is_broadcast(value: Value) -> bool:
    op = value.op
    while op is not None and (op.name in _VIEWS or op.name.startswith("arith.ext")):
        op = op.operands[0].op
    if op is not None and op.name == "vector.broadcast":
        return isinstance(op.operands[0].type, VectorType)
    return op is not None and op.name == "vector.transfer_read" and None in op.attrs["permutation_map"].picks


def _raised(code: Code, added: Value, acc: Value, name: str) -> Value | None:
    """A product of two broadcasts is an outer product, which is a reduction of depth one."""
    views, product = list[Op](), added.op
    while product is not None and product.name in _VIEWS:
        views.insert(0, product)
        product = product.operands[0].op
    if product is None or product.name != name or not all(map(_is_broadcast, product.operands)):
        return None
    dims, factors = acc.vector.dims, []
    for factor in product.operands:
        factors.append(code.reshape(replay(code, views, factor), [*dims, Dim(1)]))
    terms = code.value(name, factors, factors[0].type, **product.attrs)
    return code.value(
        "vector.multi_reduction", [terms, acc], acc.type, kind="add", reduction_dims=(len(dims),)
    )


def raise_outer_products(function: Op, fp: str) -> bool:
    def raise_(op: Op, code: Code) -> list[Value] | None:
        if op.name not in _PRODUCTS or not isinstance(op.result.type, VectorType) or op.result.type.rank < 2:
            return None
        if op.result.type.element.is_float and fp == "exact":
            return None  # The product must be rounded first, which no outer product does.
        name, (first, second) = _PRODUCTS[op.name], op.operands
        total = _raised(code, first, second, name) or _raised(code, second, first, name)
        return [total] if total else None

    return rewrite(function, raise_)


def _continued(code: Code, added: Value, acc: Value, subtracts: bool) -> Value | None:
    """A sum of integer products from zero, started from `acc` instead."""
    op = added.op
    sum_ = sum_of(op) if op else None
    if op is None or sum_ is None or sum_.mask or sum_.kind != "add" or len(sum_.factors) != 2:
        return None
    left, right = sum_.factors
    if (sum_.acc and not is_zero(sum_.acc)) or (subtracts and element_of(left.type) != element_of(acc.type)):
        return None
    left = code.arith("subi", code.constant(0, left.type), left) if subtracts else left
    return code.value(op.name, [left, right, acc], acc.type, **op.attrs)


def continue_sums(function: Op) -> bool:
    uses = uses_in(function)

    def continue_(op: Op, code: Code) -> list[Value] | None:
        if op.name not in ("arith.addi", "arith.subi"):
            return None
        subtracts = op.name == "arith.subi"
        for acc, added in [op.operands] if subtracts else [op.operands, op.operands[::-1]]:
            if uses[added] == 1 and (total := _continued(code, added, acc, subtracts)):
                return [total]
        return None

    return rewrite(function, continue_)
