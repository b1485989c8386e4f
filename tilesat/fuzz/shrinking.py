"""Makes a failing program small, by edits that are kept if it stays valid, defined and failing."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from math import prod

import numpy as np

from tilesat.fuzz.faults import Fault
from tilesat.fuzz.numbers import numbers
from tilesat.fuzz.programs import Program
from tilesat.fuzz.simulation import entry_of
from tilesat.ir import effects, to_text
from tilesat.ir.attributes import AffineMap
from tilesat.ir.builder import Builder, Group
from tilesat.ir.core import Block, Op, Value, functions
from tilesat.ir.errors import TilesatError
from tilesat.ir.types import I1, FunctionType, MemRefType, ScalarType, VectorType, element_of
from tilesat.sim.equivalence.cases import Case, Window

_MOST_TRIES = 400


class _Edit:
    """A fresh copy of a program, with one of its ops in hand."""

    def __init__(self, program: Program, number: int) -> None:
        self.program, self.module = program, program.module
        self.entry, self.cases = entry_of(self.module), list(program.cases)
        self.block, self.op = _placed(self.module)[number]

    def swap(self, ops: list[Op], results: list[Value]) -> None:
        at = self.block.ops.index(self.op)
        self.block.ops[at : at + 1] = ops
        self.module.substitute(dict(zip(self.op.results, results, strict=True)))

    def to_operand(self, position: int) -> None:
        self.swap([], [self.op.operands[position]])

    def to_constants(self, number: int) -> None:
        code = Builder()
        self.swap(code.block.ops, [code.constant(number, result.type) for result in self.op.results])

    def to_read(self) -> None:
        type_, code, most = self.op.result.vector, Builder(), max(case.vscale for case in self.cases)
        data = numbers(
            type_.element, "whole", np.arange(prod(shape := type_.shape(most))) + len(self.program.text)
        )
        self.entry.body.args.append(base := Value(MemRefType(shape, type_.element)))
        self.entry.attrs["arg_attrs"] = (
            *self.entry.attrs.get("arg_attrs", [{}] * len(self.cases[0].places)),
            {},
        )
        for n, case in enumerate(self.cases):
            place = Window(len(case.buffers), 0, shape, data.reshape(shape).strides)
            self.cases[n] = replace(case, buffers=(*case.buffers, data), places=(*case.places, place))
        groups: list[Group] = [base, [code.constant(0)] * type_.rank, code.constant(0, type_.element), None]
        identity = AffineMap.selecting(type_.rank, tuple(range(type_.rank)))
        read = code.value(
            "vector.transfer_read", groups, type_, permutation_map=identity, in_bounds=(True,) * type_.rank
        )
        self.swap(code.block.ops, [read])

    def to_body(self, region: int) -> None:
        """One turn of a loop, one arm of a branch, or a masked op without its mask."""
        body = self.op.regions[region][0]
        given = dict(zip(body.args, [*self.op.operands[:1], *self.op.operands[3:]], strict=False))
        self.op.substitute(given)
        self.swap(body.ops[:-1], body.ops[-1].operands)

    def to_result(self) -> None:
        """Returns the op's result, in place of all that follows."""
        at = self.block.ops.index(self.op)
        del self.block.ops[at + 1 :]
        Builder(self.block).op("func.return", [self.op.results[:1]])

    def without_mask(self) -> None:
        self.op.operands.pop()
        self.op.sizes = (*self.op.sizes[:-1], 0)

    def finish(self) -> Program:
        _remove_unused(self.module)
        used = {value for op in self.entry.walk() for value in op.operands}
        kept = [n for n, value in enumerate(self.entry.body.args) if value in used]
        self.entry.body.args = [self.entry.body.args[n] for n in kept]
        if attributes := self.entry.attrs.get("arg_attrs"):
            self.entry.attrs["arg_attrs"] = tuple(attributes[n] for n in kept)
        sides = self.entry.body.args, self.entry.body.ops[-1].operands
        self.entry.attrs["function_type"] = FunctionType(*(tuple(x.type for x in side) for side in sides))
        for op in self.module.walk():
            for value in (*op.results, *(x for block in op.blocks() for x in block.args)):
                value.name = None
        cases = tuple(_keeping(case, kept) for case in self.cases)
        return replace(self.program, text=to_text(self.module), cases=cases)


def _keeping(case: Case, positions: list[int]) -> Case:
    places = [case.places[n] for n in positions]
    buffers = sorted({place.buffer for place in places if isinstance(place, Window)})
    moved = (x._replace(buffer=buffers.index(x.buffer)) if isinstance(x, Window) else x for x in places)
    return replace(case, buffers=tuple(case.buffers[n] for n in buffers), places=tuple(moved))


def _placed(module: Op) -> list[tuple[Block, Op]]:
    owners = (op for function in functions(module) for op in function.walk() if op.name != "vector.mask")
    return [(block, op) for owner in owners for block in owner.blocks() for op in block.ops[:-1]]


def _remove_unused(module: Op) -> None:
    while True:
        used = {value for op in module.walk() for value in op.operands}
        idle = [
            (block, op)
            for block, op in _placed(module)
            if used.isdisjoint(op.results)
            and (touched := effects(op))
            and not touched.writes
            and not touched.ordered
        ]
        called = {op.attrs["callee"] for op in module.walk() if op.name == "func.call"}
        private = (op for op in module.body.ops if op.attrs.get("sym_visibility") == "private")
        idle += [(module.body, op) for op in private if op.attrs["sym_name"] not in called]
        if not idle:
            return
        for block, op in idle:
            block.ops.remove(op)


def _edits(op: Op, block: Block, entry: Op) -> Iterator[Callable[[_Edit], None]]:
    if op.name == "arith.constant":
        return
    if all(isinstance(result.type, ScalarType | VectorType) for result in op.results):
        yield partial(_Edit.to_constants, number=int(bool(op.results) and element_of(op.result.type) == I1))
    if len(op.results) == 1:
        type_ = op.result.type
        yield from (
            partial(_Edit.to_operand, position=n) for n, x in enumerate(op.operands) if x.type == type_
        )
        if isinstance(type_, VectorType) and type_.element != I1 and op in entry.walk():
            yield _Edit.to_read
        if isinstance(type_, VectorType) and block is entry.body:
            yield _Edit.to_result
    if op.name in ("scf.for", "scf.if", "vector.mask"):
        yield from (partial(_Edit.to_body, region=n) for n, region in enumerate(op.regions) if region)
    if op.name.startswith("vector.transfer") and op.maybe("mask"):
        yield _Edit.without_mask


def _size(program: Program) -> tuple[int, int]:
    """Constants hardly count, so that a plain read is smaller than what it replaces."""
    lines = [line for line in program.text.splitlines() if "arith.constant" not in line]
    return len(lines), sum(map(len, lines))


def shrink(
    program: Program, fault: Fault, fault_of: Callable[[Program], Fault | None]
) -> tuple[Program, Fault]:
    """The smallest program found that has a fault of the same kind."""
    program = replace(program, cases=(fault.case,) if fault.case else program.cases[:1])
    tries, progress = 0, True
    while progress:
        progress, number = False, len(_placed(program.module))
        while (
            number := min(number, len(_placed(module := program.module))) - 1
        ) >= 0 and tries < _MOST_TRIES:
            block, op = _placed(module)[number]
            for change in _edits(op, block, entry_of(module)):
                change(edit := _Edit(program, number))
                if _size(smaller := edit.finish()) >= _size(program):
                    continue
                tries += 1
                try:
                    found = fault_of(smaller)
                except TilesatError:  # The edit made it invalid or undefined.
                    continue
                if found and found.kind == fault.kind and (found.kind != "refusal" or _alike(found, fault)):
                    program, fault, progress = smaller, found, True
                    break
    return program, fault


def _alike(first: Fault, second: Fault) -> bool:
    return first.message.split()[:3] == second.message.split()[:3]
