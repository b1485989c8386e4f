"""An innermost stride that the type leaves open is nearly always 1, so the function has a copy for that."""

from tilesat.ir.aliasing import root_of
from tilesat.ir.code import Code
from tilesat.ir.core import Block, Op, Value
from tilesat.ir.editing import inline
from tilesat.ir.types import MemRefType
from tilesat.rewrites.shaping.matrix import with_unit_stride

_READ_AS_VECTORS = ("vector.transfer", "memref.copy", "linalg.")


def _open_strides(function: Op) -> list[int]:
    """The positions of the arguments whose rows are transferred as vectors, and may or may not be dense."""
    transfers = (op for op in function.walk() if op.name.startswith(_READ_AS_VECTORS))
    roots = {root_of(x) for op in transfers for x in op.operands if isinstance(x.type, MemRefType)}
    return [
        position
        for position, argument in enumerate(function.body.args)
        if argument in roots and argument.memref.shape and argument.memref.strides[-1] is None
    ]


def add_dense_copy(function: Op) -> None:
    """Tests those strides on entry, and runs a copy of the body that knows them if all are 1."""
    positions = _open_strides(function) if len(function.regions[0]) == 1 else []
    if not positions:
        return
    own = function.body
    code = Code(Block([Value(x.type, None, x.name) for x in own.args]), function.location)
    arguments, axes = code.block.args, {n: len(own.args[n].memref.strides) - 1 for n in positions}
    strides = [code.stride(arguments[position], axis) for position, axis in axes.items()]

    def dense() -> list[Value]:
        given = arguments[:]
        for position, axis in axes.items():
            # Its users keep their types. The clean-up sees through the second cast.
            known = with_unit_stride(code, given[position], axis)
            given[position] = code.value("memref.cast", [known], given[position].type)
        return inline(code, own, given)

    are_one = code.holds(*((1, stride) for stride in strides), *((stride, 1) for stride in strides))
    code.op("func.return", [code.either(are_one, dense, lambda: inline(code, own, arguments))])
    function.regions = [[code.block]]
