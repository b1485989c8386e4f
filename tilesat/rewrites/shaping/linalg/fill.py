"""`linalg.fill` as loops of vector writes."""

from contextlib import ExitStack

from tilesat.ir.code import Code
from tilesat.ir.core import Op
from tilesat.ir.linear import Linear
from tilesat.ir.types import REGISTER_BITS, Dim, VectorType, element_of
from tilesat.rewrites.shaping.matrix import Matrix
from tilesat.targets import Target


def fill(code: Code, op: Op, target: Target) -> None:
    value, memref = op.operands
    element, strides = element_of(memref.type), memref.memref.strides
    if not strides:
        return code.store(value, memref, ())
    along = max(range(len(strides)), key=lambda axis: (strides[axis] == 1, axis))
    size = code.size(memref, along)

    def by_element(run: Matrix, start: Linear) -> None:
        with code.over(start, size) as at:
            code.store(value, run.memref, run.at(0, at).origin)

    def write(run: Matrix, lanes: Dim, start: Linear, end: Linear, masked: bool = False) -> None:
        with code.over(start, end, Linear.extent(lanes)) as at:
            access = run.at(0, at).block(Dim(1), lanes, ((), (size - at,) if masked else ())).reordered([1])
            access.write(code, code.value("vector.broadcast", [value], VectorType((lanes,), element)))

    def by_vector(run: Matrix) -> None:
        one, four = (Dim(n * REGISTER_BITS // element.bits, target.scalable) for n in (1, 4))
        most = code.round_down(size, Linear.extent(four))
        write(run, four, Linear(0), most)
        done = size if target.scalable else code.round_down(size, one.size)
        write(run, one, most, done, masked=target.scalable)
        by_element(run, done)

    with ExitStack() as loops:
        origin = [
            Linear(0) if axis == along else loops.enter_context(code.over(0, code.size(memref, axis)))
            for axis in range(len(strides))
        ]
        run = Matrix(memref, tuple(origin), (None, along))
        run.by_layout(code, by_vector, lambda: by_element(run, Linear(0)))
