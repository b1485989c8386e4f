"""Links an AArch64 object and calls its functions under QEMU."""

import shutil
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from tilesat.ir.core import Op, functions
from tilesat.ir.types import BF16, F16, F32, F64, I1, INDEX, FunctionType, MemRefType, Strided, Type, integer
from tilesat.toolchain.image import BASE, PAGE, Image
from tilesat.toolchain.thunks import can_call, thunk_module
from tilesat.toolchain.tools import require, run_tool
from tilesat.toolchain.trace import Trace, read_trace

_CLANG = ("--target=aarch64-linux-gnu", "-O1", "-w")
_ELEMENTS = {"float16": F16, "bfloat16": BF16, "float32": F32, "float64": F64, "bool": I1}


@cache
def _runtime(name: str) -> bytes:
    source = Path(__file__).with_name("runtime") / name
    return run_tool("clang", *_CLANG, f"-DBASE={BASE}L", f"-DPAGE={PAGE}", "-c", source, "-o", "-")


def _type_of(argument: Any) -> Type:
    if type(argument) is int:
        return INDEX
    dtype = np.asarray(argument).dtype
    element = _ELEMENTS.get(dtype.name) or integer(8 * dtype.itemsize)
    if not isinstance(argument, np.ndarray):
        return element
    unknown = (None,) * argument.ndim
    return MemRefType(unknown, element, Strided(unknown))


def link(output: Path, *inputs: object) -> None:
    """A static AArch64 Linux program from sources, objects and flags, with the C library."""
    run_tool("clang", *_CLANG, "-static", f"--ld-path={require('ld.lld')}", *inputs, "-lm", "-o", output)


def emulate(program: Path, *arguments: object, vscale: int, sve_vscale: int | None = None) -> bytes:
    """Runs a program with streaming vectors of `vscale`, and others of `sve_vscale` if it is given."""
    return _emulate([program, *arguments], vscale, sve_vscale)


def _emulate(command: Sequence[object], vscale: int, sve_vscale: int | None) -> bytes:
    lengths = (
        f"sve-default-vector-length={16 * (sve_vscale or vscale)},sme-default-vector-length={16 * vscale}"
    )
    return run_tool("qemu", "-cpu", f"max,sme_fa64=off,{lengths}", *command)


class Executable:
    """An object whose functions are called as the simulator's are.

    `signatures` is the object's module, whose `arm_streaming` functions are called in that mode, or
    function types by name. Without it, a function returns nothing, arrays are memrefs, Python integers
    are indices, and numpy scalars have their own types. `sme_runtime` adds the SME support routines
    that upstream's code calls.
    """

    def __init__(
        self, obj: bytes, signatures: Op | Mapping[str, FunctionType] | None = None, sme_runtime: bool = False
    ) -> None:
        self._streaming: list[str] = []
        if isinstance(signatures, Op):
            public = [f for f in functions(signatures) if f.attrs.get("sym_visibility", "public") == "public"]
            signatures = {f.attrs["sym_name"]: f.attrs["function_type"] for f in public}
            self._streaming = [f.attrs["sym_name"] for f in public if "arm_streaming" in f.attrs]
        self.output = ""
        self._signatures = {name: type_ for name, type_ in (signatures or {}).items() if can_call(type_)}
        self._linked: list[str] = []
        self._folder = Path(tempfile.mkdtemp(prefix="tilesat-"))
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self._program = self._folder / "program"
        runtime = ["driver.c", "printing.c", *(["sme_runtime.s"] if sme_runtime else [])]
        self._objects = [self._folder / f"{number}.o" for number in range(1 + len(runtime))]
        for path, content in zip(self._objects, [obj, *map(_runtime, runtime)], strict=True):
            path.write_bytes(content)

    def call(
        self,
        name: str,
        *arguments: Any,
        vscale: int = 1,
        sve_vscale: int | None = None,
        guard_at_end: bool = True,
    ) -> list[Any]:
        """Changes arrays in place, returns the results, and leaves what was printed in `output`.

        Arrays end (or start) at a guard page. A fault, a write beside them or a breach of the calling
        convention is a `ToolError`.
        """
        return self._run(name, arguments, (), vscale, sve_vscale, guard_at_end)

    def trace(self, name: str, *arguments: Any, vscale: int = 1) -> Trace:
        """Calls the function, and records the instructions that it executed."""
        log = self._folder / "trace"
        self._run(name, arguments, ("-d", "in_asm,exec,nochain", "-D", log), vscale, None, True)
        trace = read_trace(log, self._program, name)
        log.unlink()
        return trace

    def _run(
        self,
        name: str,
        arguments: Sequence[Any],
        flags: Sequence[object],
        vscale: int,
        sve_vscale: int | None,
        guard_at_end: bool,
    ) -> list[Any]:
        if name not in self._linked:
            self._signatures.setdefault(name, FunctionType(tuple(map(_type_of, arguments)), ()))
            thunks = self._folder / "thunks.ll"
            thunks.write_text(thunk_module(self._signatures, self._streaming))
            link(self._program, thunks, *self._objects)
            self._linked = list(self._signatures)
        passed_vscale = vscale if name in self._streaming else sve_vscale or vscale
        image = Image(self._signatures[name], arguments, passed_vscale, guard_at_end)
        memory = self._folder / "memory"
        memory.write_bytes(image.data)
        command = [*flags, self._program, memory, self._linked.index(name), image.slots, *image.guards]
        self.output = _emulate(command, vscale, sve_vscale).decode(errors="replace")
        return image.read_back(memory.read_bytes())
