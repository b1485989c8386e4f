"""The process that runs LLVM, which aborts on what it cannot select. It imports nothing of tilesat.

Each request on stdin is a pickled (LLVM IR, triple, kind). Each reply is (output, None) or (None, error).
"""

import pickle
import signal
import sys
from functools import cache
from typing import Any

import llvmlite.binding as llvm  # type: ignore[import-untyped]

_OPTIONS = (
    "-disable-lsr",  # These two would undo the lowering's pointers and addressing modes.
    "-disable-cgp",
    "-aarch64-enable-atomic-cfg-tidy=false",  # It would join long blocks again.
    "-enable-post-misched=false",  # It is quadratic, and gains nothing on a core that reorders.
)


@cache
def _machine(triple: str) -> Any:
    return llvm.Target.from_triple(triple).create_target_machine(opt=2, reloc="pic", codemodel="small")


def _compile(text: str, triple: str, kind: str) -> bytes:
    machine = _machine(triple)
    text = f'target datalayout = "{machine.target_data}"\n{text}'
    with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
        module.verify()
        if kind == "llvm":
            return str(module).encode()
        return bytes(machine.emit_object(module) if kind == "obj" else machine.emit_assembly(module).encode())


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    for option in _OPTIONS:
        llvm.set_option("tilesat", option)
    _compile("define i64 @f(i64 %x) { ret i64 %x }", "aarch64-linux-gnu", "obj")  # The first is the slowest.
    while True:
        try:
            request = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        reply: tuple[bytes | None, str | None]
        try:
            reply = _compile(*request), None
        except RuntimeError as error:
            reply = None, str(error)
        pickle.dump(reply, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
