import shutil
from pathlib import Path

import pytest

from tilesat.rewrites import RULES

ROOT = Path(__file__).parents[2]


@pytest.fixture
def wrong_rules(folder):
    shutil.copy(ROOT / "tests/fuzz/wrong_rules.py", folder)


def test_a_run_counts_what_it_checked(cli):
    status, out, _ = cli("fuzz reindexing --level 1 --level 2 --level 3 --examples 5 --jobs 2 --no-qemu")
    count = sum(rule.group == "reindexing" for rule in RULES.values())
    assert status == 0 and out.decode().splitlines() == [
        f"level 1: {count} of {count} rules, {5 * count} firings",
        "level 2: the e-graphs of 1 program",
        "level 3: 5 programs, none under QEMU (--no-qemu)",
        "no failure",
    ]


def test_a_time_limit_goes_on_with_new_seeds(cli):
    status, out, _ = cli("fuzz select-all --examples 1 --time 2 --jobs 1")
    assert status == 0 and b" 1 firing\n" not in out


@pytest.mark.usefixtures("wrong_rules")
def test_a_failure_is_saved_and_replays(cli):
    status, out, _ = cli("fuzz contract-whatever-the-kind --rules wrong_rules.py")
    assert status == 1 and b"FAILED: rule 'contract-whatever-the-kind' is wrong" in out
    command = out.decode().partition("replay: tilesat ")[2].splitlines()[0]
    status, out, _ = cli(command)
    assert status == 1 and b"rule 'contract-whatever-the-kind' is at fault" in out
    saved = "fuzz-failures/contract-whatever-the-kind"
    assert cli(f"fuzz --replay {saved}.mlir --no-qemu").status == 0
    assert cli(f"run {saved}.mlir --replay {saved}.json").status == 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fuzz mopaa", "the nearest are mopa"),
        ("fuzz --cost Nothing=1", "no machine term 'Nothing'"),
        ("fuzz --rules absent.py", "cannot load the rules"),
        ("fuzz --replay kernel.mlir", "kernel.json"),
        ("fuzz mopa --disable mopa", "nothing to test"),
        ("rules mopaa", "the nearest are mopa"),
    ],
)
def test_bad_choices_are_explained(cli, line, message):
    status, _, err = cli(line)
    assert status and message in err


@pytest.mark.usefixtures("wrong_rules")
def test_rules_are_listed_by_target_and_mode(cli):
    def names(line):
        return {row.split()[0] for row in cli(line).out.decode().splitlines() if row.startswith(" ")}

    assert names("rules") == set(RULES)
    assert names("rules --rules wrong_rules.py") - set(RULES) == {
        "smmla-whatever-the-maps",
        "contract-whatever-the-kind",
    }
    assert names("rules --target neon --fp exact") & {"mmla", "bfmmla", "mopa"} == {"mmla"}
    assert RULES["mopa"].equation.encode() in cli("rules mopa").out


def test_the_reference_is_current(cli):
    assert cli("rules --markdown").out == (ROOT / "docs/rules.md").read_bytes(), (
        "tilesat rules --markdown > docs/rules.md"
    )
