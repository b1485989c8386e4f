"""Mathematical functions."""

from tilesat.ir.declarations import declare
from tilesat.ir.dialects.arith import FASTMATH, FASTMATH_SYNTAX, FLOAT_BINARY, INTEGER_BINARY, same_shapes

declare(
    "math.{absf acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor"
    " log log10 log1p log2 round roundeven rsqrt sin sinh sqrt tan tanh trunc}",
    "operand:=result -> result:floats",
    f" $operand{FASTMATH_SYNTAX} : @result",
    FASTMATH,
)
declare("math.{absi ctlz cttz ctpop}", "operand:=result -> result:integers", " $operand{} : @result")
declare("math.{atan2 copysign powf}", FLOAT_BINARY, f" $lhs, $rhs{FASTMATH_SYNTAX} : @result", FASTMATH)
declare("math.ipowi", INTEGER_BINARY, " $lhs, $rhs{} : @result")
declare(
    "math.fpowi",
    "lhs:floats rhs:integers -> result:=lhs",
    f" $lhs, $rhs{FASTMATH_SYNTAX} : @lhs, @rhs",
    FASTMATH,
    same_shapes,
)
declare(
    "math.fma",
    "a:=result b:=result c:=result -> result:floats",
    f" $a, $b, $c{FASTMATH_SYNTAX} : @result",
    FASTMATH,
)
declare(
    "math.clampf",
    "value:=result min:=result max:=result -> result:floats",
    f" $value to [$min, $max]{FASTMATH_SYNTAX} : @result",
    FASTMATH,
)
declare(
    "math.sincos",
    "operand:floats -> sin:=operand cos:=operand",
    f" $operand{FASTMATH_SYNTAX} : @operand",
    FASTMATH,
)
declare(
    "math.{isfinite isinf isnan isnormal}",
    "operand:floats -> result:=mask(operand)",
    " $operand{} : @operand",
    FASTMATH,
)
