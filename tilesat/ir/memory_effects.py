"""What an op does besides giving its results."""

from typing import NamedTuple

from tilesat.ir.core import Op, Value
from tilesat.ir.declarations import DECLARATIONS
from tilesat.ir.types import MemRefType

# They are pure, but undefined for some divisors, so they must not run where the input did not run them.
DIVISIONS = frozenset(
    name
    for stem in ("divs", "divu", "rems", "remu", "ceildivs", "ceildivu", "floordivs")
    for name in (f"arith.{stem}i", f"index.{stem}")
)


class Effects(NamedTuple):
    """The memrefs that an op reads and writes. An `ordered` op also prints, asserts or allocates."""

    reads: tuple[Value, ...] = ()
    writes: tuple[Value, ...] = ()
    ordered: bool = False


def effects(op: Op) -> Effects | None:
    """Those of the ops inside it too. None if they are unknown, as a call's are."""
    touched: dict[str, list[Value]] = {"reads": [], "writes": []}
    ordered = False
    for inner in op.walk():
        declaration = DECLARATIONS.get(inner.name)
        if declaration is None or declaration.effect == "unknown":
            return None
        ordered |= declaration.effect == "ordered"
        for access in declaration.effect.split():
            verb, _, group = access.partition(":")
            if group:
                touched[verb] += [value for value in inner.many(group) if isinstance(value.type, MemRefType)]
    return Effects(tuple(touched["reads"]), tuple(touched["writes"]), ordered)


def only_reads(op: Op) -> bool:
    """Whether it is known to change nothing."""
    touched = effects(op)
    return touched is not None and not touched.writes and not touched.ordered


def is_pure(op: Op) -> bool:
    """Whether it may be dropped when unused, or merged with its like. A pure division may still trap."""
    declaration = DECLARATIONS.get(op.name)
    if declaration is None or declaration.effect == "terminator":
        return False
    return declaration.effect == "pure" or effects(op) == Effects()
