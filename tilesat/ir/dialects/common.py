"""Syntax and rules that several dialects share."""

from collections.abc import Sequence
from typing import Any

from tilesat.ir.attribute_kinds import ArrayOf, Choice
from tilesat.ir.attributes import AffineMap
from tilesat.ir.core import OPERAND_NAMES, Op, Region, Value
from tilesat.ir.declarations import DECLARATIONS, Rule
from tilesat.ir.syntax.formats import Draft, Piece
from tilesat.ir.syntax.parser import Parser
from tilesat.ir.syntax.printer import Printer
from tilesat.ir.syntax.spelling import attribute_text, entries_text, listed
from tilesat.ir.types import MemRefType, Sizes, TensorType, Type, element_of

ACCUMULATING = " $acc, $src1, $src2{} : @src1 to @dst"
ACCUMULATOR = "acc:=dst src1:vector src2:=src1 -> dst:vector"
YIELD = "{}<< $operands : @operands>>"
CAST = " $source{} : @source to @result"


def types_of(values: Sequence[Value]) -> list[Type]:
    return [value.type for value in values]


def mismatch(what: str, found: Sequence[Type], needed: Sequence[Type]) -> str | None:
    return (
        None
        if list(found) == list(needed)
        else f"needs {what} to be ({listed(needed)}), not ({listed(found)})"
    )


def result_must_be(op: Op, needed: Type) -> str | None:
    return None if op.result.type == needed else f"needs its result to be {needed}, not {op.result.type}"


def shape_of(value: Value) -> Sizes:
    """Of a ranked memref or tensor."""
    assert isinstance(value.type, MemRefType | TensorType) and value.type.shape is not None
    return value.type.shape


def held_by(value: Value) -> Type:
    """The element of a memref or tensor, which may be a vector."""
    assert isinstance(value.type, MemRefType | TensorType)
    return value.type.element


def sizes_agree(first: Sizes, second: Sizes) -> bool:
    """Whether they can be equal when the program runs."""
    return len(first) == len(second) and all(
        a == b or None in (a, b) for a, b in zip(first, second, strict=True)
    )


def is_permutation(items: Sequence[int | None], count: int) -> bool:
    return len(items) == count and set(items) == set(range(count))


def all_of(*rules: Rule) -> Rule:
    def rule(op: Op) -> str | None:
        for each in rules:
            if problem := each(op):
                return problem
        return None

    return rule


def indexed(base: str = "base", indices: str = "indices") -> Rule:
    """One index for each dimension."""

    def rule(op: Op) -> str | None:
        rank, count = len(shape_of(op.one(base))), len(op.many(indices))
        return None if rank == count else f"needs {rank} indices, not {count}"

    return rule


def dynamic_sizes(group: str) -> Rule:
    """One operand for each `?` in the result's shape."""

    def rule(op: Op) -> str | None:
        count = shape_of(op.result).count(None)
        return None if len(op.many(group)) == count else f"needs {count} sizes for {op.result.type}"

    return rule


def has_dimensions(op: Op) -> str | None:
    source = op.operands[0].type
    return (
        f"cannot measure {source}"
        if isinstance(source, MemRefType | TensorType) and source.shape == ()
        else None
    )


def same_contents(op: Op) -> str | None:
    """For an op on just two memrefs or tensors, which must be able to hold the same elements."""
    source, target = types_of(op.operands + op.results)
    assert isinstance(source, MemRefType | TensorType) and isinstance(target, MemRefType | TensorType)
    fits = source.shape is None or target.shape is None or sizes_agree(source.shape, target.shape)
    return None if fits and source.element == target.element else f"cannot go from {source} to {target}"


def moved_value(op: Op) -> Value:
    """What a load gives or a store takes."""
    if "valueToStore" in OPERAND_NAMES[op.name]:
        return op.one("valueToStore")
    return (op.results or op.operands)[0]


def same_element_as_base(op: Op) -> str | None:
    held, moved = held_by(op.one("base")), element_of(moved_value(op).type)
    return None if held == moved else f"cannot move {moved} elements to or from memory that holds {held}"


def paired(first: str, second: str) -> Rule:
    return lambda op: (
        None
        if len(op.many(first)) == len(op.many(second))
        else f"needs both {first} and {second}, or neither"
    )


def block_problem(region: Region, arguments: Sequence[Type], terminator: str) -> str | None:
    """For a region that is one block with these arguments."""
    if len(region) != 1:
        return f"needs one block in a region, not {len(region)}"
    if region[0].ops[-1].name != terminator:
        return f"needs its region to end in {terminator}"
    return mismatch("its block's arguments", types_of(region[0].args), arguments)


def check_operands(terminator: Op, values: Sequence[Value], needed: Sequence[Type]) -> None:
    """Blames the terminator, not the op around it."""
    if problem := mismatch("its operands", types_of(values), needed):
        raise terminator.error(problem)


def takes(*allowed: str) -> Rule:
    """The forms of an instruction: its last operand's and its result's shapes, as in `16xi8 4xi32`."""
    forms = [tuple(f"vector<{shape}>" for shape in form.split()) for form in allowed]

    def rule(op: Op) -> str | None:
        form = (str(op.operands[-1].type), str(op.result.type))
        return (
            None
            if form in forms
            else f"goes from {' or '.join(map(' to '.join, forms))}, not {' to '.join(form)}"
        )

    return rule


def is_projection(map_: AffineMap, dims: int) -> bool:
    """Whether it picks distinct dimensions out of so many."""
    picks = map_.picks
    return (map_.dims, map_.symbols) == (dims, 0) and None not in picks and len(set(picks)) == len(picks)


class Iterators(ArrayOf):
    """`iterator_types`, which are strings in an op's own syntax."""

    def __init__(self, dialect: str) -> None:
        super().__init__(Choice(f"#{dialect}.iterator_type<{{}}>", "parallel reduction"))

    def plain(self, parsed: Any) -> Any:
        return parsed if self.accepts(parsed) else super().plain(parsed)

    def write(self, value: tuple[str, ...]) -> str:
        return attribute_text(value)


def traits(*names: str) -> Piece:
    """A dictionary, or an alias of one, ahead of the operands."""

    def read(parser: Parser, draft: Draft) -> None:
        start, parsed = parser.start, parser.attribute()
        if not isinstance(parsed, dict):
            raise parser.error("expected a dictionary with indexing_maps and iterator_types", start)
        parser.add_attributes(draft.attrs, parsed, draft.declaration, start)

    def write(printer: Printer, op: Op) -> str:
        kinds = DECLARATIONS[op.name].attrs
        spell = {name: kinds[name].write if name == "iterator_types" else kinds[name].text for name in names}
        return " " + entries_text({name: spell[name](op.attrs[name]) for name in names if name in op.attrs})

    return Piece(read, write, names)
