"""LLVM IR that calls functions of any signature, so that LLVM and not we apply the calling convention.

A thunk takes an array of pointers: one to each argument in its LLVM form, then one to each result.
A vector is held in memory as numpy holds it, with a byte for each i1.
"""

import math
from collections.abc import Collection, Mapping

from tilesat.ir.types import I1, FunctionType, MemRefType, ScalarType, Type, VectorType, element_of
from tilesat.toolchain.tools import ToolError

THUNK_PREFIX = "tilesat_thunk_"
_ATTRIBUTES = 'noinline nounwind "target-features"="+sve,+sme,+bf16"'
_STREAMING = ' "aarch64_pstate_sm_enabled"'
_FLOATS = {"f16": "half", "bf16": "bfloat", "f32": "float", "f64": "double"}


def _row(type_: Type, stored: bool = False) -> str:
    """A scalar's LLVM type, or that of a vector's last dimension."""
    element = element_of(type_)
    name = "i8" if stored and element == I1 else _FLOATS.get(element.name, f"i{element.bits}")
    if not isinstance(type_, VectorType):
        return name
    size, scalable = type_.dims[-1] if type_.dims else (1, False)
    return f"<{'vscale x ' * scalable}{size} x {name}>"


def _leading(type_: Type) -> list[int]:
    return [dim.size for dim in type_.dims[:-1]] if isinstance(type_, VectorType) else []


def _whole(type_: Type) -> str:
    text = _row(type_)
    for size in reversed(_leading(type_)):
        text = f"[{size} x {text}]"
    return text


def _position(type_: Type, row: int) -> str:
    sizes = _leading(type_)
    return ", ".join(str(row // math.prod(sizes[axis + 1 :]) % size) for axis, size in enumerate(sizes))


def can_call(signature: FunctionType) -> bool:
    """Arguments may be ranked memrefs, vectors or scalars, and results vectors or scalars."""

    def in_registers(type_: Type) -> bool:
        if isinstance(type_, VectorType):
            return not any(dim.scalable for dim in type_.dims[:-1])
        return isinstance(type_, ScalarType)

    memrefs = (type_ for type_ in signature.inputs if not in_registers(type_))
    ranked = all(isinstance(type_, MemRefType) and type_.shape is not None for type_ in memrefs)
    return ranked and all(map(in_registers, signature.results))


class _Thunk:
    def __init__(self) -> None:
        self.lines: list[str] = []

    def value(self, instruction: str) -> str:
        self.lines.append(f"%v{len(self.lines)} = {instruction}")
        return f"%v{len(self.lines) - 1}"

    def slot(self, number: int) -> str:
        return self.value(f"load ptr, ptr {self.value(f'getelementptr ptr, ptr %slots, i64 {number}')}")

    def row_address(self, type_: Type, slot: str, row: int) -> str:
        if not row:
            return slot
        assert isinstance(type_, VectorType)
        size, scalable = type_.dims[-1]
        step = str(row * size * max(1, type_.element.bits // 8))
        if scalable:
            step = self.value(f"mul i64 {step}, {self.value('call i64 @llvm.vscale.i64()')}")
        return self.value(f"getelementptr i8, ptr {slot}, i64 {step}")

    def argument(self, type_: Type, slot: str) -> list[str]:
        if isinstance(type_, MemRefType):
            words = range(3 + 2 * len(type_.shape or ()))
            addresses = [self.value(f"getelementptr i64, ptr {slot}, i64 {word}") for word in words]
            return [f"i64 {self.value(f'load i64, ptr {address}')}" for address in addresses]
        whole = "poison"
        for row in range(math.prod(_leading(type_))):
            part = self.value(f"load {_row(type_, True)}, ptr {self.row_address(type_, slot, row)}, align 1")
            if element_of(type_) == I1:
                part = self.value(f"trunc {_row(type_, True)} {part} to {_row(type_)}")
            if _leading(type_):
                inserted = f"{_row(type_)} {part}, {_position(type_, row)}"
                part = self.value(f"insertvalue {_whole(type_)} {whole}, {inserted}")
            whole = part
        return [f"{_whole(type_)} {whole}"]

    def result(self, type_: Type, whole: str, slot: str) -> None:
        for row in range(math.prod(_leading(type_))):
            part = whole
            if _leading(type_):
                part = self.value(f"extractvalue {_whole(type_)} {whole}, {_position(type_, row)}")
            if element_of(type_) == I1:
                part = self.value(f"zext {_row(type_)} {part} to {_row(type_, True)}")
            address = self.row_address(type_, slot, row)
            self.lines.append(f"store {_row(type_, True)} {part}, ptr {address}, align 1")


def _thunk(number: int, name: str, signature: FunctionType, streaming: bool) -> str:
    if not can_call(signature):
        raise ToolError(f"cannot call @{name} of type {signature} from outside")
    symbol = '@"' + "".join(f"\\{byte:02X}" for byte in name.encode()) + '"'
    thunk, results = _Thunk(), [_whole(type_) for type_ in signature.results]
    arguments = [x for n, type_ in enumerate(signature.inputs) for x in thunk.argument(type_, thunk.slot(n))]
    returned = "void" if not results else results[0] if len(results) == 1 else f"{{{', '.join(results)}}}"
    call = f"notail call {returned} {symbol}({', '.join(arguments)})"
    thunk.lines.append("%all = " * bool(results) + call)
    for n, type_ in enumerate(signature.results):
        whole = "%all" if len(results) == 1 else thunk.value(f"extractvalue {returned} %all, {n}")
        thunk.result(type_, whole, thunk.slot(len(signature.inputs) + n))
    outer, inner = f"@{THUNK_PREFIX}{number}", f"@{THUNK_PREFIX}{number}_streaming"
    header = (
        f"define void {inner if streaming else outer}(ptr %slots) {_ATTRIBUTES}{_STREAMING * streaming} {{"
    )
    parameters = ", ".join(argument.rpartition(" ")[0] for argument in arguments)
    lines = [
        f"declare {returned} {symbol}({parameters}){_STREAMING * streaming}",
        header,
        *thunk.lines,
        "ret void }",
    ]
    if streaming:
        # LLVM traps where a function that changes mode holds scalable values, if the two lengths differ.
        lines += [
            f"define void {outer}(ptr %slots) {_ATTRIBUTES} {{",
            f"call void {inner}(ptr %slots) ret void }}",
        ]
    return "\n".join(lines)


def thunk_module(signatures: Mapping[str, FunctionType], streaming: Collection[str]) -> str:
    """A thunk for each function, and the table through which the driver finds them."""
    table = ", ".join(f"ptr @{THUNK_PREFIX}{number}" for number in range(len(signatures)))
    thunks = [_thunk(n, name, signatures[name], name in streaming) for n, name in enumerate(signatures)]
    return "\n".join([f"@tilesat_thunks = constant [{len(signatures)} x ptr] [{table}]", *thunks, ""])
