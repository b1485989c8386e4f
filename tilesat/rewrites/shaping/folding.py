"""Local simplifications. A fold builds what replaces an op and returns its results, or returns None."""

from collections.abc import Callable, Sequence

from tilesat.ir.attributes import AffineMap
from tilesat.ir.builder import constant_integer
from tilesat.ir.code import Code, Forms, at_most
from tilesat.ir.core import Op, Value
from tilesat.ir.dialects.memref_views import kept_dims
from tilesat.ir.editing import inline
from tilesat.ir.linear import VSCALE, Linear, linear_of
from tilesat.ir.types import INDEX, MemRefType
from tilesat.rewrites.shaping import mask_folds
from tilesat.rewrites.shaping.access import READS, WRITES, Access, binding, box_of, boxed_access
from tilesat.rewrites.shaping.loops import bounds_of, is_counted

Fold = Callable[[Op, Code, Forms], Sequence[Value] | None]


def _entries(subview: Op, group: str, known: Forms) -> list[Linear]:
    dynamic = iter(subview.many(group))
    entries = subview.attrs[f"static_{group}"]
    return [linear_of(next(dynamic), known) if entry is None else Linear(entry) for entry in entries]


def _uncast(memref: Value) -> Value:
    """The source of a cast that only forgets. One that makes a stride static says something new."""
    cast = memref.op
    if cast is None or cast.name != "memref.cast" or (source := cast.operands[0]).memref.shape is None:
        return memref
    pairs = zip(source.memref.strides, memref.memref.strides, strict=False)
    return source if all(new in (None, old) for old, new in pairs) else memref


def through_view(access: Access, known: Forms) -> Access | None:
    """The same elements in the memref that this one is a view of."""
    view = access.memref.op
    if view is None or view.name != "memref.subview":
        source = _uncast(access.memref)
        return None if source is access.memref else access._replace(memref=source)
    source, kept = view.operands[0], kept_dims(view)
    indices, steps = _entries(view, "offsets", known), view.attrs["static_strides"]
    for dim, (source_dim, index) in enumerate(zip(kept, access.indices, strict=True)):
        step = steps[source_dim]
        if step is None or (step != 1 and dim in access.picks):
            return None
        indices[source_dim] += index * step
    picks = tuple(None if pick is None else kept[pick] for pick in access.picks)
    return access._replace(memref=source, indices=tuple(indices), picks=picks)


def _access(op: Op, code: Code, known: Forms) -> Sequence[Value] | None:
    """Out-of-bounds dimensions become mask limits, views go, and so does a mask that is all true."""
    access = boxed_access(op, known)
    if access is None:
        return None
    in_bounds = op.attrs.get("in_bounds", ())
    if not all(in_bounds):
        box = [
            limits
            if inside or pick is None
            else (*limits, code.size(access.memref, pick) - access.indices[pick])
            for limits, inside, pick in zip(access.box, in_bounds, access.picks, strict=True)
        ]
        return access._replace(box=tuple(map(binding, box, access.dims))).replace(code, op)
    is_transfer = op.name.startswith("vector.transfer")
    # A plain load may run on into the next row, so only transfers keep to a box.
    if (is_transfer or len(access.dims) == 1) and (direct := through_view(access, known)):
        return direct.replace(code, op)
    if is_transfer and op.maybe("mask") and not any(access.box):
        return access.replace(code, op)
    return None


def _mask(op: Op, code: Code, known: Forms) -> Sequence[Value] | None:
    """`vector.mask` goes when it is all true, and becomes an operand around a transfer."""
    mask, ops = op.one("mask"), op.body.ops
    box = box_of(mask, known)
    if box is not None and not any(box):
        return inline(code, op.body)
    if len(ops) != 2 or not ops[0].name.startswith("vector.transfer") or op.maybe("passthru"):
        return None
    results = inline(code, op.body)
    transfer = code.block.ops[-1]
    transfer.operands.append(mask)
    transfer.sizes = (*transfer.sizes[:3], 1)
    return results


def _select(op: Op, code: Code, known: Forms) -> Sequence[Value] | None:
    truth = constant_integer(op.operands[0])
    return mask_folds.select(op, code, known) if truth is None else [op.operands[1 if truth else 2]]


def _arithmetic(op: Op, code: Code, known: Forms) -> Sequence[Value] | None:
    """Index arithmetic whose outcome is known, as static sizes and loops of one turn leave it."""
    if op.operands[0].type != INDEX:
        return None
    first, second = op.operands
    left, right = linear_of(first, known), linear_of(second, known)
    if op.name in ("arith.addi", "arith.muli"):
        neutral = Linear(int(op.name == "arith.muli"))
        if not (result := linear_of(op.result, known)).terms:
            return [code.constant(result.constant)]
        return [first] if right == neutral else [second] if left == neutral else None
    if not all(symbol is VSCALE for symbol in (*left.symbols, *right.symbols)):
        return None  # Other sums may wrap.
    if op.name == "arith.divui":
        is_known = not left.terms and not right.terms and left.constant >= 0 and right.constant > 0
        return [code.constant(left.constant // right.constant)] if is_known else None
    if op.name == "arith.cmpi":
        is_known = op.attrs["predicate"] == "sle" and (at_most(left, right) or at_most(right + 1, left))
        return [code.holds((left, right))] if is_known else None
    ordered = [first, second] if at_most(left, right) else [second, first] if at_most(right, left) else None
    return ordered and [ordered[op.name == "arith.maxsi"]]


def _dim(op: Op, code: Code, known: Forms) -> Sequence[Value] | None:
    source, dim = op.operands[0], constant_integer(op.operands[1])
    shape = source.type.shape if isinstance(source.type, MemRefType) else None
    if shape is None or dim is None or not 0 <= dim < len(shape):
        return None
    view = source.op
    if shape[dim] is not None:
        return [code.index(code.size(source, dim))]
    if view is not None and view.name == "memref.cast" and view.operands[0].memref.shape is not None:
        return [code.index(code.size(view.operands[0], dim))]
    if view is not None and view.name == "memref.subview":
        return [code.index(_entries(view, "sizes", known)[kept_dims(view)[dim]])]
    return None


def _minimum(op: Op, code: Code, known: Forms) -> Sequence[Value] | None:
    """`affine.min` becomes `arith.minsi`, so that limits have one spelling."""
    map_ = op.attrs["map"]
    maps = [AffineMap(map_.dims, map_.symbols, (result,)) for result in map_.results]
    parts = [code.value("affine.apply", [op.operands], INDEX, map=part) for part in maps]
    return [code.index(code.least(*(linear_of(part, known) for part in parts)))]


def _short_loop(op: Op, code: Code, known: Forms) -> Sequence[Value] | None:
    if not is_counted(op):
        return None
    lower, upper, step = bounds_of(op, known)
    if at_most(upper, lower):
        return op.operands[3:]
    if at_most(lower + 1, upper) and at_most(upper, lower + step):
        return inline(code, op.body, [op.operands[0], *op.operands[3:]])
    return None


def _decided_branch(op: Op, code: Code, known: Forms) -> Sequence[Value] | None:
    condition = constant_integer(op.operands[0])
    if condition is None:
        return None
    arm = op.regions[0 if condition else 1]
    return inline(code, arm[0]) if arm else []


def _structured(op: Op, code: Code, known: Forms) -> Sequence[Value] | None:
    """A linalg op takes memrefs of any layout, so it may as well know theirs."""
    sources = {
        x: source
        for x in op.operands
        if (source := _uncast(x)) is not x and source.memref.shape == x.memref.shape
    }
    if not sources:
        return None
    code.block.ops.append(op.clone(sources))
    return []


def _copy(op: Op, code: Code, known: Forms) -> Sequence[Value] | None:
    """Bufferization copies a block back onto itself."""
    return [] if op.operands[0] is op.operands[1] else None


FOLDS: dict[str, Fold] = {
    **dict.fromkeys((*READS, *WRITES), _access),
    "vector.mask": _mask,
    **{f"arith.{name}": _arithmetic for name in ("addi", "muli", "divui", "cmpi", "minsi", "maxsi")},
    "arith.select": _select,
    "vector.broadcast": mask_folds.broadcast,
    "vector.shape_cast": mask_folds.shape_cast,
    "vector.insert": mask_folds.insert,
    "vector.from_elements": mask_folds.from_elements,
    **{f"linalg.{name}": _structured for name in "matmul batch_matmul mmt4d matvec fill generic".split()},
    "memref.copy": _copy,
    "memref.dim": _dim,
    "affine.min": _minimum,
    "scf.for": _short_loop,
    "scf.if": _decided_branch,
}
