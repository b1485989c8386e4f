"""Ops on every element of a memref, `linalg.fill` and `memref.copy`, as loops of vector transfers."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from tilesat.ir.code import Code, Forms
from tilesat.ir.core import Op, Value
from tilesat.ir.editing import rewrite
from tilesat.ir.linear import Linear
from tilesat.ir.types import REGISTER_BITS, Dim, ScalarType, element_of
from tilesat.rewrites.shaping.access import Access
from tilesat.rewrites.shaping.folding import through_view
from tilesat.rewrites.shaping.matrix import Matrix
from tilesat.targets import Target

Scalars = Callable[[tuple[Linear, ...]], Value]  # What to store at an index.
Vectors = Callable[[Access], Value]


@contextmanager
def _each_row(code: Code, memref: Value, along: int) -> Iterator[Matrix]:
    with ExitStack() as loops:
        origin = [
            Linear(0) if axis == along else loops.enter_context(code.over(0, code.size(memref, axis)))
            for axis in range(len(memref.memref.strides))
        ]
        yield Matrix(memref, tuple(origin), (None, along))


def _by_element(code: Code, row: Matrix, start: Linear, size: Linear, scalars: Scalars) -> None:
    with code.over(start, size) as at:
        index = row.at(0, at).origin
        code.store(scalars(index), row.memref, index)


def _by_vector(code: Code, row: Matrix, size: Linear, vectors: Vectors, target: Target) -> Linear:
    """Returns how much of the row is done. Neon leaves the last few elements."""

    def write(lanes: Dim, start: Linear, end: Linear, masked: bool = False) -> None:
        with code.over(start, end, Linear.extent(lanes)) as at:
            access = row.at(0, at).block(Dim(1), lanes, ((), (size - at,) if masked else ())).reordered([1])
            access.write(code, vectors(access))

    one, four = (Dim(n * REGISTER_BITS // element_of(row.memref.type).bits, target.scalable) for n in (1, 4))
    most = code.round_down(size, Linear.extent(four))
    write(four, Linear(0), most)
    done = size if target.scalable else code.round_down(size, one.size)
    write(one, most, done, masked=target.scalable)
    return done


def fill(code: Code, op: Op, target: Target) -> None:
    value, memref = op.operands
    strides = memref.memref.strides
    if not strides:
        return code.store(value, memref, ())
    along = max(range(len(strides)), key=lambda axis: (strides[axis] == 1, axis))
    size = code.size(memref, along)

    def dense(row: Matrix) -> None:
        done = _by_vector(code, row, size, lambda x: code.value("vector.broadcast", [value], x.type), target)
        _by_element(code, row, done, size, lambda _: value)

    with _each_row(code, memref, along) as row:
        row.by_layout(code, dense, lambda: _by_element(code, row, Linear(0), size, lambda _: value))


def _has_dense_rows(memref: Value, known: Forms) -> bool:
    """Whether its own type says so, or that of a memref that it is a view of."""
    type_ = memref.memref
    if (
        not type_.shape
        or not isinstance(type_.element, ScalarType)
        or type_.element.bits not in (8, 16, 32, 64)
    ):
        return False
    rank = len(type_.shape)
    access: Access | None = Access(memref, (Linear(0),) * rank, (rank - 1,), (Dim(2),), ((),))
    while access is not None and access.memref.memref.strides[access.picks[0] or 0] != 1:
        access = through_view(access, known)
    return access is not None


def vectorize_copies(function: Op, target: Target) -> bool:
    """A copy between two row-major buffers stays one call of the C library."""
    known: Forms = {}

    def copy(op: Op, code: Code) -> list[Value] | None:
        if op.name != "memref.copy" or all(x.memref.layout is None for x in op.operands):
            return None
        if not all(_has_dense_rows(memref, known) for memref in op.operands):
            return None
        source, destination = op.operands
        along = len(source.memref.strides) - 1
        size = code.size(destination, along)
        with _each_row(code, destination, along) as row:
            done = _by_vector(code, row, size, lambda x: x._replace(memref=source).read(code), target)
            _by_element(code, row, done, size, lambda index: code.load(source, index))
        return []

    return rewrite(function, copy)
