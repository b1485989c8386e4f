"""Making masks, and applying one to an op."""

from collections.abc import Sequence

import numpy as np

from tilesat.sim.errors import UnsupportedError
from tilesat.sim.meaning import Frame, Site, Step, meaning
from tilesat.sim.ops.transfers import mask_arranger
from tilesat.sim.values import Array, Shape, moved, select

_MASKABLE = (
    *("vector.transfer_read", "vector.transfer_write", "vector.gather"),
    *("vector.contract", "vector.outerproduct", "vector.reduction", "vector.multi_reduction"),
)


def corner(shape: Shape, bounds: Sequence[int]) -> Array:
    """True where every index is below its bound."""
    mask = np.zeros(shape or 1, bool)
    mask[tuple([slice(max(bound, 0)) for bound in bounds])] = True
    return mask.reshape(shape)


@meaning("vector.create_mask")
def _create_mask(site: Site) -> Step:
    shape = site.shape()
    return site.lanewise(lambda *bounds: corner(shape, bounds))


@meaning("vector.constant_mask")
def _constant_mask(site: Site) -> Step:
    bounds, dims = site.op.attrs["mask_dim_sizes"], site.op.result.vector.dims
    scaled = [
        bound * site.vscale if dim.scalable else bound for bound, dim in zip(bounds, dims, strict=False)
    ]
    return site.constant(corner(site.shape(), scaled or bounds))


@meaning("vector.mask")
def _mask(site: Site) -> Step:
    op, (*inside, last) = site.op, site.op.body.ops
    mask, passthru = op.operands[0], site.op.maybe("passthru")
    if any(masked.name not in _MASKABLE for masked in inside):
        raise UnsupportedError(f"cannot be simulated around '{inside[0].name}'")
    steps = [site.planner.step(masked, mask) for masked in inside]
    moves = list(zip(op.results, last.operands, strict=True))
    reads = passthru is not None and inside and inside[0].name == "vector.transfer_read"
    arrange = mask_arranger(Site(site.planner, inside[0], inside[0].name)) if reads else np.asarray

    def step(frame: Frame) -> None:
        for masked in steps:
            masked(frame)
        for result, yielded in moves:
            frame[result] = frame[yielded]
            if passthru is not None:
                frame[result] = select(moved(arrange, frame[mask]), frame[result], frame[passthru])

    return step
