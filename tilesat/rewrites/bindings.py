"""egglog's native module, without its Python layer, which takes six times as long to import."""

import importlib.machinery
import importlib.util
import os
import sys
from functools import cache
from typing import Any

from tilesat.ir.errors import TilesatError

_NAME = "egglog.bindings"


@cache
def bindings() -> Any:
    if _NAME not in sys.modules:
        package = importlib.util.find_spec("egglog")
        assert package is not None, "egglog is a dependency"
        spec = importlib.machinery.PathFinder.find_spec(_NAME, package.submodule_search_locations)
        assert spec is not None and spec.loader is not None
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        sys.modules[_NAME] = module  # A later `import egglog` must not load it again.
    return sys.modules[_NAME]


@cache
def _first_user() -> int:
    return os.getpid()


def refuse_after_fork() -> None:
    """egglog 13 would wait for ever for its threads, which a fork leaves behind."""
    if _first_user() != os.getpid():
        from importlib.metadata import version

        if version("egglog").startswith("13."):
            raise TilesatError("egglog 13 cannot run after a fork; start processes by the 'spawn' method")
