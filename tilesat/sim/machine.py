"""Calls a module's functions on numpy arrays."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tilesat.ir.core import Op, has_body
from tilesat.ir.errors import TilesatError
from tilesat.ir.types import MAX_VSCALE, ScalarType
from tilesat.sim.boundary import Arguments, exported
from tilesat.sim.errors import LimitError, PoisonError, SimulationError
from tilesat.sim.interpreter import Program
from tilesat.sim.memrefs import MemRef
from tilesat.sim.state import Effect, Limits, Snapshot, State, Unknown
from tilesat.sim.values import Array, Poisoned
from tilesat.sim.za import ZA


class Outcome(NamedTuple):
    """A result that has poison is a masked array. `poison` marks it in memref arguments, by position."""

    results: list[Any]
    poison: dict[int, Array]


class Machine:
    """Runs a module at one vector length, 128 * `vscale` bits. Every call starts afresh.

    `after_op` is called after each op. Unregistered ops and calls to functions with no body go into
    `trace`. Their results are arbitrary but repeatable, unless `unknown` is a function that gives them
    from the op and its operands, or is None to make such ops errors.
    """

    def __init__(
        self,
        module: Op,
        vscale: int = 1,
        limits: Limits = Limits(),  # noqa: B008  (immutable)
        after_op: Callable[[Snapshot], None] | None = None,
        unknown: Unknown = "arbitrary",
    ) -> None:
        if not isinstance(vscale, int) or not 1 <= vscale <= MAX_VSCALE:
            raise TilesatError(f"vscale must be a whole number from 1 to {MAX_VSCALE}, not {vscale!r}")
        self.module, self.vscale = module, vscale
        self._state = State(limits, vscale, unknown, after_op)
        self._program = Program(module, self._state)
        self._functions: dict[str, Op] = {}
        for function in self._program.scopes:
            if has_body(function):
                self._functions.setdefault(function.attrs["sym_name"], function)

    @property
    def output(self) -> str:
        """What the last call printed."""
        return "".join(self._state.output)

    @property
    def trace(self) -> list[Effect]:
        """The unknown ops that the last call ran."""
        return self._state.trace

    @property
    def steps(self) -> int:
        """How many the last call took."""
        return self._state.limits.steps - self._state.steps_left

    @property
    def za(self) -> ZA:
        return self._state.za

    def call(self, function: str | Op, *arguments: Any) -> list[Any]:
        """The function's results. Memref arguments change in place. Poison in either is an error."""
        results, poisoned = self._run(function, arguments, lenient=False)
        places = [(f"result {n}", value) for n, value in enumerate(results) if type(value) is Poisoned]
        for place, value in [*places, *((f"argument {n}", value) for n, value in poisoned.items())]:
            (op, what), position = self._state.source_of(value)
            raise PoisonError(f"gives {what}, which reaches {place}{position}").blame(
                op or self._find(function)
            )
        return [exported(self._state, value) for value in results]

    def run(self, function: str | Op, *arguments: Any) -> Outcome:
        """As `call`, but says where the poison is, and prints it as `poison`."""
        results, poisoned = self._run(function, arguments, lenient=True)
        lanes = {position: np.array(value.shadow != 0) for position, value in poisoned.items()}
        return Outcome([exported(self._state, value) for value in results], lanes)

    def _find(self, function: str | Op) -> Op:
        if isinstance(function, Op):
            return function
        if function not in self._functions:
            known = ", ".join(f"@{name}" for name in list(self._functions)[:10]) or "none"
            raise TilesatError(f"there is no function @{function} with a body; there are: {known}")
        return self._functions[function]

    def _run(
        self, name: str | Op, given: Sequence[Any], lenient: bool
    ) -> tuple[list[Any], dict[int, Poisoned]]:
        function, state = self._find(name), self._state
        state.reset(self.vscale, lenient)
        try:
            with np.errstate(all="ignore"):
                arguments = Arguments(state, function, given)
                results = list(self._program.call(function, arguments.values))
            state.unwind(0)
            for position, type_ in enumerate(function.attrs["function_type"].results):
                value = results[position]
                if type(value) is MemRef:
                    results[position] = value.read(state.memory)
                elif isinstance(value, np.ndarray | np.generic):  # ops need not tell these two apart
                    results[position] = (
                        np.asarray(value)[()] if isinstance(type_, ScalarType) else np.asarray(value)
                    )
            return results, arguments.finish()
        except SimulationError as error:
            raise error.blame(function) from None
        except RecursionError:
            raise LimitError("nests calls and regions too deeply to simulate").blame(function) from None
        finally:
            state.memory.clear()  # it points into the caller's arrays
