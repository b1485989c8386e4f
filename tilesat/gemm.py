"""Writes the MLIR of a whole row-major matrix product."""

from collections.abc import Sequence

from tilesat.ir.errors import TilesatError

_INTEGERS = {f"{sign}{bits}": bits for sign in "iu" for bits in (8, 16, 32, 64)}
_FLOATS = {"f16": 16, "bf16": 16, "f32": 32, "f64": 64}
_LARGEST = (1 << 31) - 1
_MAPS = ", ".join(f"affine_map<(m, n, k) -> ({dims})>" for dims in ("m, k", "k, n", "m, n"))


def _checked(types: str | Sequence[str]) -> list[str]:
    names = [name.strip() for name in types.split(",")] if isinstance(types, str) else list(types)
    if len(names) != 3:
        raise TilesatError(f"a product needs three types, as in i8,i8,i32, not '{','.join(names)}'")
    for name in names:
        if name not in _INTEGERS | _FLOATS:
            raise TilesatError(f"unknown type '{name}': choose from {', '.join(_INTEGERS | _FLOATS)}")
    bits = _FLOATS if names[2] in _FLOATS else _INTEGERS
    for name in names[:2]:
        if name not in bits or (_signless(name) != _signless(names[2]) and bits[name] >= bits[names[2]]):
            raise TilesatError(f"{name} does not widen to {names[2]}")
    return names


def _signless(name: str) -> str:
    return name.replace("u", "i")


def _product(names: list[str], operands: str) -> str:
    """`linalg.matmul` casts both inputs alike, so mixed signs need a `linalg.generic`."""
    a, b, c = map(_signless, names)
    signs = ["u" if name[0] == "u" else "s" for name in names[:2] if _signless(name) != c]
    if len(set(signs)) < 2:
        return f"linalg.matmul {'{cast = #linalg.type_fn<cast_unsigned>} ' * ('u' in signs)}{operands}"
    return f"""linalg.generic {{
    indexing_maps = [{_MAPS}],
    iterator_types = ["parallel", "parallel", "reduction"]
  }} {operands} {{
  ^bb0(%x: {a}, %y: {b}, %sum: {c}):
    %wide_x = arith.ext{signs[0]}i %x : {a} to {c}
    %wide_y = arith.ext{signs[1]}i %y : {b} to {c}
    %product = arith.muli %wide_x, %wide_y : {c}
    %next = arith.addi %sum, %product : {c}
    linalg.yield %next : {c}
  }}"""


def gemm(types: str | Sequence[str], m: int | None = None, n: int | None = None, k: int | None = None) -> str:
    """A function `gemm(a, b, c)` that adds the product of `a` (m by k) and `b` (k by n) to `c`.

    `types` names the three element types, with `u8` for unsigned. A size left out is set at run time,
    and so is the distance between rows of that length.

    >>> print(gemm("f32,f32,f32", m=2, n=3, k=4).splitlines()[-3].strip())
    linalg.matmul ins(%a, %b : memref<2x4xf32>, memref<4x3xf32>) outs(%c : memref<2x3xf32>)
    """
    names = _checked(types)
    for label, size in zip("mnk", (m, n, k), strict=True):
        if size is not None and not 0 <= size <= _LARGEST:
            raise TilesatError(f"{label} must be from 0 to {_LARGEST}, not {size}")

    def memref(rows: int | None, columns: int | None, name: str) -> str:
        shape = "x".join("?" if size is None else str(size) for size in (rows, columns))
        return f"memref<{shape}x{_signless(name)}{', strided<[?, 1]>' * (columns is None)}>"

    a, b, c = memref(m, k, names[0]), memref(k, n, names[1]), memref(m, n, names[2])
    return f"""func.func @gemm(%a: {a}, %b: {b}, %c: {c} {{llvm.noalias}}) {{
  {_product(names, f"ins(%a, %b : {a}, {b}) outs(%c : {c})")}
  return
}}
"""
