"""The whole pipeline: shape, saturate, extract, allocate, lower, validate, emit."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal, overload

from tilesat import emit
from tilesat.alloc import Allocation, allocate, split_loops
from tilesat.emit.triples import check_triple
from tilesat.ir import parse, read_source
from tilesat.ir.collector import collector_paused
from tilesat.ir.core import Op, functions
from tilesat.ir.errors import TilesatError
from tilesat.report import Report, estimate
from tilesat.rewrites.definition import Rule
from tilesat.rewrites.engine import renew_latest
from tilesat.rewrites.optimize import Optimized, optimize
from tilesat.rewrites.prepare.calls import pass_by_reference
from tilesat.rewrites.prepare.inlining import inline_helpers
from tilesat.rewrites.prepare.support import check_support
from tilesat.rewrites.saturate import Budget
from tilesat.rewrites.selection import Settings, settings_for
from tilesat.rewrites.shaping import shape_loops
from tilesat.targets import Target

if TYPE_CHECKING:
    from tilesat.sim.equivalence import Validation

Source = str | os.PathLike[str] | Op


@dataclass
class Compiled:
    """`tiled` is the extracted program with its tile IDs, and `module` the same as intrinsics."""

    input: Op
    tiled: Op
    module: Op
    settings: Settings
    triple: str
    functions: list[Optimized]
    allocation: Allocation
    validation: "Validation | None" = None

    @overload
    def emit(self, kind: Literal["obj"]) -> bytes: ...
    @overload
    def emit(self, kind: Literal["mlir", "llvm", "asm"] = "mlir") -> str: ...
    @overload
    def emit(self, kind: str) -> str | bytes: ...
    def emit(self, kind: str = "mlir") -> str | bytes:
        return emit.emit(self.module, kind, self.settings.target, self.triple, meanwhile=renew_latest)

    def header(self) -> str:
        """A C header for the object's functions."""
        return emit.header(self.input)

    @property
    def rounding_differs(self) -> bool:
        """Whether floats may differ from the simulated input's in their last bits."""
        from tilesat.sim.equivalence import leaves_rounding_open

        if leaves_rounding_open(self.input):
            return True
        licensed = (rule for function in self.functions for rule in function.rules)
        return self.settings.fp != "exact" and any(rule.rounding in ("fast", "finite") for rule in licensed)

    @cached_property
    def report(self) -> Report:
        return Report(self.settings, self.functions, self.tiled, self.allocation, self.validation)


def module_of(source: Source) -> Op:
    """A module from MLIR text, a path, or a module."""
    if isinstance(source, Op):
        return source
    if isinstance(source, str):
        if source.endswith(".mlir") and len(source.splitlines()) == 1:
            raise TilesatError(f"a string is read as MLIR text; for a file, pass Path({source!r})")
        return parse(source.removeprefix("\ufeff"))
    if not isinstance(source, os.PathLike):
        raise TilesatError(f"the source must be text, a Path or a module, not {type(source).__name__}")
    return parse(read_source(os.fspath(source)), os.fspath(source))


def _assemble(module: Op, optimized: list[Optimized], target: Target) -> tuple[Op, Allocation]:
    """A copy of the module with the extracted functions in it, and their tiles."""
    tiled = module.clone()
    for function, result in zip(functions(tiled), optimized, strict=True):
        scheduled = result.schedule()
        function.regions, function.attrs = scheduled.regions, scheduled.attrs
    return tiled, allocate(tiled, target, split_loops(tiled))


def _optimized(function: Op, settings: Settings) -> Optimized:
    check_support(function, settings.target)
    return optimize(shape_loops(function, settings.target, settings.fp), settings)


@collector_paused()
def compile(
    source: Source,
    target: str = "sme2",
    fp: str = "exact",
    validate: bool = True,
    triple: str | None = None,
    rules: Iterable[Rule] = (),
    disable: Iterable[str] = (),
    costs: Mapping[str, float] | None = None,
    budget: Budget | None = None,
) -> Compiled:
    """Compiles MLIR text, a `Path` or a parsed module. Any failure is a `TilesatError`.

    `rules` adds to the built-in ones, `disable` names rules or groups, and `costs` reprices
    machine terms by name.
    """
    if fp not in ("exact", "fast"):
        raise TilesatError(f"fp must be 'exact' or 'fast', not {fp!r}")
    settings = settings_for(target, fp, rules, disable, costs, budget)
    machine, original = settings.target, module_of(source)
    triple, module = check_triple(triple, machine), original.clone()
    if not functions(module):
        raise TilesatError("the input has no function with a body", original.location)
    inline_helpers(module)
    pass_by_reference(module)
    optimized = [_optimized(function, settings) for function in functions(module)]
    tiled, allocation = _assemble(module, optimized, machine)
    if allocation.total("spills"):
        # Extraction cannot count live tiles, so it tries again with temporary ones made dear.
        thrifty = [result.with_fewer_tiles(settings) for result in optimized]
        if any(
            old.extraction.nodes != new.extraction.nodes for old, new in zip(optimized, thrifty, strict=True)
        ):
            second = _assemble(module, thrifty, machine)
            if estimate(second[0], machine) < estimate(tiled, machine):
                optimized, (tiled, allocation) = thrifty, second
    lowered = emit.lower(tiled, machine, triple)
    compiled = Compiled(original, tiled, lowered, settings, triple, optimized, allocation)
    if not validate:
        return compiled
    from tilesat.sim import equivalence

    return replace(compiled, validation=equivalence.validate(original, lowered, compiled.rounding_differs))
