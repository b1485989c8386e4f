"""What only shows in a process of its own: start-up, signals, pipes and limits."""

import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

TILESAT = [sys.executable, "-m", "tilesat"]
FOREVER = "func.func @main() {\n cf.br ^again\n^again:\n cf.br ^again\n}"


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


def capped(*arguments, stdin=""):
    return subprocess.run([*TILESAT, *arguments], input=stdin, capture_output=True, text=True, preexec_fn=cap)


@pytest.mark.parametrize("arguments", ["--help", "--version", "compile --help", "run --help"])
def test_help_imports_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "tilesat", *arguments.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.startswith(("usage: tilesat", "tilesat 0."))
    assert not [name for name in ("numpy", "egglog", "llvmlite", "tilesat.ir") if name in done.stderr]


def test_opt_stands_in_a_pipe():
    parts = 'func.func @f() { return }\n// -----\n"my.op"() : () -> ()\n'
    done = capped("opt", "--split-input-file", "--allow-unregistered-dialect", stdin=parts)
    assert [part.count("module") for part in done.stdout.split("// -----\n")] == [1, 1]
    assert "<stdin>:3:1: error:" in capped("opt", "-", "--split-input-file", stdin=parts).stderr


@pytest.mark.parametrize(
    ("arguments", "stdin"),
    [
        ("opt /dev/zero", ""),
        ("opt -", "module {" * 100_000),
        (
            "run -",
            "func.func @main() { %x = arith.constant dense<1> : vector<99999x99999x99999xi8>\n return }",
        ),
        ("run -", "func.func @main() { %x = memref.alloc() : memref<99999x99999xi64>\n return }"),
        ("run -", "func.func @main() { call @main() : () -> ()\n return }"),
        ("run kernel.mlir /dev/zero /dev/zero /dev/zero", ""),
        ("run kernel.mlir --replay /dev/zero", ""),
        ("run -", FOREVER),
    ],
    ids=["file", "nesting", "vector", "memory", "recursion", "array", "counterexample", "steps"],
)
def test_input_past_a_limit_is_refused(arguments, stdin):
    done = capped(*arguments.split(), stdin=stdin)
    assert done.returncode == 1
    assert "error: " in done.stderr
    assert not [word for word in ("Traceback", "out of memory", "a fault") if word in done.stderr]


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*TILESAT, "opt", "kernel.mlir"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (128 + signal.SIGPIPE, b"")


def test_an_interrupt_leaves_no_file_and_no_worker():
    kernel = Path("kernel.mlir").read_text()
    os.mkfifo("input")
    command = [*TILESAT, "compile", "input", "--target", "sme2", "-o", "out.o"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        Path("input").write_text("".join(kernel.replace("@kernel", f"@f{n}") for n in range(200)))
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        # A worker that lived on would hold stderr open.
        assert process.communicate(timeout=20)[1] == b"interrupted\n"
    assert process.returncode == 128 + signal.SIGINT
    assert sorted(os.listdir()) == ["input", "kernel.mlir"]
