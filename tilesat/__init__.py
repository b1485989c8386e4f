"""An equality-saturation optimizer for Arm's matrix instructions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tilesat.compiler import Compiled, compile
    from tilesat.ir import parse
    from tilesat.ir.errors import TilesatError

__all__ = ["Compiled", "TilesatError", "compile", "parse"]
_HOMES = {"Compiled": "compiler", "compile": "compiler", "parse": "ir", "TilesatError": "ir.errors"}
_HOMES["load_ipython_extension"] = "explore"  # for `%load_ext tilesat`


def __getattr__(name: str) -> Any:
    """Imports on first use, which keeps `tilesat --help` quick."""
    if name not in _HOMES:
        raise AttributeError(f"module 'tilesat' has no attribute '{name}'")
    return getattr(import_module(f"tilesat.{_HOMES[name]}"), name)
