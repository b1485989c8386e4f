"""Constructors, terms and pattern variables. The egglog declarations derive from these."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from tilesat.targets import Target

CONSTRUCTORS: dict[str, "Constructor"] = {}
MOST_CHILDREN = 5


@dataclass(frozen=True)
class Var:
    """A pattern variable, for an attribute or for a child."""

    name: str

    def __repr__(self) -> str:
        return self.name


def variables(names: str) -> tuple[Var, ...]:
    return tuple(map(Var, names.split()))


this = Var("this")  # on a rule's right side: its whole left side


@dataclass(eq=False, frozen=True, repr=False)
class Constructor:
    """An operator with one static attribute and some children. Only those with a cost are extracted."""

    name: str
    attribute: type | None
    children: tuple[str, ...]
    meaning: str
    cost: Callable[[Any, Target], float] | None = None

    def __repr__(self) -> str:
        return self.name

    def __call__(self, *arguments: Any) -> "Term":
        attribute, *children = arguments if self.attribute else (None, *arguments)
        if len(children) != len(self.children):
            raise TypeError(f"{self.name} takes the children ({', '.join(self.children)})")
        if self.attribute and not isinstance(attribute, Var | self.attribute):
            raise TypeError(f"{self.name} takes a {self.attribute.__name__} first, not {attribute!r}")
        return Term(self, attribute, tuple(children))


def constructor(
    name: str,
    attribute: type | None,
    children: str,
    meaning: str,
    cost: float | Callable[[Any, Target], float] | None = None,
) -> Constructor:
    priced = (lambda _attribute, _target: cost) if isinstance(cost, int | float) else cost
    CONSTRUCTORS[name] = Constructor(name, attribute, tuple(children.split()), meaning, priced)
    return CONSTRUCTORS[name]


@dataclass(eq=False, slots=True, repr=False)
class Term:
    """A term of a program, or a pattern when it holds variables."""

    op: Constructor
    attribute: Any
    children: tuple[Any, ...]

    def __rshift__(self, result: "Term | Var") -> "Equation":
        return Equation(self, result)

    def __repr__(self) -> str:
        parts = ([self.attribute] if self.op.attribute else []) + list(self.children)
        return f"{self.op}({', '.join(map(repr, parts))})"


class Equation(NamedTuple):
    left: Term
    right: Term | Var


def subpatterns(pattern: Term | Var) -> Iterator[Term | Var]:
    yield pattern
    if isinstance(pattern, Term):
        for child in pattern.children:
            yield from subpatterns(child)
