"""Memrefs as descriptors: allocated and aligned pointers, an offset, sizes and strides."""

from collections.abc import Sequence
from math import prod

from tilesat.emit.llvm.syntax import quoted, spell, symbol
from tilesat.emit.llvm.writer import Translator, Writer
from tilesat.emit.llvm.za import call_library
from tilesat.ir.attributes import Constant
from tilesat.ir.core import Op, Value
from tilesat.ir.types import MemRefType, ScalarType, Sizes

_MALLOC_ALIGNMENT = 16


def _mixed(w: Writer, static: Sizes, dynamic: Sequence[Value]) -> list[str]:
    remaining = iter(dynamic)
    return [w.name(next(remaining)) if entry is None else str(entry) for entry in static]


def _times(w: Writer, left: str, right: str) -> str:
    return (
        str(int(left) * int(right))
        if left.isdigit() and right.isdigit()
        else w.let(f"mul i64 {left}, {right}")
    )


def _row_major(w: Writer, sizes: Sequence[str]) -> tuple[str, list[str]]:
    """The number of elements, and the strides."""
    products = ["1"]
    for size in reversed(sizes):
        products.append(_times(w, products[-1], size))
    return products[-1], products[-2::-1]


def _bytes(w: Writer, type_: MemRefType, elements: str) -> str:
    return w.let(
        f"ptrtoint ptr {w.let(f'getelementptr {spell(type_.element)}, ptr null, i64 {elements}')} to i64"
    )


def _new_buffer(w: Writer, op: Op) -> tuple[str, list[str]]:
    """How many elements an allocation needs, and its descriptor from the offset on."""
    type_ = op.result.memref
    sizes = _mixed(w, type_.shape or (), op.many("dynamicSizes"))
    if type_.layout is None:
        elements, strides = _row_major(w, sizes)
        return elements, ["0", *sizes, *strides]
    offset, *strides = _mixed(w, (type_.layout.offset, *type_.strides), op.many("symbolOperands"))
    elements = w.let(f"add i64 {offset}, 1")
    for size, stride in zip(sizes, strides, strict=True):
        elements = w.let(f"add i64 {elements}, {_times(w, size, stride)}")
    return elements, [offset, *sizes, *strides]


def _alloc(w: Writer, op: Op) -> None:
    elements, layout = _new_buffer(w, op)
    size, alignment = _bytes(w, op.result.memref, elements), op.attrs.get("alignment", 1)
    if alignment > _MALLOC_ALIGNMENT:
        size = w.let(f"add i64 {size}, {alignment}")
    aligned = allocated = call_library(w, "ptr", "malloc", f"i64 {size}")
    if alignment > _MALLOC_ALIGNMENT:
        past = w.let(f"getelementptr i8, ptr {allocated}, i64 {alignment - 1}")
        aligned = w.intrinsic("ptr", "ptrmask", f"ptr {past}", f"i64 {-alignment}")
    w.bind(op.results, [allocated, aligned, *layout])


def _alloca(w: Writer, op: Op) -> None:
    elements, layout = _new_buffer(w, op)
    element, alignment = op.result.memref.element, max(op.attrs.get("alignment", 1), 16)
    if elements.isdigit() and isinstance(element, ScalarType) and op in w.function.body.ops:
        pointer = w.allocate(f"{spell(element)}, i64 {elements}, align {alignment}")
    else:
        pointer = w.let(f"alloca i8, i64 {_bytes(w, op.result.memref, elements)}, align {alignment}")
    w.bind(op.results, [pointer, pointer, *layout])


def _field(w: Writer, memref: Value, index: int) -> str:
    """The allocated or the aligned pointer, of an unranked memref too."""
    parts = w.parts(memref)
    if memref.memref.shape is not None:
        return parts[index]
    return w.let(f"load ptr, ptr {w.let(f'getelementptr ptr, ptr {parts[1]}, i64 {index}')}")


def _dealloc(w: Writer, op: Op) -> None:
    call_library(w, "void", "free", f"ptr {_field(w, op.operands[0], 0)}")


def _get_global(w: Writer, op: Op) -> None:
    pointer, sizes = symbol(op.attrs["name"]), _mixed(w, op.result.memref.shape or (), [])
    w.bind(op.results, [pointer, pointer, "0", *sizes, *_row_major(w, sizes)[1]])


def global_definition(op: Op) -> str:
    type_, initial = op.attrs["type"], op.attrs.get("initial_value")
    count, element = prod(type_.shape), type_.element
    content = f"[{count} x {spell(element)}]" + ("" if initial is None else " zeroinitializer")
    if isinstance(initial, Constant) and any(initial.bits):
        data = b"".join(bits.to_bytes(element.bytes, "little") for bits in initial.bits)
        data *= count // len(initial.bits)
        content = f"[{len(data)} x i8] c{quoted(data)}"
    linkage = (
        "external " if initial is None else "internal " if op.attrs.get("sym_visibility") == "private" else ""
    )
    kind = "constant" if op.attrs.get("constant") else "global"
    alignment = max(op.attrs.get("alignment", 1), 1 if initial is None else 16)
    return f"{symbol(op.attrs['sym_name'])} = {linkage}{kind} {content}, align {alignment}"


def _element(w: Writer, memref: Value, indices: Sequence[Value]) -> str:
    _, pointer, offset, *extents = w.parts(memref)
    for index, stride in zip(indices, extents[len(extents) // 2 :], strict=False):
        offset = w.let(f"add i64 {offset}, {_times(w, w.name(index), stride)}")
    return w.let(f"getelementptr {spell(memref.memref.element)}, ptr {pointer}, i64 {offset}")


def _load(w: Writer, op: Op) -> None:
    loaded = w.let(
        f"load {spell(op.result.type)}, ptr {_element(w, op.operands[0], op.operands[1:])}, align 1"
    )
    w.bind(op.results, w.unpack(op.result.type, loaded))


def _store(w: Writer, op: Op) -> None:
    w.do(f"store {w.typed(op.operands[0])}, ptr {_element(w, op.operands[1], op.operands[2:])}, align 1")


def _copy(w: Writer, op: Op) -> None:
    source, target = op.operands
    elements, _ = _row_major(w, w.parts(source)[3 : 3 + len(source.memref.strides)])
    pointers = [f"ptr {_element(w, memref, [])}" for memref in (target, source)]
    call_library(w, "ptr", "memmove", *pointers, f"i64 {_bytes(w, source.memref, elements)}")


def _cast(w: Writer, op: Op) -> None:
    source, type_ = op.operands[0], op.result.memref
    parts = w.parts(source)
    if source.memref.shape is None and type_.shape is not None:
        parts = w.unpack(type_, w.let(f"load {spell(type_)}, ptr {parts[1]}"))
    elif source.memref.shape is not None and type_.shape is None:
        descriptor = w.let(f"alloca {spell(source.type)}")
        w.do(f"store {w.typed(source)}, ptr {descriptor}")
        parts = [str(len(source.memref.shape)), descriptor]
    w.bind(op.results, parts)


def _reinterpret_cast(w: Writer, op: Op) -> None:
    layout = [
        x
        for name in ("offsets", "sizes", "strides")
        for x in _mixed(w, op.attrs[f"static_{name}"], op.many(name))
    ]
    w.bind(op.results, [_field(w, op.operands[0], 0), _field(w, op.operands[0], 1), *layout])


def _view(w: Writer, op: Op) -> None:
    allocated, aligned, *_ = w.parts(op.operands[0])
    start = w.let(f"getelementptr i8, ptr {aligned}, {w.typed(op.operands[1])}")
    sizes = _mixed(w, op.result.memref.shape or (), op.many("sizes"))
    w.bind(op.results, [allocated, start, "0", *sizes, *_row_major(w, sizes)[1]])


def _prefetch(w: Writer, op: Op) -> None:
    hints = [f"i32 {int(op.attrs[name])}" for name in ("isWrite", "localityHint", "isDataCache")]
    w.intrinsic("void", "prefetch", f"ptr {_element(w, op.operands[0], op.operands[1:])}", *hints)


def _alloca_scope(w: Writer, op: Op) -> None:
    top = w.intrinsic("ptr", "stacksave")
    w.translate(op.body.ops[:-1])
    w.bind(op.results, w.parts(*op.body.ops[-1].operands))
    w.intrinsic("void", "stackrestore", f"ptr {top}")


def _metadata(w: Writer, op: Op) -> None:
    allocated, aligned, *layout = w.parts(op.operands[0])
    w.bind(op.results, [allocated, aligned, "0", *layout])


def _dim(w: Writer, op: Op) -> str:
    memref, axis = op.operands[0], w.name(op.operands[1])
    parts = w.parts(memref)
    if memref.memref.shape is None:
        sizes = w.let(f"getelementptr i64, ptr {parts[1]}, i64 3")
        return w.let(f"load i64, ptr {w.let(f'getelementptr i64, ptr {sizes}, i64 {axis}')}")
    size = "poison"
    for position in range(len(memref.memref.shape)):
        size = w.let(
            f"select i1 {w.let(f'icmp eq i64 {axis}, {position}')}, i64 {parts[3 + position]}, i64 {size}"
        )
    return size


def _rank(w: Writer, op: Op) -> str:
    shape = op.operands[0].memref.shape
    return w.parts(op.operands[0])[0] if shape is None else str(len(shape))


MEMREFS: dict[str, Translator] = {
    "memref.alloc": _alloc,
    "memref.alloca": _alloca,
    "memref.dealloc": _dealloc,
    "memref.get_global": _get_global,
    "memref.load": _load,
    "memref.store": _store,
    "memref.copy": _copy,
    "memref.cast": _cast,
    "memref.reinterpret_cast": _reinterpret_cast,
    "memref.extract_strided_metadata": _metadata,
    "memref.extract_aligned_pointer_as_index": lambda w, op: w.let(
        f"ptrtoint ptr {_field(w, op.operands[0], 1)} to i64"
    ),
    "memref.memory_space_cast": _cast,
    "memref.view": _view,
    "memref.prefetch": _prefetch,
    "memref.alloca_scope": _alloca_scope,
    "memref.dim": _dim,
    "memref.rank": _rank,
}
