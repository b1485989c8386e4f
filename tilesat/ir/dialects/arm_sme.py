"""Arm's Scalable Matrix Extension, on tile values and as intrinsics on numbered tiles."""

from tilesat.ir.attribute_kinds import INT32, Choice
from tilesat.ir.core import Op
from tilesat.ir.declarations import Rule, declare
from tilesat.ir.dialects.common import all_of, indexed, paired, same_element_as_base, shape_of
from tilesat.ir.types import BF16, F16, F32, F64, I1, I8, I16, I32, I64, ScalarType

TILE_ID = {"tile_id": INT32.optional(inherent=False)}
SLICED = {"layout": Choice("#arm_sme.layout<{}>", "horizontal vertical").optional("horizontal"), **TILE_ID}
_LAYOUT = "<< layout$layout>>{}"
_PRODUCT = "lhs:slice rhs:=lhs lhsMask?:=mask(lhs) rhsMask?:=mask(lhs) acc?:=result"
_CLAUSES = " acc($acc)| masks($lhsMask, $rhsMask)"
_BOTH_MASKS = paired("lhsMask", "rhsMask")


def _matrix_base(op: Op) -> str | None:
    return same_element_as_base(op) if len(shape_of(op.one("base"))) == 2 else "needs a 2-D memref"


def _widening(*pairs: tuple[ScalarType, ScalarType]) -> Rule:
    def rule(op: Op) -> str | None:
        pair = (op.operands[0].vector.element, op.result.vector.element)
        return _BOTH_MASKS(op) if pair in pairs else f"cannot sum products of {pair[0]} into {pair[1]}"

    return rule


declare("arm_sme.get_tile", "-> tile:tile", "{} : @tile", TILE_ID)
declare("arm_sme.zero", "-> res:tile", "{} : @res", TILE_ID)
declare("arm_sme.copy_tile", "tile:=result -> result:tile", " $tile{} : @result", TILE_ID)
declare(
    "arm_sme.streaming_vl",
    "-> result:index",
    " $type_size{}",
    {"type_size": Choice("#arm_sme.type_size<{}>", "byte half word double")},
)
declare(
    "arm_sme.tile_load",
    "base:memref indices*:index padding?:=element(result) mask?:=mask(result) -> result:tile",
    f" $base[$indices]<<, $padding, $mask>>{_LAYOUT} : @base, @result",
    SLICED,
    all_of(_matrix_base, paired("padding", "mask"), indexed()),
    effect="reads:base",
    segments=True,
)
declare(
    "arm_sme.tile_store",
    "valueToStore:tile base:memref indices*:index mask?:=mask(valueToStore)",
    f" $valueToStore, $base[$indices]<<, $mask>>{_LAYOUT} : @base, @valueToStore",
    SLICED,
    all_of(_matrix_base, indexed()),
    effect="writes:base",
    segments=True,
)
PACKED = "tilesat.packed"  # Each element of the slice holds several of the memref's.


def _slice_of_base(op: Op) -> str | None:
    return None if PACKED in op.attrs else same_element_as_base(op)


declare(
    "arm_sme.load_tile_slice",
    "base:memref mask:=row_mask(result) tile:=result indices*:index tile_slice_index:index -> result:tile",
    f" $base[$indices], $mask, $tile, $tile_slice_index{_LAYOUT} : @base, @mask, @result",
    SLICED,
    all_of(_slice_of_base, indexed()),
    effect="reads:base",
)
declare(
    "arm_sme.store_tile_slice",
    "tile:tile tile_slice_index:index mask:=row_mask(tile) base:memref indices*:index",
    f" $tile, $tile_slice_index, $mask, $base[$indices]{_LAYOUT} : @base, @mask, @tile",
    SLICED,
    all_of(_slice_of_base, indexed()),
    effect="writes:base",
)
declare(
    "arm_sme.insert_tile_slice",
    "vector:=row(result) tile:=result tile_slice_index:index -> result:tile",
    f" $vector, $tile[$tile_slice_index]{_LAYOUT} : @vector into @result",
    SLICED,
)
declare(
    "arm_sme.extract_tile_slice",
    "tile:tile tile_slice_index:index -> result:=row(tile)",
    f" $tile[$tile_slice_index]{_LAYOUT} : @result from @tile",
    SLICED,
)
declare(
    "arm_sme.outerproduct",
    f"{_PRODUCT} -> result:=tile(lhs)",
    f" $lhs, $rhs<< kind$kind|{_CLAUSES}>>{{}} : @lhs, @rhs",
    {"kind": Choice("#arm_sme.kind<{}>", "add sub").optional("add"), **TILE_ID},
    _BOTH_MASKS,
    segments=True,
)
for names, rule in (
    ("fmopa_2way fmops_2way", _widening((F16, F32), (BF16, F32))),
    ("smopa_2way smops_2way umopa_2way umops_2way", _widening((I16, I32))),
    (
        "smopa_4way smops_4way umopa_4way umops_4way sumopa_4way sumops_4way usmopa_4way usmops_4way",
        _widening((I8, I32), (I16, I64)),
    ),
):
    declare(
        f"arm_sme.{{{names}}}",
        f"{_PRODUCT} -> result:tile",
        f" $lhs, $rhs<<{_CLAUSES}>>{{}} : @lhs, @rhs into @result",
        TILE_ID,
        rule,
        segments=True,
    )

_NUMBERED = {"tile_id": INT32}
_SLICES = [f"{size}.{direction}" for size in "bhwdq" for direction in ("horiz", "vert")]


def _product_intrinsic(op: Op) -> str | None:
    for position, value in enumerate(op.operands):
        vector = value.vector
        elements = (I1,) if position < 2 else (I8, I16, F16, BF16, F32, F64)
        if vector.dims[0].size not in (2, 4, 8, 16) or vector.element not in elements:
            return f"cannot take {vector}"
    return None


declare("arm_sme.intr.cntsd", "-> res:i64")
declare("arm_sme.intr.zero", "", attrs={"tile_mask": INT32}, effect="unknown")
declare("arm_sme.intr.str", "index:i32 store_address:pointer offset:i32", effect="unknown")
declare(
    "arm_sme.intr.{mopa mops mopa.wide mops.wide smopa.wide smops.wide umopa.wide umops.wide sumopa.wide"
    " sumops.wide usmopa.wide usmops.wide smopa.za32 smops.za32 umopa.za32 umops.za32}",
    "lhs_predicate:predicate rhs_predicate:predicate lhs_vector:scalable_line rhs_vector:scalable_line",
    attrs=_NUMBERED,
    rule=_product_intrinsic,
    effect="unknown",
)
for verb, address in (("ld1", "load_address"), ("st1", "store_address")):
    declare(
        f"arm_sme.intr.{verb}{{{' '.join(_SLICES)}}}",
        f"predicate:predicate {address}:pointer tile_slice_index:i32",
        attrs=_NUMBERED,
        effect="unknown",
    )
declare(
    "arm_sme.intr.write.{horiz vert}",
    "tile_slice_index:i32 predicate:=mask(vector) vector:slice",
    attrs=_NUMBERED,
    effect="unknown",
)
declare(
    "arm_sme.intr.read.{horiz vert}",
    "vector:slice predicate:=mask(vector) tile_slice_index:i32 -> res:=vector",
    attrs=_NUMBERED,
    effect="unknown",
)
