"""The `%%tilesat` cell."""

import argparse
import shlex
from typing import Any, NoReturn

from tilesat.explore.exploration import Exploration
from tilesat.explore.kernels import Kernel
from tilesat.ir import parse
from tilesat.ir.errors import TilesatError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise TilesatError(f"{message}\n{self.format_usage().strip()}")


def _options(line: str) -> argparse.Namespace:
    parser = _Parser("%%tilesat", add_help=False)
    parser.add_argument("name", nargs="?")
    parser.add_argument("--target")
    parser.add_argument("--fp", default="exact")
    parser.add_argument("--entry")
    parser.add_argument("--disable", action="append", default=[], metavar="RULE")
    try:
        options = parser.parse_args(shlex.split(line))
    except ValueError as failure:
        parser.error(str(failure))
    if options.name and not options.name.isidentifier():
        parser.error(f"'{options.name}' is no name for a Python variable")
    if not options.target and (options.disable or options.fp != "exact"):
        parser.error("--fp and --disable need a --target")
    return options


def load_ipython_extension(shell: Any) -> None:
    def tilesat(line: str, cell: str) -> Kernel | Exploration | None:
        """%%tilesat [NAME] [--target T] [--fp fast] [--entry FUNCTION] [--disable RULE]

        Reads the cell as MLIR into the variable NAME, which defaults to the function's name. The variable
        is a Kernel, or with --target an Exploration, whose report is shown.
        """
        options = _options(line)
        # The blank line stands for the magic's own, so that errors count lines as the editor does.
        kernel = Kernel(parse(f"\n{cell}", "<cell>"), options.entry)
        explored = options.target and Exploration(kernel, options.target, options.fp, disable=options.disable)
        shell.user_ns[options.name or kernel.name] = explored or kernel
        return explored or None

    shell.register_magic_function(tilesat, "cell")
