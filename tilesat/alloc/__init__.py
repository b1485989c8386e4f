"""Assigns ZA tiles to tile values. See docs/allocation.md."""

from tilesat.alloc.allocator import allocate
from tilesat.alloc.inspection import dump_live_ranges, preprocess
from tilesat.alloc.result import Allocation, FunctionAllocation, LiveRange
from tilesat.alloc.splitting.fission import split_loops

__all__ = [
    "Allocation",
    "FunctionAllocation",
    "LiveRange",
    "allocate",
    "dump_live_ranges",
    "preprocess",
    "split_loops",
]
