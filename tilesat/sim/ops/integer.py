"""Integer arithmetic and comparisons in `arith`, `index`, `math` and `affine`."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tilesat.ir.attributes import AffineExpr
from tilesat.ir.types import element_of
from tilesat.sim.errors import UndefinedError
from tilesat.sim.meaning import Function, Site, Step, is_array, meaning
from tilesat.sim.numerics.integers import BINARY, Scalars, binary, integers, resize, undefined_where
from tilesat.sim.values import Poisoned, lane_of, select

_INDEX_NAMES = {f"index.{name[:-1]}": name for name in BINARY}


def _kind(site: Site) -> Scalars:
    type_ = site.op.operands[0].type
    return integers(element_of(type_).bits, is_array(type_))


def _overflow_test(name: str, bits: int, vector: bool, unsigned: bool) -> Function:
    """Whether the result differs from the one in a type wide enough to hold it."""
    widen, narrow, wide = resize(bits, 2 * bits, unsigned, vector), binary(name, bits, vector), 2 * bits
    return lambda a, b: binary(name, wide, vector)(widen(a), widen(b)) != widen(narrow(a, b))


def guarded_binary(site: Site, name: str) -> Function:
    """An op on the first result's type that gives poison where MLIR leaves the result undefined."""
    bits, vector, attrs = site.element.bits, is_array(site.op.results[0].type), site.op.attrs
    kind, compute = integers(bits, vector), binary(name, bits, vector)
    undefined = undefined_where(name, kind)
    tests = [
        _overflow_test(name, bits, vector, flag == "nuw")
        for flag in attrs.get("overflowFlags", ())
        if flag != "none"
    ]
    if "isExact" in attrs:
        undo = binary("shli" if name.startswith("sh") else "muli", bits, vector)
        tests.append(lambda a, b: undo(compute(a, b), b) != a)
    if undefined is None and not tests:
        return compute
    harmless: Any = int(not name.startswith("sh"))
    harmless = lane_of(harmless, kind.dtype) if vector else harmless

    def run(a: Any, b: Any) -> Any:
        bad = False
        if undefined is not None:
            bad = undefined(kind.open(a), kind.open(b))
            b = np.where(bad, harmless, b) if vector else harmless if bad else b
        for test in tests:
            bad = bad | test(a, b)
        return compute(a, b) if bad is False else site.poison_where(bad, compute(a, b), "an undefined result")

    return run


@meaning(*(f"arith.{name}" for name in BINARY), *_INDEX_NAMES)
def _binary(site: Site) -> Step:
    return site.lanewise(guarded_binary(site, _INDEX_NAMES.get(site.name) or site.name[len("arith.") :]))


@meaning("arith.addui_extended", "arith.mulsi_extended", "arith.mului_extended")
def _extended(site: Site) -> Step:
    bits, vector = _kind(site).bits, is_array(site.op.result.type)
    widen = resize(bits, 2 * bits, "ui_" in site.name, vector)
    combine, wide = binary(f"{site.name[6:9]}i", 2 * bits, vector), integers(2 * bits, vector)
    low, high = (resize(2 * bits, element_of(result.type).bits, False, vector) for result in site.op.results)

    def run(a: Any, b: Any) -> tuple[Any, Any]:
        whole = combine(widen(a), widen(b))
        return low(whole), high(wide.close(wide.open(whole) >> bits))

    return site.lanewise(run)


@meaning("arith.cmpi", "index.cmp")
def _compare(site: Site) -> Step:
    predicate, kind = site.op.attrs.get("predicate") or site.op.attrs["pred"], _kind(site)
    compare = getattr(operator, predicate[-2:])
    view: Function = (lambda x: kind.unsigned(kind.open(x))) if predicate[0] == "u" else kind.open
    if is_array(site.op.result.type):
        return site.lanewise(lambda a, b: np.asarray(compare(view(a), view(b))))
    return site.lanewise(lambda a, b: int(compare(view(a), view(b))))


@meaning("arith.select")
def _select(site: Site) -> Step:
    if is_array(site.op.operands[0].type):
        return site.aware(np.where, poisoned=select)

    def choose(condition: Any, chosen: Any, other: Any) -> Any:
        if type(condition) is not Poisoned:
            return chosen if condition else other
        if isinstance(chosen, tuple):
            raise site.state.misuse(condition)
        data = chosen.data if type(chosen) is Poisoned else chosen
        return Poisoned(data, np.full(np.shape(data), condition.shadow, np.uint8))

    return site.aware(choose)


def _set_bits(kind: Scalars, number: Any) -> Any:
    return sum((number >> shift) & 1 for shift in range(kind.bits))


def _leading_zeros(kind: Scalars, number: Any) -> Any:
    return sum(kind.unsigned(number) >> shift == 0 for shift in range(kind.bits))


_UNARY: dict[str, Function] = {
    "math.absi": lambda _, number: abs(number),
    "math.ctpop": _set_bits,
    "math.ctlz": _leading_zeros,
    "math.cttz": lambda kind, number: _set_bits(kind, ~number & (number - 1)),
}


@meaning(*_UNARY)
def _unary(site: Site) -> Step:
    kind, function = _kind(site), _UNARY[site.name]
    return site.lanewise(lambda x: kind.close(function(kind, kind.open(x))))


@meaning("math.ipowi")
def _power(site: Site) -> Step:
    kind = _kind(site)

    def run(x: Any, y: Any) -> Any:
        base, power = kind.open(x), kind.open(y)
        result, square = base * 0 + 1, base
        for shift in range(kind.bits):
            result = kind.open(kind.close(kind.where((power >> shift) & 1 != 0, result * square, result)))
            square = kind.open(kind.close(square * square))
        result = kind.close(kind.where((power < 0) & (abs(base) != 1), result * 0, result))
        return site.poison_where((power < 0) & (base == 0), result, "an undefined result")

    return site.lanewise(run)


_AFFINE = {"+": "addi", "*": "muli", "floordiv": "floordivsi", "ceildiv": "ceildivsi"}


def _affine(expression: AffineExpr, dims: int) -> Callable[[Sequence[int]], int]:
    kind, value, operands = expression
    if kind == "constant":
        return lambda _: value
    if not operands:
        return operator.itemgetter(value if kind == "dim" else dims + value)
    left, right = (_affine(operand, dims) for operand in operands)
    combine = operator.mod if kind == "mod" else binary(_AFFINE[kind], 64, False)
    if kind in "+*":
        return lambda values: combine(left(values), right(values))

    def divide(values: Sequence[int]) -> int:
        divisor = right(values)
        if divisor <= 0:
            raise UndefinedError(f"takes {kind} by {divisor}, which is not positive")
        return int(combine(left(values), divisor))

    return divide


@meaning("affine.apply", "affine.min", "affine.max")
def _affine_map(site: Site) -> Step:
    affine_map, choose = site.op.attrs["map"], max if site.name == "affine.max" else min
    results = [_affine(expression, affine_map.dims) for expression in affine_map.results]
    return site.lanewise(lambda *values: choose([result(values) for result in results]))
