"""From allocated tile-level IR to intrinsic-level IR."""

from tilesat.emit.lowering.carried import drop_carried_tiles
from tilesat.emit.lowering.features import check_features
from tilesat.emit.lowering.groups import group_handlers
from tilesat.emit.lowering.handlers import apply_handlers, sort_blocks
from tilesat.emit.lowering.indices import INDEX_HANDLERS
from tilesat.emit.lowering.memory import Memory
from tilesat.emit.lowering.merging import merge_loads
from tilesat.emit.lowering.pointers import place_pointers
from tilesat.emit.lowering.row_masks import split_masked_rows
from tilesat.emit.lowering.sve import NEON_HANDLERS, SVE_HANDLERS, vector_handlers
from tilesat.emit.lowering.tidy import tidy
from tilesat.emit.lowering.tiles import tile_handlers
from tilesat.emit.lowering.unroll import unroll
from tilesat.emit.lowering.views import resolve_views
from tilesat.emit.modes import assign_modes, is_streaming
from tilesat.emit.triples import check_triple
from tilesat.ir.core import Op, functions, is_tile
from tilesat.targets import Target


def lower(module: Op, target: Target, triple: str | None = None) -> Op:
    """A copy of the module with intrinsics for its tile and vector ops, and pointers for its addresses."""
    check_triple(triple, target)
    module = module.clone()
    sort_blocks(module)
    assign_modes(module, target)
    for function in functions(module):
        check_features(function, target)
        _lower_function(function, target)
    return module


def _lower_function(function: Op, target: Target) -> None:
    streaming, sme2 = is_streaming(function), target.has("sme2")
    if streaming:
        split_masked_rows(function)
    layouts = resolve_views(function)
    handlers = {
        **INDEX_HANDLERS,
        **vector_handlers(streaming, sme2),
        **tile_handlers(layouts, streaming),
        **group_handlers(layouts),
        **Memory(layouts, target, streaming).handlers(),
    }
    apply_handlers(function, handlers)
    drop_carried_tiles(function)
    tidy(function)
    for op in function.walk():
        if any(map(is_tile, op.operands)):
            raise op.error("cannot take a tile, which exists only in ZA")
        if op.attrs.pop("fastmath", frozenset()) & {"fast", "reassoc"} and op.name == "vector.reduction":
            op.attrs["fastmath"] = frozenset({"reassoc"})  # The one flag that stays: it allows FADDV.
    unroll(function, streaming)
    if streaming and sme2:
        merge_loads(function)
    tidy(function, place_pointers(function))


def lower_arm_sme(module: Op) -> None:
    """Turns the `arm_sme` ops on allocated tiles into intrinsics, in place: `--convert-arm-sme-to-llvm`.

    A tile that another op still takes, such as a call or a return, comes from an `arm_sme.get_tile`."""
    sort_blocks(module)
    for function in functions(module):
        if any(op.name.startswith("arm_sme.") for op in function.walk()):
            apply_handlers(function, tile_handlers(resolve_views(function), streaming=False))
            drop_carried_tiles(function)
            tidy(function, place_pointers(function))


def lower_arm_vectors(module: Op, sve: bool = True, neon: bool = True) -> None:
    """Turns `arm_sve` and `arm_neon` ops and 1-D scalable masks into intrinsics, in place."""
    sort_blocks(module)
    for function in functions(module):
        apply_handlers(function, {**(SVE_HANDLERS if sve else {}), **(NEON_HANDLERS if neon else {})})
