"""Structured loops, branches and scopes, with the one scope that belongs to memref."""

from collections.abc import Callable, Sequence

from tilesat.ir.attribute_kinds import INTEGERS, PRESENCE
from tilesat.ir.core import Block, Op, Region, Value
from tilesat.ir.declarations import TERMINATORS, declare
from tilesat.ir.dialects.common import block_problem, check_operands, mismatch, types_of
from tilesat.ir.syntax.formats import ARROW_RESULTS, KEYWORD_ATTRIBUTES, Draft, Piece, function_type_of
from tilesat.ir.syntax.parser import Parser
from tilesat.ir.syntax.printer import Printer
from tilesat.ir.syntax.scopes import Argument
from tilesat.ir.syntax.spelling import listed
from tilesat.ir.types import INDEX, Type


def _read_body(parser: Parser, arguments: Sequence[Argument] = (), end: str = "scf.yield") -> Region:
    """A terminator without operands may be left out."""
    location = parser.locate(parser.start)
    region = parser.region(arguments) or [Block()]
    ops = region[-1].ops
    if not ops or ops[-1].name not in TERMINATORS:
        ops.append(Op(end, sizes=(0,), location=location))
    return region


def _write_body(printer: Printer, region: Region) -> str:
    return " " + printer.region(region, named_arguments=True, implied="scf.yield")


def _read_assignments(parser: Parser) -> list[tuple[int, str, Value]]:
    """`(%carried = %start, ...)`"""

    def assignment() -> tuple[int, str, Value]:
        offset, name = parser.start, parser.new_name()
        parser.expect("=")
        return offset, name, parser.operand()

    return parser.enclosed("(", assignment)


def _carried(
    parser: Parser, assignments: list[tuple[int, str, Value]], types: Sequence[Type], start: int
) -> list[Argument]:
    parser.check_types([value for _, _, value in assignments], types, start)
    return [Argument(name, value.type, offset) for offset, name, value in assignments]


def _write_assignments(printer: Printer, arguments: Sequence[Value], starts: Sequence[Value]) -> str:
    pairs = zip(map(printer.value, arguments), map(printer.value, starts), strict=True)
    return f"({listed(map(' = '.join, pairs))})"


def _read_for(parser: Parser, draft: Draft) -> None:
    offset, name = parser.start, parser.new_name()
    bounds = []
    for word, group in (("=", "lowerBound"), ("to", "upperBound"), ("step", "step")):
        parser.expect(word)
        bounds.append(parser.operand())
        draft.groups[group] = bounds[-1:]
    carried = []
    if parser.accept("iter_args"):
        assignments = _read_assignments(parser)
        parser.expect("->")
        start, types = parser.start, parser.result_types()
        carried = _carried(parser, assignments, types, start)
        draft.groups["initArgs"], draft.types["results"] = [value for _, _, value in assignments], types
    type_ = parser.type() if parser.accept(":") else INDEX
    parser.check_types(bounds, [type_] * 3, offset)
    draft.regions.append(_read_body(parser, [Argument(name, type_, offset), *carried]))


def _write_for(printer: Printer, op: Op) -> str:
    (counter, *carried), (lower, upper, step) = op.body.args, map(printer.value, op.operands[:3])
    text = f" {printer.value(counter)} = {lower} to {upper} step {step}"
    if carried:
        text += (
            f" iter_args{_write_assignments(printer, carried, op.operands[3:])} -> ({printer.types(carried)})"
        )
    return (
        text + ("" if counter.type == INDEX else f" : {counter.type}") + _write_body(printer, op.regions[0])
    )


def _yielding(
    region: Region, arguments: Sequence[Type], yielded: Sequence[Type], end: str = "scf.yield"
) -> str | None:
    if problem := block_problem(region, arguments, end):
        return problem
    check_operands(region[0].ops[-1], region[0].ops[-1].operands, yielded)
    return None


def _for(op: Op) -> str | None:
    carried = types_of(op.operands[3:])
    problem = mismatch("its results", types_of(op.results), carried)
    return problem or _yielding(op.regions[0], [op.operands[0].type, *carried], carried)


def _read_if(parser: Parser, draft: Draft) -> None:
    draft.regions += [_read_body(parser), _read_body(parser) if parser.accept("else") else []]


def _write_if(printer: Printer, op: Op) -> str:
    text = _write_body(printer, op.regions[0])
    return f"{text} else{_write_body(printer, op.regions[1])}" if op.regions[1] else text


def _if(op: Op) -> str | None:
    (then, otherwise), results = op.regions, types_of(op.results)
    if not otherwise:
        return "needs an else to give results" if results else _yielding(then, [], [])
    return _yielding(then, [], results) or _yielding(otherwise, [], results)


def _read_while(parser: Parser, draft: Draft) -> None:
    assignments = _read_assignments(parser) if parser.token == "(" else []
    parser.expect(":")
    start, type_ = parser.start, parser.function_type()
    draft.groups["inits"], draft.types["results"] = [value for _, _, value in assignments], type_.results
    draft.regions.append(parser.region(_carried(parser, assignments, type_.inputs, start)))
    parser.expect("do")
    draft.regions.append(parser.region())


def _write_while(printer: Printer, op: Op) -> str:
    assignments = f" {_write_assignments(printer, op.body.args, op.operands)}" if op.operands else ""
    before = printer.region(op.regions[0], named_arguments=True)
    return f"{assignments} : {function_type_of(op)} {before} do {printer.region(op.regions[1])}"


def _while(op: Op) -> str | None:
    starts, results = types_of(op.operands), types_of(op.results)
    if problem := block_problem(op.regions[0], starts, "scf.condition"):
        return problem
    check_operands(op.body.ops[-1], op.body.ops[-1].operands[1:], results)
    return _yielding(op.regions[1], results, starts)


def _read_cases(parser: Parser, draft: Draft) -> None:
    cases = []
    while parser.accept("case"):
        cases.append(parser.integer())
        draft.regions.append(_read_body(parser))
    parser.expect("default")
    draft.regions.insert(0, _read_body(parser))
    draft.attrs["cases"] = tuple(cases)


def _write_cases(printer: Printer, op: Op) -> str:
    labels, regions = (
        [*(f"case {case}" for case in op.attrs["cases"]), "default"],
        op.regions[1:] + op.regions[:1],
    )
    arms = zip(labels, regions, strict=True)
    return "".join(f"\n{printer.indent}{label} {printer.region(region)}" for label, region in arms)


def _index_switch(op: Op) -> str | None:
    if not len(set(op.attrs["cases"])) == len(op.attrs["cases"]) == len(op.regions) - 1:
        return "needs a default region, and one for each of its distinct cases"
    problems = (_yielding(region, [], types_of(op.results)) for region in op.regions)
    return next(filter(None, problems), None)


def _execute_region(op: Op) -> str | None:
    if not op.regions[0] or op.body.args:
        return "needs a first block, without arguments"
    for end in (block.ops[-1] for block in op.regions[0]):
        if end.name == "scf.yield":
            check_operands(end, end.operands, types_of(op.results))
    return None


def _region(read: Callable[[Parser], Region]) -> Piece:
    return Piece(
        lambda parser, draft: draft.regions.append(read(parser)),
        lambda printer, op: " " + printer.region(op.regions[0]),
    )


declare(
    "scf.for",
    "lowerBound:integer upperBound:=lowerBound step:=lowerBound initArgs*:any -> results*:any",
    ("?unsignedCmp=unsigned", Piece(_read_for, _write_for), "{}"),
    {"unsignedCmp": PRESENCE},
    _for,
    effect="nested",
    regions=1,
)
declare(
    "scf.if",
    "condition:i1 -> results*:any",
    (" $condition", ARROW_RESULTS, Piece(_read_if, _write_if), "{}"),
    rule=_if,
    effect="nested",
    regions=2,
)
declare(
    "scf.while",
    "inits*:any -> results*:any",
    (Piece(_read_while, _write_while), KEYWORD_ATTRIBUTES),
    rule=_while,
    effect="nested",
    regions=2,
)
declare(
    "scf.yield",
    "results*:any",
    "{}<< $results : @results>>",
    effect="terminator",
    parents=("scf.for", "scf.if", "scf.while", "scf.index_switch", "scf.execute_region"),
)
declare(
    "scf.condition",
    "condition:i1 args*:any",
    "($condition){}<< $args : @args>>",
    effect="terminator",
    parents=("scf.while",),
)
declare(
    "scf.index_switch",
    "arg:index -> results*:any",
    (" $arg{}<< -> @results>>", Piece(_read_cases, _write_cases, ("cases",))),
    {"cases": INTEGERS},
    _index_switch,
    effect="nested",
    regions=None,
)
declare(
    "scf.execute_region",
    "-> results*:any",
    (ARROW_RESULTS, "?no_inline=no_inline", _region(Parser.region), "{}"),
    {"no_inline": PRESENCE},
    _execute_region,
    effect="nested",
    regions=1,
)
_SCOPE_END = "memref.alloca_scope.return"
declare(
    "memref.alloca_scope",
    "-> results*:any",
    (ARROW_RESULTS, _region(lambda parser: _read_body(parser, end=_SCOPE_END)), "{}"),
    rule=lambda op: _yielding(op.regions[0], [], types_of(op.results), _SCOPE_END),
    effect="nested",
    regions=1,
)
declare(
    _SCOPE_END,
    "results*:any",
    "{}<< $results : @results>>",
    effect="terminator",
    parents=("memref.alloca_scope",),
)
