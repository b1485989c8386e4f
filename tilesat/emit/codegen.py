"""Keeps one worker process that turns LLVM IR into machine code."""

import atexit
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from tilesat.ir.errors import TilesatError


class _Worker:
    """It ends when its stdin closes, so it never outlives this process."""

    def __init__(self) -> None:
        self.log = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the worker)
        # It must find the llvmlite that this process would, whatever changed `sys.path`.
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        command = [sys.executable, "-S", "-P", str(Path(__file__).with_name("worker.py"))]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=self.log, env=environment)

    def ask(
        self, request: tuple[str, str, str], meanwhile: Callable[[], object]
    ) -> tuple[bytes | None, str | None]:
        assert self.process.stdin is not None and self.process.stdout is not None
        try:
            self.process.stdin.write(pickle.dumps(request))
            self.process.stdin.flush()
            meanwhile()
            output, error = pickle.load(self.process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            status = self.process.wait()
            self.log.seek(0)
            return None, self.log.read().decode(errors="replace").strip() or f"it ended with status {status}"
        return output, error

    def stop(self) -> None:
        self.process.kill()
        with self.log, suppress(BrokenPipeError), self.process:
            pass


_lock = threading.RLock()
_workers: dict[int, _Worker] = {}  # by the process that started it, since a fork must start its own


def _worker() -> _Worker:
    with _lock:
        if os.getpid() in _workers and _workers[os.getpid()].process.poll() is not None:
            _stop()
        if os.getpid() not in _workers:
            _workers[os.getpid()] = _Worker()
        return _workers[os.getpid()]


@atexit.register
def _stop() -> None:
    if worker := _workers.pop(os.getpid(), None):
        worker.stop()


def warm_up() -> None:
    """Starts loading LLVM in the background, so that the first `emit` need not wait for it."""
    _worker()


def run_llvm(text: str, triple: str, kind: str, meanwhile: Callable[[], object] = lambda: None) -> bytes:
    """`kind` is obj, asm, or llvm for the checked IR with its intrinsics declared."""
    with _lock:
        try:
            output, error = _worker().ask((text, triple, kind), meanwhile)
        except BaseException:
            _stop()  # Its reply would be taken for the next request's.
            raise
    if output is None:
        raise TilesatError(f"LLVM failed: {str(error)[:1000]}")
    return output
