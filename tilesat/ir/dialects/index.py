"""Arithmetic on `index`."""

from tilesat.ir.attribute_kinds import BOOLEAN, Choice, Integer
from tilesat.ir.core import Op
from tilesat.ir.declarations import declare
from tilesat.ir.dialects.arith import INTEGER_PREDICATES
from tilesat.ir.types import INDEX


def _cast(op: Op) -> str | None:
    return (
        "casts either from or to index"
        if (op.operands[0].type == INDEX) == (op.result.type == INDEX)
        else None
    )


declare(
    "index.{add sub mul divs divu ceildivs ceildivu floordivs rems remu maxs maxu mins minu"
    " shl shrs shru and or xor}",
    "lhs:index rhs:index -> result:index",
    " $lhs, $rhs{}",
)
declare(
    "index.{casts castu}",
    "input:any_integer -> output:any_integer",
    " $input{} : @input to @output",
    rule=_cast,
)
declare(
    "index.cmp",
    "lhs:index rhs:index -> result:i1",
    " $pred($lhs, $rhs){}",
    {"pred": Choice("#index<cmp_predicate {}>", INTEGER_PREDICATES, bare=True)},
)
declare("index.constant", "-> result:index", "{} $value", {"value": Integer(INDEX)})
declare("index.bool.constant", "-> result:i1", "{} $value", {"value": BOOLEAN})
declare("index.sizeof", "-> result:index", "{}")
