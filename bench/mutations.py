"""Mechanical mutants of a rule: every one that these operators give, none chosen by hand."""

import sys
from dataclasses import dataclass, fields
from itertools import combinations
from typing import Any

from tilesat.ir.types import ScalarType
from tilesat.rewrites import definition
from tilesat.rewrites.algebra.limits import EVERYWHERE, Limits
from tilesat.rewrites.definition import Rule, attribute_variables
from tilesat.rewrites.terms.language import Term, Var
from tilesat.rewrites.terms.logical import ALL, AND, Contract, Read, Reduce, Scalar, Select, Splat, Ternary

_OPPOSITES = [
    ("addi", "subi"),
    ("addf", "subf"),
    ("muli", "addi"),
    ("andi", "ori"),
    ("extsi", "extui"),
    ("add", "sub"),
]
_SIGNS = {"s": "u", "u": "s", "us": "s", "su": "u"}


class Guards:
    """Stands in for `require` in the rules' modules, to list the guards and to drop one."""

    dropped = None
    met = {}  # noqa: RUF012

    @classmethod
    def require(cls, condition, need):
        cls.met[need] = None
        definition.require(condition or need == cls.dropped, need)

    @classmethod
    def install(cls):
        for name, module in list(sys.modules.items()):
            if name.startswith("tilesat.rewrites.rules.") and hasattr(module, "require"):
                module.require = cls.require


@dataclass(frozen=True, eq=False, repr=False)
class Mutant(Rule):
    """`change` takes the attributes of both sides by name, and gives those of the right side to alter."""

    original: Any = None
    kind: str = ""
    site: str = ""
    change: Any = None
    guard: str | None = None

    @property
    def inputs(self):
        return (
            list(attribute_variables(self.left, self.given))
            if self.kind == "lost accumulator"
            else self.original.inputs
        )

    def answers(self, attributes, target):
        known, original = dict(zip(self.inputs, attributes, strict=True)), self.original
        Guards.dropped = self.guard
        try:
            answers = original.answers([known[name] for name in original.inputs], target)
        finally:
            Guards.dropped = None
        named = [known | dict(zip(original.outputs, answer, strict=True)) for answer in answers]
        return [[(x | (self.change(x) if self.change else {}))[name] for name in self.outputs] for x in named]


def _mutant(rule, kind, site, **changes):
    copied = {field.name: getattr(rule, field.name) for field in fields(Rule)}
    return Mutant(**copied | dict(name=f"{rule.name}-mutant", original=rule, kind=kind, site=site) | changes)


def _shifted(forms):
    return (*forms[:-1], *(form + 1 for form in forms[-1:]))


def _opposite(operation):
    dialect, _, name = operation.name.rpartition(".")
    swaps = {second: first for first, second in _OPPOSITES} | dict(_OPPOSITES)
    return operation._replace(name=f"{dialect}.{swaps.get(name, name)}")


def _resigned(mnemonic):
    return (
        _SIGNS.get(mnemonic[:-4], mnemonic[:-4]) + mnemonic[-4:]
        if "dot" not in mnemonic
        else _SIGNS.get(mnemonic[:-3], "bf") + "dot"
    )


def _other_sign(factor, element):
    extends = not element.is_float and factor.element != element
    return factor._replace(signed=not factor.signed) if extends else factor


def _other_half(move):
    halved = move.type.scalable and move.kind in ("zip", "uzp", "trn", "half", "deinterleave")
    return move._replace(half=1 - move.half) if halved else move


# By an attribute's type, or by its field's name: the kind of slip, and the slip.
_SLIPS = {
    "Limits": [
        ("dropped mask", lambda _: EVERYWHERE),
        ("off by one", lambda x: Limits(tuple(limit._replace(bound=limit.bound + 1) for limit in x.items))),
    ],
    "Linear": [("off by one", lambda x: x + 1)],
    "Operation": [("swapped sign", _opposite)],
    "Scalar": [("off by one", lambda x: x._replace(value=x.value ^ 1) if isinstance(x.value, int) else x)],
    "origin": [("off by one", _shifted)],
    "indices": [("off by one", _shifted)],
    "offset": [("off by one", lambda x: x + 1 if isinstance(x, int) else _shifted(x))],
    "depth": [("off by one", lambda x: x._replace(size=x.size + 1))],
    "Move": [
        ("swapped operand", _other_half),
        ("off by one", lambda x: x._replace(lanes=(*x.lanes[1:], *x.lanes[:1]))),
    ],
    "vertical": [("swapped operand", lambda x: not x)],
    "Product": [
        ("swapped sign", lambda x: x._replace(subtracts=not x.subtracts), "subtracts"),
        ("swapped sign", lambda x: x._replace(left=_other_sign(x.left, x.element)), "left"),
        ("swapped sign", lambda x: x._replace(right=_other_sign(x.right, x.element)), "right"),
        ("off by one", lambda x: x._replace(depth=x.depth - 1), "depth"),
    ],
    "mnemonic": [("swapped sign", _resigned)],
    "windows": [("off by one", lambda x: x[1:] or x)],
    "lanes": [("off by one", lambda x: (*x[1:], *x[:1]) if type(x) is tuple else x)],
    "int": [("off by one", lambda x: x + 1)],
}
_WITHOUT_MEANING = (
    "access",
    "slot",
    "argument",
    "window",
    "type",
    "tile",
    "shape",
    "memref",
    "state",
    "counters",
)


def _slips(value, name, path=()):
    """The paths to the parts of an attribute that can slip."""
    found = _SLIPS.get(name) or (
        _SLIPS.get(type(value).__name__) if not path or not isinstance(value, int) else None
    )
    if found:
        yield from ((path, *slip) for slip in found)
    else:
        for field in getattr(value, "_fields", ()):
            if field not in _WITHOUT_MEANING:
                yield from _slips(getattr(value, field), field, (*path, field))


def _altered(value, path, slip):
    if value is None:
        return None
    return (
        value._replace(**{path[0]: _altered(getattr(value, path[0]), path[1:], slip)})
        if path
        else slip(value)
    )


def _attribute_mutants(rule, answers):
    sites = {
        (name, *slip): None
        for answer in answers
        for name, value in answer.items()
        for slip in _slips(value, None)
    }
    for name, path, kind, slip, *what in sites:

        def change(named, name=name, path=path, slip=slip):
            return {name: _altered(named[name], path, slip)}

        if any(change(answer)[name] != answer[name] for answer in answers):
            yield _mutant(rule, kind, ".".join([name, *path, *what]), change=change)


def _variants(pattern):
    """Each right side with one slip, the slip's kind, and its site."""
    if isinstance(pattern, Var):
        return
    op, children = pattern.op, pattern.children

    def having(**changed):
        return Term(
            op,
            pattern.attribute,
            tuple(changed.get(name, x) for name, x in zip(op.children, children, strict=True)),
        )

    named = dict(zip(op.children, children, strict=True))
    for first, second in combinations(op.children, 2):
        alike = {first, second} in (
            {"x", "y"},
            {"a", "b"},
            {"p", "q"},
            {"start", "next"},
            {"then", "otherwise"},
            {"z", "w"},
        )
        commutes = op is Ternary or pattern.attribute == AND
        if alike and not commutes and repr(named[first]) != repr(named[second]):
            yield (
                having(**{first: named[second], second: named[first]}),
                "swapped operand",
                f"{op}.{first}{second}",
            )
    for name, child in named.items():
        if op in (Contract, Reduce, Read, Select) and name in ("p", "q", "mask") and repr(child) != repr(ALL):
            yield having(**{name: ALL}), "dropped mask", f"{op}.{name}"
        if op in (Contract, Reduce) and name == "acc" and isinstance(child, Var):
            yield having(acc=Splat(Var("lost"))), "lost accumulator", f"{op}.acc"
        for variant, kind, site in _variants(child):
            yield having(**{name: variant}), kind, f"{op}.{name}.{site}"


def _zero(named):
    sums = (
        x.operation.result if hasattr(x, "operation") else x.element
        for x in named.values()
        if hasattr(x, "depth")
    )
    element = next(sums)
    assert isinstance(element, ScalarType)
    return {"lost": Scalar(element)}


def mutants_of(rule, instances):
    """The terms that the rule fires on show which guards and attributes it has."""
    Guards.install()
    Guards.met = {}
    answers = [
        dict(zip(rule.outputs, answer, strict=True))
        for x in instances
        for answer in rule.answers([x.bindings[name] for name in rule.inputs], x.target)
    ]
    guards = list(Guards.met)
    yield from (_mutant(rule, "dropped guard", guard, guard=guard) for guard in guards)
    yield from _attribute_mutants(rule, answers)
    for right, kind, site in _variants(rule.right):
        yield _mutant(rule, kind, site, right=right, change=_zero if kind == "lost accumulator" else None)
    if rule.rounding in ("fast", "finite"):
        yield _mutant(rule, "dropped licence", rule.rounding, rounding="same")
