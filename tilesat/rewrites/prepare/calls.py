"""Vectors that no calling convention carries, such as tiles, pass between functions by reference."""

from tilesat.ir.core import Op, Value, functions
from tilesat.ir.types import FunctionType, Type, VectorType
from tilesat.rewrites.prepare.slots import Slots, get, put, slot_type
from tilesat.rewrites.shaping.code import Code
from tilesat.rewrites.shaping.editing import rewrite

SUFFIX = ".by_reference"


def _needs_reference(type_: Type) -> bool:
    return isinstance(type_, VectorType) and any(dim.scalable for dim in type_.dims[:-1])


def _split(values: list[Value]) -> tuple[list[Value], list[Value]]:
    return [x for x in values if not _needs_reference(x.type)], [
        x for x in values if _needs_reference(x.type)
    ]


def _convert_callee(function: Op) -> None:
    """Such arguments become slots, and slots for such results follow the other arguments."""
    entry, code, copies = function.body, Code(location=function.location), {}
    for position, argument in enumerate(entry.args):
        if _needs_reference(argument.type):
            entry.args[position] = Value(slot_type(argument.vector))
            copies[argument] = get(code, entry.args[position], argument.vector)
    results = function.attrs["function_type"].results
    outputs = [Value(slot_type(type_)) for type_ in results if _needs_reference(type_)]
    entry.args += outputs
    entry.ops[:0] = code.block.ops

    def give_back(op: Op, code: Code) -> list[Value] | None:
        if op.name != "func.return":
            return None
        plain, referenced = _split(op.operands)
        for value, slot in zip(referenced, outputs, strict=True):
            put(code, value, slot)
        return code.op("func.return", [plain]).results

    rewrite(function, give_back)
    function.substitute(copies)
    type_ = FunctionType(
        tuple(x.type for x in entry.args), tuple(t for t in results if not _needs_reference(t))
    )
    kept = {name: value for name, value in function.attrs.items() if name not in ("arg_attrs", "res_attrs")}
    function.attrs = kept | dict(
        function_type=type_, sym_name=kept["sym_name"] + SUFFIX, sym_visibility="private"
    )


def _convert_calls(function: Op, callees: set[str]) -> None:
    slots = Slots(function)

    def call(op: Op, code: Code) -> list[Value] | None:
        if op.name != "func.call" or op.attrs["callee"] not in callees:
            return None
        plain, referenced = _split(op.results)
        arguments = [slots.holding(code, x) if _needs_reference(x.type) else x for x in op.operands]
        outputs = {result: slots.new(result.vector) for result in referenced}
        groups, types = [[*arguments, *outputs.values()]], [result.type for result in plain]
        returned = iter(code.op("func.call", groups, types, callee=op.attrs["callee"] + SUFFIX).results)
        return [get(code, outputs[x], x.vector) if x in outputs else next(returned) for x in op.results]

    rewrite(function, call)
    slots.finish()


def pass_by_reference(module: Op) -> None:
    ops, bodies = list(module.walk()), functions(module)
    called, callees = {op.attrs["callee"] for op in ops if op.name == "func.call"}, set()
    for function in (op for op in ops if op.name == "func.func"):
        type_, name = function.attrs["function_type"], function.attrs["sym_name"]
        for odd in filter(_needs_reference, (*type_.inputs, *type_.results)):
            if name not in called or function not in bodies:
                raise function.error(f"@{name} passes {odd}, which has no calling convention; pass a memref")
            callees.add(name)
    for function in bodies if callees else ():
        _convert_calls(function, callees)
        if function.attrs["sym_name"] in callees:
            _convert_callee(function)
