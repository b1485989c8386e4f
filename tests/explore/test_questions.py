from itertools import product

import pytest

from tilesat import TilesatError
from tilesat.explore import Exploration
from tilesat.explore import builder as tb
from tilesat.explore.questions import steps
from tilesat.explore.questions.exact import optimum
from tilesat.rewrites.egraph import Node
from tilesat.rewrites.extract.components import strongly_connected
from tilesat.rewrites.extract.problem import Option, Problem
from tilesat.rewrites.terms.machine import Both
from tilesat.sim.equivalence import validate

N = 4 * tb.vscale


@pytest.mark.parametrize("by", ["iteration", "group"])
def test_steps_add_up_to_the_whole_e_graph(explored, by):
    e = explored("sme_f16_chain", "fast")
    first, *_, last = every = list(e.steps(by))
    assert not first.before.graph.firings and first.cost is None
    assert first.before.graph.size + sum(step.added for step in every) == e.subject.graph.size
    assert last.cost == e.cost
    assert {rule for step in every for rule in step.firings} == {x.rule for x in e.subject.graph.firings}
    fusion = str(e.steps(by)["fuse-floats"])
    assert "= contract(stack_k(%a0[i], %a1[i]), stack_k(%b0[j], %b1[j]), %acc) {k < 2" in fusion


def test_a_huge_e_graph_is_not_stepped_through(explored, monkeypatch):
    monkeypatch.setattr(steps, "_MOST_WORK", 10)
    e = explored("sme_transpose").switch()
    with pytest.raises(TilesatError, match="up to 10 nodes times iterations"):
        e.steps()
    assert "Left out, since stepping" in str(e.page())


def test_why_leads_from_the_written_term_to_the_instruction(explored):
    chain = explored("sve_i8_8x4").why("next")
    assert (
        chain.start == "contract(extsi.i32(%av)[i, k], extsi.i32(%bv)[j, k], %acc) {k < 8, i32 * i32 -> i32}"
    )
    assert {"absorb-left-extension", "absorb-right-extension"} < set(chain.rules)
    assert chain.links[-1].term == "smmla(%av[0:2, 0:8], %bv[0:2vs, 0:8], %acc[0:2, 0:2vs])"
    assert explored("sme_i8_chain").why().rules.count("fuse") == 3


def test_forms_are_distinct_and_in_order_of_cost(explored):
    e = explored("sve_i8_8x4")
    forms = list(e.forms(k=4))
    assert len({frozenset(form.mix.items()) for form in forms}) == 4
    assert [form.cost for form in forms] == sorted(form.cost for form in forms)
    assert (forms[0].chosen, forms[0].cost, forms[0].mix["smmla"]) == (True, e.cost, 8)
    without = next(form for form in forms if "smmla" not in form.mix)
    assert without.cost == pytest.approx(e.switch(disable=["mmla", "mmla-swapped"]).cost, rel=0.02)


def test_switching_the_mode_changes_the_choice(explored):
    exact, fast = (explored("sme_f16_chain", fp) for fp in ("exact", "fast"))
    assert exact.forms()[0].mix["fmopa"] == 2 and fast.forms()[0].mix["fmopa_2way"] == 1
    assert exact.switch(fp="fast").cost == fast.cost < exact.cost
    assert "1 fmopa_2way" in str(exact.versus(fast)).splitlines()[2]


def contraction(narrow, wide, subscripts="mk,nk->mn", result=(4, 4)):
    @tb.kernel
    def sums(a: tb.Memory[narrow, 4, 8], b: tb.Memory[narrow, 4, 8], c: tb.Memory[wide, *result]):
        acc = c[:]
        acc += tb.einsum(subscripts, a[:].astype(wide), b[:].astype(wide))
        c[:] = acc

    return sums


@tb.kernel
def mixed_signs(a: tb.Memory[tb.i8, None, None], c: tb.Memory[tb.i32, None, None]):
    acc = c[:N, :N]
    for k in tb.loop(0, a.shape[0], 2):
        x, y = a[k, :N], a[k + 1, :N]
        acc += tb.outer(x.astype(tb.i32), y.astype(tb.i32))
        acc += tb.outer(x.astype(tb.u8).astype(tb.i32), y.astype(tb.i32))
    c[:N, :N] = acc


BYTES = contraction(tb.i8, tb.i32)
MISSES = [
    (contraction(tb.i16, tb.i32), dict(target="neon"), "mmla", "an instruction on neon for i16 x i16"),
    (contraction(tb.bf16, tb.f32), dict(target="neon"), "bfmmla", "--fp fast"),
    (BYTES, dict(target="neon", disable=["i8mm"]), "mmla", "to be switched on"),
    (BYTES, dict(target="neon", costs={"Mmla": 50}), "mmla", "a lower cost"),
    (
        contraction(tb.i8, tb.i32, "mk,mk->m", [4]),
        dict(target="sme2"),
        "offer-tiles",
        "one operand for the rows",
    ),
    (mixed_signs, dict(target="sme2"), "fuse", "the same types, signs"),
]


@pytest.mark.parametrize(("kernel", "choices", "nearest", "need"), MISSES, ids=[miss[3] for miss in MISSES])
def test_why_not_names_the_nearest_rule_and_its_need(kernel, choices, nearest, need):
    miss = Exploration(kernel, **choices).why_not()[0]
    assert miss.rule.name == nearest and need in miss.need


def test_why_not_on_the_examples(explored):
    [maximum], [unfused] = explored("neon_i8_maxsi").why_not(), explored("sme_f16_chain").why_not()
    assert (maximum.value, maximum.rule.name, maximum.need) == (
        "%next",
        "sum-of-products",
        "a sum of products",
    )
    assert (unfused.value, unfused.what, unfused.rule.name) == ("%p1", "did not fuse with %p0", "fuse-floats")
    assert not explored("sme_f16_chain", "fast").why_not().misses
    assert "became 4 smopa_4way" in str(explored("sme_i8_chain").why_not())


def random_problem(rng, size=6):
    """Any class may need any other, so there are cycles. Each has one dear way out of them."""
    options = {}
    for c in range(size):
        needs = [(), *(tuple(rng.choice(size, rng.integers(1, 3)).tolist()) for _ in range(2))]
        options[c] = [Option(Node(Both, None, x), x, float(rng.integers(1, 9) if x else 30)) for x in needs]
    edges = {c: [x for option in found for x in option.needs] for c, found in options.items()}
    return Problem([0, 1], options, {}, list(strongly_connected(list(options), edges)))


def cost_of(choice, roots):
    """None where the choice has a cycle."""
    done = set()

    def finite(c, above):
        done.add(c)
        return c not in above and all(finite(x, {c, *above}) for x in choice[c].needs)

    return sum(choice[c].cost for c in done) if all(finite(root, ()) for root in roots) else None


def test_the_solver_agrees_with_trying_everything(rng):
    for _ in range(25):
        problem = random_problem(rng)
        costs = (cost_of(choice, problem.roots) for choice in product(*problem.options.values()))
        least = min(cost for cost in costs if cost is not None)
        extraction, bound = optimum(problem, 60)
        assert extraction.cost == least == pytest.approx(bound)


def test_an_exact_extraction_is_a_right_kernel(explored):
    e = explored("sve_i8_odd_rows")
    exact = e.exact(60)
    assert exact.proved and exact.cost <= e.cost and exact.gap < 0.05
    module = e.kernel.module.clone()
    module.body.ops = [exact.function()]
    assert validate(e.kernel.module, module, False).validated


REFUSED = {
    "no vector value '%nxt'; the nearest are %next": lambda e: e.forms("nxt"),
    "no register holds %aw": lambda e: e.lanes("aw"),
    "k must be at least 1": lambda e: e.forms(k=0),
    "registers 0 to 7": lambda e: e.lanes(register=8),
    "vscale must be": lambda e: e.lanes(vscale=0),
    "no step 999": lambda e: e.steps()[999],
    "by 'iteration' or by 'group'": lambda e: e.steps("rule"),
    "uses no ZA tile on sve": lambda e: e.live_ranges(),
    "no choice 'targt'": lambda e: e.switch(targt="neon"),
    "the level is one of": lambda e: e.code("obj"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_bad_question_is_refused(explored, message):
    with pytest.raises(TilesatError, match=message):
        REFUSED[message](explored("sve_i8_8x4"))


def test_why_not_asks_a_rule_whose_pattern_did_not_match():
    @tb.kernel
    def masked(a: tb.Memory[tb.f32, 4, 4], c: tb.Memory[tb.f32, 4, 4], n: tb.Index):
        c[:] += tb.einsum("mk,nk->mn", a[:], a[:], where=tb.mask((4, 4, 4), n, n, 4))

    [miss] = Exploration(masked, "neon").why_not()
    assert (miss.rule.name, miss.need) == ("mmla", "an instruction on neon for f32 x f32 into f32")
