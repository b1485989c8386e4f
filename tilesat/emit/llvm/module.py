"""A module as LLVM IR: its globals, its functions and their C interfaces."""

from collections.abc import Iterator

from tilesat.emit.llvm.calls import CALLS, call, packed_type, parameters, result_type
from tilesat.emit.llvm.control import CONTROL, write_blocks
from tilesat.emit.llvm.intrinsics import INTRINSICS
from tilesat.emit.llvm.memrefs import MEMREFS, global_definition
from tilesat.emit.llvm.printing import PRINTING
from tilesat.emit.llvm.reductions import REDUCTIONS
from tilesat.emit.llvm.shuffles import SHUFFLES
from tilesat.emit.llvm.syntax import parts_of, spell, symbol
from tilesat.emit.llvm.vectors import VECTORS
from tilesat.emit.llvm.writer import Symbols, Writer
from tilesat.emit.llvm.za import release_za, take_za
from tilesat.emit.modes import shares_za, touches_za
from tilesat.ir.core import Op, has_body, members
from tilesat.ir.errors import TilesatError
from tilesat.ir.types import MemRefType
from tilesat.targets import Target

_TRANSLATORS = {**VECTORS, **SHUFFLES, **REDUCTIONS, **MEMREFS, **CONTROL, **CALLS, **INTRINSICS, **PRINTING}
_TUNING = (
    "disable-fast-inc-vl",  # INCB changes its operand, so it would need a copy where ADDVL does not.
    "slow-paired-128",  # In LLVM's model of Neoverse V2, an LDP takes three slots and two LDRs take two.
)
_INTERFACE_MODES = {"arm_streaming": "enabled", "arm_streaming_compatible": "compatible"}
_BODY_MODES = {**_INTERFACE_MODES, "arm_locally_streaming": "body"}


def _attributes(w: Writer, modes: dict[str, str]) -> str:
    """With no unwind tables, a change of mode need not record the vector length, which takes a CNTD."""
    function, target, triple = w.function, w.target, w.symbols.triple
    attributes = [
        "nounwind",
        *(f'"aarch64_pstate_sm_{mode}"' for name, mode in modes.items() if name in function.attrs),
    ]
    if target.scalable:
        attributes.append("vscale_range(1,16)")
    if target.has("sme"):
        # LLVM is not told about ZA, so it must not move code between functions.
        attributes.append("noinline")
    if any(op.name == "memref.alloca" for op in function.walk()):
        guard = 65536 if triple.endswith("-gnu") else 16384 if "apple" in triple else 4096  # below a stack
        attributes.append(f'"probe-stack"="inline-asm" "stack-probe-size"="{guard}"')
    features = ",".join(f"+{feature}" for feature in [*sorted(target.features), *_TUNING])
    return " ".join([*attributes, f'"target-features"="{features}"'])


def _write_body(w: Writer) -> None:
    """A function with ZA of its own holds it only from its first use to its last."""
    function, ops = w.function, w.function.body.ops
    w.za_on = shares_za(function)
    if "arm_new_za" not in function.attrs or len(function.regions[0]) > 1:
        if "arm_new_za" in function.attrs:
            take_za(w)
        write_blocks(w, function.regions[0])
        return
    sharing = {name for name, callee in w.symbols.functions.items() if shares_za(callee)}
    uses = [i for i, op in enumerate(ops) if any(touches_za(inner, sharing) for inner in op.walk())]
    first, end = (uses[0], uses[-1] + 1) if uses else (0, 0)
    w.translate(ops[:first])
    if uses:
        take_za(w)
        w.translate(ops[first:end])
        release_za(w)
        w.za_on = False
    w.translate(ops[end:])


def _define(w: Writer, head: str, modes: dict[str, str]) -> str:
    return f"define {head} {_attributes(w, modes)} {{\n{w.text()}\n}}\n"


def _function(function: Op, symbols: Symbols, target: Target) -> Iterator[str]:
    name, signature = function.attrs["sym_name"], function.attrs["function_type"]
    w = Writer(function, symbols, target, _TRANSLATORS)
    names = [w.fresh() for type_ in signature.inputs for _ in parts_of(type_)]
    head = f"{result_type(signature.results)} {symbol(name)}({parameters(signature.inputs, names)})"
    wrapped = "llvm.emit_c_interface" in function.attrs
    if has_body(function):
        w.bind(function.body.args, names)
        _write_body(w)
        yield _define(
            w, "internal " * (function.attrs.get("sym_visibility") == "private") + head, _BODY_MODES
        )
        if wrapped:
            yield _export_to_c(Writer(function, symbols, target, _TRANSLATORS))
    elif wrapped:
        yield _import_from_c(w, names)
        yield _define(w, f"internal {head}", _INTERFACE_MODES)
    else:
        yield f"declare {head} {_attributes(w, _INTERFACE_MODES)}\n"


def _c_signature(function: Op) -> tuple[str, list[str], bool]:
    """C gets each descriptor by pointer, and a struct result through a first pointer."""
    inputs, results = function.attrs["function_type"].inputs, function.attrs["function_type"].results
    indirect = len(results) > 1 or any(isinstance(type_, MemRefType) for type_ in results)
    types = ["ptr"] * indirect + [
        "ptr" if isinstance(type_, MemRefType) else spell(type_) for type_ in inputs
    ]
    return "void" if indirect else result_type(results), types, indirect


def _export_to_c(w: Writer) -> str:
    name, signature = w.function.attrs["sym_name"], w.function.attrs["function_type"]
    returned, types, indirect = _c_signature(w.function)
    names, parts = [w.fresh() for _ in types], []
    for type_, given in zip(signature.inputs, names[indirect:], strict=True):
        parts += w.unpack(
            type_, w.let(f"load {spell(type_)}, ptr {given}") if isinstance(type_, MemRefType) else given
        )
    result = call(w, result_type(signature.results), name, parameters(signature.inputs, parts))
    if indirect:
        w.do(f"store {packed_type(signature.results)} {result}, ptr {names[0]}")
    w.do("ret void" if indirect else f"ret {packed_type(signature.results)} {result}")
    arguments = ", ".join(f"{type_} {given}" for type_, given in zip(types, names, strict=True))
    return _define(w, f"{returned} {symbol(f'_mlir_ciface_{name}')}({arguments})", _INTERFACE_MODES)


def _import_from_c(w: Writer, names: list[str]) -> str:
    """Writes the body that stands for a declaration, and returns the declaration of what it calls."""
    name, signature = f"_mlir_ciface_{w.function.attrs['sym_name']}", w.function.attrs["function_type"]
    returned, types, indirect = _c_signature(w.function)
    packed, parts = packed_type(signature.results), iter(names)
    arguments = [w.allocate(packed)] if indirect else []
    for type_ in signature.inputs:
        arguments.append(whole := w.pack(type_, [next(parts) for _ in parts_of(type_)]))
        if isinstance(type_, MemRefType):
            arguments[-1] = w.allocate(spell(type_))
            w.do(f"store {spell(type_)} {whole}, ptr {arguments[-1]}")
    result = call(
        w, returned, name, ", ".join(f"{type_} {x}" for type_, x in zip(types, arguments, strict=True))
    )
    w.do(f"ret {packed} {w.let(f'load {packed}, ptr {arguments[0]}') if indirect else result}")
    attributes = _attributes(w, _INTERFACE_MODES)
    return f"declare {returned} {symbol(name)}({', '.join(types)}) {attributes}"


def to_llvm(module: Op, target: Target, triple: str) -> str:
    """LLVM IR for an intrinsic-level module. Nested modules share one namespace."""
    named: dict[str, Op] = {}
    for op in members(module):
        if op.name not in ("func.func", "memref.global"):
            raise op.error("has no translation to LLVM")
        if named.setdefault(op.attrs["sym_name"], op) is not op:
            raise op.error(f"repeats the name @{op.attrs['sym_name']}, which an object can hold only once")
    symbols = Symbols({name: op for name, op in named.items() if op.name == "func.func"}, triple)
    pieces = [f'target triple = "{triple}"\n']
    for op in named.values():
        try:
            pieces += _function(op, symbols, target) if op.name == "func.func" else [global_definition(op)]
        except TilesatError as error:
            raise (error if error.location else op.error(f"cannot be emitted: {error.message}")) from None
    return "\n".join([*pieces, *symbols.definitions(), ""])
