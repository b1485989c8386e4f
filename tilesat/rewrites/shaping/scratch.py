"""Stack buffers of a fixed size, which the loops of one function take turns to use."""

from collections.abc import Sequence

from tilesat.ir.code import Code
from tilesat.ir.core import Op, Value
from tilesat.ir.types import MemRefType, ScalarType

_CACHE_LINE = 64


class Scratch:
    def __init__(self) -> None:
        self.code = Code()
        self.buffers: dict[object, Value] = {}

    def buffer(self, role: str, shape: Sequence[int], element: ScalarType) -> Value:
        """Buffers of one role and type share their memory, and the longest sets its first size."""
        key = (role, element, *shape[1:])
        type_ = MemRefType(tuple(shape), element)
        if key not in self.buffers:
            self.buffers[key] = self.code.value("memref.alloca", [(), ()], type_, alignment=_CACHE_LINE)
        elif self.buffers[key].memref.shape < type_.shape:  # type: ignore[operator]
            self.buffers[key].type = type_
        return self.buffers[key]

    def allocate_in(self, function: Op) -> None:
        """Puts the buffers that are used at the start of a function."""
        if self.buffers:
            used = {operand for op in function.walk() for operand in op.operands}
            function.body.ops[:0] = [op for op in self.code.block.ops if op.result in used]
