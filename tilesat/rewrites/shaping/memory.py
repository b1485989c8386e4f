"""What memory a stretch of code touches."""

from collections.abc import Iterable
from typing import NamedTuple

from tilesat.ir import effects
from tilesat.ir.code import Forms
from tilesat.ir.core import Op, Value
from tilesat.rewrites.shaping.access import Access, access_of
from tilesat.rewrites.shaping.overlap import Overlap

_STRUCTURE = ("scf.for", "scf.if", "vector.mask", "scf.yield", "vector.yield")


class Traffic(NamedTuple):
    """Ops with the memref that each reads or writes. `opaque` says that some op may do anything."""

    reads: list[tuple[Op, Value]]
    writes: list[tuple[Op, Value]]
    opaque: bool

    def may_change(self, memref: Value, overlap: Overlap) -> bool:
        return self.opaque or any(overlap(memref, other) for _, other in self.writes)

    def leaves_alone(self, access: Access, users: Iterable[Op], overlap: Overlap, known: Forms) -> bool:
        """Whether no op but `users` can touch the elements of `access`."""
        for op, memref in (*self.writes, *self.reads):
            if op not in users and overlap(access.memref, memref):
                other = access_of(op, known)
                if other is None or not access.is_apart_from(other):
                    return False
        return not self.opaque


def traffic_of(ops: Iterable[Op]) -> Traffic:
    reads, writes, opaque = [], [], False
    for op in (inner for outer in ops for inner in outer.walk() if inner.name not in _STRUCTURE):
        touched = effects(op)
        if touched is None or touched.ordered:
            opaque = True
        else:
            reads += [(op, memref) for memref in touched.reads]
            writes += [(op, memref) for memref in touched.writes]
    return Traffic(reads, writes, opaque)
