"""Strength reduction: addresses become pointers that loops advance, plus offsets that instructions add.

The accesses of a block that move together share a base. A loop carries that base, and its first value
is in turn an access of the block around the loop.
"""

from collections import defaultdict
from typing import NamedTuple

from tilesat.emit.lowering.addresses import (
    ADDRESS,
    Mode,
    Polynomials,
    compute,
    divided,
    factors_of,
    only_vscale,
)
from tilesat.emit.lowering.building import index_cast
from tilesat.emit.lowering.offsets import Plan, bias, is_shifted, plan_offsets
from tilesat.emit.lowering.tiles import SLICE
from tilesat.ir.builder import Builder
from tilesat.ir.core import Block, Op, Value
from tilesat.ir.editing import resolve
from tilesat.ir.linear import VSCALE, ZERO, Linear, Symbol
from tilesat.ir.types import I8, I32, I64, POINTER, TYPICAL_VSCALE, Dim, Type, VectorType, integer

_REGISTERS = 20  # general registers that an innermost loop may fill with pointers and offsets
_UNKNOWN_TRIPS = 8
_NO_MODE = Mode()
_ADDITIONS = (
    Mode(1, range(-1 << 24, 1 << 24)),
    Mode(16, range(-32, 32), True),
    Mode(2, range(-32, 32), True),
)


class _Access(NamedTuple):
    """`pointer` is wanted just before op number `position` of its block."""

    address: Linear
    mode: Mode
    pointer: Value
    position: int


class _Motion(NamedTuple):
    """What the accesses that share a base have in common."""

    root: Symbol
    local: Linear  # the part that is computed inside the block
    rate: Linear  # bytes per unit of the loop's variable


def _gep(builder: Builder, base: Value, element: Type, index: int | Value) -> Value:
    dynamic, constant = ([index_cast(builder, index, I64)], None) if isinstance(index, Value) else ([], index)
    return builder.value(
        "llvm.getelementptr", [base, dynamic], POINTER, elem_type=element, rawConstantIndices=(constant,)
    )


def _immediate(builder: Builder, base: Value, offset: Linear) -> Value:
    """`base + offset`, for a constant or a multiple of vscale."""
    if not offset.terms:
        return _gep(builder, base, I8, offset.constant)
    size = offset.factor(VSCALE)
    unit = min(size & -size, 16)
    return _gep(builder, base, VectorType((Dim(unit, True),), I8), size // unit)


def _advance(builder: Builder, base: Value, offset: Linear, scale: int) -> Value:
    """`base + offset`, in one addition."""
    if offset == ZERO:
        return base
    if any(mode.takes_immediate(offset) for mode in _ADDITIONS):
        return _immediate(builder, base, offset)
    if is_shifted(offset) and (size := offset.terms[0][1]) > 1:
        index = compute(builder, Linear.of(offset.terms[0][0]))
        return _gep(builder, base, VectorType((Dim(size),), I8), index)
    return _Registers().add(builder, base, offset, scale)


class _Registers(dict[Linear, Value]):
    """The offsets that a run of accesses has computed so far."""

    def add(self, builder: Builder, base: Value, offset: Linear, scale: int) -> Value:
        """`base + offset`, from a register that counts `scale` bytes where it can."""
        scaled = divided(offset, scale) if scale > 1 else None
        if (register := self.get(form := scaled or offset)) is None:
            register = self[form] = index_cast(builder, compute(builder, form), I64)
        return _gep(builder, base, integer(8 * scale) if scaled else I8, register)


class _Placer:
    def __init__(self) -> None:
        self.polynomials = Polynomials()
        self.replaced: dict[Value, Value] = {}
        self.pinned: set[Op] = set()

    def place(self, block: Block, owner: Op) -> list[tuple[Linear, Value]]:
        """Gives the block's accesses their pointers. Returns the addresses it needs from outside."""
        inserted: dict[int, Builder] = defaultdict(lambda: Builder(location=owner.location))
        accesses = []
        for position, op in enumerate(block.ops):
            if op.name == ADDRESS:
                accesses.append(
                    _Access(self.polynomials.of_address(op), op.attrs["mode"], op.result, position)
                )
            elif op.name == SLICE:
                self.replaced[op.result] = self._slice(inserted[position], op)
            for inner in op.blocks() if op.regions else ():
                accesses += [
                    _Access(form, _NO_MODE, value, position) for form, value in self.place(inner, op)
                ]
        wanted = self._serve(block, owner, accesses, inserted) if accesses else []
        ops, block.ops = block.ops, []
        for position, op in enumerate(ops):
            if position in inserted:
                block.ops += inserted[position].block.ops
            if op.name not in (ADDRESS, SLICE):
                block.ops.append(op)
        return wanted

    def _slice(self, builder: Builder, op: Op) -> Value:
        """A slice number, as a register and an immediate. It wraps, so whole tiles do not count."""
        form = self.polynomials.of(op.operands[0])
        form -= Linear.of(VSCALE, form.factor(VSCALE) // op.attrs["span"] * op.attrs["span"])
        if not any(isinstance(symbol, Value) and symbol.op is None for symbol in form.symbols):
            # LLVM 22 miscompiles a slice number that it finds to be constant.
            form += Linear.of(VSCALE, 16)
        immediate = form.constant % op.attrs["span"]
        index = index_cast(builder, compute(builder, form - immediate), I32)
        if immediate:
            index = builder.arith("addi", index, builder.constant(immediate, I32))
            self.pinned.add(builder.block.ops[-1])
        return index

    def _motion(self, address: Linear, inside: set[Value], variable: Value | None) -> _Motion:
        root = next(
            symbol for symbol, _ in address.terms if isinstance(symbol, Value) and symbol.type == POINTER
        )
        local, rate = [], ZERO
        for symbol, factor in address.terms:
            factors = factors_of(symbol)
            if inside.isdisjoint(factors):
                continue
            varying = [part for part in factors if part in inside]
            if varying == [variable]:
                rate = rate.plus(
                    self.polynomials.symbol([part for part in factors if part is not variable]), factor
                )
            elif symbol is not root:
                local.append((symbol, factor))
        return _Motion(root, Linear(0, tuple(local)), rate)

    def _serve(
        self, block: Block, owner: Op, accesses: list[_Access], inserted: dict[int, Builder]
    ) -> list[tuple[Linear, Value]]:
        is_loop, nested = owner.name == "scf.for", owner.name in ("scf.for", "scf.if")
        inside = {result for op in block.ops for result in op.results}.union(block.args)
        groups: dict[_Motion, list[_Access]] = defaultdict(list)
        varying, variable = inside if nested else set(), block.args[0] if is_loop else None
        for access in accesses:
            groups[self._motion(access.address, varying, variable)].append(access)
        innermost = is_loop and not any(op.name in ("scf.for", "scf.while") for op in block.ops)
        trips = self._trips(owner) if innermost else 1
        registers = max(_REGISTERS // len(groups) - 2, 0) if innermost else 1
        shared: set[Linear] = set()
        wanted: list[tuple[Linear, Value]] = []
        for motion, members in groups.items():
            first, scale = members[0], min(members[0].mode.scale, 8)
            builder = inserted[first.position]
            distances = [(access.address - first.address, access.mode) for access in members]
            if (ahead := bias(distances) if innermost else ZERO) != ZERO:
                distances = [(distance - ahead, mode) for distance, mode in distances]
            assert isinstance(motion.root, Value)
            carried = None
            if not nested or motion.root in inside:
                base = _advance(builder, motion.root, first.address + ahead - Linear.of(motion.root), scale)
            else:
                start, carried = self._entry(owner, motion, first.address + ahead - motion.local, wanted)
                base = _advance(builder, carried or start, motion.local, scale)
            plan = plan_offsets(distances, trips, registers, shared)
            shared |= plan.registers
            last = self._follow(plan, members, base, scale, inserted)
            if carried:
                stride = self.polynomials.multiply(motion.rate, self.polynomials.of(owner.operands[2]))
                rest = stride - plan.last_base
                if motion.local == ZERO and (rest in shared or only_vscale(rest) or is_shifted(rest)):
                    carried, stride = last, rest
                _extend(block.ops[-1], _advance(inserted[len(block.ops) - 1], carried, stride, scale))
        return wanted

    def _follow(
        self, plan: Plan, accesses: list[_Access], base: Value, scale: int, inserted: dict[int, Builder]
    ) -> Value:
        """Builds each access's pointer. Returns the last base."""
        bases, registers = [base], _Registers()
        for access, step in zip(accesses, plan.steps, strict=True):
            builder, mode, pointer = inserted[access.position], access.mode, bases[step.base]
            if step.move != ZERO:
                bases.append(pointer := _advance(builder, pointer, step.move, scale))
            if step.offset != ZERO:
                if mode.takes_immediate(step.offset):
                    pointer = _immediate(builder, pointer, step.offset)
                else:
                    pointer = registers.add(builder, pointer, step.offset, mode.scale)
                self.pinned.add(builder.block.ops[-1])
            self.replaced[access.pointer] = pointer
        return bases[-1]

    def _entry(
        self, owner: Op, motion: _Motion, address: Linear, wanted: list[tuple[Linear, Value]]
    ) -> tuple[Value, Value | None]:
        """Asks the outer block for a group's first base. A loop carries it, if it moves."""
        start = Value(POINTER)
        if motion.rate == ZERO:
            wanted.append((address, start))
            return start, None
        done = Linear.of(owner.body.args[0]) - self.polynomials.of(owner.operands[0])
        wanted.append((address - self.polynomials.multiply(motion.rate, done), start))
        _extend(owner, start)
        owner.results.append(Value(POINTER, owner))
        owner.body.args.append(Value(POINTER))
        return start, owner.body.args[-1]

    def _trips(self, loop: Op) -> int:
        lower, upper, step = map(self.polynomials.of, loop.operands[:3])
        if not only_vscale(upper - lower) or not only_vscale(step):
            return _UNKNOWN_TRIPS
        span, stride = (x.constant + TYPICAL_VSCALE * x.factor(VSCALE) for x in (upper - lower, step))
        return max(span // max(stride, 1), 1)


def _extend(op: Op, value: Value) -> None:
    """Adds an operand to a loop's start values or to its yield."""
    op.operands = [*op.operands, value]
    fixed = (1, 1, 1) if op.name == "scf.for" else ()
    op.sizes = (*fixed, len(op.operands) - len(fixed))


def place_pointers(function: Op) -> set[Op]:
    """Removes every `ADDRESS` and `SLICE`. Returns the ops that must stay beside their user."""
    placer = _Placer()
    for block in function.blocks():
        placer.place(block, function)
    resolve(function, placer.replaced)
    return placer.pinned
