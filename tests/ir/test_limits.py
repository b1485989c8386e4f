"""Input at a limit is read, and input past it is refused within a cap on memory and processor time."""

import json
import re
import resource
import subprocess
import sys

import pytest

from tilesat.ir import limits, parse, read_source, to_text
from tilesat.ir.errors import TilesatError


def attribute(text):
    return f"vector.vscale {{a = {text}}}"


def affine(text):
    return attribute(f"affine_map<(i) -> ({text})>")


def branches(depth):
    return "%c = index.bool.constant true\n" + "scf.if %c {" * depth + "}" * depth


def aliases(count, form):
    return "#a0 = 1\n" + "".join(f"#a{n + 1} = {form.replace('_', f'#a{n}')}\n" for n in range(count))


MANY = 200_000
EXCESSES = {
    "regions": (branches(MANY), "nesting is deeper"),
    "arrays": (attribute("[" * MANY), "nesting is deeper"),
    "dictionaries": (attribute("{a = " * MANY), "nesting is deeper"),
    "elements": (attribute("dense<" + "[" * MANY), "nesting is deeper"),
    "functions": (attribute("(" * MANY), "nesting is deeper"),
    "memrefs": (attribute("memref<" * MANY), "nesting is deeper"),
    "dialect attributes": (attribute("#a.b" + "<" * MANY), "nesting is deeper"),
    "locations": (attribute("loc" + "(" * MANY), "nesting is deeper"),
    "parentheses": (affine("(" * MANY), "nesting is deeper"),
    "negations": (affine("- " * MANY), "nesting is deeper"),
    "sums": (affine("i + " * MANY), "affine expression is deeper"),
    "alias depth": (aliases(1000, "[_]"), "nesting is deeper"),
    "alias doubling": (aliases(45, "[_, _]"), "aliases expand to more"),
    "carried doubling": (aliases(45, "#a.b<_, _>"), "aliases expand to more"),
    "elements of a vector": (attribute("vector<4096x[4096]xi8>"), "more than the limit"),
    "rank": (attribute("vector<" + "1x" * MANY + "i8>"), "rank is above"),
    "dimension": (attribute("memref<" + "9" * MANY + "xi8>"), "too large"),
    "width": (attribute("i" + "9" * MANY), "from 1 to"),
    "digits": (attribute("9" * MANY), "does not fit"),
    "named results": ("%0:99999999999 = vector.vscale", "limit of .* results"),
    "results": (
        "%0 = ub.poison : !v\nvector.to_elements %0 : !v".replace("!v", "vector<2000000xi8>"),
        "results",
    ),
}
READER = """
import json, sys
from tilesat.ir import parse
from tilesat.ir.errors import TilesatError
for text in json.load(sys.stdin):
    try:
        parse(text)
        print("accepted")
    except TilesatError as error:
        print(error.message)
"""


@pytest.fixture(scope="module")
def messages():
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 29, 1 << 29))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    texts = json.dumps([text for text, _ in EXCESSES.values()])
    command = [sys.executable, "-c", READER]
    done = subprocess.run(command, input=texts, capture_output=True, text=True, preexec_fn=cap, check=True)
    return dict(zip(EXCESSES, done.stdout.splitlines(), strict=True))


@pytest.mark.parametrize("name", EXCESSES)
def test_an_excess_is_refused(messages, name):
    assert re.search(EXCESSES[name][1], messages[name])


@pytest.mark.parametrize(
    "text",
    [
        branches(limits.NESTING - 2),
        branches(limits.NESTING - 5).replace("{}", "{" + affine("i" + " + i" * limits.AFFINE_DEPTH) + "}"),
        attribute(f"dense<1> : vector<{limits.VECTOR_ELEMENTS}xi{limits.INTEGER_BITS}>"),
        attribute("memref<" + "?x" * limits.RANK + "f32>"),
        "vector.vscale loc(" + 'callsite("f" at ' * 500 + "unknown" + ")" * 501,
    ],
    ids=["regions", "affine", "vector", "rank", "location"],
)
def test_input_at_a_limit_round_trips(text):
    printed = to_text(parse(text))
    assert to_text(parse(to_text(parse(printed), generic=True))) == printed


def test_a_large_file_is_refused_without_reading_it_all(tmp_path):
    with open(tmp_path / "large.mlir", "wb") as file:
        file.truncate(1 << 36)
    with pytest.raises(TilesatError, match="larger than the limit of 16 MiB"):
        read_source(tmp_path / "large.mlir")
    with pytest.raises(TilesatError, match="larger than the limit"):
        parse(" " * (limits.SOURCE_BYTES + 1))


def test_reading_does_not_import_numpy():
    script = (
        "import sys, tilesat.ir as ir; ir.parse('arith.constant 1.0 : bf16'); print('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "False\n"
