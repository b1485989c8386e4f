"""Rules as egglog text.

Attributes are Python values that egglog sees as numbers. Each rule becomes two: one records in `Ask`
the attributes that it has matched, and one rewrites once Python has put its `Answer` beside them.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tilesat.rewrites.definition import (
    MOST_INPUTS,
    MOST_OUTPUTS,
    Phase,
    Rule,
    attribute_variables,
    child_variables,
)
from tilesat.rewrites.terms.language import CONSTRUCTORS, MOST_CHILDREN, Constructor, Term, Var

Intern = Callable[[object], int]


def _text(pattern: Term | Var, intern: Intern) -> str:
    if isinstance(pattern, Var):
        return f"?{pattern.name}"
    attribute = (
        f"?{pattern.attribute.name}" if isinstance(pattern.attribute, Var) else intern(pattern.attribute)
    )
    return (
        f"({pattern.op.name} {attribute}{''.join(f' {_text(child, intern)}' for child in pattern.children)})"
    )


def _padded(names: Sequence[str], length: int) -> str:
    return " ".join([*(f"?{name}" for name in names), *["0"] * (length - len(names))])


def logged(rule: Rule) -> tuple[list[str], list[str]]:
    """The attribute and class variables that a rule's firings are logged with."""
    attributes = attribute_variables(rule.left, rule.given, rule.right)
    return list(attributes), ["this", *child_variables(rule.left)]


def log_of(rule: Rule) -> str:
    """The table of a rule's firings. Rules with as many variables share one, as tables slow `push` down."""
    attributes, classes = logged(rule)
    return f"Fired{len(attributes)}x{len(classes)}"


def _query(rule: Rule, intern: Intern) -> str:
    facts = [f"(= ?this {_text(rule.left, intern)})"]
    if rule.given:
        facts.append(f"(= ?hint {_text(rule.given, intern)})")
    # A slice of a splat is its own operand. Composing such a node with itself would never end.
    for inner in rule.left.children:
        if isinstance(inner, Term) and inner.op is rule.left.op:
            operands = (child for child in inner.children if isinstance(child, Var))
            facts += [f"(!= {_text(inner, intern)} ?{child.name})" for child in operands]
    return " ".join(facts)


def _rewrite(number: int, rule: Rule, intern: Intern, keep_all: bool) -> str:
    right, (attributes, classes) = _text(rule.right, intern), logged(rule)
    actions = [right if rule.is_hint else f"(union ?this {right})"]
    actions.append(f"({log_of(rule)} {number} ?when {_padded(attributes + classes, 0)})")
    if rule.replaces and not keep_all:
        actions.append(f"(subsume {_text(rule.left, intern)})")
    answer = f"{number} {_padded(rule.inputs, MOST_INPUTS)} ?when {_padded(rule.outputs, MOST_OUTPUTS)}"
    body = f"((Answer {answer}) {_query(rule, intern)}) ({' '.join(actions)})"
    return f'(rule {body} :ruleset apply{rule.phase:d} :name "apply{number}")'


def _declarations(rules: Sequence[Rule], loaded: Sequence[Constructor]) -> Iterator[str]:
    question = " i64" * (1 + MOST_INPUTS)
    yield "(sort E) (constructor Input (i64) E) (ruleset load) (ruleset forget)"
    yield f"(relation Ask ({question})) (relation Answer ({question}{' i64' * (1 + MOST_OUTPUTS)}))"
    yield f"(relation Row ({' i64' * (3 + MOST_CHILDREN)}))"
    asked = " ".join(f"?x{n}" for n in range(1 + MOST_INPUTS))
    yield f"(rule ((Ask {asked})) ((delete (Ask {asked}))) :ruleset forget)"
    yield " ".join(f"(ruleset ask{phase:d}) (ruleset apply{phase:d})" for phase in Phase)
    for op in CONSTRUCTORS.values():
        yield f"(constructor {op.name} (i64{' E' * len(op.children)}) E)"
    for table, (attributes, classes) in {log_of(rule): logged(rule) for rule in rules}.items():
        yield f"(relation {table} (i64 i64{' i64' * len(attributes)}{' E' * len(classes)}))"
    for number, op in enumerate(loaded):
        children = [f"x{n}" for n in range(len(op.children))]
        node = f"({op.name} ?a{''.join(f' (Input ?{x})' for x in children)})"
        row = f"(Row {number} ?id ?a {_padded(children, MOST_CHILDREN)})"
        yield f"(rule ({row}) ((union (Input ?id) {node})) :ruleset load)"


class Program(NamedTuple):
    """Commands come singly, since egglog 13 copies the whole text into each part that it parses."""

    commands: list[str]
    askers: list[list[int]]  # for each question, the rules that share it


def program_of(
    rules: Sequence[Rule], loaded: Sequence[Constructor], intern: Intern, keep_all: bool
) -> Program:
    """`loaded` lists the constructors that input terms may have."""
    askers: dict[tuple[str, str, Phase], list[int]] = {}
    for number, rule in enumerate(rules):
        askers.setdefault((_query(rule, intern), _padded(rule.inputs, MOST_INPUTS), rule.phase), []).append(
            number
        )
    commands = list(_declarations(rules, loaded))
    for number, (query, inputs, phase) in enumerate(askers):
        commands.append(
            f'(rule ({query}) ((Ask {number} {inputs})) :ruleset ask{phase:d} :name "ask{number}")'
        )
    commands += [_rewrite(number, rule, intern, keep_all) for number, rule in enumerate(rules)]
    return Program(commands, list(askers.values()))
