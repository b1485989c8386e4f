"""Runs passes in the order given, under mlir-opt's names, so that it can stand in a pipe with mlir-opt."""

import argparse
from collections.abc import Sequence

from tilesat.cli.options import add_input, add_output, add_unregistered
from tilesat.passes.flags import FLAGS, parse_flag

_SWITCHES = ("split-input-file", "allow-unregistered-dialect", "mlir-print-op-generic")


def _checked(text: str) -> str:
    try:
        parse_flag(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return text


def respell(arguments: Sequence[str]) -> list[str]:
    """mlir-opt also takes one dash, and a pass's options only after `=`. argparse can say neither."""
    spelled = []
    for argument in arguments:
        text = argument.lstrip("-") if argument.startswith("-") else ""
        if text.partition("=")[0] in FLAGS:
            spelled.append(f"--pass={text}")
        else:
            spelled.append(f"--{text}" if text in _SWITCHES else argument)
    return spelled


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.allow_abbrev = False
    add_input(parser, default="-")
    add_output(parser)
    parser.add_argument(
        "--split-input-file", action="store_true", help="read each part between `// -----` lines alone"
    )
    add_unregistered(parser)
    parser.add_argument("--mlir-print-op-generic", action="store_true", help="print every op in generic form")
    parser.add_argument(
        "--pass", dest="passes", action="append", default=[], type=_checked, help=argparse.SUPPRESS
    )
    group = parser.add_argument_group("passes", 'Options follow the flag: --PASS="OPTION OPTION=VALUE".')
    for name, flag in FLAGS.items():
        options = f" (options: {', '.join(flag.options)})" if flag.options else ""
        group.add_argument(
            f"--{name}", dest="passes", action="append_const", const=name, help=flag.summary + options
        )


def run(options: argparse.Namespace) -> int:
    from tilesat.cli.files import STANDARD, read_modules, write_outputs
    from tilesat.ir import SPLIT_MARKER, to_text
    from tilesat.passes import run_passes

    modules = read_modules(options.file, options.allow_unregistered_dialect, options.split_input_file)
    texts = (to_text(run_passes(x, *options.passes), options.mlir_print_op_generic) for x in modules)
    write_outputs({options.output or STANDARD: f"{SPLIT_MARKER}\n".join(texts)})
    return 0
