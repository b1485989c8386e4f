"""`llvm.call_intrinsic`. MLIR leaves its types unchecked, so they are checked here, as LLVM would."""

import re
from functools import cache

from tilesat.ir.types import (
    BF16,
    COUNTER,
    F16,
    F32,
    F64,
    I1,
    I8,
    I16,
    I32,
    I64,
    POINTER,
    Dim,
    StructType,
    Type,
    VectorType,
    integer,
    register_type,
)
from tilesat.sim.errors import UnsupportedError
from tilesat.sim.meaning import MEANINGS, Site, Step, meaning

Signature = tuple[list[Type], list[Type]]


def _vector_signatures(name: str, data: VectorType) -> list[Signature]:
    """The forms that an intrinsic overloaded on a whole register has for one type of register."""
    mask, group = data.of(I1), [data] * int(name[-1] if name[-1] in "24" else 1)
    forms: dict[str, list[Signature]] = {
        r"sve\.(zip|uzp|trn)\d": [([data, data], [data]), ([mask, mask], [mask])],
        r"sve\.tbl": [([data, data.of(integer(data.element.bits))], [data])],
        r"sve\.ld1rq": [([mask, POINTER], [data])],
        r"sve\.ld1\.pn\..*": [([COUNTER, POINTER], [StructType(tuple(group))])],
        r"sve\.st1\.pn\..*": [([*group, COUNTER, POINTER], [])],
        r"sme\.read\..*": [([I32, I32], [StructType(tuple(group))])],
        r"sme\.write\..*": [([I32, I32, *group], [])],
        r"sme\.readq\..*": [([data, mask, I32, I32], [data])],
        r"sme\.writeq\..*": [([I32, I32, mask, data], [])],
    }
    return next(found for pattern, found in forms.items() if re.fullmatch(pattern, name))


@cache
def _signatures(name: str) -> list[Signature]:
    if name.endswith("dot"):
        wide, narrow = (F32, BF16) if name.endswith("bfdot") else (I32, I8)
        scalable = name.startswith("sve")
        pairs = [
            [VectorType((Dim(bits // element.bits, scalable),), element) for element in (wide, narrow)]
            for bits in ((128,) if scalable else (64, 128))
        ]
        return [([acc, factor, factor], [acc]) for acc, factor in pairs]
    if name.endswith("lane"):
        elements = [(F16, F16), (F32, F32), (F64, F64)] if "fmla" in name else [(I32, I8), (I64, I16)]
        pairs = [list(map(register_type, pair)) for pair in elements]
        return [([acc, factor, factor, I32], [acc]) for acc, factor in pairs]
    if name.startswith(("sve.ptrue", "sve.whilelt")):
        return [([] if "ptrue" in name else [I64, I64, I32], [COUNTER])]
    registers = map(register_type, (I8, I16, I32, I64, F16, BF16, F32, F64))
    return [signature for data in registers for signature in _vector_signatures(name, data)]


@meaning("llvm.call_intrinsic")
def _call_intrinsic(site: Site) -> Step:
    op = site.op
    site.name = re.sub(r"(\.(nx)?v\d+[a-z]+\d+|\.p0)+$", "", op.attrs["intrin"])
    if not site.name.startswith("llvm.aarch64.") or site.name not in MEANINGS:
        raise UnsupportedError(f"calls {op.attrs['intrin']}, which cannot be simulated")
    given = ([value.type for value in op.operands], [value.type for value in op.results])
    if given not in _signatures(site.name.removeprefix("llvm.aarch64.")):
        raise UnsupportedError(f"calls {site.name} with types that it does not take")
    return MEANINGS[site.name](site)
