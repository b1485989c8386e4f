"""Runs many snippets of MLIR in one program, in the simulator and under QEMU, and compares every bit."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from math import prod

import numpy as np

from tilesat.ir import parse
from tilesat.ir.types import BF16, F16, F32, F64, I8, I16, I32, I64
from tilesat.sim import Machine, dtype_of
from tilesat.toolchain import Executable, lower_upstream

VSCALES = (1, 2, 4, 8, 16)
ELEMENTS = {str(element): dtype_of(element) for element in (I8, I16, I32, I64, F16, BF16, F32, F64)}
ROUNDS, OPERANDS, WIDTH = 5, "abcdef", 2304
ROW_STRIDE = 7  # a tile's rows overlap in the pool of inputs, which keeps the pool small


@dataclass
class Case:
    """`body` gets the operands as %a, %b... and defines the results as %r, %s, %t and %u.

    In types, `[4]xf32` is short for the vector. `body` may also use %c0, %c1, %vs and, for each element
    type, the random memory %pool_T of WIDTH elements. A result `&N x T` is N * vscale² elements of memory
    for the body to fill, defined beforehand.
    """

    operands: str
    results: str
    body: str
    any_nan: bool = False  # where LLVM is free to choose between the operands' NaNs
    min_vscale: int = 1


def vector(short):
    return f"vector<{short}>" if "x" in short.replace("index", "") else short


def _parts(short):
    *dims, element = short.replace("index", "inde_").split("x")
    return dims, element.replace("inde_", "index")


def _lanes(dims):
    return prod(int(dim.strip("[]")) for dim in dims)


def _flat(dims):
    return f"[{_lanes(dims)}]" if "[" in "".join(dims) else str(_lanes(dims))


def _stored_as(element):
    return {"i1": "i8", "index": "i64"}.get(element, element)


def _strided(rank, element):
    return f"memref<{'?x' * rank}{element}, strided<[{'?, ' * (rank - 1)}1], offset: ?>>"


def _window(name, source, element, offset, row_stride=None):
    sizes, strides = ("%big", "1") if row_stride is None else ("%big, %big", f"{row_stride}, 1")
    return (
        f"%{name} = memref.reinterpret_cast %{source}_{element} to offset: [{offset}], sizes: [{sizes}], "
        f"strides: [{strides}] : memref<?x{element}> to {_strided(1 + (row_stride is not None), element)}"
    )


def _load(name, short):
    dims, element = _parts(short)
    stored = _stored_as(element)
    lines = [f"%{name}.k = arith.constant {OPERANDS.index(name) * ROUNDS * WIDTH} : index"]
    lines += [f"%{name}.at = arith.addi %{name}.k, %start : index"]
    if short.count("[") == 2:
        lines += [_window(f"{name}.m", "in", stored, f"%{name}.at", "%seven")]
        return [
            *lines,
            f"%{name} = arm_sme.tile_load %{name}.m[%c0, %c0] : {_strided(2, stored)}, {vector(short)}",
        ]
    flat = "x".join([_flat(dims)] * bool(dims) + [stored])
    load = f"vector.load %in_{stored}[%{name}.at] : memref<?x{stored}>, {vector(flat)}"
    steps = [load if dims else f"memref.load %in_{stored}[%{name}.at] : memref<?x{stored}>"]
    plain = vector(flat.removesuffix(stored) + element)
    if element != stored:
        steps += [f"arith.{'trunci' if element == 'i1' else 'index_cast'} %_ : {vector(flat)} to {plain}"]
    if len(dims) > 1:
        steps += [f"vector.shape_cast %_ : {plain} to {vector(short)}"]
    names = [f"%{name}.{number}" for number in range(len(steps) - 1)] + [f"%{name}"]
    return lines + [f"{names[n]} = {step.replace('%_', names[n - 1])}" for n, step in enumerate(steps)]


def _store(name, short):
    dims, element = _parts(short)
    stored, value, lines = _stored_as(element), f"%{name}", []
    if short.count("[") == 2:
        lines += [f"%{name}.n = arith.constant {_lanes(dims[:1])} : index"]
        lines += [f"%{name}.row = arith.muli %{name}.n, %vs : index"]
        lines += [_window(f"{name}.m", "out", stored, f"%{name}.at", f"%{name}.row")]
        return [
            *lines,
            f"arm_sme.tile_store {value}, %{name}.m[%c0, %c0] : {_strided(2, stored)}, {vector(short)}",
        ]
    prefix = f"{_flat(dims)}x" if dims else ""
    if len(dims) > 1:
        lines += [f"%{name}.flat = vector.shape_cast {value} : {vector(short)} to {vector(prefix + element)}"]
        value = f"%{name}.flat"
    if element != stored:
        cast = "extui" if element == "i1" else "index_cast"
        lines += [
            f"%{name}.wide = arith.{cast} {value} : {vector(prefix + element)} to {vector(prefix + stored)}"
        ]
        value = f"%{name}.wide"
    place = f"{value}, %out_{stored}[%{name}.at] : memref<?x{stored}>"
    return [*lines, f"vector.store {place}, {vector(prefix + stored)}" if dims else f"memref.store {place}"]


def _floats(rng, dtype, style, count):
    bits = 8 * dtype.itemsize
    unsigned, fraction = (
        np.dtype(f"u{dtype.itemsize}"),
        {"float16": 10, "bfloat16": 7, "float32": 23}.get(dtype.name, 52),
    )
    noise = rng.integers(0, 1 << bits, count, unsigned)
    sign, low, infinity = (
        noise & (1 << bits - 1),
        noise & ((1 << fraction) - 1),
        (1 << bits - 1) - (1 << fraction),
    )
    one = int(np.array(1, dtype).view(unsigned))
    if style == 0:
        return noise.view(dtype)
    if style == 1:  # the edges
        edges = [
            0,
            0,
            1,
            1 << fraction,
            one,
            one + 1,
            one - 1,
            infinity - 1,
            infinity,
            infinity + 5,
            infinity * 2 - one,
        ]
        edges = np.array([*edges[:-1], infinity + (1 << fraction - 1) + 3, one - (1 << fraction)], unsigned)
        return (sign | rng.choice(edges, count)).view(dtype)
    if style == 2:  # sums that cancel
        return rng.standard_normal(count).astype(dtype)
    if style == 3:  # products and addends around the subnormals
        powers = rng.choice([0, 0, 1, 2, *((one >> fraction) // 2 + np.arange(-4, 3))], count).astype(
            unsigned
        )
        return (sign | powers << fraction | low).view(dtype)
    # Few set bits and wide gaps, so that sums fall on and beside ties.
    sparse = (1 << rng.integers(0, fraction, count)).astype(unsigned) * (noise & 1)
    reach = min(fraction + 2, (one >> fraction) - 1)
    powers = ((one >> fraction) + rng.integers(-reach, reach // 2, count)).astype(unsigned)
    return (sign | powers << fraction | sparse).view(dtype)


def _integers(rng, dtype, style, count):
    info = np.iinfo(dtype)
    if style == 1:
        return rng.choice(np.array([0, 1, -1, 2, info.min, info.max], dtype), count)
    if style == 2:
        return rng.integers(-3, 9, count, dtype)
    noise = rng.integers(info.min, info.max, count, dtype, endpoint=True)
    return noise | 1 if style == 3 else noise  # odd bytes make masks that are all true


@cache
def _pools(seed):
    rng = np.random.default_rng(seed)
    return [
        np.concatenate(
            [
                (_integers if dtype.kind == "i" else _floats)(rng, dtype, n % ROUNDS, WIDTH)
                for n in range(ROUNDS * len(OPERANDS))
            ]
        )
        for dtype in ELEMENTS.values()
    ]


class Batch:
    def __init__(self, cases, passes, target, attributes="", rounds=ROUNDS, streaming=False):
        self.cases, self.rounds, self.slots, self.sizes = cases, rounds, [], Counter()
        pools = ", ".join(f"%{way}_{name}: memref<?x{name}>" for way in ("in", "out") for name in ELEMENTS)
        lines = [f"func.func @batch({pools}) attributes {{{attributes}}} {{"]
        numbers = {"c0": 0, "c1": 1, "seven": ROW_STRIDE, "rounds": rounds, "width": WIDTH, "big": 1 << 20}
        lines += [f"%{name} = arith.constant {number} : index" for name, number in numbers.items()]
        lines += ["%vs = vector.vscale", "%square = arith.muli %vs, %vs : index"]
        for case in cases:
            lines += self._loop(case)
        text = "\n".join([*lines, "return", "}"])
        self.module = parse(text)
        self.executable = Executable(lower_upstream(text, passes, target), self.module, sme_runtime=streaming)

    def _loop(self, case):
        lines = [f"%least{id(case)} = arith.constant {case.min_vscale} : index"]
        lines += [
            f"%runs{id(case)} = arith.cmpi sge, %vs, %least{id(case)} : index",
            f"scf.if %runs{id(case)} {{",
        ]
        lines += ["scf.for %round = %c0 to %rounds step %c1 {", "%start = arith.muli %round, %width : index"]
        lines += [
            _window(f"pool_{name}", "in", name, "%start")
            for name in sorted(set(re.findall(r"%pool_(\w+)", case.body)))
        ]
        for name, short in zip(OPERANDS, case.operands.split(), strict=False):
            lines += _load(name, short)
        after = []
        for name, short in zip("rstu", case.results.split(), strict=False):
            dims, element = _parts(short.lstrip("&"))
            stored, size = _stored_as(element), _lanes(dims)
            self.slots.append((case, name, stored, self.sizes[stored], size))
            lines += [f"%{name}.k = arith.constant {self.sizes[stored]} : index"]
            lines += [f"%{name}.size = arith.constant {size} : index"]
            lines += [f"%{name}.past = arith.muli %round, %{name}.size : index"]
            lines += [f"%{name}.slot = arith.addi %{name}.k, %{name}.past : index"]
            lines += [f"%{name}.at = arith.muli %{name}.slot, %square : index"]
            self.sizes[stored] += size * self.rounds
            if short.startswith("&"):
                lines += [_window(name, "out", stored, f"%{name}.at")]
            else:
                after += _store(name, short)
        return [*lines, case.body, *after, "}", "}"]

    def differences(self, vscale):
        """A line for each result on which the two disagree, or which is nothing but poison."""
        inputs, square = _pools(vscale), vscale * vscale
        ours, theirs = (
            [np.ones(self.sizes[name] * square + 1, dtype) for name, dtype in ELEMENTS.items()]
            for _ in range(2)
        )
        poison = Machine(self.module, vscale).run("batch", *inputs, *ours).poison
        streaming_vscale = vscale if vscale in VSCALES else 1  # only SVE has the lengths in between
        self.executable.call("batch", *inputs, *theirs, vscale=streaming_vscale, sve_vscale=vscale)
        found = []
        for case, name, stored, start, size in self.slots:
            pool, span = (
                list(ELEMENTS).index(stored),
                slice(start * square, (start + size * self.rounds) * square),
            )
            got, wanted = (each[pool][span].view(f"u{ELEMENTS[stored].itemsize}") for each in (ours, theirs))
            wrong = got != wanted
            if case.any_nan and "f" in stored:
                with np.errstate(invalid="ignore"):
                    wrong &= ~(np.isnan(ours[pool][span]) & np.isnan(theirs[pool][span]))
            ignored = (
                poison[len(ELEMENTS) + pool][span] if len(ELEMENTS) + pool in poison else np.zeros_like(wrong)
            )
            if ignored.all():
                found.append(f"%{name} is all poison in: {case.body}")
            for at in np.flatnonzero(wrong & ~ignored)[:1]:
                place = f"round {at // (size * square)}, lane {at % (size * square)}"
                found.append(f"%{name} is {got[at]:#x}, not {wanted[at]:#x}, in {place} of: {case.body}")
        return found
