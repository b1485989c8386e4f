"""How an op's meaning is declared.

A meaning runs once for each op and vector length. It reads the op's types and attributes from a
`Site`, and gives back a step: a closure over them that does the op's work on a frame of values.
"""

from collections.abc import Callable, Sequence
from math import prod
from operator import itemgetter
from typing import Any, Protocol

import numpy as np

from tilesat.ir.core import Block, Op, Region, Value
from tilesat.ir.types import INDEX, ScalarType, StructType, TensorType, Type, VectorType, element_of
from tilesat.sim.state import State
from tilesat.sim.values import (
    DType,
    Poisoned,
    Shape,
    data_of,
    dtype_of,
    lane_of,
    lanewise,
    moved,
    scalar_of,
    shadow_of,
    tainted,
)

Frame = dict[Any, Any]  # by Value. None, an absent operand, maps to None; a branch maps to its target.
Step = Callable[[Frame], None]
Body = Callable[[Frame, Sequence[Any]], Sequence[Any]]  # from a region's arguments to what it yields
Function = Callable[..., Any]
Operands = Sequence[Value | None]
Meaning = Callable[["Site"], Step]

MEANINGS: dict[str, Meaning] = {}  # by the name of an op, an LLVM intrinsic, or "@" and a runtime function
_NO_RESULT = Value(INDEX)


def meaning(*names: str) -> Callable[[Meaning], Meaning]:
    def register(function: Meaning) -> Meaning:
        MEANINGS.update(dict.fromkeys(names, function))
        return function

    return register


class Planner(Protocol):
    """What the ops that hold or call other ops need from the interpreter."""

    state: State
    vscale: int

    def step(self, op: Op, mask: Value | None = None) -> Step: ...
    def body(self, region: Region) -> Body: ...
    def cost(self, block: Block) -> int: ...
    def symbol(self, name: str) -> Op | None: ...
    def call(self, function: Op, arguments: Sequence[Any]) -> Sequence[Any]: ...


def getter(operands: Operands) -> Callable[[Frame], Sequence[Any]]:
    if len(operands) > 1:
        return itemgetter(*operands)
    if not operands:
        return lambda _: ()
    only = operands[0]
    return lambda frame: (frame[only],)


def _step(run: Function, poisoned: Function, operands: Operands, results: Sequence[Value]) -> Step:
    """Calls `poisoned` in place of `run` when an operand has poison. Common arities are spelled out."""
    if len(results) == 1 and len(operands) == 1:
        result, a = results[0], operands[0]

        def step(frame: Frame) -> None:
            x = frame[a]
            frame[result] = poisoned(x) if type(x) is Poisoned else run(x)

    elif len(results) == 1 and len(operands) == 2:
        result, (a, b) = results[0], operands

        def step(frame: Frame) -> None:
            x, y = frame[a], frame[b]
            frame[result] = poisoned(x, y) if type(x) is Poisoned or type(y) is Poisoned else run(x, y)

    elif len(results) <= 1 and len(operands) == 3:
        result, (a, b, c) = results[0] if results else _NO_RESULT, operands

        def step(frame: Frame) -> None:
            x, y, z = frame[a], frame[b], frame[c]
            spoiled = type(x) is Poisoned or type(y) is Poisoned or type(z) is Poisoned
            frame[result] = poisoned(x, y, z) if spoiled else run(x, y, z)

    else:
        get = getter(operands)

        def step(frame: Frame) -> None:
            values = get(frame)
            for value in values:
                if type(value) is Poisoned:
                    outcome = poisoned(*values)
                    break
            else:
                outcome = run(*values)
            if len(results) == 1:
                frame[results[0]] = outcome
            elif results:
                frame.update(zip(results, outcome, strict=True))

    return step


def is_array(type_: Type) -> bool:
    return isinstance(type_, VectorType | TensorType)


def _mapped(function: Function, outcome: Any) -> Any:
    return tuple(map(function, outcome)) if type(outcome) is tuple else function(outcome)


class Site:
    """One op at one vector length. `mask` is that of a `vector.mask` around it."""

    __slots__ = ("mask", "name", "op", "planner", "state", "vscale")

    def __init__(self, planner: Planner, op: Op, name: str, mask: Value | None = None) -> None:
        self.planner, self.state, self.vscale = planner, planner.state, planner.vscale
        self.op, self.name, self.mask = op, name, mask

    @property
    def element(self) -> ScalarType:
        """Of the first result."""
        return element_of(self.op.results[0].type)

    def shape(self, value: Value | None = None) -> Shape:
        """Of a vector or scalar, by default the first result."""
        type_ = (value or self.op.results[0]).type
        return type_.shape(self.vscale) if isinstance(type_, VectorType) else ()

    def dtype(self, value: Value | None = None) -> DType:
        type_ = (value or self.op.results[0]).type
        return dtype_of(type_.element if isinstance(type_, VectorType) else type_)

    def lanes(self, value: Value | None = None) -> int:
        return prod(self.shape(value))

    def operands(self, *groups: str) -> list[Value | None]:
        """The members of these groups. The last may have any number; an absent earlier one is None."""
        found: list[Value | None] = []
        for group in groups:
            members = self.op.many(group)
            found += members if members or group == groups[-1] else [None]
        return found

    def filled(self, type_: Type, source: int = 0) -> Any:
        """Zeros of a type, which are poison if they have a source."""
        if isinstance(type_, StructType):
            return tuple(self.filled(field, source) for field in type_.fields)
        if isinstance(type_, TensorType):
            shape, dtype = [size or 0 for size in type_.shape or ()], dtype_of(type_.element)
            self.state.memory.reserve_briefly(prod(shape) * dtype.itemsize)
            return tainted(np.zeros(shape, dtype), np.uint8(source))
        if not isinstance(type_, ScalarType | VectorType):
            return tainted(0, np.uint8(source))
        value = Value(type_)
        zeros = np.zeros(self.shape(value), self.dtype(value))
        return tainted(zeros if isinstance(type_, VectorType) else scalar_of(zeros), np.uint8(source))

    def poison(self, what: str = "poison") -> Any:
        """The first result, all poison."""
        return self.filled(self.op.results[0].type, self.state.source(self.op, what))

    def poison_where(self, undefined: Any, data: Any, what: str) -> Any:
        if not np.count_nonzero(undefined):
            return data
        return tainted(data, np.asarray(undefined, np.uint8) * np.uint8(self.state.source(self.op, what)))

    def constant(self, value: Any) -> Step:
        result = self.op.results[0]
        return lambda frame: frame.__setitem__(result, value)

    def strict(self, run: Function, operands: Operands | None = None, tolerated: int = 0) -> Step:
        """Poison is an error, except in the first `tolerated` operands, which `run` gets as they are."""

        def poisoned(*values: Any) -> Any:
            for value in values[tolerated:]:
                if type(value) is Poisoned:
                    raise self.state.misuse(value)
            return run(*values)

        return _step(run, poisoned, self.op.operands if operands is None else operands, self.op.results)

    def aware(
        self, run: Function, operands: Operands | None = None, poisoned: Function | None = None
    ) -> Step:
        """`run` deals with poison itself, or leaves that to `poisoned`."""
        return _step(
            run, poisoned or run, self.op.operands if operands is None else operands, self.op.results
        )

    def lanewise(self, run: Function, operands: Operands | None = None) -> Step:
        """A lane of the result is poison if that lane of any operand is."""
        return self.aware(run, operands, lambda *values: lanewise(run, *values))

    def on_arrays(self, run: Function, operands: Operands) -> Function:
        """Lets a function of arrays take and give the op's integer scalars."""
        dtypes = [None if v is None or is_array(v.type) else self.dtype(v) for v in operands]
        scalar = isinstance(self.op.results[0].type, ScalarType)
        if not scalar and all(dtype is None for dtype in dtypes):
            return run

        def adapted(*values: Any) -> Any:
            arrays = [v if d is None else lane_of(v, d) for v, d in zip(values, dtypes, strict=False)]
            outcome = run(*arrays, *values[len(dtypes) :])
            return _mapped(scalar_of, outcome) if scalar else outcome

        return adapted

    def moving(self, move: Function, data: Operands | None = None, controls: Operands = ()) -> Step:
        """`move` takes the data as arrays of any dtype, then the controls, and only rearranges lanes.

        Poison moves with its lane. A control that has poison spoils the whole result.
        """
        data = self.op.operands if data is None else data
        count = len(data)

        def poisoned(*values: Any) -> Any:
            plain = [data_of(control) for control in values[count:]]
            outcome = moved(lambda *arrays: move(*arrays, *plain), *values[:count])
            worst = max((c.shadow.max() for c in values[count:] if type(c) is Poisoned), default=0)
            if worst:
                return _mapped(
                    lambda part: tainted(data_of(part), np.maximum(shadow_of(part), worst)), outcome
                )
            return outcome

        operands = [*data, *controls]
        return self.aware(self.on_arrays(move, data), operands, lambda *v: self.on_arrays(poisoned, data)(*v))
