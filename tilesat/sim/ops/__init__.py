"""The meaning of every op, a topic to a file. Importing a file declares its meanings."""

from tilesat.sim.ops import (  # noqa: F401
    addressed,
    casts,
    constants,
    contraction,
    control,
    dot_products,
    floating,
    integer,
    intrinsic_calls,
    linalg,
    masks,
    memref,
    pointers,
    printing,
    shapes,
    sme,
    sme_intrinsics,
    sve,
    tensor,
    transfers,
)
