"""Explains a compile: the rules that led to each instruction, the ones that did not apply and why,
the cheapest other forms, the lanes, the tiles, and how far the extraction is from the best."""

import argparse

from tilesat.cli.options import add_fp, add_input, add_rules, add_target, whole_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input(parser)
    add_target(parser)
    add_fp(parser)
    parser.add_argument("--html", metavar="OUT", help="write one self-contained page, with pictures")
    parser.add_argument("--entry", metavar="F", help="default: the first function")
    parser.add_argument("--value", metavar="NAME", help="default: the sum that does most work")
    parser.add_argument("--forms", type=whole_number(1), default=3, metavar="K", help="default: 3")
    parser.add_argument(
        "--by", choices=("iteration", "group"), default="iteration", help="the steps (default: iteration)"
    )
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--step", metavar="N|RULE", help="show only what this step of saturation added")
    only.add_argument("--equal", metavar="OTHER.mlir", help="show only whether the two kernels are equal")
    add_rules(parser)


def run(options: argparse.Namespace) -> int:
    from tilesat.cli.files import STANDARD, read_module, write_outputs
    from tilesat.explore import Exploration, Kernel
    from tilesat.explore.display.answer import Page

    kernel = Kernel(read_module(options.file), options.entry)
    explored = Exploration(
        kernel, options.target, options.fp, options.rules, options.disable, dict(options.cost)
    )
    if options.equal:
        answer = explored.equals(Kernel(read_module(options.equal), options.entry))
        page = Page(f"{options.file} and {options.equal}", {"Equality": answer})
    elif options.step:
        step = explored.steps(options.by)[int(options.step) if options.step.isdecimal() else options.step]
        page = Page(f"@{kernel.name}, step {step.number}", {"Saturation": step})
    else:
        page = explored.page(options.value, options.forms, options.by, pictures=bool(options.html))
    write_outputs({options.html: page.html()} if options.html else {STANDARD: f"{page}\n"})
    return 0
