"""What tilesat knows about an op, from one call of `declare`.

A **signature** is `operands -> results`. Each group is `name:type`, with `*` after the name for any
number of values and `?` for at most one. The type is a word of `constraints.CONSTRAINTS`, `=other`
for another group's type, or `=derivation(other)` with a word of `constraints.DERIVATIONS`.

**Syntax** is described in `syntax/formats.py`. An op that has none is written in generic form.

A **rule** returns what is wrong with an op whose signature and attributes are right, or None.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Concatenate, NamedTuple, ParamSpec

from tilesat.ir.attribute_kinds import Kind
from tilesat.ir.constraints import CONSTRAINTS, DERIVATIONS, FIXED_TYPES, Constraint
from tilesat.ir.core import OPERAND_NAMES, Block, Op
from tilesat.ir.types import Type

if TYPE_CHECKING:
    from tilesat.ir.syntax.formats import Piece

Rule = Callable[[Op], str | None]

# The key under which an undeclared op keeps its `<{...}>`. No dictionary can spell an empty key.
PROPERTIES = ""
# Every op of these is declared, so any other name in them is a mistake.
COMPLETE_DIALECTS = frozenset(
    [
        "arith",
        "arm_neon",
        "arm_sme",
        "arm_sve",
        "builtin",
        "cf",
        "func",
        "index",
        "math",
        "tilesat",
        "ub",
        "vector",
    ]
)


class Group(NamedTuple):
    """`arity` is "" for one value, "?" or "*". The type is constrained, or derived from `source`'s."""

    name: str
    arity: str
    constraint: Constraint | None
    fixed: Type | None
    source: str
    derive: Callable[[Type], Type | None]


def _group(text: str) -> Group:
    head, _, spec = text.partition(":")
    name = head.rstrip("*?")
    if not spec.startswith("="):
        return Group(name, head[len(name) :], CONSTRAINTS[spec], FIXED_TYPES.get(spec), "", DERIVATIONS[""])
    derivation, _, source = spec[1:].rstrip(")").rpartition("(")
    return Group(name, head[len(name) :], None, None, source, DERIVATIONS[derivation])


class Declaration:
    def __init__(
        self,
        signature: str,
        syntax: "str | tuple[str | Piece, ...] | None" = None,
        attrs: Mapping[str, Kind] | None = None,
        rule: Rule | None = None,
        *,
        effect: str = "pure",
        defaults: Callable[[Op], dict[str, Any]] | None = None,
        segments: bool = False,
        regions: int | None = 0,
        successors: int | None = 0,
        parents: tuple[str, ...] = (),
        isolated: bool = False,
        refers: tuple[str, Callable[[Op, Op], str | None]] | None = None,
        implied_body: Callable[[Op], Block] | None = None,
    ) -> None:
        """
        effect: "pure"; "nested", for that of the ops inside; "terminator"; "ordered", for an op that
            must stay but touches no existing memory; "unknown"; or such as "reads:source writes:target".
        defaults: the attributes that the op has when they are left out, where they depend on it.
        segments: whether the generic form has `operandSegmentSizes`.
        regions, successors: how many it has, or None for any number.
        parents: the only ops that it may be directly inside.
        isolated: whether its regions see no value from outside.
        refers: an attribute that names a symbol, and a rule for the op and that symbol's definition.
        implied_body: makes the region that the generic form spells out and the op does not keep.
        """
        self.signature, self.syntax, self.attrs, self.rule = signature, syntax, attrs or {}, rule
        self.effect, self.defaults, self.segments = effect, defaults, segments
        self.regions, self.successors, self.parents, self.isolated = regions, successors, parents, isolated
        self.refers, self.implied_body = refers, implied_body

    @cached_property
    def operands(self) -> tuple[Group, ...]:
        return tuple(map(_group, self.signature.partition("->")[0].split()))

    @cached_property
    def results(self) -> tuple[Group, ...]:
        """A group with an arity is the only one."""
        return tuple(map(_group, self.signature.partition("->")[2].split()))

    @cached_property
    def constrained(self) -> tuple[tuple[str, Constraint], ...]:
        return tuple(
            (group.name, group.constraint) for group in self.operands + self.results if group.constraint
        )

    @cached_property
    def derived(self) -> tuple[Group, ...]:
        return tuple(group for group in self.operands + self.results if group.source)

    @cached_property
    def required(self) -> tuple[str, ...]:
        return tuple(name for name, kind in self.attrs.items() if kind.required)

    @cached_property
    def constant_defaults(self) -> dict[str, Any]:
        """Those worth filling in. Empty flags are not."""
        return {name: kind.default for name, kind in self.attrs.items() if kind.default}

    def attributes_of(self, op: Op) -> dict[str, Any]:
        """With the defaults filled in."""
        return {**self.constant_defaults, **(self.defaults(op) if self.defaults else {}), **op.attrs}


DECLARATIONS: dict[str, Declaration] = {}
TERMINATORS: set[str] = set()


P = ParamSpec("P")


def _registering(make: Callable[P, Declaration]) -> Callable[Concatenate[str, P], None]:
    def register(names: str, /, *args: P.args, **kwargs: P.kwargs) -> None:
        declaration = make(*args, **kwargs)
        groups = declaration.signature.partition("->")[0].split()
        operands = tuple(group.partition(":")[0].rstrip("*?") for group in groups)
        prefix, _, endings = names.rstrip("}").rpartition("{")
        for ending in endings.split():
            DECLARATIONS[prefix + ending] = declaration
            OPERAND_NAMES[prefix + ending] = operands
            if declaration.effect == "terminator":
                TERMINATORS.add(prefix + ending)

    return register


# Takes a name, or several as in "arith.{addi subi}", and then the arguments of a Declaration.
declare = _registering(Declaration)
