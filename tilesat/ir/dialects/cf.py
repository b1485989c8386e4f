"""Branches between blocks."""

from itertools import accumulate, pairwise

from tilesat.ir.attribute_kinds import LITERAL, TEXT, Integers
from tilesat.ir.attributes import Constant
from tilesat.ir.constraints import is_any_integer
from tilesat.ir.core import Block, Op, Value
from tilesat.ir.declarations import declare
from tilesat.ir.dialects.common import mismatch, types_of
from tilesat.ir.numbers import signed, to_bits
from tilesat.ir.syntax.formats import Draft, Piece
from tilesat.ir.syntax.parser import Parser
from tilesat.ir.syntax.printer import Printer
from tilesat.ir.types import I32, INDEX, Dim, VectorType, element_of


def branch_edges(op: Op) -> list[tuple[Block, list[Value]]]:
    """Each successor of a `cf` op, with the values passed to it."""
    if op.name == "cf.br":
        passed = [op.operands]
    elif op.name == "cf.cond_br":
        passed = [op.many("trueDestOperands"), op.many("falseDestOperands")]
    else:
        cases, ends = op.many("caseOperands"), accumulate(op.attrs["case_operand_segments"], initial=0)
        passed = [op.many("defaultOperands"), *(cases[start:end] for start, end in pairwise(ends))]
    return list(zip(op.successors, passed, strict=True))


def case_values(op: Op) -> list[int]:
    """The signed number that selects each successor of a `cf.switch` after the default."""
    count, width = len(op.successors) - 1, element_of(op.operands[0].type).bits
    bits = op.attrs["case_values"].bits if count else ()
    return [signed(pattern, width) for pattern in (bits * count if len(bits) == 1 else bits)]


def _branch(op: Op) -> str | None:
    if len(op.attrs.get("branch_weights", (1, 1))) not in (0, 2):
        return "needs two branch weights"
    for block, values in branch_edges(op):
        if problem := mismatch("the operands for a block", types_of(values), types_of(block.args)):
            return problem
    return None


def _switch(op: Op) -> str | None:
    segments, flag, values = (
        op.attrs["case_operand_segments"],
        op.operands[0].type,
        op.attrs.get("case_values"),
    )
    if flag == INDEX:
        return "cannot switch on an index"
    if len(segments) != len(op.successors) - 1 or min(segments, default=0) < 0:
        return "needs a default, and a number of operands for each case"
    if sum(segments) != len(op.many("caseOperands")):
        return "needs case_operand_segments to add up to the operands of its cases"
    if (values and values.type) != (
        VectorType((Dim(len(segments)),), element_of(flag)) if segments else None
    ):
        return f"needs one {flag} value for each case"
    return _branch(op)


def _read_cases(parser: Parser, draft: Draft) -> None:
    flag = draft.groups["flag"][0].type
    if not is_any_integer(flag):
        raise parser.error(f"cannot switch on {flag}")
    element, bits, segments = element_of(flag), [], []
    draft.groups["caseOperands"] = []
    while parser.accept(","):
        bits.append(to_bits(parser.integer(), element))
        parser.expect(":")
        block, values = parser.branch_target()
        draft.successors.append(block)
        draft.groups["caseOperands"] += values
        segments.append(len(values))
    draft.attrs["case_operand_segments"] = tuple(segments)
    if bits:
        draft.attrs["case_values"] = Constant(VectorType((Dim(len(bits)),), element), tuple(bits))


def _write_cases(printer: Printer, op: Op) -> str:
    cases = zip(case_values(op), branch_edges(op)[1:], strict=True)
    return "".join(f", {number}: {printer.branch_target(*edge)}" for number, edge in cases)


declare("cf.assert", "arg:i1", " $arg, $msg{}", {"msg": TEXT}, effect="ordered")
declare("cf.br", "destOperands*:any", " ^destOperands{}", rule=_branch, effect="terminator", successors=1)
declare(
    "cf.cond_br",
    "condition:i1 trueDestOperands*:any falseDestOperands*:any",
    " $condition<< weights($branch_weights)>>, ^trueDestOperands, ^falseDestOperands{}",
    {"branch_weights": Integers(I32).optional()},
    _branch,
    effect="terminator",
    segments=True,
    successors=2,
)
declare(
    "cf.switch",
    "flag:any_integer defaultOperands*:any caseOperands*:any",
    (
        " $flag : @flag, [default: ^defaultOperands",
        Piece(_read_cases, _write_cases, ("case_values", "case_operand_segments")),
        "]{}",
    ),
    {"case_values": LITERAL.optional(), "case_operand_segments": Integers(I32)},
    _switch,
    effect="terminator",
    segments=True,
    successors=None,
)
