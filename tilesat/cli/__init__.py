"""The `tilesat` command.

Each command is a module here with `add_arguments(parser)` and `run(options) -> int`. It imports the
rest of tilesat inside `run`, so that help comes at once. It may `respell` its arguments for argparse.
"""

import argparse
import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

COMMANDS = {
    "compile": "compile MLIR kernels to validated Arm matrix code",
    "gemm": "write the MLIR of a whole matrix product",
    "run": "simulate a function at any vector length",
    "check": "test two versions of a function against each other",
    "explain": "show why a kernel compiles as it does, as text or as a page",
    "opt": "run single passes, MLIR in and MLIR out",
    "rules": "list the rewrite rules",
    "fuzz": "test the rules and the compiler on random terms and programs",
}


def _overview(arguments: Sequence[str]) -> int:
    """Answers a command line that names no command."""
    parser = argparse.ArgumentParser(
        prog="tilesat",
        description="An equality-saturation optimizer for Arm's matrix instructions.",
        epilog="`tilesat COMMAND --help` describes a command's options.",
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    if not parser.parse_args(arguments).version:
        parser.print_help(sys.stderr)
        return 2
    from importlib.metadata import version

    print(f"tilesat {version('tilesat')}")
    return 0


def _explain(error: Exception) -> str:
    from tilesat.ir.errors import TilesatError

    if isinstance(error, TilesatError):
        return str(error)
    if isinstance(error, MemoryError):
        return "error: out of memory"
    return f"error: a fault in tilesat itself: {error!r}\nSet TILESAT_TRACEBACK=1 to see where."


def _tune_for_a_short_life() -> None:
    """Threads for BLAS, frequent collections and a last one at exit all cost more than they save."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _command(name: str, arguments: Sequence[str]) -> int:
    command = import_module(f"{__name__}.{name}")
    parser = argparse.ArgumentParser(prog=f"tilesat {name}", description=command.__doc__)
    parser.set_defaults(error_status=1)
    command.add_arguments(parser)
    options = parser.parse_intermixed_args(getattr(command, "respell", list)(arguments))
    _tune_for_a_short_life()
    try:
        return int(command.run(options))
    except Exception as error:
        if isinstance(error, BrokenPipeError) or os.environ.get("TILESAT_TRACEBACK"):
            raise
        print(_explain(error), file=sys.stderr)
        return int(options.error_status)


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        if arguments and arguments[0] in COMMANDS:
            status = _command(arguments[0], arguments[1:])
        else:
            status = _overview(arguments)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # The reader has seen enough. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
