"""Reads MLIR, verifies it and prints it. It can stand in a pipe with mlir-opt."""

import argparse

from tilesat.cli.options import add_input, add_output, add_unregistered


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input(parser, default="-")
    add_output(parser)
    parser.add_argument(
        "--split-input-file", action="store_true", help="read each part between `// -----` lines alone"
    )
    add_unregistered(parser)
    parser.add_argument("--mlir-print-op-generic", action="store_true", help="print every op in generic form")


def run(options: argparse.Namespace) -> int:
    from tilesat.cli.files import STANDARD, read_modules, write_outputs
    from tilesat.ir import SPLIT_MARKER, to_text

    modules = read_modules(options.file, options.allow_unregistered_dialect, options.split_input_file)
    printed = f"{SPLIT_MARKER}\n".join(to_text(module, options.mlir_print_op_generic) for module in modules)
    write_outputs({options.output or STANDARD: printed})
    return 0
