"""Runs the examples in the README and the manual.

The blocks of a page run in order, in a folder of their own that holds a copy of examples/.

- `python` blocks share their variables. One with `>>>` prompts is a doctest.
- `sh` blocks must succeed. A `console` block has `$ ` before each command and then what it prints,
  where `...` stands for any text.
- A block whose first line is a comment with only a file name, such as `// add.mlir`, is saved as that file.
- Other `mlir` blocks that define a function must parse.
- Commands that install things or take minutes (make, pip, git, bench) are left out, and so is a block
  that follows `<!-- not run: why -->`.
"""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tilesat.ir import parse

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"^(<!-- not run.*-->\n+)?```(\w*)\n((?s:.*?))^```$", re.MULTILINE)
FILE_NAME = re.compile(r"(?:#|//) (\w+\.\w+)\n")
LEFT_OUT = re.compile(
    r"^(make|pip|git|cd tilesat|\. \.venv|python3? (-m )?(bench|pip|venv))\b.*\n", re.MULTILINE
)
NEEDS_TOOLS = re.compile(r"\b(mlir-opt|mlir-translate|llc|clang|llvm-\w+|QEMU|qemu-\w+|toolchain)\b")


def shell(script):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", script],
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )


def run_console(text):
    for command, shown in re.findall(r"^\$ ((?:.*\\\n)*.*\n)((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
        if not LEFT_OUT.match(command):
            done, flags = shell(command), doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            assert done.returncode == 0 or shown, f"{command}{done.stdout}"
            assert not shown or doctest.OutputChecker().check_output(shown, done.stdout, flags), done.stdout


def run_python(text, page, variables):
    if not text.startswith(">>>"):
        exec(compile(text, f"<{page.name}>", "exec"), variables)
        return
    test = doctest.DocTestParser().get_doctest(text, variables, page.name, str(page), 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert not runner.run(test, clear_globs=False).failed
    variables.update(test.globs)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch, request):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    variables = {"__name__": "__main__"}
    for excused, language, text in BLOCK.findall(page.read_text()):
        if excused:
            continue
        if language in ("sh", "bash", "console", "python") and NEEDS_TOOLS.search(text):
            request.getfixturevalue("qemu")
        if name := FILE_NAME.match(text):
            Path(name[1]).write_text(text)
        elif language == "python":
            run_python(text, page, variables)
        elif language in ("sh", "bash"):
            done = shell(LEFT_OUT.sub("", text))
            assert done.returncode == 0, f"{text}{done.stdout}"
        elif language == "console":
            run_console(text)
        elif language == "mlir" and "func.func" in text:
            parse(text, str(page))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!\w+:|#)([^)#\s]+)", BLOCK.sub("", page.read_text()))
    assert [link for link in links if not (page.parent / link).exists()] == []
