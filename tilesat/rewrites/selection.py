"""Which rules a run uses: the built-in ones, with the user's added and some switched off."""

import difflib
import runpy
import traceback
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from tilesat.ir.errors import Location, TilesatError
from tilesat.rewrites.definition import LICENCES, Rule
from tilesat.rewrites.rules import RULES, rules_in
from tilesat.rewrites.saturate import Budget
from tilesat.rewrites.terms.language import CONSTRUCTORS
from tilesat.targets import TARGETS, Target


def unknown(what: str, name: str, known: Iterable[str]) -> TilesatError:
    near = difflib.get_close_matches(name, list(known), n=3, cutoff=0.4)
    return TilesatError(
        f"there is no {what} '{name}'" + (f"; the nearest are {', '.join(near)}" if near else "")
    )


def known_rules(extra: Iterable[Rule] = ()) -> dict[str, Rule]:
    known = dict(RULES)
    for rule in extra:
        if known.setdefault(rule.name, rule) is not rule:
            raise rule.error("has the name of another rule")
    return known


def rules_named(known: Mapping[str, Rule], names: list[str]) -> list[Rule]:
    """The rules that have these names, or are in these groups."""
    titles = {*known, *(rule.group for rule in known.values())}
    for name in names:
        if name not in titles:
            raise unknown("rule or group", name, sorted(titles))
    return [rule for rule in known.values() if rule.name in names or rule.group in names]


def select_rules(
    target: Target, fp: str, extra: Iterable[Rule] = (), disable: Iterable[str] = ()
) -> tuple[Rule, ...]:
    """The rules that the target and the floating-point mode allow. `disable` names rules or groups."""
    if fp not in LICENCES:
        raise unknown("floating-point mode", fp, LICENCES)
    known = known_rules(extra)
    off = set(rules_named(known, list(disable)))
    return tuple(rule for rule in known.values() if rule.applies_to(target, fp) and rule not in off)


class Settings(NamedTuple):
    target: Target
    fp: str
    rules: tuple[Rule, ...]
    costs: Mapping[str, float]
    budget: Budget
    complete: bool = True  # whether no rule is switched off


def settings_for(
    target: str,
    fp: str = "exact",
    rules: Iterable[Rule] = (),
    disable: Iterable[str] = (),
    costs: Mapping[str, float] | None = None,
    budget: Budget | None = None,
) -> Settings:
    """Checks a user's choices."""
    if target not in TARGETS:
        raise unknown("target", target, TARGETS)
    priced = [name for name, op in CONSTRUCTORS.items() if op.cost]
    for name, cost in (costs or {}).items():
        if name not in priced:
            raise unknown("machine term", name, priced)
        if not 0 <= cost < 1e9:
            raise TilesatError(f"the cost of {name} must be at least 0 and below 1e9, not {cost}")
    off = list(disable)
    chosen = select_rules(TARGETS[target], fp, rules, off)
    return Settings(TARGETS[target], fp, chosen, dict(costs or {}), budget or Budget(), not off)


def load_rules(path: str | Path) -> list[Rule]:
    """Runs a Python file, and returns the rules that it defines."""
    try:
        namespace = runpy.run_path(str(path), run_name=Path(path).stem)
    except TilesatError:
        raise
    except Exception as failure:
        lines = [
            frame.lineno
            for frame in traceback.extract_tb(failure.__traceback__)
            if frame.filename == str(path)
        ]
        line = failure.lineno if isinstance(failure, SyntaxError) else lines[-1] if lines else None
        if line is None:
            raise TilesatError(f"cannot load the rules in {path}: {failure}") from failure
        raise TilesatError(f"{type(failure).__name__}: {failure}", Location(str(path), line, 1)) from failure
    found = [rule for rule in rules_in(namespace) if RULES.get(rule.name) is not rule]
    if not found:
        raise TilesatError(f"{path} defines no rule")
    return list(dict.fromkeys(found))
