"""What each flag does. The e-graph's side is imported only by the passes that need it."""

import sys
from collections.abc import Callable
from typing import Any

from tilesat.ir.core import Op


def _legalize(module: Op) -> None:
    from tilesat.passes import conversion

    for warning in conversion.legalize(module):
        print(warning, file=sys.stderr)


def _vector_to_sme(module: Op) -> None:
    from tilesat.passes import conversion, slices, stages

    slices.expose_slices(module)
    conversion.convert(module, stages.VECTOR_TO_SME)


def _fuse(module: Op) -> None:
    from tilesat.passes import conversion, stages

    conversion.convert(module, stages.FUSION)


def _sme_to_scf(module: Op) -> None:
    from tilesat.passes import conversion, stages

    conversion.convert(module, stages.SME_TO_SCF)


def _enable_streaming(module: Op, **options: Any) -> None:
    from tilesat.emit import enable_arm_streaming

    enable_arm_streaming(module, **options)


def _allocate(module: Op, dump_tile_live_ranges: bool, preprocess_only: bool = False) -> None:
    from tilesat.alloc import allocate, dump_live_ranges, preprocess

    if preprocess_only:
        preprocess(module)
        return
    if dump_tile_live_ranges:
        sys.stderr.write(dump_live_ranges(module))
    allocate(module)


def _sme_to_llvm(module: Op, dump_tile_live_ranges: bool) -> None:
    from tilesat.emit import lower_arm_sme

    for op in module.walk():
        if op.name in ("arm_sme.tile_load", "arm_sme.tile_store"):
            raise op.error(
                "has no intrinsic: first run --convert-arm-sme-to-scf, which needs an inner stride of 1"
                " and no mask or one that is computed in the function"
            )
        if op.name == "arm_sme.outerproduct" and not op.result.vector.element.is_float:
            raise op.error(
                "on integers has no intrinsic unless --arm-sme-outer-product-fusion makes it a widening one"
            )
    _allocate(module, dump_tile_live_ranges)
    lower_arm_sme(module)


def _vector_to_llvm(
    module: Op, enable_arm_sve: bool, enable_arm_neon: bool, enable_arm_i8mm: bool, enable_arm_bf16: bool
) -> None:
    from tilesat.emit import lower_arm_vectors

    if enable_arm_i8mm or enable_arm_bf16:
        from tilesat.passes import conversion, stages

        stage = stages.matrix_multiplies(enable_arm_sve, enable_arm_neon, enable_arm_i8mm, enable_arm_bf16)
        conversion.convert(module, stage)
    lower_arm_vectors(module, sve=enable_arm_sve, neon=enable_arm_neon)


PASSES: dict[str, Callable[..., None]] = {
    "arm-sme-vector-legalization": _legalize,
    "convert-vector-to-arm-sme": _vector_to_sme,
    "arm-sme-outer-product-fusion": _fuse,
    "enable-arm-streaming": _enable_streaming,
    "convert-arm-sme-to-scf": _sme_to_scf,
    "test-arm-sme-tile-allocation": _allocate,
    "convert-arm-sme-to-llvm": _sme_to_llvm,
    "convert-vector-to-llvm": _vector_to_llvm,
}
