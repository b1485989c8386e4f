"""The allocator's early phases by themselves, as upstream's test pass shows them."""

from collections.abc import Iterable

from tilesat.alloc.coalescing import coalesce
from tilesat.alloc.constraints import Constraints
from tilesat.alloc.edits import Edits
from tilesat.alloc.flow import Flow, Kind
from tilesat.alloc.liveness import Segments, joined, live_ranges
from tilesat.alloc.ops import COPY, has_tiles
from tilesat.alloc.prepare import prepare
from tilesat.ir.core import Op, functions, is_tile


def preprocess(module: Op) -> None:
    """Splits conditional branches that pass tiles, and copies each tile that a branch or a loop passes."""
    for function in filter(has_tiles, functions(module)):
        prepare(function)
        edits = Edits(function)
        for step in Flow(function).steps:
            if step.kind is Kind.JUMP:
                builder = edits.before(step.op)
                step.op.operands = [
                    builder.value(COPY, [value], value.type) if is_tile(value) else value
                    for value in step.op.operands
                ]
        edits.apply()


def dump_live_ranges(module: Op) -> str:
    """Charts of each function's live ranges before and after coalescing. The module is left as it is."""
    charts = []
    for function in filter(has_tiles, functions(module)):
        function = function.clone()
        prepare(function)
        flow = Flow(function)
        ranges = live_ranges(flow)
        webs = coalesce(flow, ranges, Constraints({}, 0, set()), ())
        charts.append(_chart("Initial", flow, ranges.values()))
        charts.append(_chart("Coalesced", flow, (joined(web.segments) for web in webs)))
    return "".join(charts)


def _chart(stage: str, flow: Flow, ranges: Iterable[Segments]) -> str:
    """A line for each step and a column for each range."""
    columns = []
    for segments in ranges:
        marks = [" "] * len(flow.steps)
        for start, end in segments:
            first, last = start // 2, (end - 1) // 2
            marks[first : last + 1] = "|" * (last + 1 - first)
            marks[last] = "E" if end % 2 else "|"
            marks[first] = "S" if start % 2 else marks[first]
        columns.append(marks)
    lines = [
        f"========== {stage} Live Ranges:",
        f"SME Tile Liveness: @{flow.function.attrs['sym_name']}",
        *("Key:", "S - Start", "E - End", "| - Live"),
        *(f"{''.join(marks)} {step.label}" for step, *marks in zip(flow.steps, *columns, strict=True)),
        "==========",
    ]
    return "\n".join(lines) + "\n\n"
