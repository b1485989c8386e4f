"""SVE's predicated arithmetic, predicates and permutations."""

from typing import Any

import numpy as np

from tilesat.sim.errors import UndefinedError
from tilesat.sim.meaning import Function, Site, Step, meaning
from tilesat.sim.numerics import floats
from tilesat.sim.numerics.integers import binary
from tilesat.sim.ops.masks import corner
from tilesat.sim.ops.shapes import interleaved
from tilesat.sim.values import Array, bits_of, data_of, lanewise, moved, select, shadow_of, tainted

# By the names of the masked op and of its intrinsic: the op in `arith`.
_ARITHMETIC = {
    name: plain
    for masked, intrinsic, plain in (
        *((f"{stem}i", stem, f"{stem}i") for stem in ("add", "sub", "mul")),
        *((f"{stem}f", f"f{stem}", f"{stem}f") for stem in ("add", "sub", "mul", "div")),
        ("divi_signed", "sdiv", "divsi"),
        ("divi_unsigned", "udiv", "divui"),
    )
    for name in (f"arm_sve.masked.{masked}", f"arm_sve.intr.{intrinsic}")
}


def _integer_function(name: str, bits: int) -> Function:
    function = binary(name, bits, True)
    if not name.startswith("div"):
        return function
    return lambda a, b: function(a * (b != 0), b + (b == 0))  # the instruction gives 0 for a divisor of 0


@meaning(*_ARITHMETIC)
def _predicated(site: Site) -> Step:
    name = _ARITHMETIC[site.name]
    function = floats.BINARY.get(name) or _integer_function(name, site.element.bits)
    return site.aware(lambda mask, a, b: select(mask, lanewise(function, a, b), a))


@meaning("arm_sve.convert_to_svbool", "arm_sve.intr.convert.to.svbool")
def _to_svbool(site: Site) -> Step:
    shape = site.shape()

    def move(mask: Array) -> Array:
        result = np.zeros(shape, mask.dtype)
        result[..., :: shape[-1] // mask.shape[-1]] = mask
        return result

    return site.moving(move)


@meaning("arm_sve.convert_from_svbool", "arm_sve.intr.convert.from.svbool")
def _from_svbool(site: Site) -> Step:
    lanes = site.shape()[-1]
    return site.moving(lambda svbool: svbool[..., :: svbool.shape[-1] // lanes])


@meaning("arm_sve.intr.whilelt")
def _whilelt(site: Site) -> Step:
    shape = site.shape()
    return site.lanewise(lambda base, limit: corner(shape, [limit - base]))


@meaning("arm_sve.psel", "arm_sve.intr.psel")
def _psel(site: Site) -> Step:
    nothing, lanes = np.zeros(site.shape(), bool), site.lanes(site.op.operands[1])

    def position(index: int) -> int:
        return (index & 0xFFFFFFFF) % lanes

    def poisoned(chosen: Any, tested: Any, index: Any) -> Any:
        bit = moved(lambda x: x[position(data_of(index)), ...], tested)
        return select(lanewise(lambda condition, _: condition, bit, index), chosen, nothing)

    return site.aware(
        lambda chosen, tested, at: chosen if tested[position(at)] else nothing, poisoned=poisoned
    )


@meaning("arm_sve.dupq_lane", "arm_sve.intr.dupq_lane")
def _dupq_lane(site: Site) -> Step:
    segment, segments = site.op.attrs["lane"], site.vscale
    if not 0 <= segment < segments:
        return site.constant(site.filled(site.op.result.type))
    return site.moving(lambda x: x.reshape(segments, -1)[[segment] * segments].ravel())


@meaning("arm_sve.zip.x2", "arm_sve.zip.x4", "arm_sve.intr.zip.x2", "arm_sve.intr.zip.x4")
def _zip_vectors(site: Site) -> Step:
    count = len(site.op.operands)
    if site.lanes(site.op.operands[0]) < count:
        raise UndefinedError(f"needs vectors of at least {count} lanes, so a greater vscale")
    return site.moving(lambda *parts: tuple(interleaved(*parts).reshape(count, -1)))


@meaning(*(f"llvm.aarch64.sve.{name}{half}" for name in ("zip", "uzp", "trn") for half in "12"))
def _permute(site: Site) -> Step:
    half, lanes = int(site.name[-1]) - 1, site.lanes()
    a, b = np.arange(2 * lanes).reshape(2, lanes)
    picks = {
        "zip": interleaved(a, b).reshape(2, lanes)[half],
        "uzp": np.concatenate([a, b])[half::2],
        "trn": interleaved(a[half::2], b[half::2]),
    }[site.name[-4:-1]]
    return site.moving(lambda first, second: np.concatenate((first, second))[picks])


@meaning("llvm.aarch64.sve.tbl")
def _tbl(site: Site) -> Step:
    def move(table: Array, picks: Array) -> Array:
        picks = np.minimum(bits_of(picks).astype(np.uint64), len(table))
        looked_up: Array = np.concatenate((table, np.zeros(1, table.dtype)))[picks]
        return looked_up

    def poisoned(table: Any, picks: Any) -> Any:
        result = moved(lambda x: move(x, data_of(picks)), table)
        return tainted(data_of(result), np.maximum(shadow_of(result), shadow_of(picks)))

    return site.aware(move, poisoned=poisoned)
