from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings

from tilesat.fuzz import check_example, check_rule, rule_examples, try_rule
from tilesat.fuzz.instances import can_draw
from tilesat.ir.types import F32
from tilesat.rewrites import (
    ALL,
    RULES,
    Binary,
    Box,
    Read,
    Scalar,
    Select,
    Splat,
    Unary,
    load_rules,
    require,
    rule,
    variables,
)
from tilesat.rewrites.terms.machine import Keep

a, b, c, n, o, p, s, t, x, y, z = variables("a b c n o p s t x y z")


@pytest.mark.parametrize("name", RULES)
def test_every_rule_fires_and_is_right(name):
    check_rule(RULES[name], examples=15)


@settings(max_examples=20)
@given(rule_examples(RULES["mmla"]))
def test_the_strategy_gives_terms_that_the_rule_fires_on(example):
    assert example.instance.bindings["c"].depth % 8 == 0
    check_example(example)


@pytest.mark.parametrize(
    "wrong", load_rules(Path(__file__).with_name("wrong_rules.py")), ids=lambda x: x.name
)
def test_upstreams_bugs_are_caught(wrong):
    assert "but should be" in str(try_rule(wrong).counterexample)


def test_a_failure_names_the_rule_and_shows_a_small_kernel():
    @rule(Binary(o, x, x) >> x)
    def idempotent(o):
        "Combining a number with itself gives that number."
        require(o.name in ("arith.maxsi", "arith.xori"), "a maximum or an exclusive or")

    with pytest.raises(AssertionError, match=r"(?s)rule 'idempotent' is wrong.*arith\.xori") as failure:
        check_rule(idempotent)
    assert str(failure.value).partition("func.func")[2].count("\n") < 12


def test_a_rule_that_never_fires_fails_with_the_need_that_it_came_nearest_to():
    @rule(Unary(o, x) >> x)
    def picky(o):
        "Nothing is like it."
        require(o.widens, "an extension")
        require(o.result.bits == 7, "seven bits")

    with pytest.raises(AssertionError, match=r"never fired.*seven bits"):
        check_rule(picky)


def test_a_rule_that_raises_fails():
    @rule(Unary(o, x) >> x)
    def careless(o):
        "It reads a field that operations lack."
        return o.width

    assert "AttributeError" in try_rule(careless).counterexample.message


def test_reading_beyond_a_mask_fails_though_the_values_agree():
    @rule(Read(a, Box(b)) >> Select(Box(b), Read(a, ALL), Splat(z)))
    def unmask(a):
        "A read is zero outside its mask."
        return dict(z=Scalar(a.start.memref.memref.element))

    assert "reads memory" in try_rule(unmask).counterexample.message


def _reassociation(rounding, outer="arith.addf"):
    @rule(Binary(o, Binary(n, x, y), z) >> Binary(n, x, Binary(o, y, z)), rounding=rounding)
    def reassociate(o, n):
        "Sums can be regrouped."
        require((o.name, n.name) == (outer, "arith.addf"), "float sums")

    return reassociate


def test_changed_rounding_needs_its_licence_and_stays_within_the_bound():
    assert try_rule(_reassociation("same")).counterexample
    assert try_rule(_reassociation("regroups")).counterexample
    assert try_rule(_reassociation("fast", "arith.mulf")).counterexample
    check_rule(_reassociation("fast"))


def test_a_licence_does_not_excuse_a_small_error_on_exact_sums():
    @rule(Binary(o, x, y) >> Binary(o, Binary(o, x, y), Splat(s)), rounding="fast")
    def nudge(o):
        "A tiny addend is lost in the rounding."
        require(o.name == "arith.addf" and o.result == F32, "a sum of singles")
        return dict(s=Scalar(F32, 0x34800000))

    assert try_rule(nudge).counterexample


@pytest.mark.parametrize("name", ["bfmmla", "fuse-floats", "fast-fmopa-2way"])
def test_a_fast_rule_fails_without_its_licence(name):
    assert try_rule(replace(RULES[name], rounding="regroups"), simplify=False).counterexample


def test_a_left_side_that_cannot_be_drawn_is_found_in_programs():
    @rule(Keep(p, x) >> Keep(p, x))
    def keep():
        "A term equals itself."

    assert not can_draw(keep)
    check_rule(keep, examples=15)
