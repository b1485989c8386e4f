"""Unrolls innermost loops, so that one bump of each pointer and one branch serve several steps."""

from collections.abc import Sequence
from itertools import count
from math import gcd

from tilesat.emit.lowering.addresses import ADDRESS, Polynomials, compute, only_vscale, terms_of
from tilesat.emit.lowering.building import add, compare, multiply
from tilesat.emit.lowering.handlers import apply_handlers
from tilesat.emit.lowering.merging import loads_registers, may_write
from tilesat.emit.lowering.tiles import SLICE
from tilesat.ir.builder import Builder, constant_integer
from tilesat.ir.core import Op, Value
from tilesat.ir.editing import defined_in
from tilesat.ir.linear import VSCALE, Linear, linear_of
from tilesat.ir.types import INDEX

_HOT_BUDGET = 100  # the most instructions in the unrolled body of a loop that multiplies
_COLD_BUDGET = 24
_PANEL_BUDGET = 128  # for a streaming loop over packed panels, whose offsets need few registers
_FREE = (ADDRESS, SLICE, "llvm.extractvalue", "vector.bitcast", "scf.yield")
_MULTIPLIES = ("mop", "mmla", "dot", "fma")


def _instructions(body: Sequence[Op]) -> int:
    """An estimate. Index arithmetic mostly vanishes into addressing modes."""
    return sum(op.name not in _FREE and not (op.results and op.result.type == INDEX) for op in body)


def _multiplies(op: Op) -> bool:
    name = op.attrs.get("intrin", op.name)
    return any(word in name for word in _MULTIPLIES)


def _repeat(
    builder: Builder, loop: Op, first: Value, carried: Sequence[Value], copies: int, given: dict[Value, Value]
) -> list[Value]:
    """Copies of a loop's body, from the step `first` on."""
    *body, terminator = loop.body.ops
    for copy in range(copies):
        index = add(builder, first, multiply(builder, loop.operands[2], builder.constant(copy)))
        values = {**given, **dict(zip(loop.body.args, (index, *carried), strict=True))}
        builder.block.ops += [op.clone(values) for op in body]
        carried = [values.get(value, value) for value in terminator.operands]
    return list(carried)


def _packed_strides(loop: Op, polynomials: Polynomials) -> dict[Value, int]:
    """For each unknown stride that the loop's loads advance by, the multiple of vscale that would leave
    no gap between steps. Types cannot state such a stride, and with it immediates reach every step and
    one load can serve several."""
    if any(map(may_write, loop.body.ops)):
        return {}
    addresses = [(op.operands[0].op, len(op.results)) for op in loop.body.ops if loads_registers(op)]
    starts = {
        polynomials.of_address(address) + Linear.of(VSCALE, 16 * register): address
        for address, registers in addresses
        if address
        for register in range(registers)
    }
    inside = defined_in(loop)
    widths: dict[tuple[Value, int], int] = {}  # in registers, by stride and lanes in each
    for start, address in starts.items():
        width = next(n for n in count(1) if start + Linear.of(VSCALE, 16 * n) not in starts)
        for index, stride in terms_of(address):
            unknown = stride not in inside and polynomials.of(stride) == Linear.of(stride)
            if unknown and polynomials.of(index).factor(loop.body.args[0]) == 1:
                key = (stride, 16 // address.attrs["bytes"])
                widths[key] = max(widths.get(key, 0), width)
    return {stride: width * lanes for (stride, lanes), width in widths.items() if width <= 2}


class _Unroller:
    def __init__(self, streaming: bool) -> None:
        self.streaming = streaming
        self.polynomials = Polynomials()

    def __call__(self, builder: Builder, loop: Op) -> list[Value] | None:
        lower, upper, step, *starts = loop.operands
        body = loop.body.ops
        if lower.type != INDEX or loop.attrs.get("unsignedCmp") or any(map(_is_dear, body)):
            return None
        stride, span = self.polynomials.of(step), self.polynomials.of(upper) - self.polynomials.of(lower)
        if not only_vscale(stride) or not 0 < stride.constant + stride.factor(VSCALE) < 1 << 16:
            return None
        room = self._room(loop, stride)
        if (
            not span.terms
            and not stride.terms
            and (trips := -(-span.constant // stride.constant)) <= max(room, 1)
        ):
            return _repeat(builder, loop, lower, starts, trips, {})
        if room < 2:
            return None
        copies = 1 << room.bit_length() - 1
        if only_vscale(span) and not stride.terms:
            divisor = gcd(span.constant, span.factor(VSCALE), copies * stride.constant)
            if divisor % stride.constant == 0 and (span.terms or divisor == copies * stride.constant):
                copies = divisor // stride.constant
                return self._main(builder, loop, upper, copies) if copies > 1 else None
        split = self._split(builder, lower, upper, stride * copies)
        loop.operands = [split, upper, step, *self._main(builder, loop, split, copies)]
        return None

    def _room(self, loop: Op, stride: Linear) -> int:
        """How many copies of the body are worth their size."""
        body = loop.body.ops
        size = max(_instructions(body), 1)
        if not any(map(_multiplies, body)):
            # An immediate reaches only so many slices.
            reach = [op.attrs["span"] // max(stride.constant, 1) for op in body if op.name == SLICE]
            return min(_COLD_BUDGET // size, 4, *reach)
        strides = (
            stride
            for op in body
            if op.name == ADDRESS
            for index, stride in terms_of(op)
            if self.polynomials.of(index).factor(loop.body.args[0])
        )
        if (
            self.streaming
            and 16 * size <= _PANEL_BUDGET
            and all(only_vscale(self.polynomials.of(x)) for x in strides)
        ):
            return 16
        return min(_HOT_BUDGET // size, 8)

    def _split(self, builder: Builder, lower: Value, upper: Value, stride: Linear) -> Value:
        """Where the last whole unrolled step ends."""
        span_form = self.polynomials.of(upper) - self.polynomials.of(lower)
        if not span_form.terms and not stride.terms:
            return add(
                builder, lower, builder.constant(span_form.constant // stride.constant * stride.constant)
            )
        from_zero = constant_integer(lower) == 0
        end = upper if from_zero and _is_size(upper) else builder.arith("maxsi", upper, lower)
        span = end if from_zero else builder.arith("subi", end, lower)
        if not stride.terms and stride.constant & (stride.constant - 1) == 0:
            return add(builder, lower, builder.arith("andi", span, builder.constant(-stride.constant)))
        return builder.arith("subi", end, builder.arith("remui", span, compute(builder, stride)))

    def _main(self, builder: Builder, loop: Op, end: Value, copies: int) -> list[Value]:
        lower, _, step, *starts = loop.operands
        bounds = (lower, end, compute(builder, self.polynomials.of(step) * copies))

        def unrolled(arm: Builder, given: dict[Value, Value]) -> list[Value]:
            return arm.loop(
                bounds, starts, lambda body, i, carried: _repeat(body, loop, i, carried, copies, given)
            )

        guesses = (
            _packed_strides(loop, self.polynomials)
            if self.streaming and any(map(_multiplies, loop.body.ops))
            else {}
        )
        if not guesses:
            return unrolled(builder, {})
        packed = {stride: compute(builder, Linear.of(VSCALE, n)) for stride, n in guesses.items()}
        holds, *others = (compare(builder, "eq", stride, guess) for stride, guess in packed.items())
        for other in others:
            holds = builder.arith("andi", holds, other)
        return builder.branch(holds, lambda arm: unrolled(arm, packed), lambda arm: unrolled(arm, {}))


def _is_dear(op: Op) -> bool:
    """Beside these ops a loop's overhead is nothing."""
    return bool(op.regions) or op.name.startswith(
        ("func.", "memref.alloc", "vector.print", "math.exp", "math.log")
    )


def _is_size(value: Value) -> bool:
    op = value.op
    if op is None or op.name != "memref.extract_strided_metadata":
        return False
    return value in op.results[2 : 1 + len(op.results) // 2]


def _count_up_to_zero(builder: Builder, loop: Op) -> None:
    """Slice numbers wrap, so a loop over a whole tile can end at zero, which needs no comparison."""
    lower, upper = loop.operands[:2]
    spans = {op.attrs["span"] for op in loop.body.ops if op.name == SLICE}
    if len(spans) != 1 or any(op.regions or op.name == "arm_sve.intr.psel" for op in loop.body.ops):
        return
    if constant_integer(lower) == 0 and linear_of(upper) == Linear.of(VSCALE, *spans):
        loop.operands[:2] = compute(builder, linear_of(upper) * -1), lower
        top, counter = Builder(location=loop.location), Value(INDEX)
        loop.substitute({loop.body.args[0]: top.arith("addi", counter, upper)})
        loop.body.args[0] = counter
        loop.body.ops[:0] = top.block.ops


def unroll(function: Op, streaming: bool) -> None:
    apply_handlers(function, {"scf.for": _Unroller(streaming)})
    if streaming:
        apply_handlers(function, {"scf.for": _count_up_to_zero})
