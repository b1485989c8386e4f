"""Plants bugs in the rules and in the allocator, and counts those that `tilesat fuzz` finds by default.

    python -m bench.mutants [rules|allocator|upstream] [--jobs N] [--only RULE ...]

A rule's mutant meets level 1 first. If it survives and bench/equivalents.py does not say why, it takes the
rule's place in the default programs of levels 2 and 3.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from unittest import mock

from bench.equivalents import why_equivalent, why_missed
from bench.measuring import print_heading, print_row
from bench.mutations import mutants_of
from tilesat.alloc import allocator, coalescing, colouring, moves, places, remaking, rows, zeroing
from tilesat.fuzz import try_rule
from tilesat.fuzz.campaign import Choices, Plan, program_of, tasks
from tilesat.fuzz.checks import EXAMPLES
from tilesat.fuzz.compiling import Setup, program_fault
from tilesat.fuzz.firings import counterexamples
from tilesat.fuzz.graphs import graph_fault
from tilesat.fuzz.instances import Search
from tilesat.fuzz.strategies import examples_of
from tilesat.rewrites import RULES
from tilesat.targets import TARGETS

_DEFAULT = Plan(Choices(), (), (2, 3), 0, EXAMPLES, EXAMPLES, emulate=False)


def first_fault(setup, needs=frozenset()):
    """The number of the first default program that fails. Those without `needs` cannot."""
    for task in tasks(_DEFAULT):
        program = program_of(_DEFAULT, task)
        fault_of = graph_fault if task.level == 2 else program_fault
        if needs <= TARGETS[program.target].features and fault_of(program, setup):
            return task.subject
    return None


def _fails_level_1(mutant, examples):
    """A mutant with its rule's guards would draw the same terms, so those are drawn once."""
    if mutant.guard:
        firings, counterexample, _ = try_rule(mutant, simplify=False)
        return bool(counterexample or not firings)
    own = [x._replace(instance=replace(x.instance, rule=mutant)) for x in examples]
    return any(counterexamples(own))


def judge_rule(name):
    if RULES[name].is_hint:
        return []  # It has no value, so no slip in it can make a result wrong.
    verdicts, examples = [], examples_of(Search(RULES[name], 0), EXAMPLES, 0)
    assert not any(counterexamples(examples)), f"{name} itself fails"
    for mutant in mutants_of(RULES[name], [example.instance for example in examples]):
        why = why_equivalent(name, mutant.site)
        if _fails_level_1(mutant, examples):
            verdict = "level 1"
        elif why:
            verdict = "equivalent"
        elif why := why_missed(name, mutant.site):
            verdict = "survived"
        else:
            caught = first_fault(Setup((mutant,), (name,)), mutant.needs) is not None
            verdict = "level 2 or 3" if caught else "survived"
        verdicts.append((name, mutant.kind, mutant.site, verdict, why))
    return verdicts


def rules(names, jobs):
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        found = [verdict for verdicts in pool.map(judge_rule, names or RULES) for verdict in verdicts]
    print_heading("Rule", "Slip", "Site", "Verdict", "Why it was not caught")
    for name, kind, site, verdict, why in found:
        if verdict in ("equivalent", "survived"):
            print_row(
                name, kind, site, verdict, why or "**the default run does not reach the case that shows it**"
            )
    print()
    outcomes = ("level 1", "level 2 or 3", "equivalent", "survived")
    print_heading("Slip", "Mutants", *outcomes)
    for kind in [*sorted({row[1] for row in found}), "all"]:
        counts = Counter(row[3] for row in found if kind in (row[1], "all"))
        print_row(kind, counts.total(), *(counts[outcome] for outcome in outcomes))
    caught, harmful = counts["level 1"] + counts["level 2 or 3"], len(found) - counts["equivalent"]
    print(f"\ncaught {caught / harmful:.1%} of the harmful mutants, and {caught / len(found):.1%} of all\n")
    return caught >= 0.95 * harmful


def _wrapped(owner, name, change):
    original = getattr(owner, name)
    return mock.patch.object(owner, name, lambda *arguments: change(original, *arguments))


def _shortened(original, flow):
    return {
        value: [(start, max(start + 1, end - 4)) for start, end in spans]
        for value, spans in original(flow).items()
    }


def _lose_a_neighbour(original, ranges):
    neighbours = original(ranges)
    firsts = {key: others[:1] for key, others in neighbours.items()}
    return {
        key: [x for x in others if [x] != firsts[key] and [key] != firsts[x]]
        for key, others in neighbours.items()
    }


def _shorter_recipe(original, value):
    return (ops := original(value)) and (ops[:-1] or ops)


def _one_slot(original, *arguments):
    return {value: slot._replace(number=0) for value, slot in original(*arguments).items()}


def _zero_a_neighbour(original, block, where):
    original(block, where)
    for op in block.ops:
        if op.attrs.get("tile_mask"):
            op.attrs["tile_mask"] = (op.attrs["tile_mask"] | op.attrs["tile_mask"] << 1) & 0xFF


def _allocator_bugs():
    side_by_side = {n: tuple(((1 << 16 // n) - 1) << t * 16 // n for t in range(n)) for n in places.MASKS}
    return {
        "live ranges end two steps early": _wrapped(allocator, "live_ranges", _shortened),
        "an interference is lost": _wrapped(colouring, "interference", _lose_a_neighbour),
        "tiles lie side by side in ZA, not interleaved": mock.patch.dict(places.MASKS, side_by_side),
        "values that are live together are coalesced": mock.patch.object(
            coalescing, "overlaps", lambda *_: False
        ),
        "all spills share a slot": _wrapped(allocator, "assign_slots", _one_slot),
        "parallel copies ignore their order": mock.patch.object(moves, "_cells", lambda _: [object()]),
        "a spill moves only the first segment's rows": mock.patch.object(
            rows.Rows, "height", lambda self, tile: self.constant(tile.dims[0].size)
        ),
        "a spill repeats the first row of each turn": mock.patch.object(
            rows.Rows, "_numbers", lambda _, at: at.rows
        ),
        "a remade tile lacks its last op": _wrapped(remaking, "recipe", _shorter_recipe),
        "a zero clears a neighbour too": _wrapped(zeroing, "_merge", _zero_a_neighbour),
    }


def judge_allocator(bug):
    """The allocator's own checker is switched off, so that only the fuzzer can object."""
    with ExitStack() as patches:
        patches.enter_context(mock.patch.object(allocator, "check", lambda *_: None))
        patches.enter_context(_allocator_bugs()[bug])
        return first_fault(Setup(), {"sme"})


def allocation(jobs):
    print_heading("Bug in the allocator", "First failing program")
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        found = dict(zip(_allocator_bugs(), pool.map(judge_allocator, _allocator_bugs()), strict=True))
    for bug, number in found.items():
        print_row(bug, "**none**" if number is None else number)
    print()
    return None not in found.values()


def upstream():
    file, quick = Path(__file__).parent.parent / "tests/fuzz/wrong_rules.py", True
    print_heading("Upstream's bug, as a user's rule", "Seconds, from a cold start")
    for name in ("smmla-whatever-the-maps", "contract-whatever-the-kind"):
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            command = [sys.executable, "-m", "tilesat", "fuzz", name, "--rules", file, "--save", folder]
            status = subprocess.run(command, stdout=subprocess.DEVNULL).returncode
            seconds = time.perf_counter() - start
        print_row(name, f"{seconds:.1f}" if status == 1 else "**not caught**")
        quick &= status == 1 and seconds < 10
    return quick


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", nargs="?", choices=("rules", "allocator", "upstream"))
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--only", nargs="+", choices=RULES, metavar="RULE")
    options = parser.parse_args()
    parts = dict(
        rules=lambda: rules(options.only, options.jobs),
        allocator=lambda: allocation(options.jobs),
        upstream=upstream,
    )
    return not all([run() for name, run in parts.items() if options.part in (None, name)])


if __name__ == "__main__":
    sys.exit(main())
