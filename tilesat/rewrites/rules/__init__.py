"""The built-in rules, one topic a file. A file's name is its rules' group."""

from collections.abc import Iterator, Mapping

from tilesat.rewrites.definition import Rule
from tilesat.rewrites.rules import (
    arguments,
    by_lane,
    contractions,
    control,
    dialect,
    fusion,
    i8mm,
    interleaving,
    loads,
    masks,
    multiply_adds,
    operand_masks,
    outer_products,
    predicates,
    reductions,
    reindexing,
    shuffles,
    sme2,
    stores,
    views,
    za,
    zero_points,
)

_TOPICS = (
    *(reindexing, contractions, zero_points, fusion, masks, operand_masks, views, control),
    *(arguments, loads, stores),
    *(
        shuffles,
        predicates,
        i8mm,
        by_lane,
        outer_products,
        multiply_adds,
        reductions,
        za,
        sme2,
        dialect,
        interleaving,
    ),
)


def rules_in(namespace: Mapping[str, object]) -> Iterator[Rule]:
    """The rules that a module defines, alone or in lists."""
    for value in namespace.values():
        yield from (x for x in (value if isinstance(value, list) else [value]) if isinstance(x, Rule))


RULES: dict[str, Rule] = {rule.name: rule for topic in _TOPICS for rule in rules_in(vars(topic))}
