"""Level 3: a whole program through `compile`, against its input."""

from collections.abc import Mapping
from typing import NamedTuple

from tilesat.compiler import Compiled, compile
from tilesat.fuzz.faults import Fault
from tilesat.fuzz.programs import Program
from tilesat.fuzz.simulation import Reference
from tilesat.ir import verify
from tilesat.rewrites.definition import Rule
from tilesat.rewrites.optimize import STOPPED_EARLY
from tilesat.sim.equivalence import MiscompileError
from tilesat.toolchain import Executable, mlir_opt


class Setup(NamedTuple):
    """The user's additions and changes, as `compile` takes them."""

    rules: tuple[Rule, ...] = ()
    disable: tuple[str, ...] = ()
    costs: Mapping[str, float] | None = None


def compiled(program: Program, setup: Setup, validate: bool = False) -> Compiled:
    return compile(program.text, program.target, program.fp, validate, "aarch64-linux-gnu", *setup)


def references_of(program: Program) -> list[Reference]:
    module = program.module
    return [Reference(program, module, case) for case in program.cases]


def program_fault(program: Program, setup: Setup, emulate: bool = False) -> Fault | None:
    """With `emulate`, the program is also validated, given to `mlir-opt`, and run under QEMU."""
    references = references_of(program)
    try:
        result = compiled(program, setup, validate=emulate)
        verify(result.module)
        for reference in references:
            if difference := reference.simulated(result.module):
                return Fault("wrong result", difference, reference.case)
        for note in (note for function in result.functions for note in function.notes):
            if note.startswith(STOPPED_EARLY):
                return Fault("runaway", note)
        if emulate:
            str(result.report)
            mlir_opt(result.emit("mlir"))
            executable = Executable(result.emit("obj"), result.module)
            for reference in references:
                if difference := reference.emulated(executable):
                    return Fault("wrong result under QEMU", difference, reference.case)
    except MiscompileError as error:
        return Fault("wrong result", error.message)
    except Exception as error:
        return Fault.of(error)
    return None
