"""`vector.print`, and the helpers that `mlir-runner` links."""

from typing import Any

import numpy as np

from tilesat.ir.dialects.vector import PUNCTUATION
from tilesat.ir.types import INDEX, MemRefType, ScalarType, VectorType, element_of
from tilesat.sim.errors import UndefinedError, UnsupportedError
from tilesat.sim.meaning import Site, Step, meaning
from tilesat.sim.memrefs import MemRef
from tilesat.sim.values import Poisoned, data_of, dtype_of, is_raw, lane_of, scalar_of, shadow_of


def _float_text(number: float, negative: bool) -> str:
    """As C's %g."""
    return "-nan" if negative and number != number else f"{number:g}"


def _texts(site: Site, value: Any, element: ScalarType, unsigned: bool = False) -> Any:
    """Each lane's text, in nested lists."""
    if type(value) is Poisoned and not site.state.lenient:
        raise site.state.misuse(value, "prints")
    data = data_of(value)
    site.state.spend(data.size)
    if element.is_float:
        texts = list(map(_float_text, data.astype(float).ravel().tolist(), np.signbit(data).ravel().tolist()))
    else:
        numbers = list(map(scalar_of, data.flat)) if is_raw(data.dtype) else data.ravel().tolist()
        texts = [str(number % 2**element.bits if unsigned else int(number)) for number in numbers]
        if site.name == "@printMemrefI8":  # C++ streams take them for characters
            texts = [chr(number % 256) for number in numbers]
    return np.where(shadow_of(value), "poison", np.array(texts, object).reshape(data.shape)).tolist()


def _vector_text(texts: Any) -> str:
    return texts if isinstance(texts, str) else f"( {', '.join(map(_vector_text, texts))} )"


@meaning("vector.print")
def _print(site: Site) -> Step:
    op, state = site.op, site.state
    ending = op.attrs.get("stringLiteral", PUNCTUATION[op.attrs.get("punctuation", "newline")])
    if not op.operands:
        return lambda _: state.print(ending)
    type_ = op.operands[0].type
    element = element_of(type_)

    def run(value: Any) -> None:
        texts = _texts(
            site,
            lane_of(value, dtype_of(element)),
            element,
            unsigned=element == INDEX or element.name[0] == "u",
        )
        if type_.is_tile:  # upstream prints a tile a row at a time
            state.print("".join(_vector_text(row) + ending for row in texts))
        else:
            state.print(
                _vector_text([texts] if isinstance(type_, VectorType) and not type_.rank else texts) + ending
            )

    return site.aware(run)


def _expect(site: Site, *kinds: type) -> None:
    types = [operand.type for operand in site.op.operands]
    if site.op.results or len(types) != len(kinds) or not all(map(isinstance, types, kinds)):
        raise UnsupportedError(f"calls {site.name} with a signature that the runner's helper does not have")


@meaning(*(f"@print{suffix}" for suffix in ("I64", "U64", "F16", "BF16", "F32", "F64")))
def _print_number(site: Site) -> Step:
    _expect(site, ScalarType)
    element, unsigned = element_of(site.op.operands[0].type), site.name == "@printU64"
    return site.aware(
        lambda x: site.state.print(_texts(site, lane_of(x, dtype_of(element)), element, unsigned))
    )


@meaning("@printNewline", "@printComma", "@printOpen", "@printClose")
def _print_punctuation(site: Site) -> Step:
    _expect(site)
    return lambda _: site.state.print(PUNCTUATION[site.name[len("@print") :].lower()])


def _memref_text(texts: Any, depth: int, rank: int) -> str:
    if depth == rank:
        return _vector_text(texts)
    separator = ", " + "\n" * (depth + 1 < rank) + " " * (depth + 1)
    return f"[{separator.join(_memref_text(part, depth + 1, rank) for part in texts)}]"


@meaning(
    *(f"@printMemref{suffix}" for suffix in ("I8", "I16", "I32", "I64", "Ind", "F16", "BF16", "F32", "F64"))
)
def _print_memref(site: Site) -> Step:
    _expect(site, MemRefType)
    element, state = element_of(site.op.operands[0].type), site.state

    def run(memref: MemRef) -> None:
        rank, texts = len(memref.sizes), _texts(site, memref.read(state.memory), element, element == INDEX)
        layout = f"offset = {memref.offset} sizes = {list(memref.sizes)} strides = {list(memref.strides)}"
        contents = _memref_text(texts, 0, rank) if rank else f"[{texts}]"
        # No real address is shown, so that two programs' outputs can be compared.
        state.print(f"Unranked Memref base@ = 0x0 rank = {rank} {layout} data = \n{contents}\n")

    return site.strict(run)


@meaning("@setArmSVLBits", "@setArmVLBits")
def _set_vector_length(site: Site) -> Step:
    _expect(site, ScalarType)

    def run(bits: int) -> None:
        if bits not in (128, 256, 512, 1024, 2048):
            raise UndefinedError(
                f"asks for a vector length of {bits} bits; it must be a power of two from 128 to 2048"
            )
        site.state.vscale = bits // 128

    return site.strict(run)
