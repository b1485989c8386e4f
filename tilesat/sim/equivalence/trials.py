"""The kinds of input that a function is tried on."""

from typing import Literal, NamedTuple


class Trial(NamedTuple):
    """What one set of inputs should exercise. Where the function's own sizes forbid it, they win."""

    vscale: int = 1
    inner_trips: int = 3  # of loops that hold no other
    outer_trips: int = 1
    ragged: bool = False  # last trips, masks and padded reads are partial
    slack: bool = False  # memrefs are larger than they need be, so that their strides differ
    overlap: bool = False
    extreme_masks: bool = False  # arguments that only bound masks are negative, zero or huge
    data: Literal["random", "edges", "small", "positive"] = "random"
    seed: int = 0
