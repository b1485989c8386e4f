"""MLIR's types and ops, and reading, checking and writing them."""

from tilesat.ir import dialects
from tilesat.ir.memory_effects import Effects, effects, is_pure
from tilesat.ir.reading import parse
from tilesat.ir.source import SPLIT_MARKER, read_source, split_source
from tilesat.ir.syntax.printer import generic_attributes, to_text
from tilesat.ir.verifier import verify

__all__ = [
    "SPLIT_MARKER",
    "Effects",
    "dialects",
    "effects",
    "generic_attributes",
    "is_pure",
    "parse",
    "read_source",
    "split_source",
    "to_text",
    "verify",
]
