"""Runs a stage: saturates and extracts its requests, and puts each result where its op stood."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable
from dataclasses import replace

from tilesat.ir.core import Op, Value, functions
from tilesat.ir.dead_code import remove_unused
from tilesat.ir.editing import resolve
from tilesat.ir.errors import TilesatError
from tilesat.ir.memory_effects import only_reads
from tilesat.ir.types import VectorType
from tilesat.passes.requests import Request, Requests, is_store
from tilesat.passes.shapes import is_tile_mask, tile_grid
from tilesat.passes.spelling import spell_upstream
from tilesat.passes.stages import LEGALIZATION, Stage
from tilesat.passes.tiling import Tiles, check_split, shares_grids, split_signature, split_structure
from tilesat.rewrites.egraph import Node
from tilesat.rewrites.encode.timeline import inputs_of
from tilesat.rewrites.extract.problem import problem_of
from tilesat.rewrites.extract.scopes import ANYWHERE
from tilesat.rewrites.extract.search import Extraction, search
from tilesat.rewrites.saturate import saturate
from tilesat.rewrites.schedule import dialect  # noqa: F401  (It registers its lowerings.)
from tilesat.rewrites.schedule.frames import Frame
from tilesat.rewrites.schedule.registers import lane
from tilesat.rewrites.schedule.skeleton import assemble
from tilesat.rewrites.schedule.values import Values
from tilesat.rewrites.selection import select_rules
from tilesat.rewrites.terms.machine import Mopa, Slices, Zero


def _reaches(extraction: Extraction, classes: Iterable[int], wanted: Callable[[Node], bool]) -> bool:
    pending, seen = list(classes), set()
    while pending:
        c = pending.pop()
        if c not in seen:
            seen.add(c)
            if wanted(extraction.nodes[c]):
                return True
            pending += extraction.nodes[c].children
    return False


def _fresh_tile(values: Values, c: int, frame: Frame) -> Value:
    """Its start is not shared with the next tile, since upstream's allocator cannot copy one."""
    tile: Value = values.need(c, frame)
    while values.nodes[c].op is Mopa:
        c = values.nodes[c].children[2]
    if values.nodes[c].op in (Zero, Slices):
        frame.known.pop(c, None)
    return tile


def _first_lane(frame: Frame, register: Value) -> Value:
    splat = register.op and register.op.name == "vector.broadcast"
    return register.op.operands[0] if register.op and splat else lane(frame, register)


class _Conversion:
    def __init__(self, function: Op, stage: Stage) -> None:
        self.function, self.stage, self.tiles = function, stage, Tiles()
        self.replaced: dict[Value, Value] = {}
        self.made: set[Op] = set()
        self.suspects = [op for op in function.walk() if stage.concerns(op)]  # ops that may end up unused

    def emit(self, request: Request, classes: list[int], values: Values, frame: Frame) -> None:
        op, parts, type_ = request
        if is_store(op):
            values.write(classes[0], frame, overwrites=False)
        elif type_ is None:
            self.replaced[op.result] = _first_lane(frame, values.need(classes[0], frame))
        elif tile_grid(type_) or type_.is_tile or is_tile_mask(type_):
            tiles = (_fresh_tile(values, c, frame) for c in classes)
            self.replaced.update(zip(self.tiles.of(op.results), tiles, strict=True))
        else:
            whole = assemble(frame, type_, parts, values.need_all(classes, frame))
            self.replaced[op.result] = frame.code.reshape(whole, op.result.vector.dims)

    def bind_inputs(self, requests: Requests, op: Op, frame: Frame) -> None:
        for taken in sorted(requests.cone([op]), key=lambda inner: requests.timeline.starts[inner].time):
            for value in inputs_of(taken):
                if (stand_in := requests.stand_ins.get(value)) and stand_in not in frame.values:
                    frame.values[stand_in] = frame.code.reshape(value, stand_in.vector.dims)

    def run(self, only: Container[Op] | None = None) -> set[Op]:
        """Replaces what it can. Returns the ops behind the requests that failed."""
        stage, requests = self.stage, Requests(self.function, self.stage, self.tiles, only)
        made = requests.made()
        if not made:
            return set()
        rules = [rule for rule in select_rules(stage.target, stage.fp) if rule.group in stage.groups.split()]
        graph = saturate([part.term for request in made for part in request.parts], rules, stage.target)
        roots = {request.op: [graph.class_of[part.term] for part in request.parts] for request in made}
        born = defaultdict(lambda: ANYWHERE.point, requests.timeline.born)
        problem = problem_of(graph, [c for op in roots for c in roots[op]], born, stage.target, stage.cost)
        met = {x.op: x for x in made if all(c in problem.options for c in roots[x.op])}
        extraction = search(replace(problem, roots=[c for op in met for c in roots[op]]))
        values = Values(extraction)
        for block in requests.timeline.blocks:
            frame = Frame(None, 0)
            frame.born = born
            for op in block.ops:
                if op not in met or (stage.wanted and not _reaches(extraction, roots[op], stage.wanted)):
                    frame.block.ops.append(op)
                    continue
                start, frame.code.location = len(frame.block.ops), op.location
                self.bind_inputs(requests, op, frame)
                self.emit(met[op], roots[op], values, frame)
                self.adopt(op, frame.block.ops[start:])
            block.ops = frame.block.ops
        resolve(self.function, self.replaced)
        return requests.cone([op for op in roots if op not in met])

    def adopt(self, old: Op, new: list[Op]) -> None:
        self.suspects += [x.op for inner in old.walk() for x in inner.operands if x.op]
        for op in (inner for outer in new for inner in outer.walk()):
            self.made.add(op)
            if "tile_id" in old.attrs and op.name.startswith("arm_sme."):
                op.attrs["tile_id"] = old.attrs["tile_id"]
        for result in old.results:
            if (value := self.replaced.get(result)) and value.op and isinstance(value.type, VectorType):
                value.name = value.name or result.name


def _sweep(function: Op, suspects: set[Op]) -> None:
    """Drops those of the suspects that nothing uses, and then what only they used."""

    def is_removable(op: Op) -> bool:
        if op not in suspects or not op.results or not only_reads(op):
            return False
        suspects.update(value.op for inner in op.walk() for value in inner.operands if value.op)
        return True

    remove_unused(function, is_removable)


def _convert_function(function: Op, stage: Stage) -> None:
    conversion = _Conversion(function, stage)
    if conversion.suspects and (failed := conversion.run()):
        conversion.run(failed)  # Once more, with each op by itself.
    if stage.splits:
        split_structure(function, conversion.tiles)
        resolve(function, conversion.replaced)
    if conversion.suspects:
        spelled = spell_upstream(function, conversion.made)
        _sweep(function, {*conversion.suspects, *conversion.made, *spelled})
    if stage.splits:
        check_split(function, conversion.tiles)


def convert(module: Op, stage: Stage) -> None:
    for function in functions(module):
        _convert_function(function, stage)


def legalize(module: Op) -> list[str]:
    """A function that cannot be split stays whole, unless that shows in a signature. Returns warnings."""
    warnings = []
    for function in functions(module):
        split = function.clone()
        try:
            _convert_function(split, LEGALIZATION)
        except TilesatError as error:
            if shares_grids(function):
                raise
            name = function.attrs["sym_name"]
            warnings.append(f"{error.location}: warning: @{name} stays as it is: {error.message}")
        else:
            function.regions = split.regions
    for op in module.walk():
        if op.name == "func.func":
            split_signature(op)
    return warnings
