"""The reference page, from the rules' and the constructors' own definitions."""

import sys
from collections.abc import Iterator, Sequence
from itertools import groupby

from tilesat.rewrites.definition import Rule
from tilesat.rewrites.terms.language import CONSTRUCTORS

_INTRODUCTION = """# Rules

`tilesat rules --markdown` prints this page. [Writing a rule](writing-rules.md) explains the notation.
A rule's guard and the attributes that it computes are in `tilesat/rewrites/rules/`, in its group's file.

| Condition | Meaning |
|---|---|
| needs F | Only on targets with that feature. `dialect` is for `tilesat opt`, which stops at `arm_sme`. |
| regroups | It reorders a float sum whose order MLIR leaves open, which `--fp exact` allows. |
| fast | Only under `--fp fast`. |
| finite | As fast, and also wrong for infinite operands in masked-off lanes. `compile` never uses it. |
| replaces | Once it has fired, other rules no longer match its left side. |
"""


def conditions(rule: Rule) -> list[str]:
    rounding = [rule.rounding] * (rule.rounding != "same")
    return [*(f"needs {feature}" for feature in sorted(rule.needs)), *rounding, *["replaces"] * rule.replaces]


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _terms(machine: bool) -> Iterator[str]:
    yield "| Term | Meaning |\n|---|---|"
    for op in sorted(CONSTRUCTORS.values(), key=lambda op: op.name):
        if bool(op.cost) == machine:
            parts = [*([op.attribute.__name__] if op.attribute else []), *op.children]
            yield _row(f"`{op.name}({', '.join(parts)})`", op.meaning)


def reference_page(rules: Sequence[Rule]) -> str:
    lines = [_INTRODUCTION, "## Logical terms\n", *_terms(False)]
    lines += [
        "\n## Machine terms\n",
        "Extraction chooses among these. `--cost NAME=N` sets a price.\n",
        *_terms(True),
    ]
    for group, members in groupby(rules, lambda rule: rule.group):
        lines.append(f"\n## {group}\n")
        if topic := sys.modules.get(f"{__package__}.rules.{group.replace('-', '_')}"):
            lines.append(f"{topic.__doc__}\n")
        lines.append("| Rule | Equation | Why it is true | Conditions |\n|---|---|---|---|")
        lines += [_row(f"`{x.name}`", f"`{x.equation}`", x.why, ", ".join(conditions(x))) for x in members]
    return "\n".join(lines) + "\n"
