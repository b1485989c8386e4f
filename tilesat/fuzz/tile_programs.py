"""Random programs on ZA tiles, with nested control flow and mixed types, for testing the allocator.

A program is one function, `@main(%seed: index, %in_T, %out_T, ...)`, with two square memrefs for each
element type `T`. It uses only upstream's ops, and is defined at every vscale up to `MAX_VSCALE`.
"""

from collections.abc import Callable, Sequence
from random import Random
from typing import TYPE_CHECKING

import numpy as np

from tilesat.ir.types import F16, F32, F64, I8, I32, I64, I128, ScalarType, tile_type
from tilesat.sim import dtype_of

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

ELEMENTS = (I8, F16, F32, I32, F64, I64, I128)
MAX_VSCALE = 2
_SIDE = 16 * MAX_VSCALE
_OUTPUTS = 24  # tiles that each output memref holds
_DEEPEST = 3
_Tile = tuple[str, ScalarType]


def tile_programs(size: int = 40) -> "SearchStrategy[str]":
    """A hypothesis strategy for programs of up to about `size` tile ops."""
    from hypothesis import strategies as st

    elements = st.lists(st.sampled_from(ELEMENTS), min_size=1, max_size=4, unique=True)
    return st.builds(tile_program, st.randoms(), st.integers(1, size), elements, st.integers(2, 10))


def tile_program(random: Random, size: int, elements: Sequence[ScalarType] = (F32,), live: int = 5) -> str:
    """About `size` tile ops, which draw on the last `live` tiles."""
    return _Writer(random, elements, live).function(size)


def program_arguments(text: str, seed: int) -> list[object]:
    """Arguments for a program's `@main`. The seed also decides its branches."""
    rng, arguments = np.random.default_rng(seed), list[object]([seed])
    for element in ELEMENTS:
        if f"%in_{element}:" in text:
            dtype = np.dtype(dtype_of(element))
            if element.is_float:
                source = rng.integers(-3, 4, (_SIDE, _SIDE)).astype(dtype)
            else:
                source = rng.integers(0, 256, (_SIDE, _SIDE * dtype.itemsize), np.uint8).view(dtype)
            arguments += [source, np.zeros((_OUTPUTS * _SIDE, _SIDE), dtype)]
    return arguments


def _names(tiles: Sequence[_Tile]) -> str:
    return ", ".join(name for name, _ in tiles)


def _types(tiles: Sequence[_Tile]) -> str:
    return ", ".join(str(tile_type(element)) for _, element in tiles)


def _lanes(element: ScalarType) -> int:
    return 128 // element.bits


def _row(element: ScalarType, of: object = None) -> str:
    return f"vector<[{_lanes(element)}]x{of or element}>"


def _memref(element: ScalarType) -> str:
    return f"memref<?x?x{element}>"


class _Writer:
    def __init__(self, random: Random, elements: Sequence[ScalarType], live: int) -> None:
        self.random, self.live = random, live
        self.elements = [element for element in ELEMENTS if element in elements]
        self.lines: list[str] = []
        self.serial = self.ops = self.stores = 0
        self.salt = "%seed"  # differs on each turn of the enclosing loops

    def name(self, sigil: str = "%") -> str:
        self.serial += 1
        return f"{sigil}v{self.serial}"

    def value(self, text: str) -> str:
        self.lines.append(f"{(name := self.name())} = {text}")
        return name

    def index(self, number: int) -> str:
        return self.value(f"arith.constant {number} : index")

    def function(self, size: int) -> str:
        self.lines += [f"%c{n} = arith.constant {n} : index" for n in range(4)]
        self.lines.append("%vscale = vector.vscale")
        for e in self.elements:
            self.lines.append(f"%rows_{e} = arith.muli %vscale, {self.index(_lanes(e))} : index")
            self.lines.append(f"%all_{e} = arith.constant dense<true> : {_row(e, 'i1')}")
        pool: list[_Tile] = []
        self.statements(pool, size, depth=0, branches=True)
        for tile in pool:
            self.store(tile)
        arguments = "".join(f", %in_{e}: {_memref(e)}, %out_{e}: {_memref(e)}" for e in self.elements)
        return "\n".join([f"func.func @main(%seed: index{arguments}) {{", *self.lines, "return", "}\n"])

    def statements(self, pool: list[_Tile], size: int, depth: int, branches: bool) -> None:
        """`pool` holds the tiles in scope. With `branches`, the region may have several blocks."""
        end = self.ops + size
        while self.ops < end:
            self.ops += 1
            roll = self.random.random()
            if not pool or (roll < 0.3 and len(pool) < self.live):
                pool.append(self.new_tile(self.random.choice(self.elements)))
            elif roll < 0.7 or depth == _DEEPEST:
                tile = self.random.choice(pool)
                if self.random.random() < 0.8:
                    pool.remove(tile)
                pool.append(self.update(tile))
            elif roll < 0.82:
                self.store(pool.pop(self.random.randrange(len(pool))) if roll < 0.77 else pool[0])
            else:
                self.control_flow(pool, min(end - self.ops, 12), depth, branches)
            while len(pool) > self.live:
                self.store(pool.pop(0))

    def vector(self, e: ScalarType) -> str:
        row = self.index(self.random.randrange(_SIDE))
        return self.value(f"vector.load %in_{e}[{row}, %c0] : {_memref(e)}, {_row(e)}")

    def layout(self) -> str:
        return " layout<vertical>" if self.random.random() < 0.15 else ""

    def load_slice(self, tile: _Tile, row: str, slice_: str, mask: str, layout: str) -> str:
        name, e = tile
        operands = f"%in_{e}[{row}, %c0], {mask}, {name}, {slice_}{layout}"
        return self.value(
            f"arm_sme.load_tile_slice {operands} : {_memref(e)}, {_row(e, 'i1')}, {tile_type(e)}"
        )

    def new_tile(self, e: ScalarType) -> _Tile:
        type_, roll = tile_type(e), self.random.random()
        if roll < 0.3:
            return self.value(f"arm_sme.zero : {type_}"), e
        if roll < 0.45 and e in (F32, F64):
            return self.value(
                f"arm_sme.outerproduct {self.vector(e)}, {self.vector(e)} : {_row(e)}, {_row(e)}"
            ), e
        start, row, carried = self.value(f"arm_sme.get_tile : {type_}"), self.name(), self.name()
        shift = self.index(self.random.randrange(_SIDE - _lanes(e) * MAX_VSCALE + 1))
        filled = self.value(
            f"scf.for {row} = %c0 to %rows_{e} step %c1 iter_args({carried} = {start}) -> {type_} {{"
        )
        source = self.value(f"arith.addi {row}, {shift} : index")
        self.lines.append(
            f"scf.yield {self.load_slice((carried, e), source, row, f'%all_{e}', self.layout())} : {type_} }}"
        )
        return filled, e

    def update(self, tile: _Tile) -> _Tile:
        (name, e), roll = tile, self.random.random()
        slice_ = self.index(self.random.randrange(_lanes(e)))
        if roll < 0.5 and e in (F32, F64):
            operands = f"{self.vector(e)}, {self.vector(e)} acc({name})"
            return self.value(f"arm_sme.outerproduct {operands} : {_row(e)}, {_row(e)}"), e
        if roll < 0.7:
            mask = self.value(f"vector.create_mask {self.index(self.random.randrange(9))} : {_row(e, 'i1')}")
            return self.load_slice(tile, self.index(self.random.randrange(_SIDE)), slice_, mask, ""), e
        vector = self.vector(e)
        if roll > 0.9:
            vector = self.value(
                f"arm_sme.extract_tile_slice {name}[%c0]{self.layout()} : {_row(e)} from {tile_type(e)}"
            )
        operands = f"{vector}, {name}[{slice_}]{self.layout()}"
        return self.value(f"arm_sme.insert_tile_slice {operands} : {_row(e)} into {tile_type(e)}"), e

    def store(self, tile: _Tile) -> None:
        (name, e), row = tile, self.name()
        self.stores += 1
        first = self.index(self.stores % _OUTPUTS * _SIDE)
        self.lines.append(f"scf.for {row} = %c0 to %rows_{e} step %c1 {{")
        address = f"%out_{e}[{self.value(f'arith.addi {row}, {first} : index')}, %c0]"
        types = f"{_memref(e)}, {_row(e, 'i1')}, {tile_type(e)}"
        self.lines.append(
            f"arm_sme.store_tile_slice {name}, {row}, %all_{e}, {address}{self.layout()} : {types} }}"
        )

    def condition(self) -> str:
        bit = self.value(f"arith.andi {self.salt}, {self.index(1 << self.random.randrange(4))} : index")
        return self.value(f"arith.cmpi eq, {bit}, %c0 : index")

    def fresh(self, like: Sequence[_Tile]) -> list[_Tile]:
        return [(self.name(), element) for _, element in like]

    def control_flow(self, pool: list[_Tile], size: int, depth: int, branches: bool) -> None:
        passed = self.random.sample(pool, self.random.randint(1, len(pool)))
        pool[:] = [tile for tile in pool if tile not in passed or self.random.random() < 0.15]
        forms = [self.for_loop, self.for_loop, self.if_else, self.while_loop]
        form = self.random.choice(forms + ([self.diamond, self.branch_loop] if branches else []))

        def body(inputs: list[_Tile], counter: str | None) -> list[_Tile]:
            """Statements that end in tiles of the same types as `inputs`."""
            salt, inner = self.salt, pool + inputs
            if counter:
                self.salt = self.value(f"arith.addi {salt}, {counter} : index")
            flat = form in (self.diamond, self.branch_loop)
            self.statements(inner, self.random.randint(0, size), depth + 1, flat)
            self.salt = salt
            return self.pick(inner, inputs)

        pool += form(passed, body)

    def pick(self, pool: list[_Tile], like: list[_Tile]) -> list[_Tile]:
        """Mostly each tile for itself or a newer one, sometimes in another order, rarely one twice."""
        picked: list[_Tile] = []
        for tile in like:
            matching = [other for other in pool if other[1] == tile[1]]
            unused = [other for other in matching if other not in picked] or matching or [tile]
            if self.random.random() < 0.15:
                picked.append(self.random.choice(matching or unused))
            else:
                picked.append(
                    tile if tile in unused else ([t for t in unused if t not in like] or unused)[-1]
                )
        return picked

    def trips(self) -> str:
        return self.random.choice(["%c2", "%c3", "%c0", self.value(f"arith.andi {self.salt}, %c3 : index")])

    def for_loop(self, passed: list[_Tile], body: "_Body") -> list[_Tile]:
        results, carried, counter, trips = self.fresh(passed), self.fresh(passed), self.name(), self.trips()
        starts = ", ".join(f"{new} = {old}" for (new, _), (old, _) in zip(carried, passed, strict=True))
        header = f"scf.for {counter} = %c0 to {trips} step %c1 iter_args({starts}) -> ({_types(passed)})"
        self.lines.append(f"{_names(results)} = {header} {{")
        self.lines.append(f"scf.yield {_names(body(carried, counter))} : {_types(passed)} }}")
        return results

    def if_else(self, passed: list[_Tile], body: "_Body") -> list[_Tile]:
        results = self.fresh(passed)
        self.lines.append(f"{_names(results)} = scf.if {self.condition()} -> ({_types(passed)}) {{")
        for closing in ("} else {", "}"):
            self.lines.append(f"scf.yield {_names(body(passed, None))} : {_types(passed)} {closing}")
        return results

    def arguments(self, tiles: list[_Tile]) -> str:
        return ", ".join(f"{name}: {tile_type(element)}" for name, element in tiles)

    def while_loop(self, passed: list[_Tile], body: "_Body") -> list[_Tile]:
        results, before, after = (self.fresh(passed) for _ in range(3))
        counter, later, trips, types = self.name(), self.name(), self.trips(), f"index, {_types(passed)}"
        starts = "".join(f", {new} = {old}" for (new, _), (old, _) in zip(before, passed, strict=True))
        header = f"scf.while ({counter} = %c0{starts}) : ({types}) -> ({types})"
        self.lines.append(f"{self.name()}, {_names(results)} = {header} {{")
        tested, more = body(before, counter), self.value(f"arith.cmpi slt, {counter}, {trips} : index")
        self.lines.append(f"scf.condition({more}) {counter}, {_names(tested)} : {types} }} do {{")
        self.lines.append(f"^bb0({later}: index, {self.arguments(after)}):")
        updated, following = body(after, later), self.value(f"arith.addi {later}, %c1 : index")
        self.lines.append(f"scf.yield {following}, {_names(updated)} : {types} }}")
        return results

    def diamond(self, passed: list[_Tile], body: "_Body") -> list[_Tile]:
        """One arm is a block, and the other is only an edge."""
        results, arm, join, types = self.fresh(passed), self.name("^"), self.name("^"), _types(passed)
        skipping = _names(self.pick(passed, passed))
        self.lines.append(f"cf.cond_br {self.condition()}, {arm}, {join}({skipping} : {types})\n{arm}:")
        self.lines.append(f"cf.br {join}({_names(body(passed, None))} : {types})")
        self.lines.append(f"{join}({self.arguments(results)}):")
        return results

    def branch_loop(self, passed: list[_Tile], body: "_Body") -> list[_Tile]:
        results, carried, header, done = (
            self.fresh(passed),
            self.fresh(passed),
            self.name("^"),
            self.name("^"),
        )
        counter, trips, types = self.name(), self.trips(), _types(passed)
        self.lines.append(f"cf.br {header}(%c0, {_names(passed)} : index, {types})")
        self.lines.append(f"{header}({counter}: index, {self.arguments(carried)}):")
        updated, following = _names(body(carried, counter)), self.value(f"arith.addi {counter}, %c1 : index")
        more = self.value(f"arith.cmpi slt, {following}, {trips} : index")
        again = f"{header}({following}, {updated} : index, {types})"
        self.lines.append(f"cf.cond_br {more}, {again}, {done}({updated} : {types})")
        self.lines.append(f"{done}({self.arguments(results)}):")
        return results


_Body = Callable[[list[_Tile], str | None], list[_Tile]]
