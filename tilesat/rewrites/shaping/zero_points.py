"""Takes zero points out of a reduction loop: it sums the operands too, and corrects the result once."""

from collections.abc import Sequence
from typing import NamedTuple

from tilesat.ir.builder import literal_of
from tilesat.ir.code import Cast, Code
from tilesat.ir.core import Op, Value
from tilesat.ir.dialects.arith import EXTENSIONS
from tilesat.ir.editing import defined_in, rewrite, uses_in
from tilesat.ir.linear import Linear
from tilesat.ir.types import I8, I32, VectorType, element_of
from tilesat.rewrites.shaping.factors import chain_of, lineage, narrowest, replay, varying
from tilesat.rewrites.shaping.loops import is_reduction
from tilesat.rewrites.shaping.summing import contract, section, spread
from tilesat.rewrites.sums import Sum, dims_of

_SHIFTS = ("arith.subi", "arith.addi")


class _Point(NamedTuple):
    """What is subtracted from a factor, or added to it, before `steps` lead on to the product."""

    op: Op
    steps: list[Op]

    @property
    def identity(self) -> tuple[str, Value]:
        return self.op.name, self.op.operands[1]


def _fits_a_byte(value: Value) -> bool:
    source, steps = lineage(value)
    extensions = [step for step in steps if step.name in EXTENSIONS]
    if literal := literal_of(source):
        return not extensions and all(bits < 256 for bits in literal.bits)
    return len(extensions) == 1 and element_of(source.type) == I8


def _point_of(factor: Value, inside: set[Value]) -> _Point | None:
    """The zero point of an 8-bit factor, if it is the same in every turn."""
    shifted, steps = lineage(factor)
    op = shifted.op
    if op is None or op.name not in _SHIFTS or narrowest(op.operands[0]).element != I8:
        return None
    source, bits = lineage(op.operands[1])[0], element_of(shifted.type).bits
    if source in inside and not literal_of(source):
        return None
    # Extending by sign distributes over a difference that cannot overflow.
    is_signed = all(step.name != "arith.extui" for step in steps)
    distributes = bits == 32 or (bits >= 16 and is_signed and all(map(_fits_a_byte, op.operands)))
    return _Point(op, steps) if distributes else None


def _widened(code: Code, value: Value) -> Value:
    return code.convert(value, None if element_of(value.type) == I32 else Cast("arith.extsi", I32))


def _spanned(link: Sum, side: int, value: Value) -> list[int]:
    """The result's dimensions along which a value in the shape of that factor varies."""
    picks = [link.picks[side][dim] for dim in varying(value)]
    return [dim for dim, pick in enumerate(link.result) if pick in picks]


def _section(code: Code, link: Sum, side: int, value: Value, picks: Sequence[int]) -> Value:
    return section(code, value, [link.picks[side].index(pick) for pick in picks])


def _add_up(code: Code, link: Sum, side: int, factor: Value, kept: list[int], start: Value) -> Value:
    """Adds a factor's sums along the reduced dimensions, as products with ones."""
    result, reduced = tuple(link.result[dim] for dim in kept), tuple(link.reduced)
    ones = code.constant(1, VectorType(tuple(link.dims[dim] for dim in reduced), I8))
    factors = [
        _section(code, link, side, factor, result + reduced),
        code.convert(ones, narrowest(factor)._replace(element=I32)),
    ]
    return contract(code, factors, [result + reduced, reduced], result, start)


class _Sinking:
    """sum((x - p)(y - q)) = sum(xy) - p sum(y) - q sum(x - p), where the last sum is sum(x) - p depth."""

    def __init__(self, loop: Op, position: int, links: list[Sum], inside: set[Value]) -> None:
        self.loop, self.position, self.links = loop, position, links
        self.inner, self.outer = Code(location=loop.location), Code(location=loop.location)
        self.points = [[_point_of(factor, inside) for factor in link.factors] for link in links]
        self.factors = [
            [self.unshifted(*pair) for pair in zip(link.factors, points, strict=True)]
            for link, points in zip(links, self.points, strict=True)
        ]
        self.kept = [_spanned(links[0], side, self.factors[0][side]) for side in (0, 1)]
        self.remade = [point and self.remake(point) for point in self.points[0]]

    def unshifted(self, factor: Value, point: _Point | None) -> Value:
        plain = replay(self.inner, point.steps, point.op.operands[0]) if point else factor
        return _widened(self.inner, plain)

    def remake(self, point: _Point) -> Value:
        """The point in the factor's shape, made outside the loop."""
        code, (source, steps) = self.outer, lineage(point.op.operands[1])
        if literal := literal_of(source):
            source = code.value("arith.constant", [], source.type, value=literal)
        return _widened(code, replay(code, steps + point.steps, source))

    def applies(self) -> bool:
        """Whether every link is a matrix product with the same points, which do not vary along its depth."""
        if not any(self.remade) or not all(self.kept) or self.kept[0] == self.kept[1]:
            return False
        identities = [point and point.identity for point in self.points[0]]
        for link, points, factors in zip(self.links, self.points, self.factors, strict=True):
            if [point and point.identity for point in points] != identities:
                return False
            for side, factor in enumerate(factors):
                if _spanned(link, side, factor) != self.kept[side] or set(link.reduced) - {*link.picks[side]}:
                    return False
        if self.links[1:]:  # Each link may take another part of a point.
            return not any(varying(point.op.operands[1]) for point in self.points[0] if point)
        link = self.links[0]
        spans = (link.picks[side][dim] for side, x in enumerate(self.remade) if x for dim in varying(x))
        return all(pick in link.result for pick in spans)

    def carry(self, start: Value) -> Value:
        self.loop.operands.append(start)
        self.loop.results.append(Value(start.type, self.loop))
        self.loop.body.args.append(Value(start.type))
        return self.loop.body.args[-1]

    def reshape_loop(self, code: Code) -> tuple[dict[int, Value], Value]:
        """Gives the sums of each factor whose partner has a point, and the whole depth."""
        loop, inner, end = self.loop, self.inner, self.loop.body.ops[-1]
        total = loop.body.args[1 + self.position]
        for link, factors in zip(self.links, self.factors, strict=True):
            total = contract(inner, factors, link.picks, link.result, total)
        end.operands[self.position], sums = total, {}
        for side in (side for side in (0, 1) if self.remade[1 - side]):
            dims = tuple(total.vector.dims[dim] for dim in self.kept[side])
            running = self.carry(code.constant(0, VectorType(dims, I32)))
            for link, factors in zip(self.links, self.factors, strict=True):
                running = _add_up(inner, link, side, factors[side], self.kept[side], running)
            end.operands.append(running)
            sums[side] = loop.results[-1]
        depth = Linear.of(self.carry(code.constant(0)))
        for link in self.links:
            terms = Linear(1)
            for dim in link.reduced:
                terms = inner.times(terms, Linear.extent(link.dims[dim]))
            depth += terms
        end.operands.append(inner.index(depth))
        loop.sizes, end.sizes = (1, 1, 1, len(loop.results)), (len(loop.results),)
        loop.body.ops[-1:] = [*inner.block.ops, end]
        code.block.ops += [loop, *self.outer.block.ops]
        return sums, code.convert(loop.results[-1], Cast("arith.index_cast", I32))

    def shift(self, code: Code, side: int, value: Value, times: Value) -> Value:
        """The value, moved by a multiple of that side's point as the factor was moved by the point."""
        point, remade, link = self.points[0][side], self.remade[side], self.links[0]
        if point is None or remade is None:
            return value
        kept = _spanned(link, side, remade)
        part = _section(code, link, side, remade, [link.result[dim] for dim in kept])
        moved = code.arith("muli", spread(code, part, kept, value.vector), times)
        return code.value(point.op.name, [value, moved], value.type)

    def corrected(self, code: Code) -> Value:
        sums, depth = self.reshape_loop(code)
        result = self.loop.results[self.position]
        for side, total in sums.items():
            times = spread(code, total, self.kept[side], result.vector)
            if side == 0:
                times = self.shift(code, 0, times, spread(code, depth, [], result.vector))
            result = self.shift(code, 1 - side, result, times)
        return result


def sink_zero_points(function: Op) -> bool:
    def sink(old: Op, code: Code) -> list[Value] | None:
        shifts = (op for op in old.walk() if op.name in _SHIFTS and dims_of(op.result))
        if not is_reduction(old) or not any(narrowest(op.operands[0]).element == I8 for op in shifts):
            return None
        loop = old.clone()
        inside, uses = defined_in(loop), uses_in(loop)
        for position, result in enumerate(old.results):
            is_i32 = dims_of(result) and result.vector.element == I32
            links = chain_of(loop, position, uses) if is_i32 else []
            if links and (sinking := _Sinking(loop, position, links, inside)).applies():
                results = loop.results[:]
                results[position] = sinking.corrected(code)
                return results
        return None

    changed = False
    while rewrite(function, sink):
        changed = True
    return changed
