"""Rules as egglog text.

Attributes are Python values that egglog sees as numbers. Each rule becomes two: one records in `Ask`
the attributes that it has matched, and one rewrites once Python has put its `Answer` beside them.
"""

from collections.abc import Callable, Iterator, Sequence

from tilesat.rewrites.definition import (
    MOST_INPUTS,
    MOST_OUTPUTS,
    Phase,
    Rule,
    attribute_variables,
    child_variables,
)
from tilesat.rewrites.terms.language import CONSTRUCTORS, MOST_CHILDREN, Term, Var
from tilesat.rewrites.terms.logical import LOGICAL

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


def _rule(number: int, rule: Rule, intern: Intern, keep_all: bool) -> Iterator[str]:
    left, right = _text(rule.left, intern), _text(rule.right, intern)
    query = f"(= ?this {left})" + (f" (= ?hint {_text(rule.given, intern)})" if rule.given else "")
    question = f"{number} {_padded(rule.inputs, MOST_INPUTS)}"
    attributes, classes = logged(rule)
    actions = [right if rule.is_hint else f"(union ?this {right})"]
    actions.append(f"(Fired{number} ?when {_padded(attributes + classes, 0)})")
    if rule.replaces and not keep_all:
        actions.append(f"(subsume {left})")
    answer = f"(Answer {question} ?when {_padded(rule.outputs, MOST_OUTPUTS)})"
    yield f"(relation Fired{number} (i64{' i64' * len(attributes)}{' E' * len(classes)}))"
    yield f'(rule ({query}) ((Ask {question})) :ruleset ask{rule.phase:d} :name "ask{number}")'
    yield f'(rule ({answer} {query}) ({" ".join(actions)}) :ruleset apply{rule.phase:d} :name "apply{number}")'


def commands(rules: Sequence[Rule], intern: Intern, keep_all: bool) -> Iterator[str]:
    """One command at a time, since egglog 13 copies the whole text into each part that it parses."""
    question = " i64" * (1 + MOST_INPUTS)
    yield "(sort E) (constructor Input (i64) E) (ruleset load) (ruleset forget)"
    yield f"(relation Ask ({question})) (relation Answer ({question}{' i64' * (1 + MOST_OUTPUTS)}))"
    yield f"(relation Row ({' i64' * (3 + MOST_CHILDREN)}))"
    asked = " ".join(f"?x{n}" for n in range(1 + MOST_INPUTS))
    yield f"(rule ((Ask {asked})) ((delete (Ask {asked}))) :ruleset forget)"
    for phase in Phase:
        yield f"(ruleset ask{phase:d}) (ruleset apply{phase:d})"
    for op in CONSTRUCTORS.values():
        yield f"(constructor {op.name} (i64{' E' * len(op.children)}) E)"
    for number, op in enumerate(LOGICAL):
        children = [f"x{n}" for n in range(len(op.children))]
        node = f"({op.name} ?a{''.join(f' (Input ?{x})' for x in children)})"
        row = f"(Row {number} ?id ?a {_padded(children, MOST_CHILDREN)})"
        yield f"(rule ({row}) ((union (Input ?id) {node})) :ruleset load)"
    for number, rule in enumerate(rules):
        yield from _rule(number, rule, intern, keep_all)
