from dataclasses import replace
from random import Random

import pytest
from hypothesis import given, settings

from tilesat.emit.lowering import lower
from tilesat.fuzz import check_program, whole_programs
from tilesat.fuzz.checks import fuzz_program
from tilesat.fuzz.compiling import Setup, program_fault, references_of
from tilesat.fuzz.programs import program
from tilesat.rewrites import RULES
from tilesat.targets import TARGETS
from tilesat.toolchain import mlir_opt

PROGRAMS = [program(Random(seed)) for seed in range(150)]


@pytest.mark.parametrize("target", TARGETS)
def test_programs_and_their_e_graphs_are_right(target):
    @settings(max_examples=8)
    @given(whole_programs(target, size=4))
    def right(drawn):
        check_program(drawn)

    right()


@pytest.mark.usefixtures("qemu")
@pytest.mark.parametrize("target", TARGETS)
def test_programs_are_right_under_qemu(target):
    assert program_fault(program(Random(1), target), Setup(), emulate=True) is None


def test_programs_are_defined_and_nearly_always_comparable():
    exact = [reference.exact for drawn in PROGRAMS for reference in references_of(drawn)]
    assert sum(exact) > 0.9 * len(exact)


def test_programs_hold_each_kind_of_op_and_overlapping_arguments():
    names = {op.name for drawn in PROGRAMS for op in drawn.module.walk()}
    vector = "contract outerproduct multi_reduction mask transpose shape_cast insert extract create_mask"
    others = "scf.for scf.if func.call memref.subview arm_sme.outerproduct"
    assert {*(f"vector.{name}" for name in vector.split()), *others.split()} <= names
    assert any(case.overlaps() for drawn in PROGRAMS for case in drawn.cases)


@pytest.mark.usefixtures("mlir")
def test_programs_are_valid_upstream():
    assert mlir_opt("// -----\n".join(drawn.text for drawn in PROGRAMS), "--split-input-file").count(
        "@kernel("
    ) == len(PROGRAMS)


def test_a_seed_gives_one_program():
    assert program(Random(7)).text == PROGRAMS[7].text


def _first_failure(setup, level):
    suspects = (program(Random(seed), "neon", "exact") for seed in range(60))
    return next(filter(None, (fuzz_program(suspect, setup, level) for suspect in suspects)))


@pytest.mark.parametrize("level", [2, 3])
def test_a_wrong_rule_is_blamed_on_a_small_kernel(level):
    right = RULES["view-select"].right
    mask, chosen, other = right.children
    wrong = replace(RULES["view-select"], name="wrong", right=right.op(right.attribute, mask, other, chosen))
    failure = _first_failure(Setup((wrong,), ("view-select",)), level)
    assert failure.rule == "wrong"
    assert len([line for line in failure.program.text.splitlines() if "constant" not in line]) < 14


def test_a_crash_is_shrunk_and_blames_no_rule(monkeypatch):
    def crashing(module, *arguments):
        assert all(op.name != "tilesat.store" for op in module.walk())
        return lower(module, *arguments)

    monkeypatch.setattr("tilesat.emit.lower", crashing)
    failure = _first_failure(Setup(), 3)
    assert failure.rule is None and failure.message.startswith("crash in crashing")
    assert len([line for line in failure.program.text.splitlines() if "constant" not in line]) < 9
