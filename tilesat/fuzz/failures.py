"""A failure as users get it: small, blamed on a rule where one is at fault, and saved for replay."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from random import Random
from typing import NamedTuple

from tilesat.fuzz.compiling import Setup, references_of
from tilesat.fuzz.faults import Fault
from tilesat.fuzz.firings import Counterexample
from tilesat.fuzz.graphs import firing_verdicts
from tilesat.fuzz.instances.choices import Logical
from tilesat.fuzz.programs import Program, program
from tilesat.fuzz.programs.likeness import program_like
from tilesat.fuzz.shrinking import shrink
from tilesat.ir.errors import Location, TilesatError
from tilesat.rewrites.definition import Rule
from tilesat.rewrites.terms.logical import View
from tilesat.sim import SimulationError
from tilesat.sim.equivalence.cases import Case
from tilesat.targets import TARGETS

_LIKENESSES, _RANDOM_PROGRAMS = 25, 25
_SETTINGS = ("target", "fp", "whole", "seed")


class Failure(NamedTuple):
    """`program` is a small kernel that shows it, if one was found. Its first case holds the inputs."""

    message: str
    rule: str | None = None
    program: Program | None = None

    def __str__(self) -> str:
        return f"rule '{self.rule}' {self.message}" if self.rule else self.message


def _wrong_firing(program_: Program, setup: Setup, only: Rule | None = None) -> Fault | None:
    verdicts = firing_verdicts(program_, setup, only)
    return next((Fault("wrong class", found, rule=rule.name) for rule, found in verdicts if found), None)


def _culprit(
    program_: Program, setup: Setup, fault_of: Callable[[Program, Setup], Fault | None]
) -> str | None:
    """The first rule that fired wrongly, or else one of the user's without which the fault is gone."""
    with suppress(Exception):  # The compiler's own fault is the one to report.
        if wrong := _wrong_firing(program_, setup):
            return wrong.rule
    without = ((rule, setup._replace(disable=(*setup.disable, rule.name))) for rule in setup.rules)
    return next((rule.name for rule, lesser in without if not fault_of(program_, lesser)), None)


def program_failure(
    program_: Program, setup: Setup, fault_of: Callable[[Program, Setup], Fault | None]
) -> Failure | None:
    try:
        if not (fault := fault_of(program_, setup)):
            return None
    except SimulationError as error:
        return Failure(f"the program itself cannot be simulated: {error.message}", None, program_)
    small, fault = shrink(program_, fault, lambda smaller: fault_of(smaller, setup))
    rule, where = _culprit(small, setup, fault_of), f"on {small.target} with --fp {small.fp}"
    return Failure(f"{'is at fault for a ' * bool(rule)}{fault.kind} {where}: {fault.message}", rule, small)


def _suspects(found: Counterexample) -> Iterator[Program]:
    instance, random = found.example.instance, Random(0)
    term, sort, target = instance.left, instance.sort, instance.target.name
    if term.op is View:
        term, sort = term.children[0], Logical(term.attribute.element, len(term.attribute.origin))
    fp = "fast" if instance.rule.rounding == "fast" else "exact"
    if instance.rule.applies_to(TARGETS[target], fp):
        for _ in range(_LIKENESSES if isinstance(sort, Logical) else 0):
            yield program_like(random, term, sort.rank, sort.element, target, fp)  # type: ignore[union-attr]
        for _ in range(_RANDOM_PROGRAMS):
            yield program(random, target, fp, size=3)


def rule_failure(found: Counterexample, setup: Setup) -> Failure:
    """Looks for a kernel on which the rule fires wrongly too."""
    rule = found.example.instance.rule

    def fault_of(suspect: Program) -> Fault | None:
        references_of(suspect)
        return _wrong_firing(suspect, setup, rule)

    for suspect in _suspects(found) if found.right else ():
        with suppress(TilesatError):  # A likeness need not be valid.
            if fault := fault_of(suspect):
                return Failure(f"is wrong: {found}", rule.name, shrink(suspect, fault, fault_of)[0])
    return Failure(f"is wrong: {found}", rule.name)


def saved(program_: Program) -> tuple[str, str]:
    """MLIR text whose first line holds the settings, and the inputs as `tilesat run --replay` takes them."""
    settings = json.dumps({name: getattr(program_, name) for name in _SETTINGS})
    return f"// {settings}\n{program_.text}", program_.cases[0].to_json()


def restored(text: str, inputs: str, file: str) -> Program:
    try:
        settings = json.loads(text.partition("\n")[0].removeprefix("//"))
        target, fp, whole, seed = (settings[name] for name in _SETTINGS)
        return Program(text, str(target), str(fp), bool(whole), int(seed), (Case.from_json(inputs),))
    except (ValueError, KeyError, TypeError):
        raise TilesatError("this is not a kernel that `tilesat fuzz` saved", Location(file, 1, 1)) from None
