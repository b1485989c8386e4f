"""Arm's Scalable Vector Extension."""

from tilesat.ir.attribute_kinds import INT64
from tilesat.ir.core import Op
from tilesat.ir.declarations import declare
from tilesat.ir.dialects.common import ACCUMULATING, ACCUMULATOR, result_must_be, takes
from tilesat.ir.types import I8, I16, I32, I64, StructType


def _masked(op: Op) -> str | None:
    element = op.result.vector.element
    suits = element.is_float if op.name.endswith("f") else element in (I8, I16, I32, I64)
    return None if suits else f"cannot take elements of {element}"


def _zipped(op: Op) -> str | None:
    return result_must_be(op, StructType(tuple(value.type for value in op.operands)))


declare("arm_sve.{sdot udot}", ACCUMULATOR, ACCUMULATING, rule=takes("[16]xi8 [4]xi32", "[8]xi16 [2]xi64"))
declare("arm_sve.{smmla ummla usmmla}", ACCUMULATOR, ACCUMULATING, rule=takes("[16]xi8 [4]xi32"))
declare("arm_sve.intr.bfmmla", ACCUMULATOR, ACCUMULATING, rule=takes("[8]xbf16 [4]xf32"))
declare(
    "arm_sve.masked.{addi subi muli divi_signed divi_unsigned addf subf mulf divf}",
    "mask:=mask(res) src1:=res src2:=res -> res:scalable",
    " $mask, $src1, $src2{} : @mask, @res",
    rule=_masked,
)
declare("arm_sve.convert_from_svbool", "source:=svbool(result) -> result:predicates", " $source{} : @result")
declare("arm_sve.convert_to_svbool", "source:predicates -> result:=svbool(source)", " $source{} : @source")
declare("arm_sve.dupq_lane", "src:=dst -> dst:register", " $src[$lane]{} : @dst", {"lane": INT64})
declare(
    "arm_sve.psel", "p1:predicate p2:predicate index:index -> result:=p1", " $p1, $p2[$index]{} : @p1, @p2"
)
declare(
    "arm_sve.zip.x2",
    "sourceV1:register sourceV2:=sourceV1 -> resultV1:=sourceV1 resultV2:=sourceV1",
    " $sourceV1, $sourceV2{} : @sourceV1",
)
declare(
    "arm_sve.zip.x4",
    "sourceV1:register sourceV2:=sourceV1 sourceV3:=sourceV1 sourceV4:=sourceV1"
    " -> resultV1:=sourceV1 resultV2:=sourceV1 resultV3:=sourceV1 resultV4:=sourceV1",
    " $sourceV1, $sourceV2, $sourceV3, $sourceV4{} : @sourceV1",
)

declare("arm_sve.intr.{sdot udot}", ACCUMULATOR, rule=takes("[16]xi8 [4]xi32", "[8]xi16 [2]xi64"))
declare("arm_sve.intr.{smmla ummla usmmla}", ACCUMULATOR, rule=takes("[16]xi8 [4]xi32"))
declare(
    "arm_sve.intr.{add sub mul sdiv udiv fadd fsub fmul fdiv}",
    "mask:=mask(res) src1:=res src2:=res -> res:scalable_line",
)
declare("arm_sve.intr.convert.from.svbool", "svbool:svbool -> res:predicate")
declare("arm_sve.intr.convert.to.svbool", "mask:predicate -> res:svbool")
declare("arm_sve.intr.dupq_lane", "v:scalable_line -> res:=v", attrs={"lane": INT64})
declare("arm_sve.intr.psel", "p1:svbool p2:predicate index:i32 -> res:svbool")
declare("arm_sve.intr.whilelt", "base:i64 n:i64 -> res:predicate")
declare("arm_sve.intr.zip.x2", "v1:scalable_line v2:=v1 -> res:struct", rule=_zipped)
declare("arm_sve.intr.zip.x4", "v1:scalable_line v2:=v1 v3:=v1 v4:=v1 -> res:struct", rule=_zipped)
