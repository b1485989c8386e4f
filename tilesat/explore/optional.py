"""The libraries of the `notebook` extra, which load on first use."""

from importlib import import_module
from typing import Any

from tilesat.ir.errors import TilesatError


class MissingError(TilesatError):
    """A library or a program that is not installed. The message says how to get it."""


def need(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError as failure:
        library = module.partition(".")[0]
        raise MissingError(
            f"this needs {library}, from the extra tilesat[notebook]: "
            "run `pip install '.[notebook]'` in tilesat's folder"
        ) from failure
