"""Terms as MLIR-like text. A value's dimensions are i, j, k... in order, and `4vs` is 4 * vscale."""

import re
from collections.abc import Callable
from itertools import groupby
from typing import Any

from tilesat.ir.core import Value
from tilesat.ir.linear import VSCALE, ZERO, Linear
from tilesat.ir.numbers import from_bits
from tilesat.ir.types import I1, Dim
from tilesat.rewrites.algebra.access import Address
from tilesat.rewrites.algebra.limits import Limits
from tilesat.rewrites.algebra.routes import Move
from tilesat.rewrites.algebra.windows import Step, Window, leading
from tilesat.rewrites.terms import logical, machine
from tilesat.rewrites.terms.language import Constructor, Term

Tree = Term | str  # a term, or the name that stands for one
_LETTERS = "ijklmnopqrstuvwxyz"
_SIZES = {8: ".b", 16: ".h", 32: ".s", 64: ".d", 128: ".q"}


def letter(dim: int) -> str:
    return _LETTERS[dim] if dim < len(_LETTERS) else f"d{dim}"


def spell_index(form: Linear) -> str:
    return str(form).replace("*vscale", "vs").replace("vscale", "vs")


def _weighted(weights: Step, start: Linear = ZERO) -> str:
    parts = [{1: "", -1: "-"}.get(w, str(w)) + letter(dim) for dim, w in enumerate(weights) if w]
    return " + ".join(parts + [spell_index(start)] * (start != ZERO or not parts)).replace("+ -", "- ")


def _address(address: Address) -> str:
    return f"{address.memref}[{', '.join(map(spell_index, address.indices))}]"


def _scalar(scalar: logical.Scalar) -> str:
    if isinstance(scalar.value, Value):
        return str(scalar.value)
    number = from_bits(scalar.value, scalar.element)
    return str(bool(number)).lower() if scalar.element == I1 else str(number)


def _limits(limits: Limits) -> str:
    return ", ".join(f"{_weighted(x.weights)} < {spell_index(x.bound)}" for x in limits.items) or "true"


def _axes(window: Window) -> list[tuple[Step, Dim]]:
    """A window as nested loops over its lanes, the fastest first."""
    axes = [(step, Dim(2)) for step in window.bits]
    axes += [] if window.segment is None else [(window.segment, Dim(1, True))]
    return axes if window.rows is None else [*axes, (window.rows, window.side)]


def _ranges(window: Window) -> list[str] | None:
    """The slice that a window holds of each dimension, if it holds a product of slices."""
    ranges = []
    for dim, start in enumerate(window.origin):
        moves = [(count.scalable, step[dim], count) for step, count in _axes(window) if step[dim]]
        stride = reach = min((move for _, move, _ in moves), default=1)
        for _, move, count in sorted(moves):
            if move != reach or move < 0:
                return None
            reach *= count.size
        end = start + (Linear.of(VSCALE, reach) if any(move[0] for move in moves) else reach)
        rest = f":{spell_index(end)}" + f":{stride}" * (stride > 1)
        ranges.append(spell_index(start) + rest * bool(moves))
    diagonal = any(sum(map(bool, step)) > 1 for step, _ in _axes(window))
    return None if diagonal else ranges


def spell_layout(window: Window) -> str:
    """The order of the lanes as a shape, such as `[1]j x 2i x 2j`. It is empty for row-major order."""
    rank, runs = len(window.origin), []
    for dim, run in groupby(reversed(_axes(window)), lambda axis: leading(axis[0])):
        counts = [count for _, count in run]
        size = 1 << sum(count.size.bit_length() - 1 for count in counts)
        runs.append((dim, Dim(size, any(count.scalable for count in counts))))
    order = [dim for dim, _ in runs]
    if rank not in order and order == sorted(set(order)):
        return ""
    return " x ".join(f"{count}{letter(dim) if dim < rank else ' copies'}" for dim, count in runs)


def spell_view(window: Window, viewed: Tree) -> str:
    ranges = _ranges(window)
    if ranges is None:
        return f"view({spell(viewed)}, {window})"
    if isinstance(viewed, str):
        return f"{viewed}[{', '.join(ranges)}]"
    spans = [f"{letter(dim)} {'in' if ':' in x else '='} {x}" for dim, x in enumerate(ranges) if x != "0"]
    return f"({spell(viewed)} for {', '.join(spans) or 'i = 0'})"


def _product(product: logical.Product) -> str:
    notes = [f"{letter(len(product.shape))} < {product.depth}"]
    notes.append(f"{product.left} * {product.right} -> {product.element}")
    return ", ".join(notes + ["subtracts"] * product.subtracts + ["ordered"] * product.ordered)


def _shuffle(move: Move) -> str:
    if move.kind not in ("zip", "uzp", "trn") or move.lanes:
        return move.kind
    return f"{move.kind}{move.half + 1}{_SIZES.get(move.grain * move.type.element.bits, '')}"


def _operation(operation: logical.Operation) -> tuple[str, str]:
    converts = operation.operand != operation.result and operation.result != I1
    name = operation.name.removeprefix("arith.").removeprefix("math.").removeprefix("vector.")
    name += f".{operation.predicate}" if operation.predicate else ""
    return name + f".{operation.result}" * converts, ""


def _cut(cut: machine.Cut) -> str:
    return re.sub(r" by (\d)", r", \1 at a time", str(cut))


# Each gives a term's name and what follows its operands. A memory term's address comes before them.
_HEADS: dict[Constructor, Callable[[Any], tuple[str, str]]] = {
    logical.Splat: lambda s: (f"splat({_scalar(s)})", ""),
    logical.Ramp: lambda step: (f"step({_weighted(step)})", ""),
    logical.Box: lambda limits: (f"mask({_limits(limits)})", ""),
    logical.Arg: lambda argument: (str(argument), ""),
    logical.Hold: lambda _: ("hold", ""),
    logical.Merge: lambda m: ("reshape", f"{letter(m.dim)} in rows of {m.inner}"),
    logical.Concat: lambda seam: ("concat", f"at {letter(seam.dim)} = {spell_index(seam.at)}"),
    **dict.fromkeys((logical.Unary, logical.Binary, logical.Ternary), _operation),
    logical.Contract: lambda product: ("contract", _product(product)),
    logical.Reduce: lambda r: (f"reduce.{r.operation}", f"{letter(len(r.shape))} < {r.depth}"),
    **dict.fromkeys((logical.Carried, machine.Phi), lambda _: ("carried", "")),
    **dict.fromkeys((logical.Final, machine.Last), lambda _: ("loop_result", "")),
    **dict.fromkeys((logical.Chosen, machine.Joined), lambda _: ("if_result", "")),
    logical.Lanes: lambda p: ("predicate", f"{p.lanes} lanes"),
    logical.Offer: lambda _: ("offer", ""),
    logical.Pieces: lambda cover: ("pieces", f"{len(cover.windows)} of them"),
    machine.Fill: lambda filled: ("splat", _scalar(filled.scalar)),
    machine.Indices: lambda _: ("index", ""),
    machine.Given: lambda portion: ("given", str(portion.argument)),
    **dict.fromkeys((machine.Op1, machine.Op2, machine.Op3), lambda typed: _operation(typed.operation)),
    machine.Across: lambda typed: (f"reduce.{typed.operation}", ""),
    machine.Shuffle: lambda move: (_shuffle(move), ""),
    machine.Pick: lambda indexed: ("dup", f"lane {spell_index(indexed.at)}"),
    machine.While: lambda indexed: ("whilelt", spell_index(indexed.at)),
    machine.Below: lambda _: ("compare_lanes", ""),
    machine.Load: lambda t: ("load_repeated", f"{t.period} lanes") if t.period else ("load", ""),
    machine.Gather: lambda _: ("gather", ""),
    machine.Store: lambda _: ("store", ""),
    **dict.fromkeys((machine.StoreGroup2, machine.StoreGroup4), lambda b: (f"store_x{b.registers}", "")),
    machine.Scatter: lambda _: ("scatter", ""),
    **dict.fromkeys((machine.Mmla, machine.Dot, machine.Mopa), lambda i: (i.mnemonic, "")),
    machine.ByLane: lambda i: (f"{i.mnemonic}_by_lane", f"lane {i.lane}"),
    machine.Slices: lambda cut: ("tile_of_slices", _cut(cut)),
    machine.LoadedSlices: lambda transfer: ("load_slices", _cut(transfer.cut)),
    machine.Slice: lambda cut: ("slice", _cut(cut)),
    machine.StoreSlice: lambda transfer: ("store_slice", _cut(transfer.cut)),
    machine.LoadGroup: lambda burst: (f"load_x{burst.registers}", ""),
    machine.ZipGroup2: lambda _: ("zip_x2", ""),
    machine.ZipGroup4: lambda _: ("zip_x4", ""),
    **dict.fromkeys((machine.Zero, machine.Each, machine.Keep), lambda _: ("", "")),
}


def head(op: Constructor, attribute: Any, operand: Window | None = None) -> tuple[str, str]:
    """A term's name and its details. An outer product's first `operand` tells how deep it is."""
    name, details = _HEADS[op](attribute) if op in _HEADS else ("", "" if attribute is None else attribute)
    if op is machine.Mopa and operand and (ways := attribute.type.element.bits // operand.element.bits) > 1:
        name += f"_{ways}way"
    return name or re.sub(r"(?<=.)(?=[A-Z])", "_", op.name).lower(), str(details)


def applied(op: Constructor, attribute: Any, operands: list[str], operand: Window | None = None) -> str:
    name, details = head(op, attribute, operand)
    address = getattr(attribute, "address", None)
    if op is machine.Shuffle and len(set(operands)) == 1 and attribute.kind not in ("zip", "uzp", "trn"):
        operands = operands[:1]
    operands = [_address(address), *operands] if address else operands
    return name + f"({', '.join(operands)})" * bool(operands) + f" {{{details}}}" * bool(details)


def is_all_true(tree: Tree) -> bool:
    if isinstance(tree, str):
        return False
    if tree.op is logical.View:
        return is_all_true(tree.children[0])
    if tree.op is logical.Concat:
        return all(map(is_all_true, tree.children))
    if tree.op is machine.Fill:
        return bool(tree.attribute.scalar == (I1, 1))
    if tree.op is logical.Lanes:
        return not tree.attribute.limits.items
    return tree.op is logical.Box and not tree.attribute.items


def _transfer(term: Term) -> str:
    """A read or a write, whose mask goes without saying as far as it is the shape."""
    access = term.attribute if term.op is logical.Read else term.attribute.access
    *values, mask = term.children
    if isinstance(mask, Term) and mask.op is logical.Box:
        shape = Limits.shape(access.extents).items
        mask = logical.Box(Limits(tuple(x for x in mask.attribute.items if x not in shape)))
    operands = [*map(spell, values), _address(access.start), *[spell(mask)] * (not is_all_true(mask))]
    return f"{term.op.name.lower()}({', '.join(operands)}) {{{'x'.join(map(str, access.extents))}}}"


def plainer(tree: Tree) -> Tree:
    """With each register described by what it holds, without empty sums and reindexing in between."""
    if isinstance(tree, str):
        return tree
    attribute, children = tree.attribute, tuple(map(plainer, tree.children))
    while tree.op is logical.View and isinstance(viewed := children[0], Term):
        if viewed.op is logical.Reindex:
            attribute, children = viewed.attribute.window(attribute), viewed.children
        elif viewed.op is logical.Contract and not viewed.attribute.depth:
            children = (viewed.children[2],)
        else:
            break
    return Term(tree.op, attribute, children)


def _stacked(tree: Tree, dim: int) -> list[Tree] | None:
    """The parts of nested concatenations, if each but the last takes one index."""
    if isinstance(tree, str) or tree.op is not logical.Concat or tree.attribute.dim != dim:
        return [tree]
    first, second = (_stacked(child, dim) for child in tree.children)
    return first + second if first and second and tree.attribute.at == Linear(len(first)) else None


def spell(tree: Tree) -> str:
    """Masks that are all true are left out."""
    if isinstance(tree, str):
        return tree
    op, attribute, children = tree.op, tree.attribute, tree.children
    if op is logical.View:
        return spell_view(attribute, children[0])
    if op is logical.Read or op is logical.Write:
        return _transfer(tree)
    if op is logical.Reindex:
        images = [tuple(step[dim] for step in attribute.steps) for dim in range(len(attribute.offset))]
        return f"{spell(children[0])}[{', '.join(map(_weighted, images, attribute.offset))}]"
    if op is logical.Concat and (parts := _stacked(tree, attribute.dim)):
        return f"stack_{letter(attribute.dim)}({', '.join(map(spell, parts))})"
    roles = zip(op.children, children, strict=False)
    shown = [x for role, x in roles if not (is_optional_mask(op, role) and is_all_true(x))]
    first = children[0] if children else ""
    window = first.attribute if isinstance(first, Term) and first.op is logical.View else None
    return applied(op, attribute, list(map(spell, shown)), window)


def is_optional_mask(op: Constructor, role: str) -> bool:
    return role in ("p", "q", "mask") and op is not logical.Select and op is not machine.Psel
