"""From text to a verified module."""

from tilesat.ir.core import Op, Region
from tilesat.ir.declarations import DECLARATIONS
from tilesat.ir.source import Span, check_size
from tilesat.ir.syntax.parser import Parser
from tilesat.ir.verifier import complete_and_verify


def parse(text: str, file: str = "<input>", allow_unregistered: bool = False, span: Span | None = None) -> Op:
    """The verified `builtin.module` that the text holds, or that one of its `split_source` spans does."""
    check_size(len(text), file)
    parser = Parser(text, file, span or Span(0, len(text)), allow_unregistered)
    module = parser.module()
    complete_and_verify(module)
    for op, regions in parser.spelled_bodies:
        implied_body = DECLARATIONS[op.name].implied_body
        assert implied_body is not None
        if _structure(regions) != _structure([[implied_body(op)]]):
            raise op.error("has a region that is not the one its name and attributes imply")
    return module


def _structure(regions: list[Region]) -> list[object]:
    """What stays the same when the values of straight-line code are renamed."""
    structure: list[object] = [len(region) for region in regions]
    for block in (block for region in regions for block in region):
        values = block.args + [value for op in block.ops for value in op.results]
        numbers = {value: number for number, value in enumerate(values)}
        structure.append([value.type for value in values])
        structure += [
            (op.name, op.attrs, op.regions, [numbers.get(v) for v in op.operands]) for op in block.ops
        ]
    return structure
