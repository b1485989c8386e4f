"""The `@kernel` decorator."""

import inspect
from collections.abc import Callable
from typing import Any

from tilesat.explore.builder.arrays import Vector
from tilesat.explore.builder.memory import Memory
from tilesat.explore.builder.tracing import building, code, require_no_open_loop
from tilesat.explore.builder.types import Annotation, Element, Index, here, i64, refuse
from tilesat.explore.kernels import Kernel
from tilesat.ir import to_text, verify
from tilesat.ir.attributes import UNIT
from tilesat.ir.builder import Builder, constant_integer
from tilesat.ir.core import Block, Op, Value
from tilesat.ir.dead_code import remove_unused
from tilesat.ir.linear import Linear
from tilesat.ir.types import INDEX, FunctionType, MemRefType, element_of

_SHARED = ("arith.constant", "vector.vscale")


def _annotation(parameter: inspect.Parameter) -> Annotation:
    given = parameter.annotation
    if given is Index:
        return Annotation(INDEX, i64)
    if isinstance(given, Element):
        return Annotation(given.type, given)
    if not isinstance(given, Annotation):
        raise refuse(f"'{parameter.name}' needs a type: Memory[...], Vector[...], Index, or one such as f32")
    return given


def _argument(value: Value, dtype: Element) -> Memory | Vector | Index:
    if value.type == INDEX:
        return Index(Linear.of(value))
    return Memory(value, dtype) if isinstance(value.type, MemRefType) else Vector(value, dtype)


def _tidy(function: Op) -> None:
    """Each constant once, at the top, under a name such as %c0, and a name for each extension."""
    constants: dict[object, Op] = {}
    same = {}
    for block in [block for op in function.walk() for block in op.blocks()]:
        for op in block.ops:
            if op.name in _SHARED:
                same[op.result] = constants.setdefault((op.name, *op.attrs.values()), op).result
        block.ops = [op for op in block.ops if op.name not in _SHARED]
    for op in constants.values():
        if op.result.type == INDEX:
            op.result.name = "vscale" if op.name == "vector.vscale" else f"c{constant_integer(op.result)}"
    for op in function.walk():
        if op.name.startswith("arith.ext") and op.operands[0].name and not op.result.name:
            op.result.name = f"{op.operands[0].name}_{element_of(op.result.type)}"
    function.body.ops[:0] = constants.values()
    function.substitute(same)
    remove_unused(function)


def kernel(function: Callable[..., Any]) -> Kernel:
    """Runs a function once, on stand-ins for its typed arguments, and gives the MLIR of what it did."""
    parameters = inspect.signature(function, eval_str=True).parameters
    annotations = list(map(_annotation, parameters.values()))
    body = Block([Value(x.type, name=name) for name, x in zip(parameters, annotations, strict=True)])
    with building(body):
        returned = function(*map(_argument, body.args, (x.element for x in annotations)))
        require_no_open_loop()
        results = () if returned is None else returned if isinstance(returned, tuple) else (returned,)
        if not all(isinstance(result, Vector) for result in results):
            raise refuse(f"a kernel returns vectors and scalars, not {returned!r}")
        values = [result.read() for result in results]
        code().op("func.return", [values])
    signature = FunctionType(tuple(x.type for x in body.args), tuple(x.type for x in values))
    top = Builder(location=here())
    built = top.op("func.func", sym_name=function.__name__, function_type=signature)
    if any(x.unaliased for x in annotations):
        built.attrs["arg_attrs"] = tuple({"llvm.noalias": UNIT} if x.unaliased else {} for x in annotations)
    built.regions = [[body]]
    _tidy(built)
    module = Op("builtin.module", regions=[[top.block]])
    verify(module)
    return Kernel(to_text(module))
