"""The vector dialect's loads and stores."""

import math
from typing import Any

from tilesat.ir.attribute_kinds import ALIGNMENT, BOOLEAN, MAP, ArrayOf
from tilesat.ir.attributes import AffineExpr, AffineMap
from tilesat.ir.core import Op
from tilesat.ir.declarations import declare
from tilesat.ir.dialects.common import (
    all_of,
    held_by,
    indexed,
    mismatch,
    moved_value,
    result_must_be,
    same_element_as_base,
    shape_of,
    types_of,
)
from tilesat.ir.dialects.memref import ACCESS_HINTS
from tilesat.ir.syntax.formats import Draft, silent
from tilesat.ir.syntax.parser import Parser
from tilesat.ir.types import I1, Dim, MemRefType, ScalarType, TensorType, VectorType

_ZERO = AffineExpr("constant", 0)


def _transfer_rank(op: Op) -> int:
    """The dimensions of the vector that the memory's elements do not have themselves."""
    held = held_by(op.one("base"))
    return moved_value(op).vector.rank - (held.rank if isinstance(held, VectorType) else 0)


def _transfer_defaults(op: Op) -> dict[str, Any]:
    dims, rank = len(shape_of(op.one("base"))), _transfer_rank(op)
    picks = (
        (None,)
        if dims == 0 and moved_value(op).vector.dims == (Dim(1),)
        else range(max(dims - rank, 0), dims)
    )
    map_ = AffineMap.selecting(dims, tuple(picks))
    return {
        "permutation_map": map_,
        "in_bounds": (False,) * len(op.attrs.get("permutation_map", map_).results),
    }


def _permutation_map(op: Op) -> AffineMap:
    map_: AffineMap = op.attrs.get("permutation_map") or _transfer_defaults(op)["permutation_map"]
    return map_


def transfer_mask_type(op: Op) -> VectorType:
    """A transfer's mask is in the order of memory, and has no dimension that is broadcast."""
    pairs = zip(_permutation_map(op).picks, moved_value(op).vector.dims, strict=False)
    dims = tuple(dim for _, dim in sorted((pick, dim) for pick, dim in pairs if pick is not None))
    return VectorType(dims or (Dim(1),), I1)


def _row_bits(vector: VectorType) -> int:
    return vector.element.bits * (vector.dims[-1].size if vector.dims else 1)


def _transfer(op: Op) -> str | None:
    base, vector, map_, mask = op.one("base"), moved_value(op).vector, _permutation_map(op), op.maybe("mask")
    held, rank = held_by(base), _transfer_rank(op)
    if not isinstance(held, ScalarType | VectorType):
        return f"cannot transfer elements of {held}"
    if _row_bits(vector) % (_row_bits(held) if isinstance(held, VectorType) else held.bits):
        return f"needs each row of {vector} to be a whole number of {held}"
    if (map_.dims, map_.symbols, len(map_.results)) != (len(shape_of(base)), 0, rank):
        return f"needs a permutation_map from {len(shape_of(base))} dimensions to {rank}"
    picked = [result for result in map_.results if result != _ZERO]
    if len(set(picked)) != len(picked) or any(result.kind != "dim" for result in picked):
        return "needs a permutation_map whose results are distinct dimensions or 0"
    if "in_bounds" in op.attrs and len(op.attrs["in_bounds"]) != rank:
        return f"needs {rank} entries in in_bounds"
    if mask is not None and isinstance(held, VectorType):
        return "cannot mask memory that holds vectors"
    return None if mask is None else mismatch("its mask", [mask.type], [transfer_mask_type(op)])


def _written_tensor(op: Op) -> str | None:
    base = op.one("base").type
    return mismatch("its results", types_of(op.results), [base] if isinstance(base, TensorType) else [])


def _no_broadcast(op: Op) -> str | None:
    return "cannot broadcast" if _ZERO in _permutation_map(op).results else None


def _read_written_tensor(parser: Parser, draft: Draft) -> None:
    base = draft.groups["base"][0].type
    draft.types["result"] = [base] if isinstance(base, TensorType) else []


def _contiguous(op: Op) -> str | None:
    memref, vector = op.one("base").memref, moved_value(op).vector
    single = not vector.scalable and math.prod(vector.shape(1)) == 1
    if not single and memref.strides[-1:] not in ((), (1,)):
        return f"needs the last stride of {memref} to be 1"
    if isinstance(memref.element, VectorType):
        return mismatch("its vector", [vector], [memref.element])
    return (
        f"cannot move {vector} to or from {memref}"
        if vector.rank > len(memref.strides)
        else same_element_as_base(op)
    )


def _gathered(op: Op) -> str | None:
    needed = moved_value(op).vector.dims
    return None if op.one("indices").vector.dims == needed else "needs one index for each lane"


def _compressed(op: Op) -> str | None:
    return "needs vectors of fixed size" if op.one("mask").vector.scalable else None


def _type_cast(op: Op) -> str | None:
    def flattened(memref: MemRefType) -> tuple[object, ...]:
        held = memref.element
        inner = (*held.shape(1), held.element) if isinstance(held, VectorType) else (held,)
        return (*(memref.shape or ()), *inner, memref.space)

    source, result = op.operands[0].memref, op.result.memref
    row_major = MemRefType(source.shape, source.element).strides
    if None in shape_of(op.operands[0]) or source.layout not in (None, (row_major, 0)):
        return "needs a row-major memref of static shape"
    if flattened(source) != flattened(result):
        return f"cannot cast {source} to {result}"
    return result_must_be(op, MemRefType(result.shape, result.element, None, result.space))


_TRANSFER = {"permutation_map": MAP.optional(), "in_bounds": ArrayOf(BOOLEAN).optional()}
_ALIGNED = {"alignment": ALIGNMENT}
_MASKED = all_of(indexed(), same_element_as_base)
_GATHERED = all_of(indexed(indices="offsets"), same_element_as_base, _gathered)

declare(
    "vector.transfer_read",
    "base:shaped indices*:index padding:=element(base) mask?:mask -> vector:any_vector",
    " $base[$indices], $padding<<, $mask>>{} : @base, @vector",
    _TRANSFER,
    all_of(indexed(), _transfer),
    effect="reads:base",
    defaults=_transfer_defaults,
    segments=True,
)
declare(
    "vector.transfer_write",
    "valueToStore:any_vector base:shaped indices*:index mask?:mask -> result?:tensor",
    (
        " $valueToStore, $base[$indices]<<, $mask>>{} : @valueToStore, @base",
        silent(_read_written_tensor),
    ),
    _TRANSFER,
    all_of(indexed(), _transfer, _no_broadcast, _written_tensor),
    effect="writes:base",
    defaults=_transfer_defaults,
    segments=True,
)
declare(
    "vector.load",
    "base:memref indices*:index -> result:any_vector",
    " $base[$indices]{} : @base, @result",
    ACCESS_HINTS,
    all_of(indexed(), _contiguous),
    effect="reads:base",
)
declare(
    "vector.store",
    "valueToStore:any_vector base:memref indices*:index",
    " $valueToStore, $base[$indices]{} : @base, @valueToStore",
    ACCESS_HINTS,
    all_of(indexed(), _contiguous),
    effect="writes:base",
)
for load, store, rule in (
    ("maskedload", "maskedstore", _MASKED),
    ("expandload", "compressstore", all_of(_MASKED, _compressed)),
):
    declare(
        f"vector.{load}",
        "base:memref indices*:index mask:=mask(result) pass_thru:=result -> result:vector",
        " $base[$indices], $mask, $pass_thru{} : @base, @mask, @pass_thru into @result",
        _ALIGNED,
        rule,
        effect="reads:base",
    )
    declare(
        f"vector.{store}",
        "base:memref indices*:index mask:=mask(valueToStore) valueToStore:vector",
        " $base[$indices], $mask, $valueToStore{} : @base, @mask, @valueToStore",
        _ALIGNED,
        rule,
        effect="writes:base",
    )
declare(
    "vector.gather",
    "base:shaped offsets*:index indices:offsets mask:=mask(result) pass_thru:=result -> result:vector",
    " $base[$offsets] [$indices], $mask, $pass_thru{} : @base, @indices, @mask, @pass_thru into @result",
    _ALIGNED,
    _GATHERED,
    effect="reads:base",
)
declare(
    "vector.scatter",
    "base:shaped offsets*:index indices:offsets mask:=mask(valueToStore) valueToStore:vector"
    " -> result?:tensor",
    " $base[$offsets] [$indices], $mask, $valueToStore{}"
    " : @base, @indices, @mask, @valueToStore<< -> @result>>",
    _ALIGNED,
    all_of(_GATHERED, _written_tensor),
    effect="writes:base",
)
declare(
    "vector.type_cast", "memref:memref -> result:memref", " $memref{} : @memref to @result", rule=_type_cast
)
