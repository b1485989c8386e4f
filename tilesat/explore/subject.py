"""The function that is being explored: its e-graph, its extraction, and how values map to instructions."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from math import inf, isclose

from tilesat.explore.notation import Notation
from tilesat.explore.spelling import spell_layout
from tilesat.ir.errors import TilesatError
from tilesat.ir.linear import VSCALE
from tilesat.rewrites.algebra.windows import Window
from tilesat.rewrites.definition import Rule
from tilesat.rewrites.egraph import EGraph, Node
from tilesat.rewrites.extract.problem import machine_costs
from tilesat.rewrites.optimize import Optimized, priced, saturated
from tilesat.rewrites.selection import Settings, unknown
from tilesat.rewrites.terms.logical import Contract, Reduce
from tilesat.rewrites.terms.machine import Joined, Last, Mmla, Mopa, Phi

Choice = Mapping[int, Node]
BOUNDARIES = (Phi, Last, Joined)  # where a value enters or leaves a loop or a branch
MATRIX = (Mmla, Mopa)
_NEGLIGIBLE = 0.2  # A machine term that is cheaper than this is no instruction.
_MOST_TO_UNPRUNE = 2000  # nodes
_MOST_LINES = 24


def depth_of(sum_: Node) -> int:
    return int(sum_.attribute.depth if sum_.op is Contract else sum_.attribute.depth.size)


def width_of(sum_: Node) -> int:
    """The bits of a contraction's two operands."""
    return (
        int(sum_.attribute.left.element.bits + sum_.attribute.right.element.bits)
        if sum_.op is Contract
        else 0
    )


def cost_text(cost: float | None) -> str:
    return "no form yet" if cost is None else f"{cost:,.1f}" if cost < 1e5 else f"{cost:,.0f}"


def mix_text(mix: Counter[str]) -> str:
    ordered = sorted(mix.items(), key=lambda item: (-item[1], item[0]))
    return ", ".join(f"{count} {kind}" for kind, count in ordered) or "no instruction"


class Subject:
    def __init__(self, optimized: Optimized, settings: Settings) -> None:
        self.optimized, self.settings, self.graph = optimized, settings, optimized.graph
        self.price = machine_costs(settings.target, settings.costs)

    @cached_property
    def notation(self) -> Notation:
        return Notation(self.graph, self.optimized.encoded)

    @property
    def chosen(self) -> Choice:
        return self.optimized.extraction.nodes

    @property
    def cost(self) -> float | None:
        """None while some store or result has no machine form."""
        return None if self.optimized.problem.missing else self.optimized.extraction.cost

    def _of(self, graph: EGraph) -> "Subject":
        return Subject(
            priced(self.optimized.encoded, graph, self.settings.target, self.price, []), self.settings
        )

    def under(self, rules: Iterable[Rule]) -> "Subject":
        """The same terms under other rules."""
        return self._of(saturated(self.optimized.encoded, self.settings._replace(rules=tuple(rules))))

    @cached_property
    def unpruned(self) -> "Subject":
        """With the forms that a compile skips as sure losers, if that is quick and changes no cost."""
        if not self.settings.complete or self.graph.size > _MOST_TO_UNPRUNE:
            return self
        other = self._of(saturated(self.optimized.encoded, self.settings._replace(complete=False)))
        return other if isclose(other.cost or inf, self.optimized.extraction.cost) else self

    def history(self) -> list["Subject"]:
        """The e-graph before each iteration."""
        graphs: list[EGraph] = []
        saturated(self.optimized.encoded, self.settings, graphs)
        return list(map(self._of, graphs))

    def window(self, register: int, value: int) -> Window:
        return next(window for window, viewed in self.notation.views[register] if viewed == value)

    @cached_property
    def _registers(self) -> dict[int, dict[int, None]]:
        found: dict[int, dict[int, None]] = {}
        for c, views in self.notation.views.items():
            for _, value in views:
                found.setdefault(value, {})[c] = None
        return found

    def registers(self, value: int) -> Iterable[int]:
        """Each class that holds a part of a value, in any layout."""
        return self._registers.get(value, {})

    def makers(self, value: int, choice: Choice | None = None) -> list[int]:
        """The extracted registers that compute a value, in row-major order, without its rearrangements."""
        choice = choice or self.chosen
        held = {c: None for c in self.registers(value) if c in choice}
        made = [c for c in held if not any(child in held for child in choice[c].children)] or list(held)

        def position(c: int) -> list[tuple[int, int]]:
            return [(at.factor(VSCALE), at.constant) for at in self.window(c, value).origin]

        return sorted(made, key=position)

    def maker(self, value: int, number: int) -> int:
        makers = self.makers(value)
        if not 0 <= number < len(makers):
            raise TilesatError(f"the value has the registers 0 to {len(makers) - 1}, and not {number}")
        return makers[number]

    def cone(self, roots: Iterable[int], choice: Choice, stops: Callable[[int], bool]) -> list[int]:
        """The classes that these need within one turn of a loop, each after its operands."""
        order: dict[int, None] = {}
        pending = [(c, False) for c in reversed(list(roots))]
        while pending:
            c, ready = pending.pop()
            if ready:
                order[c] = None
            elif c not in order:
                operands = [] if choice[c].op in BOUNDARIES else self.notation.operands(choice[c])
                pending += [(c, True), *((x, False) for x in reversed(operands) if not stops(x))]
        return list(order)

    def own(self, value: int) -> list[Node]:
        """The extracted nodes that serve this value, back to the other values of the kernel."""
        views, names = self.notation.views, self.notation.names

        held = [c for c in self.registers(value) if c in self.chosen]

        def is_other(c: int) -> bool:
            viewed = [x for _, x in views[c]]
            return value not in viewed and any(x in names for x in viewed)

        return [self.chosen[c] for c in self.cone(held, self.chosen, is_other)]

    def is_instruction(self, node: Node) -> bool:
        return bool(node.op.cost and node.op.cost(node.attribute, self.settings.target) > _NEGLIGIBLE)

    def mix(self, nodes: Iterable[Node]) -> Counter[str]:
        return Counter(map(self.notation.kind, filter(self.is_instruction, nodes)))

    def listing(self, register: int, choice: Choice) -> str:
        """The instructions that make a register, each with what its result holds."""
        classes = self.cone([register], choice, lambda _: False)
        numbers = {c: f"%{number}" for number, c in enumerate(classes)}
        lines = {}
        for c in classes[-_MOST_LINES:]:
            named = None if choice[c].op in BOUNDARIES else numbers.__getitem__
            view = self.notation.view(c)
            layout = spell_layout(view[0]) if view else ""
            comment = self.notation.holds(c) + f" as {layout}" * bool(layout)
            lines[f"{numbers[c]} = {self.notation.line(choice[c], named)}"] = comment
        width = max(map(len, lines))
        shown = [f"{line:<{width}}  // {comment}" if comment else line for line, comment in lines.items()]
        return "\n".join(["..."] * (len(classes) > _MOST_LINES) + shown)

    def sums(self, value: int) -> list[Node]:
        """The contractions and reductions that a value is equal to."""
        nodes = self.graph.classes[value]
        return [node for node in nodes if node.op in (Contract, Reduce) and depth_of(node)]

    @cached_property
    def held(self) -> list[int]:
        """The named values that the extracted program keeps in registers, in the kernel's order."""
        return [c for c in dict.fromkeys(self.notation.values.values()) if self.makers(c)]

    @cached_property
    def hottest(self) -> int | None:
        """The sum that does most work, or else the value that does."""

        def work(c: int) -> tuple[bool, float, int]:
            runs = sum(self.optimized.problem.scopes[x].point.place.runs for x in self.makers(c))
            sums = self.sums(c)
            return bool(sums), runs, max((depth_of(x) for x in sums if not x.attribute.masked), default=0)

        return max(reversed(self.held), key=work, default=None)

    def value(self, name: str | None, held: bool = True) -> int:
        """The class of a named value, or of the hottest. `held` asks for one that is in registers."""
        if name is None:
            if self.hottest is None:
                raise TilesatError("the function keeps no vector in registers")
            return self.hottest
        known = {str(value): c for value, c in self.notation.values.items()}
        name = f"%{name.removeprefix('%')}"
        if name not in known:
            raise unknown("vector value", name, known)
        if held and known[name] not in self.held:
            others = ", ".join(self.notation.names[c] for c in self.held[:8])
            raise TilesatError(
                f"no register holds {name}, as the rules folded it into its users; try {others}"
            )
        return known[name]
