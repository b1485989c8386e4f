"""Loops and branches as basic blocks."""

from collections.abc import Sequence

from tilesat.emit.llvm.syntax import spell
from tilesat.emit.llvm.writer import Join, Translator, Writer
from tilesat.emit.lowering.addresses import only_vscale
from tilesat.ir.core import Op, Region
from tilesat.ir.dialects.cf import branch_edges, case_values
from tilesat.ir.linear import VSCALE, Linear, linear_of


def write_blocks(w: Writer, region: Region) -> None:
    """The first block goes on in the current one."""
    w.joins.update({block: w.join("block", block.args) for block in region[1:]})
    w.translate(region[0].ops)
    for block in region[1:]:
        w.enter(w.joins[block])
        w.translate(block.ops)


def _is_positive(form: Linear) -> bool:
    return only_vscale(form) and form.factor(VSCALE) >= 0 and form.constant + form.factor(VSCALE) > 0


def _for(w: Writer, op: Op) -> None:
    """The test stands at the bottom. When nothing reads the variable, a count runs down to zero."""
    lower, upper, step, *starts = op.operands
    variable, *carried = op.body.args
    type_, less = spell(variable.type), "ult" if op.attrs.get("unsignedCmp") else "slt"
    stride, span = linear_of(step, w.forms), linear_of(upper, w.forms) - linear_of(lower, w.forms)
    counts_down = (
        variable not in w.used and less == "slt" and _is_positive(stride) and stride.constant < 1 << 16
    )
    bounded = _is_positive(stride) and only_vscale(linear_of(upper, w.forms)) and less == "slt"
    body, after = w.join("loop", [*carried, variable]), w.join("done", op.results)
    if less == "ult" or not _is_positive(span):
        runs, ahead = w.let(f"icmp {less} {w.typed(lower)}, {w.name(upper)}"), w.join("ahead")
        w.do(f"br i1 {runs}, {w.edge(ahead)}, {w.edge(after, w.parts(*starts))}")
        w.enter(ahead)
    first = w.let(f"sub {w.typed(upper)}, {w.name(lower)}") if counts_down else w.name(lower)
    w.jump(body, [*w.parts(*starts), first])
    w.enter(body)
    w.translate(op.body.ops[:-1])
    following = w.parts(*op.body.ops[-1].operands)
    change = w.name(step)
    if counts_down:
        change = w.let(f"sub {type_} 0, {change}") if stride.terms else str(-stride.constant)
    counter = w.let(f"add {'nsw ' * (counts_down or bounded)}{w.typed(variable)}, {change}")
    more = w.let(
        f"icmp sgt {type_} {counter}, 0" if counts_down else f"icmp {less} {type_} {counter}, {w.name(upper)}"
    )
    w.do(f"br i1 {more}, {w.edge(body, [*following, counter])}, {w.edge(after, following)}")
    w.enter(after)


def _while(w: Writer, op: Op) -> None:
    [before], [body] = op.regions
    head, again, after = w.join("while", before.args), w.join("do", body.args), w.join("done", op.results)
    w.jump(head, w.parts(*op.operands))
    w.enter(head)
    w.translate(before.ops[:-1])
    condition, *passed = w.parts(*before.ops[-1].operands)
    w.do(f"br i1 {condition}, {w.edge(again, passed)}, {w.edge(after, passed)}")
    w.enter(again)
    _write_region(w, [body], head)
    w.enter(after)


def _write_region(w: Writer, region: Region, exit_: Join) -> None:
    w.exits.append(exit_)
    write_blocks(w, region)
    w.exits.pop()


def _choose(w: Writer, op: Op, arms: Sequence[Join], cases: Sequence[int] | None = None) -> None:
    """Goes to one of two arms by a condition, or to the first, the default, unless a case matches."""
    selector, labels = op.operands[0], [w.edge(arm) for arm in arms]
    if cases is None:
        w.do(f"br {w.typed(selector)}, {', '.join(labels)}")
    else:
        table = " ".join(
            f"{spell(selector.type)} {case}, {label}" for case, label in zip(cases, labels[1:], strict=True)
        )
        w.do(f"switch {w.typed(selector)}, {labels[0]} [{table}]")


def _alternatives(w: Writer, op: Op) -> None:
    after = w.join("join", op.results)
    arms = [w.join("arm") if region else after for region in op.regions]
    if op.operands:
        _choose(w, op, arms, op.attrs.get("cases"))
    else:
        w.jump(arms[0])
    for arm, region in zip(arms, op.regions, strict=True):
        if region:
            w.enter(arm)
            _write_region(w, region, after)
    w.enter(after)


def _branch(w: Writer, op: Op) -> None:
    """Each edge has a block of its own, since two may lead to one successor with different values."""
    edges = [w.join("edge") for _ in op.successors]
    _choose(w, op, edges, case_values(op) if op.name == "cf.switch" else None)
    for edge, (successor, passed) in zip(edges, branch_edges(op), strict=True):
        w.enter(edge)
        w.jump(w.joins[successor], w.parts(*passed))


CONTROL: dict[str, Translator] = {
    "scf.for": _for,
    "scf.while": _while,
    "scf.if": _alternatives,
    "scf.index_switch": _alternatives,
    "scf.execute_region": _alternatives,
    "scf.yield": lambda w, op: w.jump(w.exits[-1], w.parts(*op.operands)),
    "cf.br": lambda w, op: w.jump(w.joins[op.successors[0]], w.parts(*op.operands)),
    "cf.cond_br": _branch,
    "cf.switch": _branch,
}
