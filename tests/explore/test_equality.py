import pytest

from tilesat import TilesatError
from tilesat.explore import Kernel, equal
from tilesat.explore import builder as tb
from tilesat.rewrites import Binary, Operation, require, rule, variables

Bytes, Sums, Floats = tb.Vector[tb.i8, 4, 8], tb.Vector[tb.i32, 4, 4], tb.Vector[tb.f32, 4]
Blocks, Result = tb.Memory[tb.i32, None, 4, 4], tb.Memory[tb.i32, 4, 4]
o, n, x, y = variables("o n x y")


@rule(Binary(o, x, y) >> Binary(o, y, x))
def commute(o):
    """Integer addition commutes."""
    require(o.name == "arith.addi", "an addition")


@rule(Binary(o, x, y) >> Binary(n, x, y))
def add_is_or(o):
    """It is not."""
    require(o.name == "arith.addi", "an addition")
    return dict(n=Operation.arith("ori", o.result))


def of_two(expression, type_=Sums):
    @tb.kernel
    def two(a: type_, b: type_):
        return expression(a, b)

    return two


@tb.kernel
def contracted(a: Bytes, b: Bytes, c: Sums):
    c += tb.einsum("mk,nk->mn", a.astype(tb.i32), b.astype(tb.i32))
    return c


@tb.kernel
def spelled_out(a: Bytes, b: Bytes, c: Sums):
    return c + (a.astype(tb.i32)[:, None, :] * b.astype(tb.i32)).sum(axis=2)


def test_a_proof_names_each_rule_and_the_term_after_it():
    answer = equal(spelled_out, contracted)
    [chain] = answer.chains
    assert answer and {"sum-of-products", "accumulate-in-place"} <= set(answer.rules)
    assert chain.start.startswith("addi(%c, reduce.addi(muli(")
    assert chain.links[-1].term == "contract(%a_i32[i, k], %b_i32[j, k], %c) {k < 8, i32 * i32 -> i32}"
    assert not any(link.backwards for link in chain.links)


def test_the_other_way_round_the_rules_run_backwards():
    forwards, [chain] = equal(spelled_out, contracted), equal(contracted, spelled_out).chains
    assert all(link.backwards for link in chain.links)
    assert sorted(chain.rules) == sorted(forwards.rules)
    assert chain.links[-1].term == forwards.chains[0].start


def test_a_difference_comes_with_a_counterexample():
    answer = equal(of_two(lambda a, b: a - b), of_two(lambda a, b: b - a))
    assert answer.verdict == "different" and not answer
    case = answer.counterexample.case
    a, b = case.arguments(of_two(lambda a, b: a).function)
    assert (a - b != b - a).any()


def test_a_true_equation_beyond_the_rules_is_not_found_until_a_rule_is_added():
    first, second = of_two(lambda a, b: (a + b) * a), of_two(lambda a, b: (b + a) * a)
    answer = equal(first, second)
    assert answer.verdict == "not found" and not answer
    assert "Not found, though all tests agree" in str(answer)
    [chain] = equal(first, second, rules=[commute]).chains
    assert (chain.start, chain.rules) == ("muli(addi(%a, %b), %a)", ["commute"])
    assert chain.links[0].term == "muli(addi(%b, %a), %a)"


def test_a_wrong_rule_proves_nothing():
    answer = equal(of_two(lambda a, b: a + b), of_two(lambda a, b: a | b), rules=[add_is_or])
    assert answer.verdict == "different" and answer.rules == ["add-is-or"]
    assert "one of these is wrong" in str(answer)


def test_rounding_counts_unless_fp_is_fast():
    both = Kernel("""func.func @f(%a: vector<4xf32>, %b: vector<4xf32>, %c: vector<4xf32>) {
      %product = arith.mulf %a, %b : vector<4xf32>
      %apart = arith.addf %product, %c : vector<4xf32>
      %fused = vector.fma %a, %b, %c : vector<4xf32>
      return
    }""")
    apart, fused = both.returning("apart"), both.returning("%fused")
    assert equal(apart, fused).verdict == "different"
    answer = equal(apart, fused, fp="fast")
    assert answer.rules == ["multiply-add"] and "changes rounding" in str(answer)
    with pytest.raises(TilesatError, match="nearest are %fused"):
        both.returning("fuse")


def looping(step, late=False):
    @tb.kernel
    def sums(a: Blocks, c: Result):
        acc, before = c[:, :], a[0]
        for s in tb.loop(a.shape[0]):
            step(acc, a[s])
        c[:, :] = acc
        c[:, :] = c[:, :] + (a[0] if late else before)

    return sums


def test_loops_are_equal_when_each_turn_is():
    first = looping(lambda acc, block: acc.__iadd__(block @ block))
    second = looping(lambda acc, block: acc.assign(acc + block @ block))
    assert equal(first, second).rules == ["accumulate-in-place"]


def test_a_read_is_not_the_same_after_a_store_that_may_alias_it():
    early, late = (looping(lambda acc, block: acc.__iadd__(block), late) for late in (False, True))
    answer = equal(early, late)
    assert answer.chains is None and not answer
    assert equal(early, early)


@pytest.mark.parametrize("name", ["sme_f32_gemm", "neon_i8_masked_contract", "sme_transpose"])
def test_a_kernel_equals_itself(explored, name):
    assert explored(name).equals(explored(name).kernel).chains == []


def test_other_effects_are_tested_but_not_proved():
    @tb.kernel
    def once(c: Result):
        c[:, :] = 1

    @tb.kernel
    def twice(c: Result):
        c[:, :] = 2
        c[:, :] = 1

    answer = equal(once, twice)
    assert answer.verdict == "not found" and answer.tests and "effects" in answer.obstacle


def test_two_functions_of_one_module_are_compared_with_each_other():
    texts = {"plus": of_two(lambda a, b: a + b).text, "minus": of_two(lambda a, b: a - b).text}
    both = "".join(text.replace("@two", f"@{name}") for name, text in texts.items())
    assert equal(Kernel(both, "plus"), Kernel(both, "minus")).verdict == "different"
