"""One file of op declarations for each dialect. Importing this package registers them all."""

from tilesat.ir.dialects import (  # noqa: F401
    affine,
    arith,
    arm_neon,
    arm_sme,
    arm_sve,
    builtin,
    cf,
    func,
    index,
    linalg,
    llvm,
    math,
    memref,
    memref_views,
    scf,
    tilesat,
    ub,
    vector,
    vector_memory,
    vector_shapes,
)
