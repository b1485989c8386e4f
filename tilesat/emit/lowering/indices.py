"""`affine` and `index` ops become `arith` ops, the one spelling that later passes read."""

from functools import reduce

from tilesat.emit.lowering.handlers import Handler
from tilesat.ir.attributes import AffineExpr
from tilesat.ir.builder import Builder
from tilesat.ir.core import Op, Value

_AFFINE = {"+": "addi", "*": "muli", "floordiv": "floordivsi", "ceildiv": "ceildivsi"}
_INDEX = {
    **{name: f"{name}i" for name in ("add", "sub", "mul", "and", "or", "xor", "shl", "cmp")},
    **{
        name + sign: f"{name}{sign}i"
        for name in ("div", "rem", "min", "max", "shr", "ceildiv")
        for sign in "su"
    },
    "floordivs": "floordivsi",
    "casts": "index_cast",
    "castu": "index_castui",
}


def _evaluate(builder: Builder, expr: AffineExpr, operands: dict[str, list[Value]]) -> Value:
    if not expr.operands:
        return builder.constant(expr.value) if expr.kind == "constant" else operands[expr.kind][expr.value]
    left, right = (_evaluate(builder, operand, operands) for operand in expr.operands)
    if expr.kind != "mod":
        return builder.arith(_AFFINE[expr.kind], left, right)
    return builder.arith("subi", left, builder.arith("muli", builder.arith("floordivsi", left, right), right))


def _affine(builder: Builder, op: Op) -> list[Value]:
    map_, combine = op.attrs["map"], "maxsi" if op.name == "affine.max" else "minsi"
    operands = {"dim": op.operands[: map_.dims], "symbol": op.operands[map_.dims :]}
    results = [_evaluate(builder, expr, operands) for expr in map_.results]
    return [reduce(lambda left, right: builder.arith(combine, left, right), results)]


def _index(builder: Builder, op: Op) -> list[Value]:
    attrs = {"predicate": op.attrs["pred"]} if op.name == "index.cmp" else {}
    return [
        builder.value(f"arith.{_INDEX[op.name.removeprefix('index.')]}", op.operands, op.result.type, **attrs)
    ]


def _constant(builder: Builder, op: Op) -> list[Value]:
    return [builder.constant(op.attrs.get("value", 64), op.result.type)]


INDEX_HANDLERS: dict[str, Handler] = {
    **{f"affine.{name}": _affine for name in ("apply", "min", "max")},
    **{f"index.{name}": _index for name in _INDEX},
    **{f"index.{name}": _constant for name in ("constant", "bool.constant", "sizeof")},
}
