"""Arm's sums of products, as data."""

from typing import NamedTuple

from tilesat.ir.types import BF16, F16, F32, F64, I8, I16, I32, I64, ScalarType
from tilesat.targets import Target


class Family(NamedTuple):
    """Instructions that add `depth` products of `source` elements to each `accumulator` element.

    `prefixes` maps the operands' signs, such as "us" for unsigned by signed, to the mnemonic's start.
    """

    kind: str  # mmla, dot or mop
    accumulator: ScalarType
    source: ScalarType
    depth: int
    prefixes: dict[str, str]
    needs: str
    scalable: bool


_SAME, _MIXED = {"ss": "s", "uu": "u"}, {"us": "us"}
_ANY = {**_SAME, **_MIXED, "su": "su"}
_FLOAT, _BRAIN = {"ss": "f"}, {"ss": "bf"}

# Neon's instructions are illegal in streaming mode, so the SME targets do not list their features.
_FAMILIES = [
    Family("mmla", I32, I8, 8, _SAME | _MIXED, "i8mm", False),
    Family("mmla", I32, I8, 8, _SAME | _MIXED, "sve i8mm", True),
    Family("mmla", F32, BF16, 4, _BRAIN, "bf16 dotprod", False),
    Family("mmla", F32, BF16, 4, _BRAIN, "sve bf16", True),
    Family("dot", I32, I8, 4, _SAME, "dotprod", False),
    Family("dot", I32, I8, 4, _MIXED, "i8mm", False),
    Family("dot", I32, I8, 4, _SAME, "sve", True),
    Family("dot", I32, I8, 4, _SAME, "sme", True),
    Family("dot", I32, I8, 4, _MIXED, "sve i8mm", True),
    Family("dot", I64, I16, 4, _SAME, "sve", True),
    Family("dot", F32, BF16, 2, _BRAIN, "bf16 dotprod", False),
    Family("dot", F32, BF16, 2, _BRAIN, "sve bf16", True),
    Family("mop", F32, F32, 1, _FLOAT, "sme", True),
    Family("mop", F64, F64, 1, _FLOAT, "sme-f64f64", True),
    Family("mop", F32, F16, 2, _FLOAT, "sme", True),
    Family("mop", F32, BF16, 2, _BRAIN, "sme", True),
    Family("mop", I32, I8, 4, _ANY, "sme", True),
    Family("mop", I32, I16, 2, _SAME, "sme2", True),
    Family("mop", I64, I16, 4, _ANY, "sme-i16i64", True),
    # `arm_sme.outerproduct` takes any tile's elements, so that a later pass can fuse it.
    *(Family("mop", element, element, 1, _FLOAT, "dialect", True) for element in (F16, BF16)),
    *(Family("mop", element, element, 1, _ANY, "dialect", True) for element in (I8, I16, I32, I64)),
]


def families(target: Target, accumulator: ScalarType, source: ScalarType) -> list[Family]:
    matching = (
        f for f in _FAMILIES if f.source.name == source.name and f.accumulator.name == accumulator.name
    )
    return [family for family in matching if all(map(target.has, family.needs.split()))]
