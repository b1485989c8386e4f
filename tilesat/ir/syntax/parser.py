"""Reads ops, regions and whole files."""

from collections.abc import Sequence
from typing import Any

from tilesat.ir import limits
from tilesat.ir.attribute_kinds import Integers, Kind
from tilesat.ir.core import Block, Op, Region, Value
from tilesat.ir.declarations import COMPLETE_DIALECTS, DECLARATIONS, PROPERTIES, Declaration
from tilesat.ir.errors import Location, TilesatError
from tilesat.ir.source import Span
from tilesat.ir.syntax.formats import Draft, format_of
from tilesat.ir.syntax.lexer import is_bare_name
from tilesat.ir.syntax.scopes import Argument, Scope, ScopeParser
from tilesat.ir.types import I32, Type

_SEGMENT_SIZES = Integers(I32)
_TOO_MANY_RESULTS = f"the ops have more than the limit of {limits.RESULTS} results"

# The upstream pass that turns an op, or a dialect's other ops, into ones that tilesat reads.
_LOWERINGS = {
    "affine": "--lower-affine",
    "scf.forall": "--scf-forall-to-for",
    "scf.parallel": "--convert-scf-to-cf",
    "linalg": "--convert-linalg-to-loops",
}


class Parser(ScopeParser):
    def __init__(self, text: str, file: str, span: Span, allow_unregistered: bool) -> None:
        super().__init__(text, file, span)
        self.allow_unregistered = allow_unregistered
        self.results = 0
        # Ops whose bodies are implied, with the regions that the text gave them.
        self.spelled_bodies: list[tuple[Op, list[Region]]] = []

    def module(self) -> Op:
        """All of the text, in a module unless it is one."""
        body, location = Block(), self.locate(self.start)
        while self.token:
            if self.token[0] in "#!":
                self.define_alias()
            elif self.text.startswith("{-#", self.start):
                raise self.error("resources in {-# ... #-} are not supported")
            else:
                body.ops.append(self.op())
        self.check_values_defined()
        self.close_scope(self.scope)
        if len(body.ops) == 1 and body.ops[0].name == "builtin.module":
            return body.ops[0]
        return Op("builtin.module", regions=[[body]], location=location)

    def region(self, arguments: Sequence[Argument] = (), isolated: bool = False) -> Region:
        """`arguments` are those of the first block, where the op's syntax has named them."""
        self.expect("{")
        self.descend()
        outer, self.scope = self.scope, Scope()
        awaited = self.awaited
        if isolated:
            self.awaited = {}
        blocks = []
        if arguments or (self.token != "}" and self.token[:1] != "^"):
            if self.token[:1] == "^":
                raise self.error("the first block has its arguments already, so it takes no label")
            blocks.append(Block([self.define(*argument) for argument in arguments]))
        while self.token != "}":
            if self.token[:1] == "^":
                blocks.append(self.labelled_block())
            else:
                blocks[-1].ops.append(self.op())
        if isolated:
            self.check_values_defined()
            self.awaited = awaited
        self.close_scope(outer)
        self.depth -= 1
        self.advance()
        return blocks

    def op(self) -> Op:
        start = self.end - len(self.token)
        names = self._result_names() if self.token[:1] == "%" else []
        location = self.locate(self.end - len(self.token))
        op, types = self._generic(location) if self.token[:1] == '"' else self._custom(location)
        if self.token == "loc":
            self.skip_location()
        self.results += len(types)
        if self.results > limits.RESULTS:
            raise self.error(_TOO_MANY_RESULTS, start)
        if not names:
            op.results = [Value(type_, op) for type_ in types]
        elif len(names) == len(types):
            op.results = [
                self.define(name, type_, start, op) for name, type_ in zip(names, types, strict=False)
            ]
        else:
            raise op.error(f"has {len(types)} results, but {len(names)} are named")
        return op

    def _result_names(self) -> list[str]:
        """`%a, %b:2 =`"""
        names = []
        while True:
            name = self.new_name()
            names.append(name)
            if self.token == ":":
                self.advance()
                start, count = self.start, self.natural()
                if not 0 < count <= limits.RESULTS - len(names) + 1:
                    raise self.error(
                        _TOO_MANY_RESULTS if count else "a name stands for at least one result", start
                    )
                names += [f"{name}#{number}" for number in range(1, count)]
            if self.token != ",":
                self.expect("=")
                return names
            self.advance()

    def _custom(self, location: Location) -> tuple[Op, Sequence[Type]]:
        name = self.token
        declaration = DECLARATIONS.get(name)
        if declaration is None:
            name = self._qualified(name)
            declaration = DECLARATIONS[name]
        if declaration.syntax is None:
            raise self.error(f"'{name}' has only the generic form, with its name in quotes")
        self.advance()
        draft = Draft(declaration)
        format_of(declaration).read(self, draft)
        operands: list[Value] = []
        sizes = []
        for group in declaration.operands:
            members = draft.groups.get(group.name, ())
            operands += members
            sizes.append(len(members))
        op = Op(name, operands, tuple(sizes), [], draft.attrs, draft.regions, draft.successors, location)
        return op, _result_types(op, draft)

    def _qualified(self, name: str) -> str:
        for dialect in ("func", "builtin"):
            if f"{dialect}.{name}" in DECLARATIONS:
                return f"{dialect}.{name}"
        if "." not in name or not is_bare_name(name):
            raise self.expected("an op")
        raise self._unknown(name, self.start, "in generic form and with --allow-unregistered-dialect")

    def _unknown(self, name: str, offset: int, remedy: str) -> TilesatError:
        dialect = name.partition(".")[0]
        if dialect in COMPLETE_DIALECTS:
            return self.error(f"unknown op '{name}': the {dialect} dialect of MLIR 22 has none", offset)
        flag = _LOWERINGS.get(name) or _LOWERINGS.get(dialect)
        hint = f"; `mlir-opt {flag}` rewrites it" if flag else ""
        return self.error(f"unknown op '{name}': tilesat can only pass it through, {remedy}{hint}", offset)

    def _generic(self, location: Location) -> tuple[Op, Sequence[Type]]:
        start, name = self.start, self.string()
        declaration = DECLARATIONS.get(name)
        if not name or "\0" in name:
            raise self.error("this is no name for an op", start)
        if declaration is None and (
            not self.allow_unregistered or name.partition(".")[0] in COMPLETE_DIALECTS
        ):
            raise self._unknown(name, start, "with --allow-unregistered-dialect")
        op = Op(name, self.enclosed("(", self.operand), location=location)
        if self.token == "[":
            op.successors = self.enclosed("[", self.successor)
        if self.accept("<"):
            if declaration is None:
                op.attrs[PROPERTIES] = self.attribute()
            else:
                self.op_attributes(op.attrs, declaration)
            self.expect(">")
        if self.accept("("):
            op.regions = self.separated(lambda: self.region((), bool(declaration and declaration.isolated)))
            self.expect(")")
        if self.token == "{":
            self.op_attributes(op.attrs, declaration)
        self.expect(":")
        start, type_ = self.start, self.function_type()
        self.check_types(op.operands, type_.inputs, start)
        op.sizes = (len(op.operands),) if declaration is None else _group_sizes(op, declaration)
        if declaration is not None and declaration.implied_body is not None:
            self.spelled_bodies.append((op, op.regions))
            op.regions = []
        return op, type_.results

    def op_attributes(self, attrs: dict[str, Any], declaration: Declaration | None) -> None:
        start = self.start
        self.add_attributes(attrs, self.dictionary(), declaration, start)

    def add_attributes(
        self, attrs: dict[str, Any], parsed: dict[str, Any], declaration: Declaration | None, start: int
    ) -> None:
        """The declared ones take their plain forms."""
        for name, value in parsed.items():
            kind = declaration and declaration.attrs.get(name)
            if kind:
                self.set_attribute(attrs, name, kind, kind.plain(value), start)
            else:
                attrs[name] = value

    def set_attribute(self, attrs: dict[str, Any], name: str, kind: Kind, value: Any, offset: int) -> None:
        if name in attrs:
            raise self.error(f"'{name}' is given twice", offset)
        if not kind.accepts(value):
            raise self.error(f"'{name}' must be {kind.description}", offset)
        if value or value != kind.default:
            attrs[name] = value


def _result_types(op: Op, draft: Draft) -> list[Type]:
    """Those that were written, and those that follow from them."""
    types: list[Type] = []
    for group in draft.declaration.results:
        if group.name in draft.types:
            types += draft.types[group.name]
        elif group.fixed is not None:
            types.append(group.fixed)
        elif not group.arity:
            spelled = draft.types.get(group.source)
            source = spelled[0] if spelled else draft.groups[group.source][0].type
            derived = group.derive(source)
            if derived is None:
                raise op.error(f"cannot take {source} for its {group.source}")
            types.append(derived)
    return types


def _group_sizes(op: Op, declaration: Declaration) -> tuple[int, ...]:
    """The verifier finds any that do not suit their group."""
    groups = declaration.operands
    if declaration.segments:
        sizes = _SEGMENT_SIZES.plain(op.attrs.pop("operandSegmentSizes", None))
        if sizes is None or len(sizes) != len(groups):
            raise op.error(f"needs operandSegmentSizes, an array<i32> of {len(groups)} sizes")
        return tuple(size or 0 for size in sizes)
    spare = len(op.operands) - sum(not group.arity for group in groups)
    if spare < 0 or (spare and not any(group.arity for group in groups)):
        raise op.error(f"cannot take {len(op.operands)} operands")
    return tuple(spare if group.arity else 1 for group in groups)
