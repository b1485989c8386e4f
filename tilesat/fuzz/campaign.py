"""A run of the fuzzer, as tasks that any process can do from their names and seeds alone."""

from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from functools import cache
from itertools import count, islice
from multiprocessing import get_context
from random import Random
from signal import SIG_IGN, SIGINT, signal
from typing import NamedTuple

from tilesat.fuzz.checks import fuzz_program, fuzz_rule
from tilesat.fuzz.compiling import Setup
from tilesat.fuzz.failures import Failure
from tilesat.fuzz.programs import Program, program
from tilesat.rewrites.selection import known_rules, load_rules, rules_named, settings_for

PROGRAMS_A_GRAPH = 5
PROGRAMS_AN_EMULATION = 10


class Choices(NamedTuple):
    """`--rules`, `--disable` and `--cost`. Rules travel between processes as the paths of their files."""

    files: tuple[str, ...] = ()
    disable: tuple[str, ...] = ()
    costs: tuple[tuple[str, float], ...] = ()


@cache
def setup_of(choices: Choices) -> Setup:
    rules = tuple(rule for path in choices.files for rule in load_rules(path))
    setup = Setup(rules, choices.disable, dict(choices.costs))
    settings_for("neon", "exact", *setup)  # for its errors
    return setup


def chosen_rules(choices: Choices, names: list[str]) -> list[str]:
    """The rules with these names or in these groups, or all that are on. The user's come first."""
    setup = setup_of(choices)
    known = known_rules(setup.rules)
    rules = rules_named(known, names) if names else dict.fromkeys([*setup.rules, *known.values()])
    off = rules_named(known, list(setup.disable))
    return [rule.name for rule in rules if rule not in off]


class Plan(NamedTuple):
    choices: Choices
    rules: tuple[str, ...]
    levels: tuple[int, ...]
    seed: int
    examples: int
    programs: int
    emulate: bool
    target: str | None = None
    fp: str | None = None


class Task(NamedTuple):
    """A rule at level 1, or else a program's number. `turn` counts the passes through the plan."""

    level: int
    subject: str | int
    turn: int = 0
    emulate: bool = False


class Result(NamedTuple):
    task: Task
    firings: int
    failure: Failure | None


def tasks(plan: Plan, turn: int = 0) -> list[Task]:
    found = [Task(1, name, turn) for name in plan.rules]
    for number in range(turn * plan.programs, (turn + 1) * plan.programs):
        found.append(Task(3, number, turn, plan.emulate and number % PROGRAMS_AN_EMULATION == 0))
        found += [Task(2, number, turn)] * (number % PROGRAMS_A_GRAPH == 0)
    return [task for task in found if task.level in plan.levels]


def endless(plan: Plan) -> Iterator[Task]:
    return (task for turn in count() for task in tasks(plan, turn))


def program_of(plan: Plan, task: Task) -> Program:
    return program(Random(f"{plan.seed} {task.level} {task.subject}"), plan.target, plan.fp)


def perform(plan: Plan, task: Task) -> Result:
    setup = setup_of(plan.choices)
    if isinstance(task.subject, str):
        rule = known_rules(setup.rules)[task.subject]
        return Result(task, *fuzz_rule(rule, setup, plan.examples, plan.seed + task.turn))
    return Result(task, 0, fuzz_program(program_of(plan, task), setup, task.level, task.emulate))


def results(plan: Plan, work: Iterator[Task], jobs: int) -> Iterator[Result]:
    """Takes a task only when a job is nearly free, so `work` may end at any moment."""
    if jobs == 1:
        yield from (perform(plan, task) for task in work)
        return
    with ProcessPoolExecutor(jobs, get_context("spawn"), signal, (SIGINT, SIG_IGN)) as pool:
        running = set[Future[Result]]()
        while running := running | {
            pool.submit(perform, plan, task) for task in islice(work, jobs + 1 - len(running))
        }:
            done, running = wait(running, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in done)
