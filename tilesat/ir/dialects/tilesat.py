"""Machine operations that upstream has no op for. They exist between extraction and emission.

`base[indices]` only names an address. Elements are consecutive from there whatever the strides, and
an inactive lane touches no memory and loads as zero.
"""

from tilesat.ir.attribute_kinds import INT64
from tilesat.ir.core import Op, Value
from tilesat.ir.declarations import declare
from tilesat.ir.dialects.arm_sme import SLICED
from tilesat.ir.dialects.common import all_of, indexed, moved_value, same_element_as_base
from tilesat.ir.types import I64, INDEX

_ADDRESS = "base:memref indices*:index"
_ADDRESSED = all_of(indexed(), same_element_as_base)


def _repeated(op: Op) -> str | None:
    vector, lanes = op.result.vector, op.attrs["lanes"]
    bits = lanes * vector.element.bits
    if bits not in (8, 16, 32, 64, 128):
        return "can only repeat 1, 2, 4, 8 or 16 bytes"
    if op.maybe("mask") and not (bits == 128 and vector.scalable):
        return "takes a mask only to repeat 16 bytes through a scalable vector"
    return None


def _offsets(op: Op) -> str | None:
    vector = moved_value(op).vector
    suits = op.one("offsets").type in (vector.of(I64), vector.of(INDEX))
    return None if suits else "needs an i64 or index offset for each lane"


def _group(values: list[Value]) -> str | None:
    suits = len(values) in (2, 4) and all(value.type == values[0].type for value in values)
    return None if suits else "needs 2 or 4 vectors of one type"


declare(
    "tilesat.load",
    f"{_ADDRESS} mask?:=mask(result) -> result:line",
    rule=_ADDRESSED,
    effect="reads:base",
    segments=True,
)
declare(
    "tilesat.store",
    f"value:line {_ADDRESS} mask?:=mask(value)",
    rule=_ADDRESSED,
    effect="writes:base",
    segments=True,
)
declare(
    "tilesat.load_repeated",
    f"{_ADDRESS} mask?:=mask(result) -> result:line",
    attrs={"lanes": INT64},
    rule=all_of(_ADDRESSED, _repeated),
    effect="reads:base",
    segments=True,
)
declare(
    "tilesat.gather",
    f"{_ADDRESS} offsets:offsets mask:=mask(result) -> result:line",
    rule=all_of(indexed(), _offsets),  # A lane may be wider than an element, and then holds several.
    effect="reads:base",
)
declare(
    "tilesat.scatter",
    f"value:line {_ADDRESS} offsets:offsets mask:=mask(value)",
    rule=all_of(_ADDRESSED, _offsets),
    effect="writes:base",
)
declare(
    "tilesat.load_group",
    f"{_ADDRESS} count?:index -> results*:register",
    rule=lambda op: _group(op.results) or _ADDRESSED(op),
    effect="reads:base",
    segments=True,
)
declare(
    "tilesat.store_group",
    f"values*:register {_ADDRESS} count?:index",
    rule=lambda op: _group(op.many("values")) or _ADDRESSED(op),
    effect="writes:base",
    segments=True,
)
declare(
    "tilesat.insert_tile_slices",
    "vectors*:=row(tile) tile:tile tile_slice_index:index -> result:=tile",
    attrs=SLICED,
    rule=lambda op: _group(op.many("vectors")),
)
declare(
    "tilesat.extract_tile_slices",
    "tile:tile tile_slice_index:index -> results*:=row(tile)",
    attrs=SLICED,
    rule=lambda op: _group(op.results),
)
