"""The flags and their options, as data that `--help` can show without importing a pass."""

import re
from typing import NamedTuple

Options = dict[str, bool | str]
_TRUTHS = {"true": True, "True": True, "TRUE": True, "1": True}
_TRUTHS |= {"false": False, "False": False, "FALSE": False, "0": False}


class Flag(NamedTuple):
    """`options` holds the defaults. Those in `ignored` concern only the part that mlir-opt does."""

    summary: str
    options: Options = {}  # noqa: RUF012
    ignored: tuple[str, ...] = ()


FLAGS = {
    "arm-sme-vector-legalization": Flag("split vectors of several tiles, and remove types that fit nothing"),
    "convert-vector-to-arm-sme": Flag("turn vector and arith ops on tiles into arm_sme ops"),
    "arm-sme-outer-product-fusion": Flag("fuse outer products of extended operands into widening ones"),
    "enable-arm-streaming": Flag(
        "mark functions as streaming, and as users of ZA",
        {
            "streaming-mode": "streaming",
            "za-mode": "disabled",
            "if-required-by-ops": False,
            "if-scalable-and-supported": False,
        },
    ),
    "convert-arm-sme-to-scf": Flag("turn loads and stores of tiles into loops over slices"),
    "test-arm-sme-tile-allocation": Flag(
        "give each tile op a tile_id", {"dump-tile-live-ranges": False, "preprocess-only": False}
    ),
    "convert-arm-sme-to-llvm": Flag(
        "allocate tiles, and turn arm_sme ops into intrinsics", {"dump-tile-live-ranges": False}
    ),
    "convert-vector-to-llvm": Flag(
        "turn contractions and Arm ops into Neon and SVE intrinsics",
        dict.fromkeys(("enable-arm-sve", "enable-arm-neon", "enable-arm-i8mm", "enable-arm-bf16"), False),
        (
            *("force-32bit-vector-indices", "reassociate-fp-reductions", "use-vector-alignment"),
            *("vector-contract-lowering", "vector-transpose-lowering"),
        ),
    ),
}


def parse_flag(text: str) -> tuple[str, Options]:
    """Reads `--name=option other=value`. The dashes are optional, and braces may enclose the options."""
    name, _, rest = text.lstrip("-").partition("=")
    if name not in FLAGS:
        raise ValueError(f"there is no pass --{name}; the passes are --{', --'.join(FLAGS)}")
    flag, options = FLAGS[name], dict(FLAGS[name].options)
    for item in re.sub(r"^\s*\{(.*)\}\s*$", r"\1", rest).split():
        option, equals, value = item.partition("=")
        if option in flag.ignored:
            continue
        if option not in options:
            known = f"its options are {', '.join(options)}" if options else "it has none"
            raise ValueError(f"--{name} has no option '{option}'; {known}")
        if isinstance(flag.options[option], str):
            options[option] = value.strip("\"'")
        elif value in _TRUTHS or not equals:
            options[option] = _TRUTHS.get(value, True)
        else:
            raise ValueError(f"the option {option} of --{name} is true or false, not '{value}'")
    return name, options
