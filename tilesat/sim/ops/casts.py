"""Conversions and reinterpretations."""

from typing import Any

import numpy as np

from tilesat.ir.types import I64, INDEX, ScalarType, element_of
from tilesat.sim.errors import UnsupportedError
from tilesat.sim.meaning import Site, Step, is_array, meaning
from tilesat.sim.numerics import floats
from tilesat.sim.numerics.conversions import converter, to_integer
from tilesat.sim.numerics.integers import integers, resize
from tilesat.sim.values import Array, Poisoned, Shape, bits_of, dtype_of, tainted


def _source(site: Site) -> ScalarType:
    return element_of(site.op.operands[0].type)


@meaning(
    *("arith.extsi", "arith.extui", "arith.trunci", "arith.index_cast", "arith.index_castui"),
    *("index.casts", "index.castu"),
)
def _resize(site: Site) -> Step:
    old, new, vector = _source(site).bits, site.element.bits, is_array(site.op.result.type)
    convert = resize(old, new, site.name.endswith(("ui", "u")), vector)
    flags = site.op.attrs.get("overflowFlags", ())
    undoings = [resize(new, old, flag == "nuw", vector) for flag in ("nsw", "nuw") if flag in flags]
    if not undoings:
        return site.lanewise(convert)

    def checked(x: Any) -> Any:
        result = convert(x)
        lost = np.any([undo(result) != x for undo in undoings], axis=0)
        return site.poison_where(lost, result, "an undefined result")

    return site.lanewise(checked)


@meaning("arith.extf", "arith.truncf", "arith.sitofp", "arith.uitofp")
def _to_float(site: Site) -> Step:
    mode, dtype = site.op.attrs.get("roundingmode"), dtype_of(site.element)
    if mode is not None:
        return site.lanewise(lambda x: floats.convert_directed(x, dtype, mode))
    convert = converter(_source(site), site.element, unsigned=site.name == "arith.uitofp")
    return site.lanewise(site.on_arrays(convert, site.op.operands))


@meaning("arith.fptosi", "arith.fptoui")
def _to_integer(site: Site) -> Step:
    def run(x: Array) -> Any:
        result, overflowed = to_integer(x, site.element.bits, unsigned=site.name == "arith.fptoui")
        return site.poison_where(overflowed, result, "a float that does not fit the integer")

    return site.lanewise(site.on_arrays(run, site.op.operands))


def _is_whole(element: ScalarType) -> bool:
    return element.bits == 8 * dtype_of(element).itemsize


def _reinterpreted(x: Array, old: ScalarType, new: ScalarType, shape: Shape) -> Any:
    """Lanes are packed from the low bit up, with no padding even when they are narrower than a byte."""
    packed = np.ravel(x).view(np.uint8)
    if not _is_whole(old):
        bits = np.unpackbits(packed.reshape(x.size, -1), axis=1, count=old.bits, bitorder="little")
        packed = np.packbits(bits, bitorder="little")
    if _is_whole(new):
        return packed.view(dtype_of(new)).reshape(shape)
    bits = np.unpackbits(packed, count=x.size * old.bits, bitorder="little").reshape(-1, new.bits)
    weights = np.array([1 << place for place in range(new.bits)], np.int64 if new.bits < 32 else object)
    return integers(new.bits, True).close(bits @ weights).reshape(shape)


@meaning("arith.bitcast", "vector.bitcast", "llvm.bitcast")
def _bitcast(site: Site) -> Step:
    old, new, operands = _source(site), site.element, site.op.operands
    unit = np.gcd(old.bits, new.bits)

    def run(x: Array) -> Any:
        return _reinterpreted(x, old, new, site.shape() if old.bits != new.bits or not x.ndim else x.shape)

    def poisoned(x: Poisoned) -> Any:
        result = run(x.data)
        shadow = np.repeat(x.shadow, old.bits // unit).reshape(-1, new.bits // unit).max(axis=1)
        return tainted(result, shadow.reshape(result.shape))

    return site.aware(site.on_arrays(run, operands), poisoned=site.on_arrays(poisoned, operands))


@meaning("arith.scaling_extf", "arith.scaling_truncf")
def _scaling(site: Site) -> Step:
    dtype, mode = dtype_of(site.element), site.op.attrs.get("roundingmode", "to_nearest_even")

    def run(x: Any, scale: Any) -> Any:
        power = np.asarray(bits_of(floats.convert(scale, floats.F32)) & 0x7F800000).view(floats.F32)
        power = np.where(np.isinf(power), np.float32(np.nan), power)  # only the scale's exponent counts
        if site.name == "arith.scaling_extf":
            return floats.BINARY["mulf"](floats.convert(x, dtype), floats.convert(power, dtype))
        return floats.convert_directed(floats.BINARY["divf"](x, floats.convert(power, x.dtype)), dtype, mode)

    return site.lanewise(run)


@meaning("builtin.unrealized_conversion_cast")
def _unrealized(site: Site) -> Step:
    sides = (site.op.operands, site.op.results)
    old, new = ([I64 if value.type == INDEX else value.type for value in side] for side in sides)
    if old != new:
        raise UnsupportedError("changes a type in a way that is not defined")
    return site.aware(lambda *values: values[0] if len(values) == 1 else values)
