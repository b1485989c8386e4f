"""Kernels from Python functions that read like numpy.

>>> from tilesat.explore import builder as tb
>>> @tb.kernel
... def rank_one(a: tb.Memory[tb.f32, None, None], c: tb.Memory[tb.f32, None, None]):
...     n = 4 * tb.vscale
...     acc = c[:n, :n]
...     for k in tb.loop(a.shape[0]):
...         acc += tb.outer(a[k, :n], a[k, :n])
...     c[:n, :n] = acc
"""

from tilesat.explore.builder.arrays import Vector
from tilesat.explore.builder.definition import kernel
from tilesat.explore.builder.functions import einsum, full, mask, maximum, minimum, outer, where, zeros
from tilesat.explore.builder.memory import Memory, Unaliased
from tilesat.explore.builder.tracing import loop
from tilesat.explore.builder.types import Index, bf16, f16, f32, f64, i8, i16, i32, i64, u8, u16, u32, vscale

__all__ = [
    "Index",
    "Memory",
    "Unaliased",
    "Vector",
    "bf16",
    "einsum",
    "f16",
    "f32",
    "f64",
    "full",
    "i8",
    "i16",
    "i32",
    "i64",
    "kernel",
    "loop",
    "mask",
    "maximum",
    "minimum",
    "outer",
    "u8",
    "u16",
    "u32",
    "vscale",
    "where",
    "zeros",
]
