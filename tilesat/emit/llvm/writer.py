"""Writes the instructions of one LLVM function."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count

from tilesat.emit.llvm.syntax import literal, parts_of, quoted, spell
from tilesat.emit.modes import is_streaming
from tilesat.ir.attributes import Constant
from tilesat.ir.core import Block, Op, Value
from tilesat.ir.errors import TilesatError
from tilesat.ir.linear import Linear
from tilesat.ir.numbers import to_bits
from tilesat.ir.types import MemRefType, Type, VectorType, element_of
from tilesat.targets import Target

_LONGEST_BLOCK = 600  # LLVM takes quadratic time over a basic block.

# Writes an op, and returns its one result unless it binds its results itself.
Translator = Callable[["Writer", Op], str | None]


@dataclass
class Symbols:
    """What the functions of a module share."""

    functions: dict[str, Op]
    triple: str
    library: dict[str, str] = field(default_factory=dict)  # declarations of C functions, by name
    strings: dict[bytes, str] = field(default_factory=dict)

    def string(self, data: bytes) -> str:
        return self.strings.setdefault(data, f'@".text of {len(self.strings)}"')

    def definitions(self) -> Iterator[str]:
        yield from (line for name, line in self.library.items() if name not in self.functions)
        for data, name in self.strings.items():
            yield f"{name} = private unnamed_addr constant [{len(data) + 1} x i8] c{quoted(data + bytes(1))}"


@dataclass
class Join:
    """A basic block. Its phis are written once all the jumps to it are known."""

    label: str
    phis: list[tuple[str, str]]  # type and name
    incoming: list[tuple[Sequence[str], str]] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return [name for _, name in self.phis]

    def __str__(self) -> str:
        lines = [f"{self.label}:"]
        for position, (type_, name) in enumerate(self.phis):
            sources = ", ".join(f"[{values[position]}, %{label}]" for values, label in self.incoming)
            lines.append(f"  {name} = phi {type_} {sources}")
        return "\n".join(lines)


class Writer:
    def __init__(
        self, function: Op, symbols: Symbols, target: Target, translators: Mapping[str, Translator]
    ) -> None:
        self.function, self.symbols, self.target, self.translators = function, symbols, target, translators
        self.lines: list[str | Join] = []
        self.frame: list[str] = []  # what must stand at the top of the entry block
        self.label = "entry"
        self.joins: dict[Block, Join] = {}
        self.exits: list[Join] = []  # where `scf.yield` goes in the regions being written
        self.forms: dict[Value, Linear] = {}
        self.used: set[Value] = {value for op in function.walk() for value in op.operands}
        self.za_on = False
        self._bound: dict[Value, Sequence[str]] = {}
        self._slots: dict[tuple[str, str], str] = {}
        self._block_start = 0
        self._numbers = count()

    def translate(self, ops: Sequence[Op]) -> None:
        for op in ops:
            if op.name not in self.translators:
                raise op.error("has no translation to LLVM")
            try:
                result = self.translators[op.name](self, op)
            except TilesatError as error:
                raise (error if error.location else op.error(f"cannot be emitted: {error.message}")) from None
            if result is not None:
                self._bound[op.result] = (result,)
            if len(self.lines) - self._block_start > _LONGEST_BLOCK and op.operands and op is not ops[-1]:
                self.jump(rest := self.join("more"))
                self.enter(rest)

    def fresh(self) -> str:
        return f"%v{next(self._numbers)}"

    def do(self, instruction: str) -> None:
        self.lines.append(f"  {instruction}")

    def let(self, instruction: str) -> str:
        name = self.fresh()
        self.lines.append(f"  {name} = {instruction}")
        return name

    def call(self, result: str, callee: str) -> str:
        """`callee` comes with its arguments. A void call has the empty name."""
        if result != "void":
            return self.let(f"call {result} {callee}")
        self.do(f"call void {callee}")
        return ""

    def intrinsic(self, result: str, name: str, *arguments: str) -> str:
        """LLVM declares an intrinsic, and completes its name, from the types of the call."""
        return self.call(result, f"@llvm.{name}({', '.join(arguments)})")

    def bind(self, values: Sequence[Value], names: Sequence[str]) -> None:
        start = 0
        for value in values:
            end = start + len(parts_of(value.type))
            self._bound[value], start = names[start:end], end

    def parts(self, *values: Value) -> list[str]:
        names: list[str] = []
        for value in values:
            names += self._bound[value] if isinstance(value.type, MemRefType) else (self.name(value),)
        return names

    def name(self, value: Value) -> str:
        """The value as one LLVM value."""
        if isinstance(value.type, MemRefType):
            return self.pack(value.type, self._bound[value])
        if value.op is not None and value.op.name == "vector.vscale":
            return self.vscale()  # Beside its user, it folds into CNTW or ADDVL.
        return self._bound[value][0]

    @property
    def lacks_neon(self) -> bool:
        return is_streaming(self.function) or "arm_streaming_compatible" in self.function.attrs

    def for_lanes(self, vector: VectorType, type_: Type, name: str) -> str:
        """A value on its way into lanes of a vector. LLVM would fold a load into Neon's LD1 in any mode."""
        return self.let(f"freeze {spell(type_)} {name}") if self.lacks_neon and not vector.scalable else name

    def typed(self, value: Value) -> str:
        return f"{spell(value.type)} {self.name(value)}"

    def vscale(self) -> str:
        return self.intrinsic("i64", "vscale")

    def number(self, type_: Type, number: float) -> str:
        return literal(Constant(type_, (to_bits(number, element_of(type_)),)))

    def pack(self, type_: Type, names: Sequence[str]) -> str:
        if not isinstance(type_, MemRefType):
            return names[0]
        whole = "poison"
        for (part, place), name in zip(parts_of(type_), names, strict=True):
            whole = self.let(f"insertvalue {spell(type_)} {whole}, {part} {name}, {place}")
        return whole

    def unpack(self, type_: Type, whole: str) -> list[str]:
        if not isinstance(type_, MemRefType):
            return [whole]
        return [self.let(f"extractvalue {spell(type_)} {whole}, {place}") for _, place in parts_of(type_)]

    def allocate(self, what: str) -> str:
        self.frame.append(f"  {(name := self.fresh())} = alloca {what}")
        return name

    def slot(self, type_: str, purpose: str) -> str:
        """Stack space for the time of one op."""
        if (type_, purpose) not in self._slots:
            self._slots[type_, purpose] = self.allocate(f"{type_}, align 16")
        return self._slots[type_, purpose]

    def join(self, hint: str, values: Sequence[Value] = (), extra: Sequence[str] = ()) -> Join:
        """A block whose phis are these values, and then one for each `extra` type."""
        types = [part for value in values for part, _ in parts_of(value.type)] + list(extra)
        join = Join(f"{hint}{next(self._numbers)}", [(type_, self.fresh()) for type_ in types])
        self.bind(values, join.names)
        return join

    def enter(self, join: Join) -> None:
        self.lines.append(join)
        self.label, self._block_start = join.label, len(self.lines)

    def edge(self, join: Join, names: Sequence[str] = ()) -> str:
        join.incoming.append((names, self.label))
        return f"label %{join.label}"

    def jump(self, join: Join, names: Sequence[str] = ()) -> None:
        self.do(f"br {self.edge(join, names)}")

    @contextmanager
    def rarely(self, condition: str) -> Iterator[None]:
        """What is written inside runs if the condition holds."""
        then, after = self.join("rare"), self.join("after")
        weights = '!prof !{!"branch_weights", i32 1, i32 2000}'
        self.do(f"br i1 {condition}, {self.edge(then)}, {self.edge(after)}, {weights}")
        self.enter(then)
        yield
        self.jump(after)
        self.enter(after)

    @contextmanager
    def repeat(self, times: str) -> Iterator[str]:
        """What is written inside runs a positive number of times, with a counter."""
        body, after = self.join("each", extra=["i64"]), self.join("after")
        self.jump(body, ["0"])
        self.enter(body)
        yield body.names[0]
        following = self.let(f"add i64 {body.names[0]}, 1")
        more = self.let(f"icmp ult i64 {following}, {times}")
        self.do(f"br i1 {more}, {self.edge(body, [following])}, {self.edge(after)}")
        self.enter(after)

    def text(self) -> str:
        return "\n".join(["entry:", *self.frame, *map(str, self.lines)])
