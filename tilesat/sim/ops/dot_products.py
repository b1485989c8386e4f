"""Neon's and SVE's dot products and matrix multiplies, which work on each 128-bit segment alike."""

from typing import Any

import numpy as np

from tilesat.ir.builder import constant_integer
from tilesat.ir.core import Op, Value
from tilesat.sim.errors import UnsupportedError
from tilesat.sim.meaning import Frame, Site, Step, meaning
from tilesat.sim.numerics import bfloat
from tilesat.sim.numerics.outer_products import widened
from tilesat.sim.values import Array, data_of, shadow_of, tainted

_MMLA = ("smmla", "ummla", "usmmla", "bfmmla")


@meaning(
    *(f"{prefix}.{name}" for prefix in ("arm_sve.intr", "arm_neon.intr") for name in _MMLA),
    *(f"arm_sve.{name}" for name in ("smmla", "ummla", "usmmla", "sdot", "udot", "intr.sdot", "intr.udot")),
    *("arm_neon.intr.sdot", "arm_neon.2d.sdot", "llvm.aarch64.neon.udot"),
    *(f"llvm.aarch64.{unit}.{name}" for unit in ("sve", "neon") for name in ("usdot", "bfdot")),
)
def _multiply_accumulate(site: Site) -> Step:
    name, dtype = site.name.rpartition(".")[2], site.dtype()
    signs = name.removesuffix("mmla").removesuffix("dot")
    depth = site.lanes(site.op.operands[1]) // site.lanes()
    # Both become (segment, row, column, k). A dot product has one row and one column to a segment.
    rows, columns = (
        ((-1, 2, 1, 2 * depth), (-1, 1, 2, 2 * depth)) if name in _MMLA else ((-1, 1, 1, depth),) * 2
    )

    def floats(acc: Array, a: Array, b: Array) -> Array:
        sums = bfloat.pair_sums(
            a.reshape(*rows[:3], rows[3] // 2, 2), b.reshape(*columns[:3], rows[3] // 2, 2)
        )
        return bfloat.accumulate(acc, sums.reshape(acc.size, -1).T)

    def integers(acc: Array, a: Array, b: Array) -> Any:
        a, b = widened(a, signs[0] == "u", dtype), widened(b, signs[-1] == "u", dtype)
        return acc + np.vecdot(a.reshape(rows), b.reshape(columns)).ravel()

    run = floats if signs == "bf" else integers

    def poisoned(acc: Any, a: Any, b: Any) -> Any:
        left, right = shadow_of(a).reshape(rows), shadow_of(b).reshape(columns)
        shadow = np.maximum(left, right)
        if run is integers:  # a zero cancels whatever it multiplies
            shadow *= (data_of(a).reshape(rows) != 0) | (left != 0)
            shadow *= (data_of(b).reshape(columns) != 0) | (right != 0)
        return tainted(
            run(*map(data_of, (acc, a, b))), np.maximum(shadow.max(axis=-1).ravel(), shadow_of(acc))
        )

    return site.aware(run, poisoned=poisoned)


@meaning(*(f"llvm.aarch64.sve.{name}.lane" for name in ("fmla", "sdot", "udot")))
def _by_lane(site: Site) -> Step:
    """The plain op, once the second factor has one lane of each segment in all of that segment."""
    (acc, a, b, lane), name = site.op.operands, site.name.split(".")[-2]
    lanes, index = acc.vector.dims[0].size, constant_integer(lane)
    if index is None or not 0 <= index < lanes:
        raise UnsupportedError(f"needs a constant lane below {lanes}")
    copies = Op(site.name, [b], results=[Value(b.type)], location=site.op.location)
    shape = (-1, lanes, b.vector.dims[0].size // lanes)
    spread = Site(site.planner, copies, site.name).moving(
        lambda x: x.reshape(shape)[:, [index] * lanes].ravel()
    )
    plain = Op(
        f"arm_sve.intr.{name}", [acc, a, copies.result], (1, 1, 1), site.op.results, location=site.op.location
    )
    if name == "fmla":
        plain.name, plain.operands = "vector.fma", [a, copies.result, acc]
    multiply = site.planner.step(plain)

    def step(frame: Frame) -> None:
        spread(frame)
        multiply(frame)

    return step


@meaning("arm_neon.intr.smull")
def _smull(site: Site) -> Step:
    dtype = site.dtype()
    return site.lanewise(lambda a, b: a.astype(dtype) * b)
