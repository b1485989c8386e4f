"""Programs that use every declared op, ways to damage them, and what mlir-opt makes of the result."""

import re
import subprocess
from pathlib import Path

from tilesat.ir import SPLIT_MARKER, parse
from tilesat.ir.errors import TilesatError
from tilesat.toolchain.tools import require

SEPARATOR = f"\n{SPLIT_MARKER}\n"
FILES = {path.stem: path.read_text() for path in sorted(Path(__file__).with_name("programs").glob("*.mlir"))}
PROGRAMS = [program for text in FILES.values() for program in text.split(SEPARATOR)]
UPSTREAM_PROGRAMS = [program for program in PROGRAMS if "tilesat." not in program]

_TYPE = r"(?:vector|memref|tensor)<(?:[^<>]|<[^<>]*>)*>|\b(?:index|[if]\d+|bf16)\b"
_ELEMENT = r"(?:index|[if]\d+|bf16)\b"
_ELEMENTS = ["i1", "i8", "i16", "i32", "i64", "index", "f16", "bf16", "f32", "f64", "ui8"]
_EXTENT = r"(?<=[<x])(?:\d+|\?|\[\d+\])x"
_EXTENTS = ["", "1x", "2x", "3x", "4x", "8x", "16x", "?x", "[2]x", "[4]x", "[8]x", "2x4x"]
_NUMBER = r"(?<![\w%#.])-?\d+(?![\w.])"
_NUMBERS = ["-2", "-1", "0", "1", "2", "3", "4", "8", "300"]


def _replace_one(random, pattern, text, options=None):
    """By one of `options`, or else by another match."""
    matches = list(re.finditer(pattern, text))
    if not matches:
        return text
    match = random.choice(matches)
    new = random.choice(options or [other[0] for other in matches])
    return text[: match.start()] + new + text[match.end() :]


def _retype(random, text):
    """Changes a type everywhere, so that it is an op's rule that has to object."""
    old = random.choice(re.findall(_TYPE, text) or ["i1"])
    new = random.choice(
        [
            _replace_one(random, _ELEMENT, old, _ELEMENTS),
            _replace_one(random, _EXTENT, old, _EXTENTS),
            _replace_one(random, _NUMBER, old, _NUMBERS),
            random.choice(re.findall(_TYPE, text) or ["i1"]),
        ]
    )
    return re.sub(rf"(?<!\w){re.escape(old)}(?!\w)", new, text)


def _move_line(random, text):
    lines = text.split("\n")
    line = lines.pop(random.randrange(len(lines)))
    for _ in range(random.randrange(3)):
        lines.insert(random.randrange(len(lines) + 1), line)
    return "\n".join(lines)


def _thin(random, text):
    """Drops one-line ops that nothing uses, so that a fault in one is not hidden by another's."""
    for line in reversed(text.split("\n")):
        names = re.findall(r"%\w+\b", line.partition(" = ")[0]) if line.lstrip().startswith("%") else []
        alone = (
            line.startswith(" ") and " : " in line and not re.search(r"^\s*[}^]|\{$|yield|return|\^", line)
        )
        if alone and random.random() < 0.7 and all(len(re.findall(rf"{n}\b", text)) == 1 for n in names):
            text = text.replace(line + "\n", "", 1)
    return text


def mutant(random, program):
    text = _thin(random, program)
    if random.random() < 0.4:
        return _retype(random, text)
    if random.random() < 0.15:
        return _move_line(random, text)
    pattern, options = random.choice(
        [
            (_TYPE, None),
            (_NUMBER, _NUMBERS),
            (_NUMBER, _NUMBERS),
            (r"%\w+", None),
            (r"[@^]\w+", None),
            (r"\b(?:d\d|[ijkmn])(?=[,)])", None),
            (r"(?<![!#])\b[a-z_]+\.[\w.]+", None),
            (r", [%\w]+|[%\w]+, ", ["", ", 0", "1, "]),
            (r"parallel|reduction|true|false", ["parallel", "reduction", "true", "false"]),
            (r"(?<=<)[a-z]+(?=>)", ["add", "xor", "minimumf", "sub", "fast", "vertical"]),
            (r"\w+|\S", [""]),
        ]
    )
    return _replace_one(random, pattern, text, options)


def read(text):
    """The module, or the error."""
    try:
        return parse(text, allow_unregistered=True)
    except TilesatError as error:
        return error


def meanings(programs, *flags):
    """The generic form that mlir-opt gives each program, or "" where it rejects it or crashes."""
    command = [require("mlir-opt"), "--split-input-file", "--allow-unregistered-dialect"]
    command += flags or ["--mlir-print-op-generic"]
    done = subprocess.run(command, input=SEPARATOR.join(programs), capture_output=True, text=True)
    if done.returncode in (0, 1):
        return [part.strip() for part in done.stdout.split(SPLIT_MARKER)]
    half = len(programs) // 2
    return meanings(programs[:half], *flags) + meanings(programs[half:], *flags) if half else [""]
