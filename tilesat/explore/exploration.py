"""A kernel under one choice of target and rules, and all that can be asked of it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from tilesat import compiler
from tilesat.alloc.result import FunctionAllocation
from tilesat.explore import assembly
from tilesat.explore.display.answer import Answer, Page, Shown
from tilesat.explore.display.blocks import Beside, Block, Code, Table
from tilesat.explore.kernels import Kernel, Source
from tilesat.explore.notation import name_values
from tilesat.explore.optional import MissingError
from tilesat.explore.pictures import egraph, growth, lanes, tiles
from tilesat.explore.pictures.za import Run
from tilesat.explore.questions.chains import Chain, derivation
from tilesat.explore.questions.equality import Equality, compare
from tilesat.explore.questions.exact import Exact, extract_exactly
from tilesat.explore.questions.forms import Forms, cheapest_forms
from tilesat.explore.questions.steps import Steps, TooLargeError, step_through
from tilesat.explore.questions.why_not import WhyNot, why_not
from tilesat.explore.spelling import spell
from tilesat.explore.subject import Subject, cost_text, mix_text
from tilesat.ir import to_text
from tilesat.ir.collector import collector_paused
from tilesat.ir.core import functions
from tilesat.ir.errors import TilesatError
from tilesat.report import hot_loop
from tilesat.rewrites.definition import Rule
from tilesat.rewrites.selection import load_rules, settings_for, unknown
from tilesat.sim import MAX_VSCALE

Rules = Iterable[Rule | str | Path]  # rules, and files of them
_LEVELS = ("asm", "loop", "tiles", "mlir", "llvm", "shaped")


def _loaded(rules: Rules) -> list[Rule]:
    given = [rules] if isinstance(rules, Rule | str | Path) else rules
    return [rule for item in given for rule in ([item] if isinstance(item, Rule) else load_rules(item))]


def _if_possible(question: Callable[[], Answer]) -> Answer:
    try:
        return question()
    except (MissingError, TooLargeError) as refusal:
        return Shown(f"Left out, since {refusal.message}.")


def equal(
    first: Source, second: Source, target: str = "sme2", fp: str = "exact", rules: Rules = ()
) -> Equality:
    """Whether two kernels of one signature do the same: with a proof, a counterexample, or neither."""
    return compare(Kernel(first), Kernel(second), settings_for(target, fp, _loaded(rules)))


class Exploration(Answer):
    """A `value` is a vector's name in the kernel. Left out, it is the sum that does most work."""

    def __init__(
        self,
        kernel: Source,
        target: str = "sme2",
        fp: str = "exact",
        rules: Rules = (),
        disable: Iterable[str] = (),
        costs: Mapping[str, float] | None = None,
    ) -> None:
        self.kernel = Kernel(kernel)
        off = [disable] if isinstance(disable, str) else list(disable)
        self._choices: dict[str, Any] = dict(
            target=target, fp=fp, rules=_loaded(rules), disable=off, costs=costs
        )
        self.compiled = compiler.compile(self.kernel.module, **self._choices)
        self._position = functions(self.kernel.module).index(self.kernel.function)
        optimized = self.compiled.functions[self._position]
        name_values(optimized.encoded.function)
        self.subject = Subject(optimized, self.compiled.settings)
        self._steps: dict[str, Steps] = {}

    def switch(self, **choices: Any) -> "Exploration":
        """The same kernel with another `target`, `fp`, `rules`, `disable` or `costs`."""
        if wrong := [name for name in choices if name not in self._choices]:
            raise unknown("choice", wrong[0], self._choices)
        return Exploration(self.kernel, **self._choices | choices)

    def versus(self, *others: "Exploration") -> Answer:
        """A row for this exploration and for each of the others."""
        titles = ("target", "fp", "changes", "cost", "hot loop")
        return Shown(Table(titles, [exploration._row() for exploration in (self, *others)]))

    def _row(self) -> tuple[str, ...]:
        target, fp, rules, disable, costs = self._choices.values()
        changes = [*(f"+{rule.name}" for rule in rules), *(f"-{name}" for name in disable)]
        changes += [f"{name}={cost}" for name, cost in (costs or {}).items()]
        mix = hot_loop(functions(self.compiled.tiled)[self._position])
        return target, fp, " ".join(changes), cost_text(self.cost), mix_text(mix)

    @property
    def cost(self) -> float:
        """Extraction's estimate: the costs of the instructions, weighted by how often they run."""
        return self.subject.optimized.extraction.cost

    def __call__(self, *arguments: Any, vscale: int = 1) -> Any:
        """Simulates the compiled kernel on numpy arrays."""
        return Kernel(self.compiled.module, self.kernel.name)(*arguments, vscale=vscale)

    def blocks(self) -> Iterator[Block]:
        yield Code(str(self.compiled.report), coloured=False)

    def values(self) -> Answer:
        """The vectors that can be asked about, and what became of each."""
        subject, rows = self.subject, []
        notation, terms = subject.notation, subject.optimized.encoded.context.terms
        for value, c in notation.values.items():
            node = notation.node_of(terms[value])
            became = mix_text(subject.mix(subject.own(c))) if c in subject.held else "part of its users"
            rows.append((f"{value} = {spell(notation.opened(node))}", value.type, became))
        return Shown(Table(("value", "type", "became"), rows, code="value"))

    def code(self, level: str = "asm") -> str:
        """As asm, its hottest `loop`, llvm or mlir; as `tiles`, after extraction; or `shaped`, before it."""
        if level not in _LEVELS:
            raise TilesatError(f"the level is one of {', '.join(_LEVELS)}, not {level!r}")
        if level == "shaped":
            return to_text(self.subject.optimized.encoded.function)
        if level == "tiles":
            return to_text(functions(self.compiled.tiled)[self._position])
        if level not in ("asm", "loop"):
            return str(self.compiled.emit(level))
        listing = assembly.readable(self.compiled.emit("asm"))
        return listing if level == "asm" else assembly.hot_block(listing, self.kernel.name)

    def before_after(self, level: str = "loop") -> Answer:
        columns: dict[str, Block] = {"before": Code(self.kernel.text), "after": Code(self.code(level))}
        return Shown(Beside(columns, (57, 40) if level in ("asm", "loop") else (48, 49)))

    @collector_paused()
    def steps(self, by: str = "iteration") -> Steps:
        """Saturation by "iteration", or by "group" of rules."""
        if by not in self._steps:
            self._steps[by] = step_through(self.subject, by)
        return self._steps[by]

    def growth(self) -> Answer:
        return growth.growth(self.steps())

    def why(self, value: str | None = None) -> Chain:
        """The rules that lead from a value to its instruction, with the term after each."""
        return derivation(self.subject, self.subject.value(value))

    @collector_paused()
    def why_not(self, value: str | None = None) -> WhyNot:
        """For a value, or for every sum that got no matrix instruction or did not fuse."""
        return why_not(self.subject, None if value is None else self.subject.value(value))

    def forms(self, value: str | None = None, k: int = 3) -> Forms:
        return cheapest_forms(self.subject.unpruned, self.subject.unpruned.value(value), k)

    def exact(self, seconds: float = 1.5) -> Exact:
        """The optimal extraction from the same e-graph, and the default's gap to it."""
        return extract_exactly(self.subject, seconds)

    def equals(self, other: Source) -> Equality:
        """`equal`, under these rules."""
        return compare(self.kernel, Kernel(other), self.compiled.settings)

    def egraph(
        self, value: str | None = None, register: int | None = 0, classes: int = 12, bookkeeping: bool = False
    ) -> Answer:
        """The classes nearest to one register of a value, or to its logical terms if `register` is None."""
        subject = self.subject if bookkeeping else self.subject.unpruned
        c = subject.value(value, held=False)
        root = subject.maker(c, register) if register is not None and c in subject.held else None
        return egraph.egraph(subject, c, root, classes, bookkeeping)

    def lanes(self, value: str | None = None, register: int = 0, vscale: int | None = None) -> Answer:
        """The element in each lane of one of a value's instructions, and the lane of each of its elements."""
        c = self.subject.value(value)
        vscale = (1 if self.compiled.settings.target.has("sme") else 2) if vscale is None else vscale
        if not 1 <= vscale <= MAX_VSCALE:
            raise TilesatError(f"vscale must be from 1 to {MAX_VSCALE}, not {vscale}")
        return lanes.lanes(self.subject, c, self.subject.maker(c, register), vscale)

    @cached_property
    def _allocation(self) -> FunctionAllocation | None:
        return next((x for x in self.compiled.allocation.functions if x.name == self.kernel.name), None)

    def _tiles(self) -> FunctionAllocation:
        if not self._allocation or not self._allocation.ranges:
            raise TilesatError(f"@{self.kernel.name} uses no ZA tile on {self.compiled.settings.target.name}")
        return self._allocation

    def live_ranges(self) -> Answer:
        return tiles.live_ranges(self._tiles())

    def interference(self) -> Answer:
        return tiles.interference(self._tiles())

    def za_map(self) -> Answer:
        return tiles.za_map(self._tiles())

    def run(self, *arguments: Any, vscale: int = 1) -> Run:
        """Simulates the allocated kernel on numpy arrays, and keeps ZA after each op that changes it."""
        return Run(self.compiled.tiled, self.kernel.name, arguments, vscale)

    @collector_paused()
    def page(
        self, value: str | None = None, k: int = 3, by: str = "iteration", pictures: bool = True
    ) -> Page:
        """Every answer, as sections. Without `pictures` it also leaves out the long listings."""
        sections: dict[str, Answer] = {"Summary": self}
        if pictures:
            sections["Before and after"] = self.before_after()
        if value is not None or self.subject.held:
            sections["Values"] = self.values()
            sections["Why"] = self.why(value)
            sections["Why not"] = self.why_not()
            sections["Cheapest forms"] = self.forms(value, k)
            sections["E-graph"] = self.egraph(value)
            sections["Lanes"] = self.lanes(value)
        if pictures:
            sections["Growth"] = _if_possible(self.growth)
        sections["Saturation"] = _if_possible(lambda: self.steps(by))
        sections["Extraction"] = _if_possible(self.exact)
        if self._allocation and self._allocation.ranges:
            views = (self.live_ranges(), self.interference(), self.za_map())
            sections["Tiles"] = Shown(*(block for view in views for block in view.blocks()))
        if pictures:
            sections["Assembly"] = Shown(Code(self.code()))
        settings = self.compiled.settings
        return Page(f"@{self.kernel.name} for {settings.target.name}, fp {settings.fp}", sections)
