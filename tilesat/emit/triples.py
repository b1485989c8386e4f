"""The operating systems that objects can be made for."""

import re

from tilesat.ir.errors import TilesatError
from tilesat.targets import Target, default_triple


def check_triple(triple: str | None, target: Target) -> str:
    """The triple to use, once it is known to be little-endian, 64-bit Arm."""
    triple = triple or default_triple()
    if not re.fullmatch(r"(aarch64|arm64e?)(-[A-Za-z0-9_.]+){1,3}", triple) or "ilp32" in triple:
        raise TilesatError(
            f"the triple {triple!r} is not 64-bit Arm, like aarch64-linux-gnu or arm64-apple-macos"
        )
    if target.has("sve") and "apple" in triple:
        raise TilesatError(
            f"Apple's processors have no SVE outside streaming mode: the target sve cannot run on {triple}"
        )
    return triple
