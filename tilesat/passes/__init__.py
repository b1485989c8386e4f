"""The compiler's stages by themselves, under the names and options of mlir-opt's Arm passes."""

from typing import TYPE_CHECKING

from tilesat.passes.flags import FLAGS, parse_flag

if TYPE_CHECKING:
    from tilesat.ir.core import Op

__all__ = ["FLAGS", "run_passes"]


def run_passes(module: "Op", *flags: str) -> "Op":
    """A copy of the module after these passes, each written as on the command line."""
    from tilesat.ir import verify
    from tilesat.ir.errors import TilesatError
    from tilesat.passes.running import PASSES

    try:
        parsed = [parse_flag(flag) for flag in flags]
    except ValueError as error:
        raise TilesatError(str(error)) from None
    module = module.clone()
    for name, options in parsed:
        PASSES[name](module, **{option.replace("-", "_"): value for option, value in options.items()})
        verify(module)
    return module
