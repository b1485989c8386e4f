"""What shaping needs to know of a target: how many products one matrix instruction sums."""

from tilesat.ir.types import BF16, F16, F32, I8, I16, I32, I64, ScalarType
from tilesat.rewrites.shaping.code import Cast
from tilesat.targets import Target

REGISTER_BITS = 128  # Times vscale, when it is scalable.
_ZA_DEPTHS = {(I8, I32): 4, (I16, I64): 4, (I16, I32): 2, (F16, F32): 2, (BF16, F32): 2}
_MMLA_DEPTHS = {(I8, I32): 8, (BF16, F32): 4}


def instruction_depth(left: Cast, right: Cast, wide: ScalarType, target: Target, fp: str) -> int:
    """Each factor is given as its extension and its narrow type. One means that nothing widens them."""
    narrow = left.element
    if narrow != right.element or (narrow == BF16 and fp != "fast"):
        return 1
    if (narrow, wide) == (I16, I32) and not (target.has("sme2") and left.name == right.name):
        return 1
    return (_ZA_DEPTHS if target.has("sme") else _MMLA_DEPTHS).get((narrow, wide), 1)
