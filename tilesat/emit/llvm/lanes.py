"""Vectors lane by lane, through the stack, for what LLVM cannot do to a whole vector."""

from dataclasses import replace

from tilesat.emit.llvm.syntax import is_split, lanes_of, spell
from tilesat.emit.llvm.writer import Writer
from tilesat.ir.core import Op, Value
from tilesat.ir.types import Dim, ScalarType, Type, VectorType, integer


def is_awkward(type_: Type) -> bool:
    """LLVM can hold these vectors, and do little else with them."""
    return isinstance(type_, VectorType) and (is_split(type_) or lanes_of(type_) == Dim(1, True))


def lane_count(w: Writer, type_: VectorType) -> str:
    lanes = lanes_of(type_)
    return w.let(f"mul i64 {w.vscale()}, {lanes.size}") if lanes.scalable else str(lanes.size)


def _stored(element: ScalarType) -> ScalarType:
    return element if element.bits == 8 * element.bytes else integer(8 * element.bytes)


class Lanes:
    """A vector in a stack slot. Slots of one type and purpose are the same memory."""

    def __init__(self, w: Writer, type_: VectorType, purpose: str, content: str | None = None) -> None:
        self.w, self.type, self.stored = w, type_, type_.of(_stored(type_.element))
        self.slot = w.slot(spell(self.stored), purpose)
        if content is not None:
            content = self._cast("zext", content, spell(type_), spell(self.stored))
            w.do(f"store {spell(self.stored)} {content}, ptr {self.slot}, align 16")

    def _cast(self, how: str, name: str, old: str, new: str) -> str:
        return name if old == new else self.w.let(f"{how} {old} {name} to {new}")

    def _at(self, lane: str) -> str:
        return self.w.let(f"getelementptr {spell(self.stored.element)}, ptr {self.slot}, i64 {lane}")

    def get(self, lane: str) -> str:
        stored = spell(self.stored.element)
        return self._cast(
            "trunc", self.w.let(f"load {stored}, ptr {self._at(lane)}"), stored, spell(self.type.element)
        )

    def set(self, lane: str, name: str) -> None:
        stored = spell(self.stored.element)
        name = self._cast("zext", name, spell(self.type.element), stored)
        self.w.do(f"store {stored} {name}, ptr {self._at(lane)}")

    def whole(self) -> str:
        loaded = self.w.let(f"load {spell(self.stored)}, ptr {self.slot}, align 16")
        return self._cast("trunc", loaded, spell(self.stored), spell(self.type))


def on_scalars(w: Writer, op: Op, names: list[str]) -> list[str]:
    """Writes an elementwise op for one lane of each operand."""
    operands, results = (
        [Value(x.type.element if isinstance(x.type, VectorType) else x.type) for x in values]
        for values in (op.operands, op.results)
    )
    w.bind(operands, names)
    w.translate([replace(op, operands=operands, results=results)])
    return w.parts(*results)


def by_lanes(w: Writer, op: Op) -> None:
    """Writes an elementwise op as a loop."""
    sources = [
        Lanes(w, x.type, f"operand {i}", w.name(x)) if isinstance(x.type, VectorType) else w.name(x)
        for i, x in enumerate(op.operands)
    ]
    results = [Lanes(w, x.vector, f"result {i}") for i, x in enumerate(op.results)]
    with w.repeat(lane_count(w, op.result.vector)) as lane:
        names = on_scalars(w, op, [x if isinstance(x, str) else x.get(lane) for x in sources])
        for result, name in zip(results, names, strict=True):
            result.set(lane, name)
    w.bind(op.results, [result.whole() for result in results])
