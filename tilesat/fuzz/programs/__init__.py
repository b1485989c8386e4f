"""Whole random programs with their inputs. They are in bounds and defined by construction."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from tilesat.fuzz.numbers import Kind, numbers
from tilesat.fuzz.programs import machine, nests  # noqa: F401  (for their producers)
from tilesat.fuzz.programs.control import function
from tilesat.fuzz.programs.draft import Draft, Memory, is_passable
from tilesat.fuzz.tile_ops import ELEMENTS
from tilesat.fuzz.tile_programs import program_arguments, tile_program
from tilesat.ir import parse, to_text
from tilesat.ir.attributes import UNIT
from tilesat.ir.core import Block, Op, Value
from tilesat.ir.types import ScalarType, VectorType, element_of
from tilesat.sim.equivalence.cases import Case, Window
from tilesat.sim.values import Array, dtype_of, scalar_of
from tilesat.targets import TARGETS

ENTRY = "kernel"


@dataclass(frozen=True)
class Program:
    """MLIR text whose `@kernel` is defined on each case.

    With `whole`, its floats are whole numbers. `seed` decides the random choices of its checks.
    """

    text: str
    target: str
    fp: str
    whole: bool
    seed: int
    cases: tuple[Case, ...]

    @property
    def module(self) -> Op:
        return parse(self.text)

    def __repr__(self) -> str:
        return f"// --target {self.target} --fp {self.fp}\n{self.text}"


def _case(d: Draft, vscale: int, apart: Sequence[Value], largest: bool) -> Case:
    """With `largest`, indices reach the ends of their memrefs."""
    rng = np.random.default_rng(d.random.getrandbits(32))
    kind: Kind = d.pick("whole", "whole", "whole edges") if d.whole else d.pick("random", "edges")
    overlapping = d.chance(0.4)
    places: list[Window | int] = []
    lengths: dict[object, int] = {}
    elements: dict[object, ScalarType] = {}
    for value, given in d.parameters.items():
        element = element_of(value.type)
        if isinstance(value.type, ScalarType) and not element.is_float:
            if isinstance(given, Sequence) and not isinstance(given, Memory):
                places.append(given[-1] if largest and isinstance(given, range) else d.pick(*given))
            else:
                places.append(scalar_of(numbers(element, kind, rng.integers(1 << 62, size=1))[0]))
            continue
        if isinstance(given, Memory):
            shape, strides = given.shape, given.strides
        else:
            shape = value.type.shape(vscale) if isinstance(value.type, VectorType) else ()
            strides = np.empty(shape, np.int8).strides
        shared = overlapping and isinstance(given, Memory) and value not in (*apart, *d.apart)
        owner, offset = (element, d.pick(0, 0, 1, 2, 5)) if shared else (value, 0)
        end = offset + 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
        lengths[owner], elements[owner] = max(end, lengths.get(owner, 0)), element
        size = dtype_of(element).itemsize
        places.append(
            Window(list(lengths).index(owner), offset * size, shape, tuple(s * size for s in strides))
        )
    buffers: list[Array] = [
        numbers(elements[owner], kind, rng.integers(1 << 62, size=length))
        for owner, length in lengths.items()
    ]
    return Case(ENTRY, vscale, tuple(buffers), tuple(places))


def begin(random: Random, target: str, fp: str, fuel: int, whole: bool = False) -> Draft:
    vscale = random.choice([2, 2, 2, 4]) if TARGETS[target].scalable else 1
    return Draft(random, TARGETS[target], vscale, whole or fp == "fast" or random.random() < 0.5, fuel)


def finish(d: Draft, fp: str) -> Program:
    results = [value for value in d.vectors if is_passable(value.vector, 4)] if d.chance(0.15) else []
    d.op("func.return", [[d.pick(*results)] if results else []])
    d.block.args = list(d.parameters)
    apart = [value for value, given in d.parameters.items() if isinstance(given, Memory) and d.chance(0.3)]
    attributes = tuple({"llvm.noalias": UNIT} if value in apart else {} for value in d.block.args)
    body = Block([], [function(ENTRY, d.block, arg_attrs=attributes), *d.callees])
    cases = _case(d, d.vscale, apart, largest=True), _case(d, 1, apart, largest=False)
    text = to_text(Op("builtin.module", regions=[[body]]))
    return Program(text, d.target.name, fp, d.whole, d.random.getrandbits(16), cases)


def _crowded(random: Random, target: str, fp: str, size: int) -> Program:
    """One of the allocator's programs, which keep more tiles live than ZA holds."""
    elements, seed = random.sample(ELEMENTS, random.randint(1, 2)), random.getrandbits(16)
    text = tile_program(random, random.randint(size, 4 * size), elements, live=random.randint(2, 7))
    cases = []
    for vscale in (2, 1):
        arrays = [x for x in program_arguments(text, seed + vscale) if isinstance(x, np.ndarray)]
        windows = (Window(n, 0, array.shape, array.strides) for n, array in enumerate(arrays))
        cases.append(Case(ENTRY, vscale, tuple(arrays), (seed + vscale, *windows)))
    return Program(text.replace("@main", f"@{ENTRY}"), target, fp, False, seed, tuple(cases))


def program(random: Random, target: str | None = None, fp: str | None = None, size: int = 6) -> Program:
    """A program for the target and mode, or for random ones. `size` bounds its compound expressions."""
    target, fp = target or random.choice(list(TARGETS)), fp or random.choice(["exact", "fast"])
    if TARGETS[target].has("sme") and random.random() < 0.2:
        return _crowded(random, target, fp, size)
    d = begin(random, target, fp, random.randint(1, size))
    d.statement()
    while d.fuel > 0 and d.chance(0.7):
        d.statement()
    return finish(d, fp)
