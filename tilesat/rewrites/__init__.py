"""The e-graph's side of the compiler, and all that a user's own rule needs.

A function is shaped (`shaping`), prepared (`prepare`), encoded as `terms` (`encode`), saturated with
`rules`, extracted (`extract`) and scheduled back into MLIR (`schedule`).
"""

from tilesat.rewrites.algebra.windows import Indexing, Layout, Window
from tilesat.rewrites.definition import Phase, Rule, require, rule
from tilesat.rewrites.rules import RULES
from tilesat.rewrites.saturate import Budget
from tilesat.rewrites.selection import load_rules
from tilesat.rewrites.terms.language import this, variables
from tilesat.rewrites.terms.logical import (
    ALL,
    Binary,
    Box,
    Concat,
    Contract,
    Factor,
    Operation,
    Product,
    Read,
    Reduce,
    Reduction,
    Reindex,
    Scalar,
    Select,
    Splat,
    Ternary,
    Unary,
    View,
)

__all__ = [
    "ALL",
    "RULES",
    "Binary",
    "Box",
    "Budget",
    "Concat",
    "Contract",
    "Factor",
    "Indexing",
    "Layout",
    "Operation",
    "Phase",
    "Product",
    "Read",
    "Reduce",
    "Reduction",
    "Reindex",
    "Rule",
    "Scalar",
    "Select",
    "Splat",
    "Ternary",
    "Unary",
    "View",
    "Window",
    "load_rules",
    "require",
    "rule",
    "this",
    "variables",
]
