"""Runs passes on MLIR text, and checks that the result means the same."""

from collections import Counter

from tilesat.ir import parse
from tilesat.passes import run_passes
from tilesat.sim.equivalence import validate

TILE, MATRIX = "vector<[4]x[4]xf32>", "memref<?x?xf32>"


def converted(text, *flags, rounding_differs=False):
    module = parse(text, allow_unregistered=True)
    result = run_passes(module, *flags)
    validation = validate(module, result, rounding_differs)
    assert not validation.functions[0].reason, validation
    assert not any(op.name.startswith("tilesat.") for op in result.walk())
    return result


def named(module, name):
    return [op for op in module.walk() if op.name == name]


def counts(module):
    return Counter(op.name for op in module.walk())
