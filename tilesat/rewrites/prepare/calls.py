"""Vectors that no calling convention carries, such as tiles, pass between functions by reference."""

from collections.abc import Sequence
from math import inf, prod

from tilesat.ir.code import Code
from tilesat.ir.core import Op, Value, functions
from tilesat.ir.editing import rewrite
from tilesat.ir.types import I1, FunctionType, Type, VectorType
from tilesat.rewrites.algebra.windows import full_lanes
from tilesat.rewrites.prepare.slots import Slots, get, put, slot_type

SUFFIX = ".by_reference"


def _registers(type_: VectorType) -> int:
    *rows, (size, _) = type_.dims
    return prod(row.size for row in rows) * size // min(size & -size, full_lanes(type_.element))


def _referenced(inputs: Sequence[Type], results: Sequence[Type]) -> list[Type]:
    """LLVM passes only scalable data beyond the registers: no such predicate, and no such result."""
    found: list[Type] = []
    for types, predicates, most in (
        (inputs, False, inf),
        (inputs, True, 4),
        (results, False, 8),
        (results, True, 4),
    ):
        vectors = [
            t for t in types if isinstance(t, VectorType) and t.scalable and (t.element == I1) == predicates
        ]
        rows = [t for t in vectors if not any(dim.scalable for dim in t.dims[:-1])]
        found += vectors if sum(map(_registers, rows)) > most else [t for t in vectors if t not in rows]
    return found


def _split(values: list[Value], referenced: list[Type]) -> tuple[list[Value], list[Value]]:
    return [x for x in values if x.type not in referenced], [x for x in values if x.type in referenced]


def _convert_callee(function: Op) -> None:
    """Such arguments become slots, and slots for such results follow the other arguments."""
    entry, code, copies = function.body, Code(location=function.location), {}
    results = function.attrs["function_type"].results
    types = _referenced(function.attrs["function_type"].inputs, results)
    for position, argument in enumerate(entry.args):
        if argument.type in types:
            entry.args[position] = Value(slot_type(argument.vector))
            copies[argument] = get(code, entry.args[position], argument.vector)
    outputs = [Value(slot_type(type_)) for type_ in results if type_ in types]
    entry.args += outputs
    entry.ops[:0] = code.block.ops

    def give_back(op: Op, code: Code) -> list[Value] | None:
        if op.name != "func.return":
            return None
        plain, referenced = _split(op.operands, types)
        for value, slot in zip(referenced, outputs, strict=True):
            put(code, value, slot)
        return code.op("func.return", [plain]).results

    rewrite(function, give_back)
    function.substitute(copies)
    type_ = FunctionType(tuple(x.type for x in entry.args), tuple(t for t in results if t not in types))
    kept = {name: value for name, value in function.attrs.items() if name not in ("arg_attrs", "res_attrs")}
    function.attrs = kept | dict(
        function_type=type_, sym_name=kept["sym_name"] + SUFFIX, sym_visibility="private"
    )


def _convert_calls(function: Op, callees: set[str]) -> None:
    slots = Slots(function)

    def call(op: Op, code: Code) -> list[Value] | None:
        if op.name != "func.call" or op.attrs["callee"] not in callees:
            return None
        passed = _referenced([x.type for x in op.operands], [x.type for x in op.results])
        plain, referenced = _split(op.results, passed)
        arguments = [slots.holding(code, x) if x.type in passed else x for x in op.operands]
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
        for odd in _referenced(type_.inputs, type_.results):
            if name not in called or function not in bodies:
                raise function.error(
                    f"@{name} passes {odd}, which has no calling convention here; pass a memref"
                )
            callees.add(name)
    for function in bodies if callees else ():
        _convert_calls(function, callees)
        if function.attrs["sym_name"] in callees:
            _convert_callee(function)
