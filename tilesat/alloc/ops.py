"""What the allocator needs to know about each op."""

from tilesat.ir.core import Op, Value, is_tile

COPY = "arm_sme.copy_tile"
# Result i is operand i, moved to the place of the next operand. It never leaves the allocator.
ROTATE = "tilesat.rotate_tiles"
CHOICES = ("scf.if", "scf.index_switch", "scf.execute_region")
LOOPS = ("scf.for", "scf.while")
CONSTANTS = ("arm_sme.get_tile", "arm_sme.zero")
SLICE_OPS = (
    "arm_sme.load_tile_slice",
    "arm_sme.store_tile_slice",
    "arm_sme.insert_tile_slice",
    "arm_sme.extract_tile_slice",
    "tilesat.insert_tile_slices",
    "tilesat.extract_tile_slices",
)


def takes_id(op: Op) -> bool:
    """Whether an op on tiles names one. It works in place: its result overwrites its operand."""
    return op.name.startswith(("arm_sme.", "tilesat."))


def tile_of(op: Op) -> Value | None:
    """The value whose tile the op names, if it names one."""
    return next(filter(is_tile, (*op.results, *op.operands)), None) if takes_id(op) else None


def is_constant(value: Value) -> bool:
    """Whether a move can make the value afresh in its target, and need not read it."""
    return value.op is not None and value.op.name in CONSTANTS and "tile_id" not in value.op.attrs


def works_in_memory(op: Op) -> bool:
    """Whether the op is about as cheap on a stack slot, where rows are contiguous and columns not."""
    if "tile_id" in op.attrs:
        return False
    if op.name in SLICE_OPS:
        strided = any(base.memref.strides[-1:] != (1,) for base in _bases(op))
        return op.attrs.get("layout", "horizontal") == "horizontal" and not strided
    return op.name == COPY or op.name in CONSTANTS


def _bases(op: Op) -> list[Value]:
    return op.many("base") if op.name in SLICE_OPS[:2] else []


def has_tiles(function: Op) -> bool:
    for op in function.walk():
        if any(map(is_tile, op.results)):
            return True
        if op.regions and any(is_tile(arg) for block in op.blocks() for arg in block.args):
            return True
    return False
