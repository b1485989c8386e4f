"""Writes ops as MLIR text."""

import re
from collections.abc import Iterable, Sequence

from tilesat.ir.core import Block, Op, Region, Value
from tilesat.ir.declarations import DECLARATIONS, PROPERTIES
from tilesat.ir.syntax.formats import format_of, function_type_of
from tilesat.ir.syntax.spelling import attribute_text, entries_text, listed, quoted

_UNUSABLE = re.compile(r"^[^A-Za-z_]+|[^\w$.]", re.ASCII)


def to_text(op: Op, generic: bool = False) -> str:
    """MLIR that `mlir-opt` reads, ending in a newline."""
    return Printer(generic).op(op) + "\n"


def generic_attributes(op: Op) -> dict[str, str]:
    """Each attribute as the generic form spells it, defaults included."""
    declaration = DECLARATIONS.get(op.name)
    attrs = declaration.attributes_of(op) if declaration else op.attrs
    kinds = declaration.attrs if declaration else {}
    return {name: kinds[name].text(v) if name in kinds else attribute_text(v) for name, v in attrs.items()}


class Printer:
    def __init__(self, generic: bool) -> None:
        self.generic = generic
        self.indent = ""
        self.names: dict[Value, str] = {}
        self.labels: dict[Block, str] = {}
        # Each name in use, with the last suffix given to it. Numbers are the suffixes of "".
        self.taken: dict[str, int] = {"": -1}

    def value(self, value: Value) -> str:
        name = self.names.get(value)
        if name is None:
            name = hint = _UNUSABLE.sub("", value.name.replace("#", "_")) if value.name else ""
            while name in self.taken:
                self.taken[hint] += 1
                name = f"{hint}_{self.taken[hint]}" if hint else str(self.taken[hint])
            self.taken[name] = 0
            name = self.names[value] = f"%{name}"
        return name

    def values(self, values: Iterable[Value]) -> str:
        return ", ".join([self.value(value) for value in values])

    def types(self, values: Iterable[Value]) -> str:
        return ", ".join([str(value.type) for value in values])

    def argument(self, value: Value) -> str:
        return f"{self.value(value)}: {value.type}"

    def branch_target(self, block: Block, arguments: Sequence[Value] = ()) -> str:
        label = self.labels.get(block, "^outside")
        return f"{label}({self.values(arguments)} : {self.types(arguments)})" if arguments else label

    def other_attributes(self, op: Op, keyword: str = "") -> str:
        """Those that the op's syntax does not spell and that are not at their defaults."""
        if not op.attrs:
            return ""
        declaration = DECLARATIONS[op.name]
        spelled = format_of(declaration).spells
        defaults = declaration.defaults(op) if declaration.defaults else {}
        entries = {}
        for name, value in op.attrs.items():
            kind = declaration.attrs.get(name)
            if name not in spelled and (kind is None or value != defaults.get(name, kind.default)):
                entries[name] = kind.text(value) if kind else attribute_text(value)
        return f"{keyword} {entries_text(entries)}" if entries else ""

    def region(self, region: Region, named_arguments: bool = False, implied: str = "") -> str:
        """`implied` names a terminator that goes without saying when it is bare."""
        outer = self.indent
        self.indent += "  "
        self.labels.update((block, f"^bb{number}") for number, block in enumerate(region))
        lines = ["{"]
        for block in region:
            if block is not region[0] or not (named_arguments or (block.ops and not block.args)):
                arguments = f"({listed(map(self.argument, block.args))})" if block.args else ""
                lines.append(f"{outer}{self.labels[block]}{arguments}:")
            ops = block.ops
            if ops and ops[-1].name == implied and not (ops[-1].operands or ops[-1].attrs):
                ops = ops[:-1]
            lines += [self.indent + self.op(op) for op in ops]
        self.indent = outer
        return "\n".join([*lines, outer + "}"])

    def op(self, op: Op) -> str:
        return (f"{self.values(op.results)} = " if op.results else "") + self.operation(op)

    def operation(self, op: Op) -> str:
        """Without names for its results."""
        declaration = DECLARATIONS.get(op.name)
        outer_names, outer_number = len(self.taken), self.taken[""]
        if self.generic or declaration is None or declaration.syntax is None:
            text = self._generic(op)
        else:
            name = "module" if op.name == "builtin.module" else op.name
            text = name + format_of(declaration).write(self, op)
        if declaration is not None and declaration.isolated:
            while len(self.taken) > outer_names:
                self.taken.popitem()
            self.taken[""] = outer_number
        return text

    def _generic(self, op: Op) -> str:
        declaration = DECLARATIONS.get(op.name)
        attrs, regions = generic_attributes(op), op.regions
        properties = attrs.pop(PROPERTIES, "")
        if declaration is not None:
            inherent = {
                name: attrs.pop(name)
                for name, kind in declaration.attrs.items()
                if kind.inherent and name in attrs
            }
            if declaration.segments:
                sizes = (*op.sizes, *[0] * (len(declaration.operands) - len(op.sizes)))
                inherent["operandSegmentSizes"] = f"array<i32: {listed(sizes)}>"
            properties = entries_text(inherent) if inherent else ""
            regions = [[declaration.implied_body(op)]] if declaration.implied_body else regions
        parts = (
            f"{quoted(op.name)}({self.values(op.operands)})",
            f"[{listed(map(self.branch_target, op.successors))}]" if op.successors else "",
            f" <{properties}>" if properties else "",
            f" ({listed(map(self.region, regions))})" if regions else "",
            f" {entries_text(attrs)}" if attrs else "",
        )
        return f"{''.join(parts)} : {function_type_of(op)}"
