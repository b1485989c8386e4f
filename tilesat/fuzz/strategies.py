"""Hypothesis strategies for a rule's instances and for whole programs."""

from random import Random

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings
from hypothesis import strategies as st

from tilesat.fuzz.firings import KINDS, VSCALES, Example
from tilesat.fuzz.instances import Search
from tilesat.fuzz.numbers import Kind
from tilesat.fuzz.programs import Program, program
from tilesat.rewrites.definition import Rule

# Terms and programs have shrinkers of their own, so hypothesis draws the seed of their choices.
_SEEDS = st.binary(min_size=8, max_size=8)


def _examples(search: Search) -> st.SearchStrategy[Example]:
    def example(drawn: bytes, vscale: int, kind: Kind) -> Example:
        random = Random(repr((drawn, vscale, kind)))  # Hypothesis often changes only one of the three.
        instance = search.instance(random)
        return Example(instance, vscale if instance.target.scalable else 1, kind, random.getrandbits(20))

    strategy = st.builds(example, _SEEDS, st.sampled_from(VSCALES), st.sampled_from(KINDS))
    return strategy if search.corpus else st.nothing()


def rule_examples(rule: Rule) -> st.SearchStrategy[Example]:
    """Terms that the rule fires on, each with a target, a vector length and a kind of values."""
    return _examples(Search(rule, 0))


def whole_programs(
    target: str | None = None, fp: str | None = None, size: int = 6
) -> st.SearchStrategy[Program]:
    """Programs with their inputs, for the target and mode or for any."""
    return _SEEDS.map(lambda drawn: program(Random(drawn), target, fp, size))


def examples_of(search: Search, count: int, number: int) -> list[Example]:
    """What hypothesis draws from the seed `number`. egglog then takes them all at once."""
    found: list[Example] = []
    quiet = settings(
        max_examples=count,
        phases=[Phase.generate],
        database=None,
        derandomize=False,
        deadline=None,
        verbosity=Verbosity.quiet,
        suppress_health_check=list(HealthCheck),
    )

    @seed(number)
    @quiet
    @given(_examples(search))
    def collect(example: Example) -> None:
        found.append(example)

    collect()
    return found
