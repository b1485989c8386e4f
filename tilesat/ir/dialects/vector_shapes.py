"""The vector dialect's ops that move lanes and compute nothing."""

import math

from tilesat.ir.attribute_kinds import INT64, INTEGER_LIST, INTEGERS, MIXED_INTEGERS
from tilesat.ir.constraints import lane
from tilesat.ir.core import Op
from tilesat.ir.declarations import declare
from tilesat.ir.dialects.common import CAST, is_permutation, result_must_be, types_of
from tilesat.ir.syntax.formats import Draft, silent
from tilesat.ir.syntax.parser import Parser
from tilesat.ir.types import Dim, Type, VectorType

POISON_INDEX = -1


def _cannot(op: Op, verb: str) -> str:
    return f"cannot {verb} {op.operands[0].type} to {op.result.type}"


def _broadcast(op: Op) -> str | None:
    source, result = op.operands[0].type, op.result.vector
    if not isinstance(source, VectorType):
        return None if source == result.element else _cannot(op, "broadcast")
    stretches = all(
        old in (new, Dim(1)) for old, new in zip(source.dims[::-1], result.dims[::-1], strict=False)
    )
    return (
        None
        if stretches and source.rank <= result.rank and source.element == result.element
        else _cannot(op, "broadcast")
    )


def _position(op: Op, whole: VectorType, part: Type) -> str | None:
    position = op.attrs["static_position"]
    if position.count(None) != len(op.many("dynamic_position")):
        return f"needs {position.count(None)} operands for its position"
    inside = (
        index is None or POISON_INDEX <= index < dim.size
        for index, dim in zip(position, whole.dims, strict=False)
    )
    if len(position) > whole.rank or not all(inside):
        return f"has a position outside {whole}"
    needed = VectorType(whole.dims[len(position) :], whole.element)
    if part == (needed if needed.dims else needed.element):
        return None
    return f"has {needed if needed.dims else needed.element} at that position, not {part}"


def _window(op: Op, whole: VectorType, offsets: tuple[int, ...], window: tuple[Dim, ...]) -> str | None:
    if any(stride != 1 for stride in op.attrs["strides"]):
        return "needs strides of 1"
    for offset, size, dim in zip(offsets, window, whole.dims, strict=False):
        if offset < 0 or size.size < 1 or offset + size.size > dim.size:
            return f"reaches outside {whole}"
    return None


def _extract_strided_slice(op: Op) -> str | None:
    source, offsets, sizes = op.operands[0].vector, op.attrs["offsets"], op.attrs["sizes"]
    if not len(offsets) == len(sizes) == len(op.attrs["strides"]) <= source.rank:
        return f"needs equally many offsets, sizes and strides, at most {source.rank}"
    window = tuple(Dim(size, dim.scalable) for size, dim in zip(sizes, source.dims, strict=False))
    if any(dim.scalable and size != dim for size, dim in zip(window, source.dims, strict=False)):
        return "can only take the whole of a scalable dimension"
    needed = VectorType(window + source.dims[len(sizes) :], source.element)
    return _window(op, source, offsets, window) or result_must_be(op, needed)


def _insert_strided_slice(op: Op) -> str | None:
    (source, dest), offsets = (value.vector for value in op.operands), op.attrs["offsets"]
    if source.rank > dest.rank or source.element != dest.element:
        return _cannot(op, "add")
    if (len(offsets), len(op.attrs["strides"])) != (dest.rank, source.rank):
        return f"needs {dest.rank} offsets and {source.rank} strides"
    pairs = zip(source.dims[::-1], dest.dims[::-1], strict=False)
    if any((part.scalable or whole.scalable) and part != whole for part, whole in pairs):
        return "can only replace the whole of a scalable dimension"
    return _window(op, dest, offsets, (Dim(1),) * (dest.rank - source.rank) + source.dims)


def _scalable_part(op: Op, whole: VectorType, part: VectorType) -> str | None:
    if whole.element != part.element:
        return "needs vectors of one element type"
    return (
        f"needs a position that is a multiple of {part.dims[0].size}"
        if op.attrs["pos"] % part.dims[0].size
        else None
    )


def _shape_cast(op: Op) -> str | None:
    def contents(vector: VectorType) -> tuple[object, ...]:
        return vector.element, math.prod(vector.shape(1)), sum(dim.scalable for dim in vector.dims)

    return None if contents(op.operands[0].vector) == contents(op.result.vector) else _cannot(op, "reshape")


def _bitcast(op: Op) -> str | None:
    def contents(vector: VectorType) -> tuple[object, ...]:
        last = vector.dims[-1] if vector.dims else Dim(1)
        return vector.rank, vector.dims[:-1], last.size * vector.element.bits, last.scalable

    return None if contents(op.operands[0].vector) == contents(op.result.vector) else _cannot(op, "cast")


def _transpose(op: Op) -> str | None:
    source, order = op.operands[0].vector, op.attrs["permutation"]
    if not is_permutation(order, source.rank):
        return f"needs a permutation of {source.rank} dimensions"
    return result_must_be(op, VectorType(tuple(source.dims[dim] for dim in order), source.element))


def _shuffled(first: VectorType, mask: tuple[int, ...]) -> VectorType:
    return VectorType((Dim(len(mask)), *first.dims[1:]), first.element)


def _read_shuffled_type(parser: Parser, draft: Draft) -> None:
    first = draft.groups["v1"][0].type
    draft.types["vector"] = (
        _shuffled(first, draft.attrs["mask"]) if isinstance(first, VectorType) else first,
    )


def _shuffle(op: Op) -> str | None:
    (first, second), mask = (value.vector for value in op.operands), op.attrs["mask"]
    if first.rank != second.rank or _shuffled(first, mask) != _shuffled(second, mask):
        return "needs operands that differ only in their first dimension"
    count = sum(vector.dims[0].size if vector.dims else 1 for vector in (first, second))
    if not mask or not all(POISON_INDEX <= index < count for index in mask):
        return f"needs one or more indices, each below {count}"
    return result_must_be(op, _shuffled(first, mask))


def _elements(vector: Type) -> list[Type]:
    return [lane(vector)] * (math.prod(vector.shape(1)) if isinstance(vector, VectorType) else 1)


def _one_for_each_lane(values: list[Type], vector: Type) -> str | None:
    return None if values == _elements(vector) else f"needs one {lane(vector)} for each lane of {vector}"


def _read_element_types(parser: Parser, draft: Draft) -> None:
    draft.types["elements"] = _elements(draft.groups["source"][0].type)


_POSITION = {"static_position": MIXED_INTEGERS}

declare("vector.broadcast", "source:any -> result:any_vector", CAST, rule=_broadcast)
declare("vector.shape_cast", "source:any_vector -> result:any_vector", CAST, rule=_shape_cast)
declare("vector.bitcast", "source:any_vector -> result:any_vector", CAST, rule=_bitcast)
declare(
    "vector.extract",
    "source:any_vector dynamic_position*:index -> result:any",
    " $source$static_position/dynamic_position{} : @result from @source",
    _POSITION,
    lambda op: _position(op, op.operands[0].vector, op.result.type),
)
declare(
    "vector.insert",
    "valueToStore:any dest:any_vector dynamic_position*:index -> result:=dest",
    " $valueToStore, $dest $static_position/dynamic_position{} : @valueToStore into @dest",
    _POSITION,
    lambda op: _position(op, op.result.vector, op.operands[0].type),
)
declare(
    "vector.extract_strided_slice",
    "source:vector -> result:vector",
    CAST,
    dict.fromkeys(("offsets", "sizes", "strides"), INTEGER_LIST),
    _extract_strided_slice,
)
declare(
    "vector.insert_strided_slice",
    "valueToStore:vector dest:vector -> result:=dest",
    " $valueToStore, $dest{} : @valueToStore into @dest",
    dict.fromkeys(("offsets", "strides"), INTEGER_LIST),
    _insert_strided_slice,
)
declare(
    "vector.scalable.extract",
    "source:scalable_line -> result:line",
    " $source[$pos]{} : @result from @source",
    {"pos": INT64},
    lambda op: _scalable_part(op, op.operands[0].vector, op.result.vector),
)
declare(
    "vector.scalable.insert",
    "valueToStore:line dest:scalable_line -> result:=dest",
    " $valueToStore, $dest[$pos]{} : @valueToStore into @dest",
    {"pos": INT64},
    lambda op: _scalable_part(op, op.result.vector, op.operands[0].vector),
)
declare(
    "vector.transpose",
    "vector:any_vector -> result:any_vector",
    " $vector, $permutation{} : @vector to @result",
    {"permutation": INTEGERS},
    _transpose,
)
declare(
    "vector.shuffle",
    "v1:fixed v2:fixed -> vector:vector",
    (" $v1, $v2 $mask{} : @v1, @v2", silent(_read_shuffled_type)),
    {"mask": INTEGERS},
    _shuffle,
)
declare(
    "vector.interleave", "lhs:any_vector rhs:=lhs -> result:=doubled(lhs)", " $lhs, $rhs{} : @lhs -> @result"
)
declare(
    "vector.deinterleave", "source:vector -> res1:=halved(source) res2:=res1", " $source{} : @source -> @res1"
)
declare(
    "vector.from_elements",
    "elements*:any -> dest:fixed",
    " $elements{} : @dest",
    rule=lambda op: _one_for_each_lane(types_of(op.operands), op.result.type),
)
declare(
    "vector.to_elements",
    "source:fixed -> elements*:any",
    (" $source{} : @source", silent(_read_element_types)),
    rule=lambda op: _one_for_each_lane(types_of(op.results), op.operands[0].type),
)
