"""Compiles MLIR kernels to Arm matrix code, and simulates the result against the input."""

import argparse
import os
import sys
from typing import TYPE_CHECKING

from tilesat.cli.options import add_compiling, add_input, add_target

if TYPE_CHECKING:
    from tilesat.ir.core import Op

BY_SUFFIX = {".o": "obj", ".s": "asm", ".ll": "llvm"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input(parser)
    add_target(parser)
    add_compiling(parser)


def compile_with(options: argparse.Namespace, source: "str | Op") -> int:
    from tilesat.cli.files import STANDARD, write_outputs
    from tilesat.emit import warm_up
    from tilesat.ir.errors import TilesatError

    output = options.output or STANDARD
    form = options.emit or BY_SUFFIX.get(os.path.splitext(output)[1], "mlir")
    if form == "obj" and output == STANDARD and sys.stdout.isatty():
        raise TilesatError("an object file is not for a terminal: name a file with -o")
    if options.header == output:
        raise TilesatError("the header and the code need a file each")
    if form != "mlir":
        warm_up()  # LLVM loads in its worker while this process imports and saturates
    from tilesat.compiler import compile
    from tilesat.rewrites import load_rules

    compiled = compile(
        source,
        target=options.target,
        fp=options.fp,
        validate=not options.no_validate,
        triple=options.triple,
        rules=[rule for path in options.rules for rule in load_rules(path)],
        disable=options.disable,
        costs=dict(options.cost),
    )
    write_outputs(
        {output: compiled.emit(form), **({options.header: compiled.header()} if options.header else {})}
    )
    if not options.quiet:
        print(compiled.report, file=sys.stderr)
    return 0


def run(options: argparse.Namespace) -> int:
    from tilesat.cli.files import read_module

    return compile_with(options, read_module(options.file))
