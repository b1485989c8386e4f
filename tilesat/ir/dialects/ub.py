"""Undefined values."""

from tilesat.ir.attribute_kinds import Kind
from tilesat.ir.attributes import Verbatim
from tilesat.ir.declarations import declare

_POISON = Verbatim("#ub.poison")

declare(
    "ub.poison",
    "-> result:any",
    "{}<< < $value > >> : @result",
    {"value": Kind("#ub.poison", lambda value: value == _POISON).optional(_POISON)},
)
declare("ub.unreachable", "", "{}", effect="terminator")
