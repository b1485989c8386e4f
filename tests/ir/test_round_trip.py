"""What is read and printed again means what it meant."""

import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.ir.corpus import FILES, PROGRAMS, SEPARATOR, UPSTREAM_PROGRAMS, meanings, mutant, read
from tests.ir.random_programs import programs
from tilesat.ir import parse, to_text
from tilesat.ir.declarations import DECLARATIONS
from tilesat.ir.errors import TilesatError

FORMS = pytest.mark.parametrize("generic", [False, True], ids=["custom", "generic"])


def test_the_corpus_uses_every_declared_op():
    used = {op.name for program in PROGRAMS for op in parse(program, allow_unregistered=True).walk()}
    assert set(DECLARATIONS) - used == set()


@FORMS
@pytest.mark.parametrize("name", FILES)
def test_each_form_reads_back_as_the_same_module(name, generic):
    for program in FILES[name].split(SEPARATOR):
        module = parse(program, allow_unregistered=True)
        again = parse(to_text(module, generic), allow_unregistered=True)
        assert to_text(again) == to_text(module)
        assert to_text(again, generic=True) == to_text(module, generic=True)


@pytest.mark.usefixtures("mlir")
@FORMS
@pytest.mark.parametrize(
    "flags",
    [
        None,
        ["--mlir-print-op-generic"],
        ["--mlir-print-debuginfo", "--mlir-print-elementsattrs-with-hex-if-larger=1"],
        ["--mlir-print-op-generic", "--mlir-print-debuginfo", "--mlir-print-local-scope"],
    ],
    ids=["source", "generic", "locations", "inline"],
)
def test_mlir_opt_sees_no_difference(flags, generic):
    expected = meanings(UPSTREAM_PROGRAMS)
    assert all(expected)
    inputs = meanings(UPSTREAM_PROGRAMS, *flags) if flags else UPSTREAM_PROGRAMS
    assert meanings([to_text(parse(text, allow_unregistered=True), generic) for text in inputs]) == expected


@settings(max_examples=60)
@given(programs(), st.booleans())
def test_random_programs_round_trip(module, generic):
    again = parse(to_text(module, generic), allow_unregistered=True)
    for old, new in zip(module.walk(), again.walk(), strict=True):
        assert (new.name, new.attrs) == (old.name, old.attrs)
        assert [value.type for value in new.results] == [value.type for value in old.results]
    assert to_text(again, generic) == to_text(module, generic)


@pytest.mark.usefixtures("mlir")
@settings(max_examples=8)
@given(st.lists(programs(), min_size=3, max_size=3))
def test_mlir_opt_reads_both_forms_of_random_programs_alike(modules):
    seen = meanings([to_text(module, generic) for module in modules for generic in (False, True)])
    assert all(seen)
    assert seen[::2] == seen[1::2]


# Where mlir-opt checks less than tilesat: such programs mean nothing, and fail later in LLVM.
STRICTER = re.compile(
    r"unknown op|'(arm_|llvm|linalg|vector\.(scan|multi_reduction|transpose))|.*at that position"
)


@pytest.mark.usefixtures("mlir")
@pytest.mark.parametrize("name", [name for name in FILES if name != "tilesat"])
def test_mutants_get_the_verdict_of_mlir_opt(name):
    chance, originals = random.Random(0), FILES[name].split(SEPARATOR)
    # Locations and other dialects' attributes are carried unchecked.
    originals = [program for program in originals if "other.op" not in program]
    mutants = [mutant(chance, program) for program in originals + meanings(originals) for _ in range(12)]
    accepted = []
    for text, meaning in zip(mutants, meanings(mutants), strict=True):
        outcome = read(text)
        if isinstance(outcome, TilesatError):
            assert not meaning or STRICTER.match(outcome.message), f"{outcome}\n{text}"
            assert outcome.location is not None
        else:
            assert meaning, text
            accepted.append((to_text(outcome), meaning))
    assert 0 < len(accepted) < len(mutants)
    assert meanings([text for text, _ in accepted]) == [meaning for _, meaning in accepted]


PIECES = st.one_of(
    st.text(max_size=3),
    st.sampled_from(
        [*'%#!^@"\\<>()[]{},:=-*?x', "->", "0x", "1.e", "9" * 30, "loc(", "dense<", "²", "\ud800"]
    ),
    st.sampled_from(sorted({word for program in PROGRAMS for word in program.split()})),
)
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 12), PIECES), min_size=1, max_size=3)


@settings(max_examples=600)
@given(st.sampled_from(PROGRAMS), st.booleans(), EDITS, st.booleans())
def test_damaged_text_is_read_or_refused_with_a_place(text, generic, edits, truncated):
    text = to_text(read(text), generic=True) if generic else text
    for share, length, piece in edits:
        at = int(share * len(text))
        text = text[:at] + piece + ("" if truncated else text[at + length :])
    outcome = read(text)
    if isinstance(outcome, TilesatError):
        assert str(outcome).endswith("^")
    else:
        assert to_text(parse(to_text(outcome), allow_unregistered=True)) == to_text(outcome)
