"""The one definition of a rule, from which egglog's rules, the fuzzer and the reference derive."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, Literal, TypeVar

from tilesat.ir.errors import Location, TilesatError
from tilesat.rewrites.terms.language import Equation, Term, Var, subpatterns
from tilesat.rewrites.terms.logical import Offer, Pieces, View, Write
from tilesat.targets import Target

MOST_INPUTS, MOST_OUTPUTS = 5, 10
UNPRUNED = "unpruned"  # a feature that targets gain when rules are switched off, and in the last resort

Answer = Mapping[str, object]
Answers = Iterator[Answer]
T = TypeVar("T")

# What a rule does to floating-point results, from least to most.
# same: nothing. regroups: it reorders a sum whose order MLIR leaves open, which `exact` allows.
# fast: it needs `--fp fast`. finite: it is also wrong for infinite operands in masked-off lanes.
Rounding = Literal["same", "regroups", "fast", "finite"]
LICENCES: dict[str, tuple[Rounding, ...]] = {
    "exact": ("same", "regroups"),
    "fast": ("same", "regroups", "fast"),
    "finite": ("same", "regroups", "fast", "finite"),
}


class Phase(IntEnum):
    """Phases run in turn, each until nothing changes. Simplifying rules run in all of them."""

    SIMPLIFY = 0
    FUSE = 1
    LEGALIZE = 2
    LOWER = 3


class Unmet(Exception):
    """A rule's guard failed. The message says what it needs."""


def require(condition: object, need: str) -> None:
    if not condition:
        raise Unmet(need)


def prune(dominated: object, target: Target, need: str) -> None:
    """A guard against forms that another built-in rule beats. It lapses where that rule may be missing."""
    require(not dominated or target.has(UNPRUNED), need)


def some(value: T | None, need: str) -> T:
    if value is None:
        raise Unmet(need)
    return value


def attribute_variables(*patterns: Term | Var | None) -> dict[str, type | None]:
    """The variables that stand for attributes, with their types."""
    terms = [
        term for pattern in patterns if pattern for term in subpatterns(pattern) if isinstance(term, Term)
    ]
    return {term.attribute.name: term.op.attribute for term in terms if isinstance(term.attribute, Var)}


def child_variables(*patterns: Term | Var | None) -> list[str]:
    found = [
        term.name for pattern in patterns if pattern for term in subpatterns(pattern) if isinstance(term, Var)
    ]
    return list(dict.fromkeys(found))


@dataclass(frozen=True, eq=False, repr=False)
class Rule:
    """`left` equals `right`, once `function` has turned the attributes of one into those of the other."""

    name: str
    why: str
    group: str
    left: Term
    right: Term | Var
    function: Callable[..., Answer | Iterable[Answer] | None]
    given: Term | None = None  # a hint that must be there too
    needs: frozenset[str] = frozenset()
    rounding: Rounding = "same"
    phase: Phase = Phase.LOWER
    replaces: bool = False  # whether the left side stops matching other rules

    def __repr__(self) -> str:
        return f"{self.name}: {self.equation}"

    @property
    def equation(self) -> str:
        given = f"  given {self.given}" if self.given else ""
        return f"{self.left} {'gives' if self.is_hint else '='} {self.right}{given}"

    @property
    def is_hint(self) -> bool:
        return isinstance(self.right, Term) and self.right.op is Offer

    @cached_property
    def _parameters(self) -> list[str]:
        return list(inspect.signature(self.function).parameters)

    @cached_property
    def _takes_target(self) -> bool:
        return "target" in self._parameters

    @cached_property
    def inputs(self) -> list[str]:
        return [name for name in self._parameters if name != "target"]

    @cached_property
    def outputs(self) -> list[str]:
        bound = attribute_variables(self.left, self.given)
        return [name for name in attribute_variables(self.right) if name not in bound]

    def answers(self, attributes: Iterable[Any], target: Target) -> list[list[Any]]:
        """The `outputs` for each way that the rule applies to these `inputs`. A guard raises `Unmet`."""
        try:
            result = (
                self.function(*attributes, target=target)
                if self._takes_target
                else self.function(*attributes)
            )
            answers: Iterable[Any] = [result or {}] if result is None or isinstance(result, dict) else result
            return [[answer[name] for name in self.outputs] for answer in answers]
        except Unmet:
            raise
        except Exception as failure:
            raise self.error(f"raised {failure!r}") from failure

    def applies_to(self, target: Target, fp: str) -> bool:
        return self.needs <= target.features and self.rounding in LICENCES[fp]

    def error(self, message: str) -> TilesatError:
        code = self.function.__code__
        return TilesatError(
            f"rule '{self.name}' {message}", Location(code.co_filename, code.co_firstlineno, 1)
        )


def _check(made: Rule) -> Rule:
    bound = attribute_variables(made.left, made.given)
    unbound = [name for name in made.inputs if name not in bound]
    unbound += [x for x in child_variables(made.right) if x not in [*child_variables(made.left), "this"]]
    if unbound:
        raise made.error(f"uses '{unbound[0]}', which its left side does not bind in that role")
    if "target" in made._parameters[:-1]:
        raise made.error("must take 'target' last")
    if len(made.inputs) > MOST_INPUTS or len(made.outputs) > MOST_OUTPUTS:
        raise made.error(f"may read {MOST_INPUTS} attributes and make {MOST_OUTPUTS} at most")
    if made.rounding not in LICENCES["finite"]:
        raise made.error(f"needs a rounding out of {', '.join(LICENCES['finite'])}")
    if not made.why:
        raise made.error("needs a docstring that says why it is true")
    return made


def rule(
    equation: Equation,
    *,
    name: str | None = None,
    given: Term | None = None,
    needs: str = "",
    rounding: Rounding = "same",
    phase: Phase | None = None,
    replaces: bool = False,
) -> Callable[[Callable[..., Any]], Rule]:
    """Makes a rule of a function whose docstring says why the equation is true.

    The function takes attributes of the left side by their variables' names, and `target` if it
    wants it. It guards with `require`, then returns or yields dicts of the right side's new
    attributes. On the right, the variable `this` is the whole left side.

    >>> from tilesat.rewrites import Binary, require, variables
    >>> o, x = variables("o x")
    >>> @rule(Binary(o, x, x) >> x)
    ... def max_of_itself(o):
    ...     "The larger of a number and itself is that number."
    ...     require(o.name == "arith.maxsi", "a signed maximum")
    >>> max_of_itself
    max-of-itself: Binary(o, x, x) = x
    """
    left, right = equation
    lowers = left.op in (View, Pieces, Write) or left.op.cost is not None or not left.children
    usual = Phase.LOWER if lowers or (isinstance(right, Term) and right.op is Offer) else Phase.SIMPLIFY

    def define(function: Callable[..., Any]) -> Rule:
        why = " ".join((function.__doc__ or "").split())
        group = function.__module__.rpartition(".")[2].replace("_", "-")
        title = name or function.__name__.strip("_").replace("_", "-")
        features, when = frozenset(needs.split()), usual if phase is None else phase
        return _check(
            Rule(title, why, group, left, right, function, given, features, rounding, when, replaces)
        )

    return define
