"""Memrefs that share another's memory, and the shapes and strides that they must have."""

import math
from dataclasses import replace
from functools import reduce

from tilesat.ir.attribute_kinds import INTEGER_LIST, MAP, MIXED_INTEGERS, ArrayOf
from tilesat.ir.core import Op
from tilesat.ir.declarations import declare
from tilesat.ir.dialects.common import (
    CAST,
    all_of,
    dynamic_sizes,
    is_permutation,
    mismatch,
    result_must_be,
    shape_of,
    sizes_agree,
    types_of,
)
from tilesat.ir.syntax.affine_parser import AffineParser
from tilesat.ir.syntax.formats import Draft, Piece
from tilesat.ir.syntax.parser import Parser
from tilesat.ir.syntax.spelling import map_text
from tilesat.ir.types import I8, INDEX, MemRefType, Sizes, Strided

Reassociation = tuple[tuple[int, ...], ...]


def _times(a: int | None, b: int | None) -> int | None:
    return 0 if 0 in (a, b) else None if a is None or b is None else a * b


def _plus(a: int | None, b: int | None) -> int | None:
    return None if a is None or b is None else a + b


def _offset(memref: MemRefType) -> int | None:
    return memref.layout.offset if memref.layout else 0


def _same_elements(op: Op) -> str | None:
    source, result = op.operands[0].memref, op.result.memref
    if (source.element, source.space) != (result.element, result.space):
        return f"cannot change the element type or the memory space, as from {source} to {result}"
    return None


def _must_be(op: Op, shape: Sizes, layout: Strided | None) -> str:
    result = op.result.memref
    return f"needs its result to be {MemRefType(shape, result.element, layout, result.space)}, not {result}"


def _cast(op: Op) -> str | None:
    source, result = op.operands[0].memref, op.result.memref
    if source.shape is None or result.shape is None:
        return "cannot cast between unranked memrefs" if source.shape is result.shape else None
    if sizes_agree(source.shape, result.shape) and sizes_agree((_offset(source),), (_offset(result),)):
        strides = zip(source.shape, result.shape, source.strides, result.strides, strict=True)
        if all(1 in (old, new) or sizes_agree((a,), (b,)) for old, new, a, b in strides):
            return None
    return f"cannot cast {source} to {result}"


def _lists(op: Op, offsets: int, rank: int) -> str | None:
    for name, count in (("offsets", offsets), ("sizes", rank), ("strides", rank)):
        static = op.attrs[f"static_{name}"]
        if len(static) != count:
            return f"needs {count} {name}, not {len(static)}"
        if static.count(None) != len(op.many(name)):
            return f"needs {static.count(None)} operands for its {name}"
        if name != "strides" and any(number is not None and number < 0 for number in static):
            return f"cannot have negative {name}"
    return None


def _subview_strides(op: Op) -> Sizes:
    return tuple(map(_times, op.attrs["static_strides"], op.operands[0].memref.strides))


def kept_dims(subview: Op) -> list[int]:
    """The source's dimension for each of the result's. Among several of size 1, the strides decide."""
    wanted, kept = (
        list(zip(shape_of(subview.result), subview.result.memref.strides, strict=True)),
        list[int](),
    )
    for dim, pair in enumerate(zip(subview.attrs["static_sizes"], _subview_strides(subview), strict=True)):
        if wanted[len(kept) : len(kept) + 1] == [pair]:
            kept.append(dim)
    return kept


def _subview(op: Op) -> str | None:
    source, result, shape = op.operands[0].memref, op.result.memref, shape_of(op.operands[0])
    if problem := _lists(op, len(shape), len(shape)):
        return problem
    offsets, sizes, steps = (op.attrs[f"static_{name}"] for name in ("offsets", "sizes", "strides"))
    for extent, first, size, step in zip(shape, offsets, sizes, steps, strict=True):
        if extent is None or first is None:
            continue
        if first >= extent or (None not in (size, step) and first + (size - 1) * step >= extent):
            return f"reaches outside {source}"
    offset = reduce(_plus, map(_times, offsets, source.strides), _offset(source))
    kept = kept_dims(op)
    drops_units = all(size == 1 for dim, size in enumerate(sizes) if dim not in kept)
    if drops_units and len(kept) == len(result.strides) and offset == _offset(result):
        return None
    return _must_be(op, sizes, Strided(_subview_strides(op), offset))


def _reinterpret_cast(op: Op) -> str | None:
    result, shape = op.result.memref, shape_of(op.result)
    if problem := _lists(op, 1, len(shape)):
        return problem
    offsets, sizes, strides = (op.attrs[f"static_{name}"] for name in ("offsets", "sizes", "strides"))
    pairs = zip((*shape, *result.strides, _offset(result)), (*sizes, *strides, *offsets), strict=True)
    if all(typed in (None, given) for typed, given in pairs):
        return None
    return _must_be(op, sizes, Strided(strides, offsets[0]))


def _grouping(groups: Reassociation, collapsed: Sizes, expanded: Sizes, expanding: bool) -> str | None:
    covered = [dim for group in groups for dim in group]
    if len(groups) != len(collapsed) or not all(groups) or (groups and covered != list(range(len(expanded)))):
        return f"needs {len(collapsed)} groups that hold the dimensions up to {len(expanded)} in order"
    if not groups and any(size != 1 for size in expanded):
        return "can only add or drop dimensions of size 1 at rank 0"
    for size, group in zip(collapsed, groups, strict=True):
        parts = [expanded[dim] for dim in group]
        if size != (None if None in parts else math.prod(part or 0 for part in parts)):
            return (
                f"cannot {'split a dimension into' if expanding else 'merge'} {list(group)} with these sizes"
            )
    return None


def _collapse_shape(op: Op) -> str | None:
    source, groups = op.operands[0].memref, op.attrs["reassociation"]
    expanded, collapsed = shape_of(op.operands[0]), shape_of(op.result)
    if problem := _grouping(groups, collapsed, expanded, expanding=False):
        return problem
    if source.layout is None:
        return None if op.result.memref.layout is None else _must_be(op, collapsed, None)
    strides = []
    for group in groups:
        inner = next((dim for dim in reversed(group) if expanded[dim] != 1), group[0])
        stride = source.strides[inner] if expanded[inner] is not None or inner == group[0] else None
        strides.append(stride)
        for dim in reversed(group[1:]):
            stride = _times(stride, expanded[dim])
            if expanded[dim - 1] != 1 and not sizes_agree((stride,), (source.strides[dim - 1],)):
                return f"cannot merge dimensions {list(group)}, which are not contiguous"
    layout = Strided(tuple(strides), _offset(source))
    return None if op.result.memref.layout == layout else _must_be(op, collapsed, layout)


def _expand_shape(op: Op) -> str | None:
    source, groups, sizes = op.operands[0].memref, op.attrs["reassociation"], op.attrs["static_output_shape"]
    expanded = shape_of(op.result)
    if problem := _grouping(groups, shape_of(op.operands[0]), expanded, expanding=True):
        return problem
    if len(sizes) != len(expanded) or any(a not in (None, b) for a, b in zip(expanded, sizes, strict=True)):
        return "needs an output_shape that is its result's"
    if sizes.count(None) != len(op.many("output_shape")):
        return f"needs {sizes.count(None)} operands for its output_shape"
    strides: list[int | None] = [1] * len(expanded)
    for group, stride in zip(groups, source.strides, strict=True):
        for dim in reversed(group):
            strides[dim], stride = stride, _times(stride, expanded[dim])
    layout = source.layout and Strided(tuple(strides), _offset(source))
    return None if op.result.memref.layout == layout else _must_be(op, expanded, layout)


def _transpose(op: Op) -> str | None:
    source, result, map_ = op.operands[0].memref, op.result.memref, op.attrs["permutation"]
    shape = shape_of(op.operands[0])
    if map_.symbols or map_.dims != len(shape) or not is_permutation(map_.picks, len(shape)):
        return f"needs a permutation of {len(shape)} dimensions"
    sizes, strides = (tuple(items[dim] for dim in map_.picks) for items in (shape, source.strides))
    if (result.shape, result.strides, _offset(result)) == (sizes, strides, _offset(source)):
        return None
    return _must_be(op, sizes, Strided(strides, _offset(source)))


def _read_permutation(parser: Parser, draft: Draft) -> None:
    draft.attrs["permutation"] = AffineParser(parser).map()


def _metadata(op: Op) -> str | None:
    source, rank = op.operands[0].memref, len(shape_of(op.operands[0]))
    needed = [MemRefType((), source.element, None, source.space), *[INDEX] * (1 + 2 * rank)]
    return mismatch("its results", types_of(op.results), needed)


def _view(op: Op) -> str | None:
    source, result = op.operands[0].memref, op.result.memref
    if source != MemRefType(shape_of(op.operands[0])[:1] or (None,), I8, None, result.space) or result.layout:
        return "needs a 1-D memref of i8 and a result in the same memory space, both without a layout"
    return None


def _memory_space_cast(op: Op) -> str | None:
    result = op.result.memref
    return result_must_be(op, replace(op.operands[0].memref, space=result.space))


_WINDOW = "offsets*:index sizes*:index strides*:index -> result:memref"
_STATIC_WINDOW = dict.fromkeys(("static_offsets", "static_sizes", "static_strides"), MIXED_INTEGERS)
_GROUPS = {"reassociation": ArrayOf(INTEGER_LIST)}
_PERMUTATION = Piece(
    _read_permutation, lambda printer, op: map_text(op.attrs["permutation"]), ("permutation",)
)

declare("memref.cast", "source:any_memref -> result:any_memref", CAST, rule=all_of(_same_elements, _cast))
declare(
    "memref.subview",
    f"source:memref {_WINDOW}",
    " $source$static_offsets/offsets $static_sizes/sizes $static_strides/strides{} : @source to @result",
    _STATIC_WINDOW,
    all_of(_same_elements, _subview),
    segments=True,
)
declare(
    "memref.reinterpret_cast",
    f"source:any_memref {_WINDOW}",
    " $source to offset: $static_offsets/offsets, sizes: $static_sizes/sizes,"
    " strides: $static_strides/strides{} : @source to @result",
    _STATIC_WINDOW,
    all_of(_same_elements, _reinterpret_cast),
    segments=True,
)
declare(
    "memref.collapse_shape",
    "src:memref -> result:memref",
    " $src $reassociation{} : @src into @result",
    _GROUPS,
    all_of(_same_elements, _collapse_shape),
)
declare(
    "memref.expand_shape",
    "src:memref output_shape*:index -> result:memref",
    " $src $reassociation output_shape $static_output_shape/output_shape{} : @src into @result",
    {**_GROUPS, "static_output_shape": MIXED_INTEGERS},
    all_of(_same_elements, _expand_shape),
)
declare(
    "memref.transpose",
    "in:memref -> result:memref",
    (" $in ", _PERMUTATION, "{} : @in to @result"),
    {"permutation": MAP},
    all_of(_same_elements, _transpose),
)
declare(
    "memref.extract_strided_metadata",
    "source:memref -> results*:any",
    " $source : @source -> @results{}",
    rule=_metadata,
)
declare("memref.memory_space_cast", "source:any_memref -> result:any_memref", CAST, rule=_memory_space_cast)
declare(
    "memref.view",
    "source:memref byte_shift:index sizes*:index -> result:memref",
    " $source[$byte_shift][$sizes]{} : @source to @result",
    rule=all_of(_view, dynamic_sizes("sizes")),
)
