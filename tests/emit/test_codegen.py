import os
import signal
import subprocess
import sys

import pytest

from tests.emit import kernels
from tests.emit.harness import LINUX, emitted
from tilesat.emit.codegen import run_llvm
from tilesat.ir.errors import TilesatError

UNSELECTABLE = "define void @f() {\n call void @llvm.aarch64.sme.zero(i32 1)\n ret void\n}"


@pytest.mark.parametrize(("text", "message"), [(UNSELECTABLE, "Cannot select"), ("nonsense", "expected")])
def test_a_failure_in_llvm_is_an_error_and_the_next_request_works(text, message):
    with pytest.raises(TilesatError, match=message):
        run_llvm(text, LINUX, "obj")
    assert run_llvm("", LINUX, "obj").startswith(b"\x7fELF")


def test_the_same_input_gives_the_same_bytes():
    assert len({emitted(kernels.sme_2x2(True), "sme2", "obj") for _ in range(3)}) == 1


@pytest.mark.parametrize("triple", ["x86_64-linux-gnu", 'aarch64-"\n', "aarch64_be-linux-gnu"])
def test_other_machines_are_refused(triple):
    with pytest.raises(TilesatError, match="not 64-bit Arm"):
        emitted("", "neon", "obj", triple)


SCRIPT = """
import signal, time
signal.signal(signal.SIGINT, signal.default_int_handler)
from tilesat.emit import codegen
codegen.run_llvm("", "aarch64-linux-gnu", "obj")
print(codegen._worker().process.pid, flush=True)
time.sleep(60)
"""


def test_an_interrupted_script_without_a_main_guard_leaves_no_worker(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, tmp_path / "script.py"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as script:
        worker = int(script.stdout.readline())
        script.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in script.stderr.read()
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)
