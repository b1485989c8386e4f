"""Assumes that arguments do not overlap, and has the function test that before it relies on it."""

from tilesat.ir.aliasing import may_alias, root_of
from tilesat.ir.code import Code
from tilesat.ir.core import Block, Op, Value
from tilesat.ir.editing import inline
from tilesat.ir.linear import Linear
from tilesat.ir.types import INDEX, MemRefType, ScalarType, element_of


class Overlap:
    """Answers whether memrefs may share memory. `assumed` has the argument pairs taken not to."""

    def __init__(self, function: Op, hopeful: bool) -> None:
        self.function = function
        arguments = function.body.args if hopeful and len(function.regions[0]) == 1 else []
        self.testable = {x: position for position, x in enumerate(arguments) if _is_testable(x)}
        self.assumed: set[tuple[int, int]] = set()

    def __call__(self, first: Value, second: Value) -> bool:
        if not may_alias(first, second, self.function):
            return False
        one, other = (self.testable.get(root_of(memref)) for memref in (first, second))
        if (
            one is None
            or other is None
            or one == other
            or not (_stays_inside(first) and _stays_inside(second))
        ):
            return True
        self.assumed.add((min(one, other), max(one, other)))
        return False


def _is_testable(argument: Value) -> bool:
    type_ = argument.type
    is_ranked = isinstance(type_, MemRefType) and type_.shape is not None
    return is_ranked and isinstance(element := argument.memref.element, ScalarType) and element.bits >= 8


def _stays_inside(view: Value) -> bool:
    while view.op is not None and view.op.name != "memref.reinterpret_cast":
        view = view.op.operands[0]
    return view.op is None


def _bytes_of(code: Code, memref: Value) -> tuple[Linear, Linear]:
    """The address of the lowest element, and the one past the highest."""
    type_ = memref.memref
    low = high = Linear.of(code.metadata(memref)[1])
    for dim in range(len(type_.strides)):
        reach = code.times(code.size(memref, dim) - 1, code.stride(memref, dim))
        low, high = low + code.least(reach, 0), high + code.greatest(reach, 0)
    base = Linear.of(code.value("memref.extract_aligned_pointer_as_index", [memref], INDEX))
    width = element_of(type_).bytes
    return base + low * width, base + (high + 1) * width


def guard(hopeful: Op, careful: Op, assumed: set[tuple[int, int]]) -> None:
    """Makes `careful` run the body of `hopeful` instead of its own when the pairs are apart."""
    own = careful.body
    code = Code(Block([Value(x.type, None, x.name) for x in own.args]), careful.location)
    arguments, is_apart = code.block.args, code.holds()
    for pair in sorted(assumed):
        (low, high), (other_low, other_high) = (_bytes_of(code, arguments[position]) for position in pair)
        either = code.arith("ori", code.compare("ule", high, other_low), code.compare("ule", other_high, low))
        is_apart = code.arith("andi", is_apart, either)
    results = code.either(
        is_apart, lambda: inline(code, hopeful.body, arguments), lambda: inline(code, own, arguments)
    )
    code.op("func.return", [results])
    careful.regions = [[code.block]]
