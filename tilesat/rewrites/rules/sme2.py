"""SME2 moves two or four registers in one instruction."""

from tilesat.ir.linear import VSCALE, Linear
from tilesat.ir.types import I1
from tilesat.rewrites.algebra.access import Access
from tilesat.rewrites.algebra.covers import Cover
from tilesat.rewrites.algebra.limits import Limits, predicate
from tilesat.rewrites.algebra.routes import Move
from tilesat.rewrites.algebra.symbols import Counter, unknowns
from tilesat.rewrites.algebra.windows import PER_VSCALE, Layout, Window, leading, run, times
from tilesat.rewrites.definition import Answer, Answers, Rule, prune, require, rule, some
from tilesat.rewrites.rules.loads import require_readable
from tilesat.rewrites.terms.language import Constructor, variables
from tilesat.rewrites.terms.logical import Box, Pieces, Read, View
from tilesat.rewrites.terms.machine import (
    Burst,
    Cut,
    LoadGroup,
    Part,
    Shuffle,
    Slice,
    Slices,
    StoreGroup2,
    StoreGroup4,
    ZipGroup2,
    ZipGroup4,
)
from tilesat.targets import Target

a, b, c, d, f, g, h, j, v, w, x, y, z = variables("a b c d f g h j v w x y z")


def _burst(first: Window, access: Access, limits: Limits, registers: int) -> Burst:
    """The transfer of `first` and the registers that follow it in memory."""
    segment = some(first.segment, "a scalable register")
    require(
        first.is_full and first.element.bits <= 64 and access.is_contiguous(first),
        "whole consecutive registers",
    )
    whole = first.laid_out(Layout(first.bits + run(segment, registers), times(segment, registers)))
    lanes = predicate(whole, limits)
    active = some(lanes.leading_lanes, "a mask that counts elements") if lanes.limits.items else None
    return Burst(first.type, access.address(first.origin), registers, active)


@rule(View(v, Read(a, Box(b))) >> Part(j, LoadGroup(g)), needs="sme2")
def load_group(v: Window, a: Access, b: Limits, target: Target) -> Answers:
    """Registers that follow each other in memory are one load, under a count of active elements."""
    require_readable(v, a)
    fills = any(isinstance(symbol, Counter) and symbol.dim < 0 for symbol in unknowns(v.origin))
    prune(fills, target, "no loop that fills tiles, where LLVM would copy each tile's slices into order")
    segment = some(v.segment, "a scalable register")
    require(any(segment) and a.is_contiguous(v), "consecutive lanes")
    dim = leading(segment)
    number, there = v.origin[dim].factor(VSCALE) // segment[dim], -(-a.extents[dim].size // segment[dim])
    for registers in (2, 4):
        j = number % registers
        if a.extents[dim].scalable and there - (number - j) > registers // 2:
            yield dict(j=j, g=_burst(v.shifted(times(segment, -j), PER_VSCALE), a, b, registers))


def _store_group(op: Constructor) -> Rule:
    windows = variables("v0 v1 v2 v3")[: len(op.children)]

    @rule(
        Pieces(c, x, Box(b)) >> op(g, *(View(window, x) for window in windows)),
        name=f"store-group-{len(windows)}",
        needs="sme2",
    )
    def store_group(c: Cover, b: Limits) -> Answer:
        """Registers that follow each other in memory are one store, under a count of active elements."""
        require(len(c.windows) == len(windows), "that many pieces")
        first = c.windows[0]
        require(first.is_static, "no slice loop, where LLVM would copy the slices of each tile into order")
        segment = some(first.segment, "scalable registers")
        following = tuple(first.shifted(times(segment, n), PER_VSCALE) for n in range(len(windows)))
        require(c.windows == following, "pieces that follow each other")
        named = {variable.name: window for variable, window in zip(windows, c.windows, strict=True)}
        return dict(named, g=_burst(first, c.access, b, len(windows)))

    return store_group


STORE_GROUPS = [_store_group(StoreGroup2), _store_group(StoreGroup4)]


def _batched(c: Cut) -> Answer:
    counter = c.at.symbols[0] if c.at.terms else None
    require(isinstance(counter, Counter) and c.at == Linear.of(counter), "a loop's own slice")
    require(isinstance(counter, Counter) and counter.turns == c.tile.dims[0], "a loop over the whole tile")
    require(c.batch == 1 and c.tile.dims[0].size > 1, "single slices of up to 64-bit elements")
    return dict(d=c._replace(batch=min(4, c.tile.dims[0].size)))


@rule(Slice(c, x) >> Slice(d, x), needs="sme2")
def read_slices_together(c: Cut) -> Answer:
    """One move reads the slices of several turns."""
    return _batched(c)


@rule(Slices(c, x) >> Slices(d, x), needs="sme2")
def write_slices_together(c: Cut) -> Answer:
    """One move writes the slices of several turns."""
    return _batched(c)


def _require_zip(move: Move) -> None:
    require(move.kind == "zip" and move.type.scalable and move.type.element != I1, "a scalable zip")


@rule(Shuffle(f, x, y) >> Part(j, ZipGroup2(g, x, y)), needs="sme2")
def zip_pair(f: Move) -> Answer:
    """A two-register ZIP gives ZIP1 and ZIP2."""
    _require_zip(f)
    return dict(j=f.half, g=f._replace(half=0))


@rule(Shuffle(h, Shuffle(f, x, y), Shuffle(f, z, w)) >> Part(j, ZipGroup4(g, x, y, z, w)), needs="sme2")
def zip_four(h: Move, f: Move) -> Answer:
    """Zipping pairs, then pairs of pairs at twice the grain, interleaves four registers."""
    _require_zip(h)
    _require_zip(f)
    require(h.grain == 2 * f.grain, "twice the grain in the second zip")
    require(f.grain * f.type.element.bits <= 32, "a grain that fits four times in the shortest register")
    return dict(j=2 * f.half + h.half, g=f._replace(half=0))
