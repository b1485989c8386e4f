"""`linalg`'s ops, on memrefs and tensors. An output that overlaps an input is undefined, as in BLAS."""

from collections.abc import Sequence
from functools import cache
from math import prod
from typing import Any

import numpy as np

from tilesat.ir.core import Block, Op, Value
from tilesat.ir.dialects.linalg import indexing_maps
from tilesat.ir.types import I1, Dim, ScalarType, VectorType, element_of
from tilesat.sim.errors import OutOfBoundsError, UndefinedError, UnsupportedError
from tilesat.sim.meaning import Body, Frame, Function, Site, Step, meaning
from tilesat.sim.memrefs import MemRef
from tilesat.sim.numerics.conversions import converter
from tilesat.sim.numerics.reductions import fold_products
from tilesat.sim.ops.contraction import Picks, Space, space_of
from tilesat.sim.values import Shape, data_of, lane_of, lanewise, moved


def _on_arrays(site: Site, compute: Function) -> Step:
    """`compute` takes every operand as an array, and gives the one output."""
    op, memory, maps = site.op, site.state.memory, _maps(site.op)
    elementwise = all(set(picks) <= set(maps[-1]) for picks in maps)
    if len(op.many("outputs")) != 1:
        raise UnsupportedError("can only be simulated with one output")
    dtypes = [site.dtype(value) if isinstance(value.type, ScalarType) else None for value in op.operands]

    def run(*operands: Any) -> Any:
        *inputs, output = operands
        arrays = [x.read(memory) if type(x) is MemRef else x for x in operands]
        result = compute(*(x if d is None else lane_of(x, d) for x, d in zip(arrays, dtypes, strict=True)))
        if type(output) is MemRef:
            for source, picks in zip(inputs, maps, strict=False):
                in_place = elementwise and picks == maps[-1] and type(source) is MemRef and source == output
                if (
                    type(source) is MemRef
                    and not in_place
                    and np.shares_memory(source.view(memory), output.view(memory))
                ):
                    raise UndefinedError("has an output that overlaps an input")
            output.write(memory, result)
        return result

    return site.aware(run)


def _maps(op: Op) -> Sequence[Picks]:
    maps = indexing_maps(op)
    if any(result.kind != "dim" for each in maps for result in each.results):
        raise UnsupportedError("can only be simulated with indexing maps that pick dimensions")
    return [each.picks for each in maps]


def _space(site: Site, maps: Sequence[Picks], arrays: Sequence[Any]) -> Space:
    shapes = [data_of(array).shape for array in arrays]
    space = space_of(maps, shapes)
    for picks, shape in zip(maps, shapes, strict=True):
        if tuple(space.sizes[dim or 0] for dim in picks) != shape:
            raise OutOfBoundsError(
                f"has operands whose sizes disagree: {', '.join(str(list(s)) for s in shapes)}"
            )
    site.state.spend_lanes(prod(space.sizes))
    return space


def _casts(site: Site) -> list[Function]:
    *inputs, output = (element_of(value.type) for value in site.op.operands)
    return [converter(element, output, site.op.attrs.get("cast") == "cast_unsigned") for element in inputs]


@meaning("linalg.matmul", "linalg.batch_matmul", "linalg.mmt4d", "linalg.matvec")
def _product(site: Site) -> Step:
    maps, casts, element = _maps(site.op), _casts(site), element_of(site.op.operands[-1].type)

    def compute(*arrays: Any) -> Any:
        space = _space(site, maps, arrays)
        if 0 in space.sizes:
            return arrays[2]
        a, b = (space.aligner(maps[n])(lanewise(casts[n], arrays[n])) for n in (0, 1))
        return fold_products("or" if element == I1 else "add", element, arrays[2], a, b, None)

    return _on_arrays(site, compute)


@meaning("linalg.fill")
def _fill(site: Site) -> Step:
    (cast,) = _casts(site)

    def compute(scalar: Any, output: Any) -> Any:
        site.state.spend_lanes(data_of(output).size)
        return moved(lambda x: np.broadcast_to(x, data_of(output).shape), lanewise(cast, scalar))

    return _on_arrays(site, compute)


def _on_whole_output(body: Block, shape: Shape) -> tuple[Block, dict[Value, Value]]:
    """A copy of a scalar body that works on vectors, and the vectors for what it takes from outside."""
    dims = tuple(map(Dim, shape))
    vectors = {value: Value(VectorType(dims, element_of(value.type))) for value in body.args}
    captured: dict[Value, Value] = {}
    ops = []
    for op in body.ops:
        if op.regions or not op.name.startswith(("arith.", "math.", "linalg.yield")):
            raise UnsupportedError(f"cannot be simulated with '{op.name}' in its body")
        for value in op.operands:
            if value not in vectors:
                vectors[value] = captured[value] = Value(VectorType(dims, element_of(value.type)))
        ops.append(op.clone(vectors))
        for result in ops[-1].results:
            result.type = VectorType(dims, element_of(result.type))
    return Block([vectors[value] for value in body.args], ops), captured


@meaning("linalg.generic")
def _generic(site: Site) -> Step:
    maps = _maps(site.op)
    frames: list[Frame] = []

    @cache
    def prepared(shape: Shape) -> tuple[Body, dict[Value, Value]]:
        block, captured = _on_whole_output(site.op.body, shape)
        return site.planner.body([block]), captured

    def compute(*arrays: Any) -> Any:
        *inputs, output = arrays
        space, shape = _space(site, maps, arrays), data_of(output).shape
        if 0 in space.sizes:
            return output
        body, captured = prepared(shape)
        frame: Frame = {None: None}
        for outer, inner in captured.items():
            frame[inner] = moved(
                lambda x: np.broadcast_to(x, shape), lane_of(frames[-1][outer], site.dtype(outer))
            )
        spread = lambda x: np.broadcast_to(x, (space.steps, *shape))  # noqa: E731
        aligned = [moved(spread, space.aligner(picks)(x)) for picks, x in zip(maps, inputs, strict=False)]
        for k in range(space.steps):
            (output,) = body(frame, [*(moved(lambda x, k=k: x[k, ...], each) for each in aligned), output])
        return output

    inner_step = _on_arrays(site, compute)

    def step(frame: Frame) -> None:
        frames[:] = [frame]
        inner_step(frame)

    return step
