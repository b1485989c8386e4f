"""A function of MLIR that shows itself, and that can be called on numpy arrays."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from tilesat import compiler
from tilesat.explore.display.answer import Answer
from tilesat.explore.display.blocks import Block, Code
from tilesat.ir import to_text
from tilesat.ir.core import Op, functions
from tilesat.ir.errors import TilesatError
from tilesat.ir.types import FunctionType
from tilesat.rewrites.selection import unknown
from tilesat.sim import Machine


class Kernel(Answer):
    """From MLIR text, a `Path` or a module. Of several functions it is `name`, or else the first."""

    module: Op
    function: Op

    def __init__(self, source: "Source", name: str | None = None) -> None:
        if isinstance(source, Kernel):
            source, name = source.module, name or source.name
        self.module = compiler.module_of(source)
        known = {function.attrs["sym_name"]: function for function in functions(self.module)}
        if not known:
            raise TilesatError("the input has no function with a body", self.module.location)
        self.name: str = next(iter(known)) if name is None else name
        if self.name not in known:
            raise unknown("function", self.name, known)
        self.function = known[self.name]

    @cached_property
    def text(self) -> str:
        return to_text(self.function if len(self.module.body.ops) == 1 else self.module)

    def blocks(self) -> Iterator[Block]:
        yield Code(self.text)

    def __call__(self, *arguments: Any, vscale: int = 1) -> Any:
        """Simulates it. Memrefs change in place, and several results come as a list."""
        results = Machine(self.module, vscale).call(self.function, *arguments)
        return results if len(results) > 1 else next(iter(results), None)

    def returning(self, value: str) -> "Kernel":
        """The kernel that returns one of this one's values instead, so that two values can be compared."""
        other = Kernel(self.module.clone(), self.name)
        body, signature = other.function.body, self.function.attrs["function_type"]
        if body.ops[-1].name != "func.return":
            raise other.function.error("does not return from its first block")
        known = {str(x): x for x in (*body.args, *(result for op in body.ops for result in op.results))}
        if (name := f"%{value.removeprefix('%')}") not in known:
            raise unknown("value, outside loops and branches, named", name, known)
        body.ops[-1].operands, body.ops[-1].sizes = [known[name]], (1,)
        other.function.attrs["function_type"] = FunctionType(signature.inputs, (known[name].type,))
        other.function.attrs.pop("res_attrs", None)
        return other


Source = compiler.Source | Kernel
