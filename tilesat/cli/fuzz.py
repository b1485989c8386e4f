"""Tests each rule on drawn terms (level 1), the e-graphs of random programs (level 2), and random
programs through the whole compiler (level 3). Exits with 1 if any fails."""

import argparse
import os
import shlex
import sys
import time
from collections import Counter
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from tilesat.cli.options import add_rules, add_target, whole_number

if TYPE_CHECKING:
    from tilesat.fuzz.campaign import Choices, Plan, Result

_MOST_FAILED_PROGRAMS = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(error_status=2)
    parser.add_argument("names", nargs="*", metavar="RULE", help="rules or groups to test, at level 1 only")
    parser.add_argument("--level", type=int, choices=(1, 2, 3), action="append", help="may be repeated")
    parser.add_argument("--seed", type=whole_number(0), default=0, metavar="N", help="default: 0")
    parser.add_argument(
        "--examples",
        type=whole_number(1, 100_000),
        default=200,
        metavar="N",
        help="for each rule (default: 200)",
    )
    parser.add_argument(
        "--programs", type=whole_number(1, 10_000_000), metavar="N", help="default: as many as --examples"
    )
    parser.add_argument(
        "--time", type=whole_number(1), metavar="SECONDS", help="go on with new seeds for this long"
    )
    parser.add_argument("--jobs", type=whole_number(1, 61), metavar="N", help="default: one for each core")
    add_target(parser, required=False)
    parser.add_argument("--fp", choices=("exact", "fast"), help="default: both")
    parser.add_argument("--no-qemu", action="store_true", help="do not run every tenth program under QEMU")
    parser.add_argument("--save", default="fuzz-failures", metavar="DIR", help="default: fuzz-failures")
    parser.add_argument("--replay", metavar="FILE.mlir", help="check a saved kernel again")
    add_rules(parser)


def _command(choices: "Choices", *arguments: object) -> str:
    flags = [("--rules", file) for file in choices.files] + [("--disable", name) for name in choices.disable]
    flags += [("--cost", f"{op}={cost:f}") for op, cost in choices.costs]
    return shlex.join(["tilesat", "fuzz", *map(str, arguments), *(word for flag in flags for word in flag)])


def _reported(plan: "Plan", result: "Result", folder: Path) -> str:
    from tilesat.cli.files import explaining, write_outputs
    from tilesat.fuzz.failures import saved

    (level, subject, turn, _), failure = result.task, result.failure
    assert failure is not None
    if not failure.program:
        again = _command(plan.choices, subject, "--seed", plan.seed + turn, "--examples", plan.examples)
        return f"FAILED: {failure}\n  replay: {again}"
    stem = (
        "".join(x if x.isalnum() else "-" for x in subject)
        if isinstance(subject, str)
        else f"level{level}-{plan.seed}-{subject}"
    )
    paths = [str(folder / f"{stem}.{suffix}") for suffix in ("mlir", "json")]
    with explaining("create", folder):
        folder.mkdir(parents=True, exist_ok=True)
    write_outputs(dict(zip(paths, saved(failure.program), strict=True)))
    again = _command(plan.choices, "--replay", paths[0])
    return f"FAILED: {failure}\n  kernel: {paths[0]}, with its inputs in {paths[1]}\n  replay: {again}"


def _replay(path: str, choices: "Choices", emulate: bool) -> int:
    from tilesat.fuzz.campaign import setup_of
    from tilesat.fuzz.checks import fuzz_program
    from tilesat.fuzz.failures import restored
    from tilesat.ir import read_source

    program = restored(read_source(path), read_source(f"{os.path.splitext(path)[0]}.json"), path)
    setup = setup_of(choices)
    failure = fuzz_program(program, setup, 3, emulate) or fuzz_program(program, setup, 2)
    print(f"FAILED: {failure}" if failure else f"{path} passes")
    return int(bool(failure))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _summary(plan: "Plan", done: "list[Result]", absence: str | None) -> list[str]:
    levels, failed = Counter(x.task.level for x in done), sum(bool(x.failure) for x in done)
    rules, emulated = (
        len({x.task.subject for x in done if x.task.level == 1}),
        sum(x.task.emulate for x in done),
    )
    under = f"{emulated:,} also under QEMU" if plan.emulate else f"none under QEMU ({absence})"
    firings = sum(x.firings for x in done)
    lines = {
        1: f"{rules} of {_counted(len(plan.rules), 'rule')}, {_counted(firings, 'firing')}",
        2: f"the e-graphs of {_counted(levels[2], 'program')}",
        3: f"{_counted(levels[3], 'program')}, {under}",
    }
    return [*(f"level {n}: {lines[n]}" for n in plan.levels), f"{failed} failed" if failed else "no failure"]


def run(options: argparse.Namespace) -> int:
    from tqdm import tqdm

    from tilesat.fuzz.campaign import Choices, Plan, chosen_rules, endless, results, tasks
    from tilesat.ir.errors import TilesatError
    from tilesat.toolchain import missing

    deadline = time.monotonic() + (options.time or float("inf"))
    choices = Choices(tuple(options.rules), tuple(options.disable), tuple(options.cost))
    levels = tuple(sorted(set(options.level or ([1] if options.names else [1, 2, 3]))))
    rules = tuple(chosen_rules(choices, options.names))
    absence = "--no-qemu" if options.no_qemu or 3 not in levels else missing()
    if options.replay:
        return _replay(options.replay, choices, not absence)
    counts = options.examples, options.programs or options.examples
    plan = Plan(choices, rules, levels, options.seed, *counts, not absence, options.target, options.fp)
    once, done, failed = tasks(plan), list["Result"](), list["Result"]()
    if not once:
        raise TilesatError("there is nothing to test: the rules that are named are switched off")

    def goes_on(_: object) -> bool:
        enough = sum(x.task.level > 1 for x in failed) >= _MOST_FAILED_PROGRAMS
        return not enough and time.monotonic() < deadline and not (failed and done[-1].task.turn)

    work = takewhile(goes_on, endless(plan) if options.time else once)
    jobs = min(options.jobs or os.cpu_count() or 1, len(once))
    with tqdm(total=None if options.time else len(once), unit=" checks", disable=None, leave=False) as bar:
        for result in results(plan, work, jobs):
            done.append(result)
            bar.update()
            if result.failure:
                failed.append(result)
                bar.write(_reported(plan, result, Path(options.save)), sys.stdout)
                sys.stdout.flush()
    print("\n".join(_summary(plan, done, absence)))
    return int(bool(failed))
