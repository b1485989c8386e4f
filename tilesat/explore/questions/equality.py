"""Are two kernels equal? The simulator looks for a difference, and the rules for a proof."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from tilesat.explore.display.answer import Answer
from tilesat.explore.display.blocks import Block, Code, Heading, Text
from tilesat.explore.kernels import Kernel
from tilesat.explore.notation import name_values
from tilesat.explore.questions.chains import Chain, chain
from tilesat.explore.questions.pairing import Pairing, UnpairedError
from tilesat.explore.questions.replay import Replay
from tilesat.ir.core import Op
from tilesat.ir.errors import TilesatError
from tilesat.rewrites.encode.function import encode
from tilesat.rewrites.prepare.expansions import expand
from tilesat.rewrites.prepare.support import check_support
from tilesat.rewrites.saturate import Budget, saturate
from tilesat.rewrites.selection import Settings
from tilesat.rewrites.terms.logical import Lanes, Pieces, View, Write
from tilesat.sim.equivalence import Counterexample, Verdict, check

_TRIALS, _VSCALES = 24, (1, 2, 4)
_BUDGET = Budget(nodes=20_000)


@dataclass(repr=False)
class Equality(Answer):
    """True only when it is proved. `chains` is None when no proof was found, and `obstacle` says why."""

    chains: list[Chain] | None
    obstacle: str
    tests: Verdict

    @property
    def counterexample(self) -> Counterexample | None:
        return self.tests.counterexample

    @property
    def verdict(self) -> Literal["equal", "different", "not found"]:
        return "different" if self.counterexample else "not found" if self.chains is None else "equal"

    @property
    def rules(self) -> list[str]:
        return [name for proof in self.chains or () for name in proof.rules]

    def __bool__(self) -> bool:
        return self.verdict == "equal"

    def blocks(self) -> Iterator[Block]:
        if self.counterexample:
            yield Heading("Different.")
            yield Code(str(self.counterexample), coloured=False)
            if self.rules:
                yield Heading("Yet the rules join them, so one of these is wrong:")
        elif self.chains is None:
            yield Heading(
                "Not found, though all tests agree." if self.tests else "Not found, and not tested."
            )
            yield Text(f"There is no proof: {self.obstacle}.")
            yield Text(str(self.tests))
        else:
            yield Heading("Equal." if self.rules else "Equal: they are the same terms, with no rule needed.")
        for proof in self.chains or ():
            yield from proof.blocks()


def _prepared(function: Op, settings: Settings) -> Op:
    check_support(function, settings.target)
    function = function.clone()
    expand(function, settings.target)
    return function


def _prove(first: Op, second: Op, settings: Settings) -> list[Chain]:
    try:
        pairing = Pairing(*(_prepared(function, settings) for function in (first, second)))
        name_values(pairing.function)
        context = encode(pairing.function).context
    except TilesatError as failure:
        raise UnpairedError(failure.message) from None
    goals = [(context[value], context[twin]) for _, value, twin in pairing.pairs]
    logical = [x for x in settings.rules if not x.is_hint and x.left.op not in (View, Pieces, Write, Lanes)]
    roots = [term for goal in goals for term in goal]
    graph = saturate(roots, logical, settings.target, _BUDGET, keep_all=True)
    replay, chains = Replay(graph), []
    ends = [(replay.add_input(left), replay.add_input(right)) for left, right in goals]
    replay.run(lambda: all(replay.find(start) == replay.find(goal) for start, goal in ends))
    for (op, _, _), (start, goal) in zip(pairing.pairs, ends, strict=True):
        if replay.find(start) != replay.find(goal):
            ending = "" if graph.stop == "saturated" else f" before {graph.stop}"
            raise UnpairedError(f"no chain of rules joined what the two give to '{op.name}'{ending}")
        if start != goal:
            chains.append(chain(replay, start, goal, context.terms))
    return chains


def _renamed(kernel: Kernel, name: str) -> Op:
    copy = Kernel(kernel.module.clone(), kernel.name)
    copy.function.attrs["sym_name"] = name
    return copy.module


def compare(first: Kernel, second: Kernel, settings: Settings) -> Equality:
    """A proof is tested too, since a user's rule may be wrong."""
    name = first.name if first.name == second.name else f"{first.name}_vs_{second.name}"
    modules = _renamed(first, name), _renamed(second, name)
    tests = check(*modules, name, rounding_differs=settings.fp != "exact", trials=_TRIALS, vscales=_VSCALES)
    try:
        if any(op.name in ("func.call", "memref.get_global") for op in first.function.walk()):
            raise UnpairedError("the rules do not look into callees or globals")
        return Equality(_prove(first.function, second.function, settings), "", tests)
    except UnpairedError as unpaired:
        return Equality(None, str(unpaired), tests)
