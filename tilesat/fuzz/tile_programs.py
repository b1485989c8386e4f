"""Random programs on ZA tiles, with nested control flow and mixed types, for testing the allocator.

A program starts at `@main(%seed: index, %in_T, %out_T, ...)`, with two square memrefs for each
element type `T`. It uses only upstream's ops, and is defined at every vscale up to 2.
"""

from collections.abc import Callable, Sequence
from random import Random
from typing import TYPE_CHECKING

import numpy as np

from tilesat.fuzz.tile_ops import (
    ELEMENTS,
    OUTPUTS,
    SIDE,
    OpWriter,
    TileName,
    lanes_of,
    memref_of,
    names_of,
    row_of,
    types_of,
)
from tilesat.ir.types import F32, ScalarType
from tilesat.sim import dtype_of

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

_DEEPEST = 3
_Body = Callable[[list[TileName], str | None], list[TileName]]


def tile_programs(size: int = 40, foreign: bool = True) -> "SearchStrategy[str]":
    """A hypothesis strategy for programs of up to about `size` tile ops."""
    from hypothesis import strategies as st

    elements = st.lists(st.sampled_from(ELEMENTS), min_size=1, max_size=4, unique=True)
    sizes, live = st.integers(1, size), st.integers(2, 10)
    foreigners = st.booleans() if foreign else st.just(False)
    return st.builds(
        tile_program, st.randoms(use_true_random=True), sizes, elements, live, foreign=foreigners
    )


def tile_program(
    random: Random,
    size: int,
    elements: Sequence[ScalarType] = (F32,),
    live: int = 5,
    copies: bool = True,
    foreign: bool = False,
) -> str:
    """About `size` tile ops, which draw on the last `live` tiles.

    Without `copies`, no tile must move. With `foreign`, tiles also meet calls, selects and intrinsics.
    """
    return _Writer(random, elements, live, copies, foreign).function(size)


def program_arguments(text: str, seed: int) -> list[object]:
    """Arguments for a program's `@main`. The seed also decides its branches."""
    rng, arguments = np.random.default_rng(seed), list[object]([seed])
    for element in ELEMENTS:
        if f"%in_{element}:" in text:
            dtype = np.dtype(dtype_of(element))
            if element.is_float:
                source = rng.integers(-3, 4, (SIDE, SIDE)).astype(dtype)
            else:
                source = rng.integers(0, 256, (SIDE, SIDE * dtype.itemsize), np.uint8).view(dtype)
            arguments += [source, np.zeros((OUTPUTS * SIDE, SIDE), dtype)]
    return arguments


class _Writer(OpWriter):
    def __init__(
        self, random: Random, elements: Sequence[ScalarType], live: int, copies: bool, foreign: bool
    ) -> None:
        super().__init__(random, elements)
        self.live, self.copies, self.foreign = live, copies, foreign

    def rarely(self) -> bool:
        """Whether to do something that costs a copy."""
        return self.copies and self.random.random() < 0.15

    def function(self, size: int) -> str:
        self.lines += [f"%c{n} = arith.constant {n} : index" for n in range(4)]
        self.lines.append("%vscale = vector.vscale")
        for e in self.elements:
            self.lines.append(f"%rows_{e} = arith.muli %vscale, {self.index(lanes_of(e))} : index")
            self.lines.append(f"%all_{e} = arith.constant dense<true> : {row_of(e, 'i1')}")
        pool: list[TileName] = []
        self.statements(pool, size, depth=0, branches=True)
        for tile in pool:
            self.store(tile)
        arguments = "".join(f", %in_{e}: {memref_of(e)}, %out_{e}: {memref_of(e)}" for e in self.elements)
        return "\n".join(
            [f"func.func @main(%seed: index{arguments}) {{", *self.lines, "return }", *self.callees, ""]
        )

    def statements(self, pool: list[TileName], size: int, depth: int, branches: bool) -> None:
        """`pool` holds the tiles in scope. With `branches`, the region may have several blocks."""
        end = self.ops + size
        while self.ops < end:
            roll = self.random.random()
            if not pool or (roll < 0.3 and len(pool) < self.live):
                pool.append(self.new_tile(self.random.choice(self.elements)))
            elif self.foreign and self.random.random() < 0.2:
                pool += self.foreign_op(pool)
            elif roll < 0.7 or depth == _DEEPEST:
                tile = self.random.choice(pool)
                if not self.rarely():
                    pool.remove(tile)
                pool.append(self.update(tile))
            elif roll < 0.82:
                self.store(pool.pop(self.random.randrange(len(pool))) if roll < 0.77 else pool[0])
            else:
                self.control_flow(pool, min(end - self.ops, 12), depth, branches)
            while len(pool) > self.live:
                self.store(pool.pop(0))

    def control_flow(self, pool: list[TileName], size: int, depth: int, branches: bool) -> None:
        self.ops += 1
        passed = self.random.sample(pool, self.random.randint(1, len(pool)))
        pool[:] = [tile for tile in pool if tile not in passed or self.rarely()]
        forms = [self.for_loop, self.for_loop, self.if_else, self.while_loop]
        form = self.random.choice(forms + ([self.diamond, self.branch_loop] if branches else []))

        def body(inputs: list[TileName], counter: str | None) -> list[TileName]:
            """Statements that end in tiles of the same types as `inputs`."""
            salt, inner = self.salt, pool + inputs
            if counter:
                self.salt = self.value(f"arith.addi {salt}, {counter} : index")
            flat = form in (self.diamond, self.branch_loop)
            if self.copies:
                self.statements(inner, self.random.randint(0, size), depth + 1, flat)
            else:
                self.statements([], self.random.randint(0, size // 2), depth + 1, flat)
                inner = inputs = [
                    self.update(tile) if self.random.random() < 0.6 else tile for tile in inputs
                ]
            self.salt = salt
            return self.pick(inner, inputs)

        pool += form(passed, body)

    def pick(self, pool: list[TileName], like: list[TileName]) -> list[TileName]:
        """Mostly each tile for itself or a newer one, sometimes in another order, rarely one twice."""
        picked: list[TileName] = []
        for tile in like:
            matching = [other for other in pool if other[1] == tile[1]]
            unused = [other for other in matching if other not in picked] or matching or [tile]
            if self.rarely():
                picked.append(self.random.choice(matching or unused))
            else:
                picked.append(
                    tile if tile in unused else ([t for t in unused if t not in like] or unused)[-1]
                )
        return picked

    def trips(self) -> str:
        return self.random.choice(["%c2", "%c3", "%c0", self.value(f"arith.andi {self.salt}, %c3 : index")])

    def for_loop(self, passed: list[TileName], body: _Body) -> list[TileName]:
        results, carried, counter, trips = self.fresh(passed), self.fresh(passed), self.name(), self.trips()
        starts = ", ".join(f"{new} = {old}" for (new, _), (old, _) in zip(carried, passed, strict=True))
        header = f"scf.for {counter} = %c0 to {trips} step %c1 iter_args({starts}) -> ({types_of(passed)})"
        self.lines.append(f"{names_of(results)} = {header} {{")
        self.lines.append(f"scf.yield {names_of(body(carried, counter))} : {types_of(passed)} }}")
        return results

    def if_else(self, passed: list[TileName], body: _Body) -> list[TileName]:
        results = self.fresh(passed)
        self.lines.append(f"{names_of(results)} = scf.if {self.condition()} -> ({types_of(passed)}) {{")
        for closing in ("} else {", "}"):
            self.lines.append(f"scf.yield {names_of(body(passed, None))} : {types_of(passed)} {closing}")
        return results

    def while_loop(self, passed: list[TileName], body: _Body) -> list[TileName]:
        results, before, after = (self.fresh(passed) for _ in range(3))
        counter, later, trips, types = self.name(), self.name(), self.trips(), f"index, {types_of(passed)}"
        starts = "".join(f", {new} = {old}" for (new, _), (old, _) in zip(before, passed, strict=True))
        header = f"scf.while ({counter} = %c0{starts}) : ({types}) -> ({types})"
        self.lines.append(f"{self.name()}, {names_of(results)} = {header} {{")
        tested, more = body(before, counter), self.value(f"arith.cmpi slt, {counter}, {trips} : index")
        self.lines.append(f"scf.condition({more}) {counter}, {names_of(tested)} : {types} }} do {{")
        self.lines.append(f"^bb0({later}: index, {self.arguments(after)}):")
        updated, following = body(after, later), self.value(f"arith.addi {later}, %c1 : index")
        self.lines.append(f"scf.yield {following}, {names_of(updated)} : {types} }}")
        return results

    def diamond(self, passed: list[TileName], body: _Body) -> list[TileName]:
        """One arm is a block, and the other is only an edge."""
        results, arm, join, types = self.fresh(passed), self.name("^"), self.name("^"), types_of(passed)
        skipping = names_of(self.pick(passed, passed))
        self.lines.append(f"cf.cond_br {self.condition()}, {arm}, {join}({skipping} : {types})\n{arm}:")
        self.lines.append(f"cf.br {join}({names_of(body(passed, None))} : {types})")
        self.lines.append(f"{join}({self.arguments(results)}):")
        return results

    def branch_loop(self, passed: list[TileName], body: _Body) -> list[TileName]:
        results, carried, header, done = (
            self.fresh(passed),
            self.fresh(passed),
            self.name("^"),
            self.name("^"),
        )
        counter, trips, types = self.name(), self.trips(), types_of(passed)
        self.lines.append(f"cf.br {header}(%c0, {names_of(passed)} : index, {types})")
        self.lines.append(f"{header}({counter}: index, {self.arguments(carried)}):")
        updated, following = (
            names_of(body(carried, counter)),
            self.value(f"arith.addi {counter}, %c1 : index"),
        )
        more = self.value(f"arith.cmpi slt, {following}, {trips} : index")
        again = f"{header}({following}, {updated} : index, {types})"
        self.lines.append(f"cf.cond_br {more}, {again}, {done}({updated} : {types})")
        self.lines.append(f"{done}({self.arguments(results)}):")
        return results
