"""Writes small kernels, compiles them, and says what came out. Every compile is validated."""

import re
from collections import Counter
from typing import NamedTuple

import tilesat
from tilesat.report import hot_loop, mnemonic


def memory(type_):
    """The row-major memref that holds a vector such as `4x[8]xf32`."""
    return "memref<" + re.sub(r"\[\d+\]", "?", type_) + ">"


def _place(name, type_):
    rank = type_.count("x") - type_.count("index")
    return f"%{name}_memory[{', '.join(['%c0'] * rank)}]", f"{{in_bounds = [{', '.join(['true'] * rank)}]}}"


def kernel(body, out=None, scalars="", **inputs):
    """A function that reads each input as `%name`, runs the body, and writes `%out`."""
    arguments = [
        f"%{name}_memory: {memory(type_)}" for name, type_ in {**inputs, "out": out}.items() if type_
    ]
    lines = [f"%c{n} = arith.constant {n} : index" for n in range(5)]
    for name, type_ in inputs.items():
        place, bounds = _place(name, type_)
        lines.append(f"%{name}_pad = ub.poison : {type_.rpartition('x')[2]}")
        lines.append(
            f"%{name} = vector.transfer_read {place}, %{name}_pad {bounds} : {memory(type_)}, vector<{type_}>"
        )
    lines.append(body)
    if out:
        place, bounds = _place("out", out)
        lines.append(f"vector.transfer_write %out, {place} {bounds} : vector<{out}>, {memory(out)}")
    return "\n".join(
        [f"func.func @kernel({', '.join(filter(None, [*arguments, scalars]))}) {{", *lines, "return", "}"]
    )


def contract(spec, left, right, total, operands="%a, %b, %c", kind="add"):
    """A `vector.contract` from an einsum such as `mk,nk->mn`."""
    *sides, result = re.split(",|->", spec)
    loops = list(dict.fromkeys(result + "".join(sides)))
    maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(side)})>" for side in (*sides, result))
    kinds = ", ".join('"parallel"' if loop in result else '"reduction"' for loop in loops)
    into = f"vector<{total}>" if "x" in total else total
    attributes = f"{{indexing_maps = [{maps}], iterator_types = [{kinds}], kind = #vector.kind<{kind}>}}"
    return f"vector.contract {attributes} {operands} : vector<{left}>, vector<{right}> into {into}"


def widened(name, type_, element, signed=True):
    """A line that defines `%name_wide`, and its type."""
    wide = f"{type_.rpartition('x')[0]}x{element}"
    op = "extf" if "f" in element else "extsi" if signed else "extui"
    return f"%{name}_wide = arith.{op} %{name} : vector<{type_}> to vector<{wide}>", wide


def product(spec, a, b, c, signs="ss", kind="add"):
    """A kernel of one contraction of explicitly extended operands."""
    element = c.rpartition("x")[2]
    (first, left), (second, right) = (
        widened("a", a, element, signs[0] == "s"),
        widened("b", b, element, signs[1] == "s"),
    )
    body = f"{first}\n{second}\n%out = {contract(spec, left, right, c, '%a_wide, %b_wide, %c', kind)}"
    return kernel(body, out=c, a=a, b=b, c=c)


class Outcome(NamedTuple):
    ops: Counter
    loop: Counter
    rules: set
    notes: list
    report: str


def compiled(source, target, fp="exact", fallback=False, **options):
    result = tilesat.compile(source, target, fp, **options)
    assert any(not evidence.reason for evidence in result.validation.functions), result.validation
    notes = [note for function in result.functions for note in function.notes]
    assert bool(notes) == fallback, notes
    rules = {rule.name for function in result.functions for rule in function.rules}
    ops = Counter(map(mnemonic, result.tiled.walk()))
    return Outcome(ops, hot_loop(result.tiled.body.ops[-1]), rules, notes, str(result.report))


def with_mmla(source, target, fp="exact"):
    """Outside a loop, dot products often win, since they need no change of layout. This prices them out."""
    return compiled(source, target, fp, costs={"Dot": 9})
