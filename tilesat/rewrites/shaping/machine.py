"""What shaping needs to know of a target: how many products one instruction sums."""

from tilesat.ir.code import Cast
from tilesat.ir.types import BF16, F32, I32, I64, ScalarType
from tilesat.rewrites.algebra.instructions import families
from tilesat.targets import Target

MATRIX, DOT = ("mop", "mmla"), ("dot",)


def instruction_depth(
    left: Cast, right: Cast, wide: ScalarType, target: Target, fp: str, kinds: tuple[str, ...] = MATRIX
) -> int:
    """Each factor is given as its extension and its narrow type. One means that nothing widens them."""
    narrow = left.element
    if narrow != right.element or (narrow == BF16 and fp != "fast"):
        return 1
    signs = "".join("u" if cast.name == "arith.extui" else "s" for cast in (left, right))
    depths = (
        family.depth
        for family in families(target, wide, narrow)
        if family.kind in kinds and (signs in family.prefixes or signs[::-1] in family.prefixes)
    )
    return max(depths, default=1)


def packed_depth(narrow: ScalarType, depth: int, target: Target) -> int:
    """How many of `depth` consecutive elements the target's instructions want side by side."""
    usable = [
        (family.kind in MATRIX, family.depth)
        for wide in (F32, I32, I64)
        for family in families(target, wide, narrow)
        if depth % family.depth == 0
    ]
    return max(usable, default=(False, 1))[1]
