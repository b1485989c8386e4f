"""Floating-point arithmetic and comparisons in `arith` and `math`."""

import math
import operator
from typing import Any

import numpy as np

from tilesat.sim.meaning import Function, Site, Step, is_array, meaning
from tilesat.sim.numerics import floats
from tilesat.sim.numerics.fused import fma
from tilesat.sim.values import bits_of


def _through_doubles(function: Function) -> Function:
    """Rounds the host's double result, which for a transcendental may differ from libm's last bit."""

    def apply(x: Any, *others: Any) -> Any:
        wide = function(*(np.asarray(operand, floats.F64) for operand in (x, *others)))
        return floats.narrow(np.asarray(wide), x.dtype)

    return apply


def _round_half_away(x: Any) -> Any:
    whole = np.trunc(x)
    return whole + np.copysign(np.abs(x - whole) >= 0.5, x)


_NUMPY_NAMES = {
    **{name: name for name in ("sqrt", "cbrt", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p")},
    **{name: name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "floor", "ceil", "trunc")},
    **{f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    "roundeven": "rint",
    "powf": "power",
}
_MATH: dict[str, Function] = {
    **{name: getattr(np, numpy_name) for name, numpy_name in _NUMPY_NAMES.items()},
    "round": _round_half_away,
    "erf": np.vectorize(math.erf, [floats.F64]),
    "erfc": np.vectorize(math.erfc, [floats.F64]),
}
_FUNCTIONS: dict[str, Function] = {
    **{f"arith.{name}": function for name, function in floats.BINARY.items()},
    **{f"math.{name}": floats.arithmetic(_through_doubles(function)) for name, function in _MATH.items()},
    "arith.negf": floats.negate,
    "math.absf": floats.on_bits(lambda sign, x: x & (sign - 1)),
    "math.copysign": floats.on_bits(lambda sign, x, y: x & (sign - 1) | y & sign),
    "math.rsqrt": lambda x: floats.BINARY["divf"](np.ones_like(x), _FUNCTIONS["math.sqrt"](x)),
    "math.sincos": lambda x: (_FUNCTIONS["math.sin"](x), _FUNCTIONS["math.cos"](x)),
    "math.clampf": lambda x, low, high: floats.BINARY["maximumf"](floats.BINARY["minimumf"](x, high), low),
    "math.fpowi": lambda x, power: floats.with_arm_nans(_through_doubles(np.power)(x, power), x),
    "math.fma": fma,
    "vector.fma": fma,
}


def _with_fastmath(site: Site, function: Function) -> Function:
    """`nnan` and `ninf` promise that there are no such values, and give poison if there are."""
    flags = site.op.attrs.get("fastmath", ())
    tests = [
        test for flag, test in (("nnan", np.isnan), ("ninf", np.isinf)) if flag in flags or "fast" in flags
    ]
    if not tests or len(site.op.results) != 1:
        return function

    def checked(*operands: Any) -> Any:
        result = function(*operands)
        broken = np.any([test(x) for test in tests for x in (*operands, result)], axis=0)
        return site.poison_where(broken, result, "a NaN or infinity that its fastmath flags rule out")

    return checked


@meaning(*_FUNCTIONS)
def _arithmetic(site: Site) -> Step:
    return site.lanewise(_with_fastmath(site, _FUNCTIONS[site.name]))


def _test(site: Site, test: Function) -> Step:
    finish = np.asarray if is_array(site.op.result.type) else int
    return site.lanewise(_with_fastmath(site, lambda *operands: finish(test(*operands))))


@meaning("arith.cmpf")
def _compare(site: Site) -> Step:
    predicate = site.op.attrs["predicate"]
    # What the predicate says of numbers, and what of NaNs.
    constants = {"false": (False, False), "true": (True, True), "ord": (True, False), "uno": (False, True)}
    of_numbers, of_nans = constants.get(predicate, (None, predicate[0] == "u"))
    compare = getattr(operator, predicate[1:]) if of_numbers is None else lambda *_: of_numbers
    return _test(site, lambda a, b: np.where(np.isnan(a) | np.isnan(b), of_nans, compare(a, b)))


def _is_normal(x: Any) -> Any:
    return np.isfinite(x) & (bits_of(np.abs(x)) >> floats.format_of(x.dtype).fraction_bits != 0)


@meaning("math.isnan", "math.isinf", "math.isfinite", "math.isnormal")
def _classify(site: Site) -> Step:
    return _test(site, getattr(np, site.name[len("math.") :], _is_normal))
