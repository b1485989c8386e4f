"""What a compile did, in a few lines."""

import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tilesat.alloc import Allocation
from tilesat.ir.core import Block, Op, functions
from tilesat.ir.types import VectorType
from tilesat.rewrites.encode.timeline import Timeline
from tilesat.rewrites.optimize import Optimized
from tilesat.rewrites.reasons import missed_chances
from tilesat.rewrites.selection import Settings
from tilesat.rewrites.terms.machine import typical_vscale
from tilesat.targets import Target

if TYPE_CHECKING:
    from tilesat.sim.equivalence import Validation

_FREE = (
    "arith.constant",
    "vector.bitcast",
    "scf.yield",
    "arm_sme.get_tile",
    "ub.poison",
    "scf.for",
    "scf.if",
)
_SLICE_DISCOUNT = 16  # Slice loops take far fewer turns than loops over data.
_LANE_LOOP = 8  # instructions for each lane of a gather in streaming mode


def _instructions(block: Block) -> list[Op]:
    """The ops that become vector or matrix instructions."""
    vectors = (
        op for op in block.ops if any(isinstance(x.type, VectorType) for x in op.operands + op.results)
    )
    return [op for op in vectors if op.name not in _FREE]


def _weight(op: Op, target: Target) -> int:
    if op.name not in ("tilesat.gather", "tilesat.scatter"):
        return 1
    return op.operands[-1].vector.dims[0].at(typical_vscale(target)) * (
        _LANE_LOOP if target.has("sme") else 1
    )


def _blocks(function: Op) -> Iterator[tuple[float, Block]]:
    timeline = Timeline(function)
    return ((timeline.starts[block].place.runs, block) for block in timeline.blocks)


def estimate(tiled: Op, target: Target) -> float:
    """Vector and matrix instructions that a call executes, spills included, at usual trip counts."""
    blocks = (pair for function in functions(tiled) for pair in _blocks(function))
    return sum(runs * _weight(op, target) for runs, block in blocks for op in _instructions(block))


def mnemonic(op: Op) -> str:
    name: str = (
        op.attrs.get("intrin", op.name).replace("zip.x", "zip_x").replace(".lane", "_lane").rpartition(".")[2]
    )
    return {"outerproduct": "fmopa"}.get(name, name)


def hot_loop(function: Op) -> Counter[str]:
    """The instruction mix of one turn of a loop, before the back end unrolls it.

    It is the first loop with the most matrix instructions, or else the loop that does most.
    """
    slices = {op.body for op in function.walk() if op.name == "scf.for" and _walks_slices(op)}

    def work(runs: float, block: Block) -> tuple[bool, bool, float]:
        ops = _instructions(block)
        matrix = [op for op in ops if "mmla" in mnemonic(op) or "mop" in mnemonic(op)]
        weight = len(matrix or ops) * runs / (_SLICE_DISCOUNT if block in slices else 1)
        return bool(ops) and runs > 1, bool(matrix), weight

    return Counter(map(mnemonic, _instructions(max(_blocks(function), key=lambda pair: work(*pair))[1])))


def _walks_slices(loop: Op) -> bool:
    return any("slice" in op.name and loop.body.args[0] in op.operands for op in loop.body.ops)


@dataclass
class Report:
    settings: Settings
    functions: list[Optimized]
    tiled: Op
    allocation: Allocation
    validation: "Validation | None"

    def _tiles(self, name: str) -> str:
        found = next((function for function in self.allocation.functions if function.name == name), None)
        if found is None:
            return "none"
        counts = {what: getattr(found, what) for what in ("spills", "reloads", "copies", "remakes", "splits")}
        extras = [f"{what}: {count}" for what, count in counts.items() if count]
        return "; ".join([" ".join(map(str, found.tiles)) or "none", *extras])

    def _rows(self, result: Optimized, function: Op) -> Iterator[tuple[str, str]]:
        graph, mix = result.graph, hot_loop(function)
        loops = any(op.name == "scf.for" for op in function.walk())
        yield "rules", ", ".join(rule.name for rule in result.rules) or "none"
        yield (
            "hot loop" if loops else "body",
            ", ".join(f"{n} {name}" for name, n in mix.most_common()) or "no vectors",
        )
        yield "tiles", self._tiles(function.attrs["sym_name"])
        yield "e-graph", f"{graph.size} nodes after {len(graph.iterations)} iterations: {graph.stop}"
        yield from (("note", note) for note in (*result.notes, *missed_chances(result, self.settings)))

    def __str__(self) -> str:
        lines = []
        for result, function in zip(self.functions, functions(self.tiled), strict=True):
            lines.append(
                f"@{function.attrs['sym_name']} for {self.settings.target.name}, fp {self.settings.fp}"
            )
            for label, text in self._rows(result, function):
                start = f"  {label:<10}"
                lines += textwrap.wrap(
                    text,
                    100,
                    initial_indent=start,
                    subsequent_indent=" " * len(start),
                    break_on_hyphens=False,
                )
        return "\n".join([*lines, str(self.validation or "not validated: validation was switched off")])

    __repr__ = __str__
