"""What each op on memory asks of the sizes of its memrefs."""

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any

from tilesat.ir.core import Op, Value
from tilesat.ir.dialects.linalg import indexing_maps
from tilesat.ir.dialects.memref_views import kept_dims
from tilesat.ir.types import MemRefType, TensorType, VectorType
from tilesat.sim.equivalence.demands import Demands
from tilesat.sim.equivalence.estimates import DATA, GUESS, Estimate, combine

_ONE = Estimate(1)
_BLOCK = 12  # times vscale: a linalg op's parallel sizes reach past one block of its tiling


class Sizes(tuple[Estimate, ...]):
    """A memref or tensor."""


class Mask(tuple[Estimate, ...]):
    """A mask that is true below a bound in each dimension."""


class Accesses:
    def __init__(self, demands: Demands) -> None:
        self.demands = demands
        self.trial = demands.trial
        self.values: dict[Value, Any] = {}
        self.mask: Any = None  # that of the `vector.mask` around this op
        self.first_trip = True
        self.work = 0

    def known(self, value: Value) -> Any:
        return self.values.get(value, GUESS)

    def number(self, value: Value) -> Estimate:
        known = self.values.get(value)
        return known if type(known) is Estimate else GUESS

    def sizes(self, value: Value) -> Sizes:
        known, type_ = self.values.get(value), value.type
        shape = type_.shape if isinstance(type_, MemRefType | TensorType) else ()
        if type(known) is Sizes and (shape is None or len(known) == len(shape)):
            return known
        return Sizes(GUESS if size is None else Estimate(size) for size in shape or ())

    def wish(self, larger: Estimate, smaller: int) -> None:
        """Later trips make no wishes, or the last would never be partial."""
        if self.first_trip:
            self.demands.wish(larger, smaller)

    def _mixed(self, static: Iterable[int | None], dynamic: Sequence[Value]) -> list[Estimate]:
        rest = iter(dynamic)
        return [self.number(next(rest)) if entry is None else Estimate(entry) for entry in static]

    def _reach(self, size: Estimate, index: Estimate, extent: Estimate) -> None:
        self.demands.need(index, Estimate(0))
        self.demands.need(size, index.plus(extent))

    def _extents(self, lanes: Sequence[int], mask: Any) -> list[Estimate]:
        whole = list(map(Estimate, lanes))
        if type(mask) is not Mask or len(mask) != len(whole):
            return whole
        return [
            Estimate(min(bound.value, count), bound.sources & DATA)
            for bound, count in zip(mask, lanes, strict=True)
        ]

    def _vector_of(self, op: Op) -> tuple[int, ...]:
        types = [value.type for value in (*op.results, *op.operands)]
        return next((t.shape(self.trial.vscale) for t in types if isinstance(t, VectorType)), ())

    def _base(self, op: Op) -> tuple[Sizes, list[Estimate]]:
        """An access's memref, and the indices that follow it."""
        at = next(n for n, value in enumerate(op.operands) if isinstance(value.type, MemRefType | TensorType))
        sizes = self.sizes(op.operands[at])
        if op.results and isinstance(op.result.type, TensorType):
            self.values[op.result] = sizes
        names = ("indices", "offsets")["gather" in op.name or "scatter" in op.name]
        return sizes, [self.number(value) for value in op.many(names)]

    def _mask_of(self, op: Op) -> Any:
        masks = (self.known(value) for value in op.operands[1:])
        return next((mask for mask in masks if type(mask) is Mask), self.mask)

    def load_or_store(self, op: Op) -> None:
        sizes, indices = self._base(op)
        lanes = () if op.name.startswith("memref") else self._vector_of(op)
        extents = self._extents(lanes[-1:] if op.name.endswith("slice") else lanes, self._mask_of(op))
        if "gather" in op.name or "scatter" in op.name:
            extents = [self.number(op.one("indices")).plus(1)]
        if all(extent.value > 0 for extent in extents):
            padded = [_ONE] * len(sizes) + extents
            for size, index, extent in zip(sizes, indices, padded[len(extents) :], strict=False):
                self._reach(size, index, extent)

    def transfer(self, op: Op) -> None:
        sizes, indices = self._base(op)
        lanes, map_ = self._vector_of(op), op.attrs.get("permutation_map")
        picks = map_.picks if map_ else range(len(sizes) - len(lanes), len(sizes))
        in_bounds = op.attrs.get("in_bounds") or (False,) * len(lanes)
        moved = sorted(row for row in zip(picks, lanes, in_bounds, strict=False) if row[0] is not None)
        extents = self._extents([count for _, count, _ in moved], self._mask_of(op))
        along = {axis: (extent, inside) for (axis, _, inside), extent in zip(moved, extents, strict=True)}
        if all(extent.value > 0 for extent in extents):
            for axis, (size, index) in enumerate(zip(sizes, indices, strict=False)):
                extent, inside = along.get(axis, (_ONE, True))
                if inside:
                    self._reach(size, index, extent)
                else:
                    self.demands.need(index, Estimate(0))
                    reach = index.value + extent.value + self.trial.slack
                    self.wish(size, reach - self.demands.shortfall((op, axis), extent.value))

    def create_mask(self, op: Op) -> None:
        bounds = self.values[op.result] = Mask(map(self.number, op.operands))
        for axis, (bound, lanes) in enumerate(zip(bounds, self._vector_of(op), strict=False)):
            self.demands.masking |= bound.sources
            self.wish(bound, lanes - self.demands.shortfall((op, axis), lanes))

    def constant_mask(self, op: Op) -> None:
        pairs = zip(op.attrs["mask_dim_sizes"], op.result.vector.dims, strict=False)
        scale = self.trial.vscale
        self.values[op.result] = Mask(
            Estimate(bound * (scale if dim.scalable else 1)) for bound, dim in pairs
        )

    def dim(self, op: Op) -> None:
        sizes, axis = self.sizes(op.operands[0]), self.number(op.operands[1]).value
        self.values[op.result] = sizes[axis] if 0 <= axis < len(sizes) else GUESS

    def metadata(self, op: Op) -> None:
        self.values.update(zip(op.results[2:], self.sizes(op.operands[0]), strict=False))

    def allocation(self, op: Op) -> None:
        self.values[op.result] = sizes = Sizes(self._mixed(op.result.memref.shape or (), op.operands))
        for size in sizes:
            self.demands.need(size, Estimate(0))

    def same_sizes(self, op: Op) -> None:
        source, other = op.operands[0], (*op.results, op.operands[-1])[0]
        if op.results:
            self.values.pop(other, None)
        for first, second in zip(self.sizes(source), self.sizes(other), strict=False):
            if not second.sources & DATA:
                self.demands.need_equal(first, second)
        if op.results:
            self.values[other] = self.sizes(source)

    def subview(self, op: Op) -> None:
        offsets, sizes, strides = (
            self._mixed(op.attrs[f"static_{group}"], op.many(group))
            for group in ("offsets", "sizes", "strides")
        )
        for whole, offset, size, stride in zip(
            self.sizes(op.operands[0]), offsets, sizes, strides, strict=True
        ):
            self.demands.need(size, Estimate(0))
            self.demands.need(stride, _ONE)
            span = combine(operator.mul, size.plus(-1), stride).plus(1)
            self._reach(whole, offset, span if size.value > 0 else Estimate(0))
        self.values[op.result] = Sizes(sizes[dim] for dim in kept_dims(op))

    def collapse(self, op: Op) -> None:
        sizes = self.sizes(op.operands[0])
        for size in sizes:
            self.wish(size, 2)
        self.values[op.result] = Sizes(_product(sizes, group) for group in op.attrs["reassociation"])

    def expand(self, op: Op) -> None:
        sizes = self.values[op.result] = Sizes(self._mixed(op.attrs["static_output_shape"], op.operands[1:]))
        for whole, group in zip(self.sizes(op.operands[0]), op.attrs["reassociation"], strict=False):
            self.demands.need_equal(whole, _product(sizes, group))

    def transpose(self, op: Op) -> None:
        sizes = self.sizes(op.operands[0])
        self.values[op.result] = Sizes(sizes[axis] for axis in op.attrs["permutation"].picks)

    def structured(self, op: Op) -> None:
        """A linalg op: operands agree on the size of each loop."""
        loops: dict[int | None, Estimate] = {}
        maps = [map_.picks for map_ in indexing_maps(op)]
        for value, picks in zip(op.operands, maps, strict=True):
            for loop, size in zip(picks, self.sizes(value), strict=False):
                self.demands.need_equal(loops.setdefault(loop, size), size)
        blocked = len(maps[-1]) > 2
        for loop, size in loops.items():
            step = 1 if blocked and loop in maps[-1][:-2] else _BLOCK * self.trial.vscale
            parallel = self.trial.outer_trips * step - self.demands.shortfall((op, loop), step)
            self.wish(size, parallel if loop in maps[-1] else self.trial.inner_trips)
        self.work += _product(list(loops.values()), range(len(loops))).value // (16 * self.trial.vscale**2)


def _product(sizes: Sequence[Estimate], axes: Iterable[int]) -> Estimate:
    return reduce(lambda a, b: combine(operator.mul, a, b), (sizes[axis] for axis in axes), _ONE)


_BY_NAMES: dict[str, Callable[[Accesses, Op], None]] = {
    "memref.load memref.store vector.load vector.store vector.maskedload vector.maskedstore "
    "vector.expandload vector.compressstore vector.gather vector.scatter arm_sme.tile_load "
    "arm_sme.tile_store arm_sme.load_tile_slice arm_sme.store_tile_slice": Accesses.load_or_store,
    "vector.transfer_read vector.transfer_write": Accesses.transfer,
    "vector.create_mask": Accesses.create_mask,
    "vector.constant_mask": Accesses.constant_mask,
    "memref.dim tensor.dim": Accesses.dim,
    "memref.extract_strided_metadata": Accesses.metadata,
    "memref.alloc memref.alloca": Accesses.allocation,
    "memref.cast memref.copy memref.assume_alignment": Accesses.same_sizes,
    "memref.subview": Accesses.subview,
    "memref.collapse_shape": Accesses.collapse,
    "memref.expand_shape": Accesses.expand,
    "memref.transpose": Accesses.transpose,
    "linalg.matmul linalg.batch_matmul linalg.mmt4d linalg.matvec linalg.generic": Accesses.structured,
}
ACCESSES = {name: method for names, method in _BY_NAMES.items() for name in names.split()}
