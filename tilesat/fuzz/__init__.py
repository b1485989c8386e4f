"""Tests rules, e-graphs and whole compiles on random terms and programs.

>>> from tilesat.rewrites import RULES
>>> check_rule(RULES["reindex-twice"], examples=20)
"""

from tilesat.fuzz.checks import check_example, check_program, check_rule, try_rule
from tilesat.fuzz.programs import Program
from tilesat.fuzz.strategies import rule_examples, whole_programs

__all__ = [
    "Program",
    "check_example",
    "check_program",
    "check_rule",
    "rule_examples",
    "try_rule",
    "whole_programs",
]
