"""Lists the rewrite rules. Named rules and groups are shown in full."""

import argparse
from itertools import groupby
from typing import TYPE_CHECKING

from tilesat.cli.options import add_target

if TYPE_CHECKING:
    from tilesat.rewrites.definition import Rule


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="RULE", help="rules or groups")
    add_target(parser, required=False)
    parser.add_argument("--fp", choices=("exact", "fast"), help="only the rules that this mode allows")
    parser.add_argument(
        "--rules", action="append", default=[], metavar="FILE.py", help="add the file's rules"
    )
    parser.add_argument("--markdown", action="store_true", help="write the reference page, with the terms")


def _listing(rules: "list[Rule]", full: bool) -> str:
    from tilesat.rewrites.reference import conditions

    lines, width = [], max((len(rule.name) for rule in rules), default=0)
    for group, members in groupby(rules, lambda rule: rule.group):
        lines.append(f"{group}:")
        for rule in members:
            notes = f" [{', '.join(found)}]" if (found := conditions(rule)) else ""
            lines.append(f"  {rule.name:{width}}  {rule.why}{notes}")
            lines += [f"  {'':{width}}  {rule.equation}"] * full
    return "".join(f"{line}\n" for line in lines)


def run(options: argparse.Namespace) -> int:
    from tilesat.cli.files import write_stdout
    from tilesat.rewrites.definition import LICENCES
    from tilesat.rewrites.reference import reference_page
    from tilesat.rewrites.selection import known_rules, load_rules, rules_named
    from tilesat.targets import TARGETS

    known = known_rules(rule for path in options.rules for rule in load_rules(path))
    rules = [
        rule
        for rule in (rules_named(known, options.names) if options.names else known.values())
        if (not options.target or rule.needs <= TARGETS[options.target].features)
        and (not options.fp or rule.rounding in LICENCES[options.fp])
    ]
    write_stdout(reference_page(rules) if options.markdown else _listing(rules, bool(options.names)))
    return 0
