"""The function that is being built, and its loops. A variable that a loop changes in place is carried."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from tilesat.explore.builder.types import Index, Size, form_of, here, refuse, user_frame
from tilesat.ir.code import Code
from tilesat.ir.core import Block, Value
from tilesat.ir.linear import Linear
from tilesat.ir.types import INDEX

_SCOPES = ContextVar[list["Scope"]]("scopes")


@dataclass(eq=False)
class Scope:
    """The function's body or a loop's. `borrowed` has the outer variables that it uses, each with its
    value outside and the value that stands for that inside."""

    code: Code
    borrowed: list[tuple["Variable", Value, Value]] = field(default_factory=list)


def _scopes() -> list[Scope]:
    if not _SCOPES.get(None):
        raise refuse("vectors and loops can only be made inside a function that has @kernel")
    return _SCOPES.get()


class Variable:
    def __init__(self, value: Value) -> None:
        self.current, self.scope = value, _scopes()[-1]

    def read(self) -> Value:
        scopes = _scopes()
        if self.scope not in scopes:
            raise refuse(
                "this value was made inside a loop that has ended; to carry one out of a loop, "
                "make it before the loop and change it with `x += ...` or `x[...] = ...`"
            )
        _name_values()
        for scope in scopes[scopes.index(self.scope) + 1 :]:
            inner = Value(self.current.type, name=self.current.name)
            scope.borrowed.append((self, self.current, inner))
            self.current, self.scope = inner, scope
        return self.current

    def write(self, value: Value) -> None:
        self.read()
        self.current = value


def _name_values() -> None:
    """Values take the names of the Python variables that hold them."""
    for name, held in user_frame().f_locals.items():
        if isinstance(held, Variable):
            held.current.name = held.current.name or name
        elif isinstance(held, Index) and len(held.form.terms) == 1:
            symbol = held.form.terms[0][0]
            if isinstance(symbol, Value) and held.form == Linear.of(symbol):
                symbol.name = symbol.name or name


def code() -> Code:
    """Where the next op goes."""
    _name_values()
    builder = _scopes()[-1].code
    builder.location = here()
    return builder


@contextmanager
def building(body: Block) -> Iterator[None]:
    scopes = [Scope(Code(body))]
    token = _SCOPES.set(scopes)
    try:
        yield
    finally:
        _SCOPES.reset(token)


def require_no_open_loop() -> None:
    if len(_scopes()) > 1:
        raise refuse("a loop cannot be left by `break` or `return`")


def _name_turns(start: Value, inner: Value, last: Value, result: Value) -> None:
    """A variable `x` that a loop carries is %x_start, %x, %x_next and %x_end."""
    name = inner.name
    for value, suffix in ((start, "start"), (last, "next"), (result, "end")):
        if name and value.op and value.name in (name, None):
            value.name = f"{name}_{suffix}"


def loop(first: Size, stop: Size | None = None, step: Size = 1) -> Iterator[Index]:
    """Like `range`, but a loop of the kernel, whose Python body runs once."""
    if isinstance(step, int) and step < 1:
        raise refuse(f"a loop's step must be positive, not {step}")
    scopes, outer = _scopes(), code()
    bounds = outer.indices([form_of(x) for x in ((0, first, step) if stop is None else (first, stop, step))])
    body = Block([Value(INDEX)])
    scopes.append(scope := Scope(Code(body)))
    yield Index(Linear.of(body.args[0]))
    if scopes[-1] is not scope:
        require_no_open_loop()
    carried = [entry for entry in scope.borrowed if entry[0].current is not entry[2]]
    yielded = [variable.current for variable, _, _ in carried]
    code().op("scf.yield", [yielded])
    scopes.pop()
    body.args += [inner for _, _, inner in carried]
    op = outer.op("scf.for", [*bounds, [start for _, start, _ in carried]], [x.type for x in body.args[1:]])
    op.regions = [[body]]
    op.substitute({inner: start for variable, start, inner in scope.borrowed if variable.current is inner})
    for variable, start, _ in scope.borrowed:
        variable.current, variable.scope = start, scopes[-1]
    for (variable, _, _), result in zip(carried, op.results, strict=True):
        variable.current = result
    for result, start, inner, last in zip(op.results, op.operands[3:], body.args[1:], yielded, strict=True):
        _name_turns(start, inner, last, result)
