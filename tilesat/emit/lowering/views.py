"""Reduces every view of a memref to a buffer, an offset, sizes and strides."""

from collections.abc import Sequence
from typing import NamedTuple

from tilesat.emit.lowering.building import add, compare, index_cast, multiply
from tilesat.ir.builder import Builder, constant_integer
from tilesat.ir.core import Block, Op, Value
from tilesat.ir.dialects.memref_views import kept_dims
from tilesat.ir.types import I64, INDEX, POINTER, MemRefType, Sizes


class Layout(NamedTuple):
    """`buffer` is a memref of rank 0 and `pointer` its address. The rest counts elements."""

    buffer: Value
    pointer: Value
    offset: Value
    sizes: Sequence[Value]
    strides: Sequence[Value]

    @property
    def parts(self) -> tuple[Sequence[Value], ...]:
        """As `memref.reinterpret_cast` groups them."""
        return [self.offset], self.sizes, self.strides


Layouts = dict[Value, Layout]


def resolve_views(function: Op) -> Layouts:
    """Gives each ranked memref a layout, and turns each view into one `memref.reinterpret_cast`."""
    layouts: Layouts = {}
    replaced: dict[Value, Value] = {}

    def describe(builder: Builder, values: Sequence[Value]) -> None:
        for value in values:
            if isinstance(value.type, MemRefType) and value.type.shape is not None:
                layouts[value] = _refined(builder, _read_descriptor(builder, value), value.type)

    def visit(block: Block, builder: Builder) -> None:
        ops, block.ops = block.ops, []
        describe(builder, block.args)
        for op in ops:
            op.operands = [replaced.get(value, value) for value in op.operands]
            builder.location = op.location
            source = layouts.get(op.operands[0]) if op.operands else None
            if source and op.name in _VIEWS and op.result.memref.shape is not None:
                layout = _refined(builder, _VIEWS[op.name](builder, op, source), op.result.memref)
                replaced[op.result] = _view(builder, layout, op.result.memref)
                layouts[replaced[op.result]] = layout
            elif source and op.name == "memref.extract_strided_metadata":
                parts = [source.buffer, source.offset, *source.sizes, *source.strides]
                replaced.update(zip(op.results, parts, strict=True))
                layouts[source.buffer] = source._replace(offset=builder.constant(0), sizes=(), strides=())
            elif source and op.name == "memref.dim" and (axis := _axis(op, source)) is not None:
                replaced[op.result] = source.sizes[axis]
            else:
                block.ops.append(op)
                for inner in op.blocks() if op.regions else ():
                    visit(inner, builder.inside(inner))
                describe(builder, op.results)

    for block in function.blocks():
        visit(block, Builder(block, function.location))
    return layouts


def _axis(dim: Op, source: Layout) -> int | None:
    axis = constant_integer(dim.operands[1])
    return axis if axis is not None and 0 <= axis < len(source.sizes) else None


def _read_descriptor(builder: Builder, memref: Value) -> Layout:
    type_, rank = memref.memref, len(memref.memref.strides)
    buffer, offset, *rest = builder.metadata(memref)
    address = builder.value("memref.extract_aligned_pointer_as_index", [memref], INDEX)
    pointer = builder.value("llvm.inttoptr", [index_cast(builder, address, I64)], POINTER)
    sizes, strides = rest[:rank], rest[rank:]
    if memref.op and memref.op.name in ("memref.alloc", "memref.alloca") and type_.layout is None:
        sizes = _mixed(builder, type_.shape or (), memref.op.many("dynamicSizes"))
        strides = _row_major(builder, sizes, builder.constant(1))
    return Layout(buffer, pointer, offset, sizes, strides)


def _row_major(builder: Builder, sizes: Sequence[Value], innermost: Value) -> list[Value]:
    strides = [innermost] if sizes else []
    for size in reversed(sizes[1:]):
        strides.append(multiply(builder, strides[-1], size))
    return strides[::-1]


def _mixed(builder: Builder, static: Sizes, dynamic: Sequence[Value]) -> list[Value]:
    remaining = iter(dynamic)
    return [next(remaining) if entry is None else builder.constant(entry) for entry in static]


def _static_parts(type_: MemRefType) -> tuple[Sizes, Sizes, Sizes]:
    return (type_.layout.offset if type_.layout else 0,), type_.shape or (), type_.strides


def _refined(builder: Builder, layout: Layout, type_: MemRefType) -> Layout:
    """What the type states becomes a constant."""
    (offset,), sizes, strides = (
        [value if n is None else builder.constant(n) for n, value in zip(static, values, strict=True)]
        for static, values in zip(_static_parts(type_), layout.parts, strict=True)
    )
    return Layout(layout.buffer, layout.pointer, offset, sizes, strides)


def _view(builder: Builder, layout: Layout, type_: MemRefType) -> Value:
    statics = _static_parts(type_)
    dynamic = [
        [value for n, value in zip(static, values, strict=True) if n is None]
        for static, values in zip(statics, layout.parts, strict=True)
    ]
    attrs = dict(zip(("static_offsets", "static_sizes", "static_strides"), statics, strict=True))
    return builder.value("memref.reinterpret_cast", [layout.buffer, *dynamic], type_, **attrs)


def _triple(builder: Builder, op: Op) -> list[list[Value]]:
    return [
        _mixed(builder, op.attrs[f"static_{name}"], op.many(name)) for name in ("offsets", "sizes", "strides")
    ]


def _reinterpret_cast(builder: Builder, op: Op, source: Layout) -> Layout:
    (offset,), sizes, strides = _triple(builder, op)
    return source._replace(offset=offset, sizes=sizes, strides=strides)


def _subview(builder: Builder, op: Op, source: Layout) -> Layout:
    starts, sizes, steps = _triple(builder, op)
    offset = source.offset
    for start, stride in zip(starts, source.strides, strict=True):
        offset = add(builder, offset, multiply(builder, start, stride))
    axes = kept_dims(op)
    strides = [multiply(builder, source.strides[axis], steps[axis]) for axis in axes]
    return source._replace(offset=offset, sizes=[sizes[axis] for axis in axes], strides=strides)


def _collapse_shape(builder: Builder, op: Op, source: Layout) -> Layout:
    one, sizes, strides = builder.constant(1), [], []
    for first, *others in op.attrs["reassociation"]:
        size, stride = source.sizes[first], source.strides[first]
        for axis in others:
            inner = source.sizes[axis]
            size = multiply(builder, size, inner)
            # The stride of an axis of size 1 is arbitrary, unless the source is row-major.
            if op.operands[0].memref.layout is None or constant_integer(inner) not in (None, 1):
                stride = source.strides[axis]
            elif constant_integer(inner) is None:
                stride = builder.arith(
                    "select", compare(builder, "eq", inner, one), stride, source.strides[axis]
                )
        sizes.append(size)
        strides.append(stride)
    return source._replace(sizes=sizes, strides=strides)


def _expand_shape(builder: Builder, op: Op, source: Layout) -> Layout:
    sizes = _mixed(builder, op.attrs["static_output_shape"], op.many("output_shape"))
    strides = [] if source.strides else [builder.constant(1)] * len(sizes)
    for group, stride in zip(op.attrs["reassociation"], source.strides, strict=True):
        strides += _row_major(builder, [sizes[axis] for axis in group], stride)
    return source._replace(sizes=sizes, strides=strides)


def _transpose(builder: Builder, op: Op, source: Layout) -> Layout:
    axes = op.attrs["permutation"].picks
    return source._replace(sizes=[source.sizes[i] for i in axes], strides=[source.strides[i] for i in axes])


_VIEWS = {
    "memref.cast": lambda builder, op, source: source,
    "memref.assume_alignment": lambda builder, op, source: source,
    "memref.reinterpret_cast": _reinterpret_cast,
    "memref.subview": _subview,
    "memref.collapse_shape": _collapse_shape,
    "memref.expand_shape": _expand_shape,
    "memref.transpose": _transpose,
}
