"""Small helpers that pass vectors are inlined, so that a sum keeps its layout and its tiles across them."""

from tilesat.ir.code import Code
from tilesat.ir.core import Op, Value
from tilesat.ir.editing import inline, rewrite
from tilesat.ir.types import VectorType

_MOST_OPS = 200
_MOST_DEPTH = 4
_PLAIN = frozenset({"sym_name", "function_type", "sym_visibility", "arg_attrs", "res_attrs"})
_MODES = frozenset({"arm_streaming", "arm_streaming_compatible"})


def _is_helper(function: Op) -> bool:
    """Other attributes, such as `no_inline` and those on ZA, ask for a real call."""
    if function.attrs.get("sym_visibility") != "private" or not function.attrs.keys() <= _PLAIN | _MODES:
        return False
    type_, names = function.attrs["function_type"], [op.name for op in function.walk()]
    return (
        any(isinstance(x, VectorType) for x in (*type_.inputs, *type_.results))
        and [len(region) for region in function.regions] == [1]
        and len(names) <= _MOST_OPS
        and {"func.call", "memref.alloca"}.isdisjoint(names)
    )


def _named(module: Op) -> set[str]:
    """The functions that are called, or whose address is taken."""
    references = {"func.call": "callee", "func.constant": "value"}
    return {op.attrs[references[op.name]] for op in module.walk() if op.name in references}


def _inline_into(caller: Op, helpers: dict[str, Op]) -> bool:
    streams = not {"arm_streaming", "arm_locally_streaming"}.isdisjoint(caller.attrs)

    def expand(op: Op, code: Code) -> list[Value] | None:
        helper = helpers.get(op.attrs["callee"]) if op.name == "func.call" else None
        if helper is None or ("arm_streaming" in helper.attrs and not streams):
            return None
        return inline(code, helper.body, op.operands)

    return rewrite(caller, expand)


def inline_helpers(module: Op) -> None:
    """Removes the helpers that nothing names any more."""
    for inner in module.body.ops:
        if inner.name == "builtin.module":
            inline_helpers(inner)
    functions, named = [op for op in module.body.ops if op.name == "func.func"], _named(module)
    for _ in range(_MOST_DEPTH if named else 0):
        helpers = {function.attrs["sym_name"]: function for function in functions if _is_helper(function)}
        if not any([_inline_into(function, helpers) for function in functions]):
            break
    unused = named - _named(module)
    module.body.ops = [op for op in module.body.ops if op.attrs.get("sym_name") not in unused]
