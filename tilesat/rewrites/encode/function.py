"""Encodes a function. Pure vector ops float in the e-graph, and the rest stay in order and make requests."""

from dataclasses import dataclass, field
from typing import NamedTuple

from tilesat.ir.core import Block, Op, Value, is_vector
from tilesat.ir.linear import VSCALE, ZERO, Linear
from tilesat.ir.types import Dim, VectorType, element_of
from tilesat.rewrites.algebra.windows import Layout, Window, power_of_two_above, unit
from tilesat.rewrites.encode.context import MEANINGS, Context, Meaning, positions
from tilesat.rewrites.encode.contractions import summed
from tilesat.rewrites.encode.elementwise import elementwise, is_elementwise
from tilesat.rewrites.encode.memory import WRITES
from tilesat.rewrites.encode.shapes import shuffle_runs
from tilesat.rewrites.encode.timeline import Timeline, lifetimes
from tilesat.rewrites.sums import masked_op, sum_of
from tilesat.rewrites.terms.language import Term
from tilesat.rewrites.terms.logical import Carried, Chosen, Final, Select, Slot, View


class Part(NamedTuple):
    """A register of a whole vector: its row, its first lane per vscale, and its term."""

    position: tuple[int, ...]
    offset: int
    term: Term


@dataclass
class Encoded:
    """An op of the function is `floating`, in `stores`, in `scalars`, or else kept as it is."""

    function: Op
    context: Context
    floating: set[Op] = field(default_factory=set)
    stores: dict[Op, Term] = field(default_factory=dict)
    scalars: dict[Op, list[Term]] = field(default_factory=dict)  # a one-lane view of each result
    wholes: dict[Value, list[Part]] = field(default_factory=dict)  # the computed vectors that kept ops use
    made: set[Value] = field(default_factory=set)  # the vectors that the e-graph computes

    @property
    def roots(self) -> list[Term]:
        scalars = [term for terms in self.scalars.values() for term in terms]
        return [
            *self.stores.values(),
            *scalars,
            *(part.term for parts in self.wholes.values() for part in parts),
        ]


def _empty_mask(context: Context, op: Op) -> list[Term]:
    terms = [context[value] for value in op.body.ops[-1].operands]
    return [Select(context[op.operands[0]], terms[0], context[op.operands[1]])] if op.operands[1:] else terms


def meaning_of(op: Op) -> Meaning | None:
    """How an op becomes terms, unless it stays in the skeleton."""
    inner = masked_op(op)
    if op.name == "vector.mask" and inner.name == "vector.yield":
        return _empty_mask
    if sum_of(op):
        return summed
    if not any(map(is_vector, (*op.results, *inner.operands))):
        return None
    if "tile_id" in op.attrs and op.name not in ("arm_sme.tile_load", "arm_sme.tile_store"):
        return None  # The input has chosen this op's tile.
    if op.name == "vector.shuffle" and op.result.vector.rank == 1 and len(shuffle_runs(op)) > 2:
        return None  # LLVM lowers any fixed shuffle well.
    return elementwise if is_elementwise(op) else MEANINGS.get(inner.name)


def parts_of(type_: VectorType, term: Term) -> list[Part]:
    """The registers, or the tile, that make up a vector in the skeleton."""
    rank, (size, scalable) = type_.rank, type_.dims[-1] if type_.dims else Dim(1)
    lanes = Dim(size & -size, True) if scalable else Dim(power_of_two_above(size))
    layout = Layout.along(unit(rank, rank - 1), lanes)
    if type_.is_tile:
        return [
            Part((), 0, View(Window(type_.element, (ZERO, ZERO), layout.bits, layout.segment, (1, 0)), term))
        ]
    return [
        Part(
            position,
            offset,
            View(
                Window(type_.element, (*map(Linear, position), Linear.of(VSCALE, offset))[:rank], *layout),
                term,
            ),
        )
        for position in positions(type_.dims[:-1])
        for offset in range(0, size, lanes.size)
    ]


class _Encoder:
    def __init__(self, function: Op, compact: bool) -> None:
        self.timeline = Timeline(function)
        self.meanings = {op: meaning for op in self.timeline.ops if (meaning := meaning_of(op))}
        floating = {op for op in self.meanings if not self.stores(op) and all(map(is_vector, op.results))}
        self.context = Context(
            self.timeline, lifetimes(function, self.timeline, floating.__contains__, self.stores), compact
        )
        self.encoded = Encoded(function, self.context, floating)

    def stores(self, op: Op) -> bool:
        return masked_op(op).name in WRITES and op in self.meanings

    def define(self, value: Value, term: Term) -> None:
        self.context.terms[value] = term
        self.encoded.made.add(value)

    def slot(self, op: Op, result: Value) -> Slot:
        return Slot(result, self.timeline.starts[op.body], self.timeline.ends[op])

    def loop(self, op: Op) -> None:
        carried = {}
        for position, (argument, start) in enumerate(zip(op.body.args[1:], op.operands[3:], strict=True)):
            if is_vector(argument):
                first = self.context[start]
                carried[position] = Carried(self.slot(op, op.results[position]), first, first)
                self.define(argument, carried[position])
        self.block(op.body, yields=True)
        for position, term in carried.items():
            term.children = (term.children[0], self.context[op.body.ops[-1].operands[position]])
            self.define(op.results[position], Final(term.attribute, *term.children))

    def branch(self, op: Op) -> None:
        for block in op.blocks():
            self.block(block, yields=True)
        for position, result in enumerate(op.results):
            if is_vector(result):
                arms = [self.context[block.ops[-1].operands[position]] for block in op.blocks()]
                self.define(result, Chosen(self.slot(op, result), *arms))

    def termed(self, op: Op) -> None:
        meant = self.meanings[op](self.context, op)
        terms = [meant] if isinstance(meant, Term) else meant
        if self.stores(op):
            self.encoded.stores[op] = terms[0]
        elif op in self.encoded.floating:
            for result, term in zip(op.results, terms, strict=True):
                self.define(result, term)
        else:
            windows = [Window.single(element_of(result.type), 0) for result in op.results]
            self.encoded.scalars[op] = list(map(View, windows, terms))

    def kept(self, op: Op) -> None:
        for value in filter(is_vector, (*op.operands, *op.results)):
            if not value.vector.is_tile and any(dim.scalable for dim in value.vector.dims[:-1]):
                raise op.error(
                    f"cannot take or give {value.type}, which fits neither a tile nor rows of registers"
                )
            if value in self.encoded.made and value not in self.encoded.wholes:
                self.encoded.wholes[value] = parts_of(value.vector, self.context[value])
        for block in op.blocks():
            self.block(block)

    def block(self, block: Block, yields: bool = False) -> None:
        for op in block.ops[: -1 if yields else None]:
            if op in self.meanings:
                self.termed(op)
            else:
                {"scf.for": self.loop, "scf.if": self.branch}.get(op.name, self.kept)(op)


def encode(function: Op, compact: bool = False) -> Encoded:
    """The function must have been prepared. `compact` asks for loops in place of straight-line stores."""
    encoder = _Encoder(function, compact)
    for block in function.blocks():
        encoder.block(block)
    return encoder.encoded
