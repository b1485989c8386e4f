"""The check of one rule and of one program, for a campaign or for a test suite."""

from collections.abc import Iterable, Mapping
from functools import partial
from random import Random
from typing import NamedTuple

from tilesat.fuzz.compiling import Setup, program_fault
from tilesat.fuzz.failures import Failure, program_failure, rule_failure
from tilesat.fuzz.firings import Counterexample, Example, counterexamples, simplest
from tilesat.fuzz.graphs import firing_verdicts, graph_fault
from tilesat.fuzz.instances import Search, can_draw, targets_of
from tilesat.fuzz.programs import Program, program
from tilesat.fuzz.strategies import examples_of
from tilesat.rewrites.definition import Rule

EXAMPLES = 200
_HARVESTED_PROGRAMS = 100


class Trial(NamedTuple):
    """How often a rule fired, and the simplest term found on which it is wrong."""

    firings: int
    counterexample: Counterexample | None = None
    obstacle: str | None = None  # what it needed most nearly, if it never fired


def try_rule(rule: Rule, examples: int = EXAMPLES, seed: int = 0, simplify: bool = True) -> Trial:
    search = Search(rule, seed)
    if not search.corpus:
        return Trial(0, obstacle=search.obstacle)
    firings = 0
    for firings, found in enumerate(counterexamples(examples_of(search, examples, seed)), 1):
        if found:
            return Trial(firings, simplest(search, found) if simplify else found)
    return Trial(firings)


def _harvested(rule: Rule, setup: Setup, examples: int, seed: int) -> tuple[int, Failure | None]:
    """A left side that cannot be drawn is looked for in the e-graphs of random programs."""
    random, firings = Random(seed), 0
    for _ in range(_HARVESTED_PROGRAMS):
        suspect = program(random, random.choice(targets_of(rule)).name, "fast")
        verdicts = [found for _, found in firing_verdicts(suspect, setup, rule)]
        firings += len(verdicts)
        if any(verdicts) and (failure := program_failure(suspect, setup, graph_fault)):
            return firings, failure
        if firings >= examples:
            break
    return firings, None


def fuzz_rule(rule: Rule, setup: Setup, examples: int, seed: int) -> tuple[int, Failure | None]:
    """Level 1. Gives the number of firings that were checked."""
    firings, found, obstacle = try_rule(rule, examples, seed)
    failure = rule_failure(found, setup) if found else None
    if not can_draw(rule):
        firings, failure = _harvested(rule, setup, examples, seed)
    if not firings:
        failure = Failure(
            "never fired" + (f": no term met its need for {obstacle}" if obstacle else ""), rule.name
        )
    return firings, failure


def fuzz_program(program_: Program, setup: Setup, level: int, emulate: bool = False) -> Failure | None:
    return program_failure(
        program_, setup, graph_fault if level == 2 else partial(program_fault, emulate=emulate)
    )


def _assert_none(failure: Failure | None) -> None:
    if failure:
        raise AssertionError(f"{failure}\n{failure.program!r}" if failure.program else str(failure))


def check_rule(rule: Rule, examples: int = EXAMPLES, seed: int = 0) -> None:
    """Raises `AssertionError` if the rule is wrong on some drawn term, or never fires."""
    _assert_none(fuzz_rule(rule, Setup((rule,)), examples, seed)[1])


def check_example(example: Example) -> None:
    """Raises `AssertionError` if the rule is wrong on this one of its `rule_examples`."""
    for found in filter(None, counterexamples([example])):
        _assert_none(Failure(f"is wrong: {found}", example.instance.rule.name))


def check_program(
    program_: Program,
    rules: Iterable[Rule] = (),
    disable: Iterable[str] = (),
    costs: Mapping[str, float] | None = None,
) -> None:
    """Raises `AssertionError`, with a shrunk kernel, if the compiled program or its e-graph is wrong."""
    setup = Setup(tuple(rules), tuple(disable), costs)
    _assert_none(fuzz_program(program_, setup, 3) or fuzz_program(program_, setup, 2))
