"""Arm's Advanced SIMD."""

from tilesat.ir.declarations import declare
from tilesat.ir.dialects.common import ACCUMULATING, ACCUMULATOR, takes

_DOT = "a:=res b:vector c:=b -> res:vector"
_DOT_SYNTAX = " $a, $b, $c{} : @b, @c to @res"

declare("arm_neon.intr.{smmla ummla usmmla}", ACCUMULATOR, ACCUMULATING, rule=takes("16xi8 4xi32"))
declare("arm_neon.intr.bfmmla", ACCUMULATOR, ACCUMULATING, rule=takes("8xbf16 4xf32"))
declare("arm_neon.intr.sdot", _DOT, _DOT_SYNTAX, rule=takes("16xi8 4xi32", "8xi8 2xi32"))
declare("arm_neon.2d.sdot", _DOT, _DOT_SYNTAX, rule=takes("4x4xi8 4xi32", "2x4xi8 2xi32"))
declare(
    "arm_neon.intr.smull",
    "a:vector b:=a -> res:vector",
    " $a, $b{} : @a to @res",
    rule=takes("8xi8 8xi16", "4xi16 4xi32", "2xi32 2xi64"),
)
