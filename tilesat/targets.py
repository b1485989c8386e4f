"""The machines that tilesat compiles for, as data."""

import platform
import sys
from typing import NamedTuple


class Target(NamedTuple):
    """`features` are LLVM's names. An SME target has SVE only in streaming mode."""

    name: str
    features: frozenset[str]

    def has(self, feature: str) -> bool:
        return feature in self.features

    @property
    def scalable(self) -> bool:
        return self.has("sve") or self.has("sme")


_NEON = frozenset({"neon", "dotprod", "i8mm", "bf16"})
_SME = frozenset({"neon", "bf16", "sme", "sme-f64f64", "sme-i16i64"})
TARGETS = {
    "neon": Target("neon", _NEON),
    "sve": Target("sve", _NEON | {"sve"}),
    "sme": Target("sme", _SME),
    "sme2": Target("sme2", _SME | {"sme2"}),
}


def default_triple() -> str:
    """The host's on Arm, else AArch64 Linux."""
    on_arm = platform.machine().lower() in ("arm64", "aarch64")
    return "arm64-apple-macos" if on_arm and sys.platform == "darwin" else "aarch64-linux-gnu"
