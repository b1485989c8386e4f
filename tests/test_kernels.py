"""Emitted objects, under QEMU, against numpy."""

from functools import partial

import pytest

import tilesat
from bench.catalog import KERNELS
from bench.generated import chain, contraction
from bench.measuring import compiled
from tilesat.targets import TARGETS
from tilesat.toolchain import run_tool

GENERATED = [
    contraction("neon", "i8,u8,i32", 3, 5, 12),
    contraction("neon", "f32,f32,f32", 4, 8, 2, "km,kn->nm"),
    contraction("sve", "u8,u8,i32", 4, [4], 8, "km,kn->mn"),
    contraction("sme", "i16,i16,i64", [2], [4], 4),
    chain("sme", "u8,i8,i32", [4], [8], 3),
    chain("sme2", "i16,i16,i32", [8], [4], 1),
    chain("sme2", "f32,f32,f32", 5, [6], 2),
]
# The most instructions for each matrix instruction in the main loop: what KleidiAI's kernels spend.
TIGHT = {"neon_i8_8x8": 1.73, "sve_i8_8x4": 2.2, "sme_i8_packed": 1.5, "sme_f32_2x2": 1.5}


def named(kernels):
    return pytest.mark.parametrize("kernel", kernels, ids=lambda kernel: kernel.name)


def modes(kernel):
    return ("exact", "fast") if "f16" in kernel.source else ("exact",)


@named(KERNELS)
def test_every_example_is_validated(kernel):
    report = str(tilesat.compile(kernel.source, kernel.target, "fast").report)
    assert "@kernel validated" in report


@named(KERNELS + GENERATED)
@pytest.mark.usefixtures("qemu")
def test_the_object_agrees_with_numpy(kernel):
    # An SME kernel must not depend on the length of vectors outside streaming mode.
    outside = 1 if kernel.target.startswith("sme") else None
    for fp in modes(kernel):
        program = compiled(kernel, fp)
        for vscale, trips, at_end in [
            (1, 0, True),
            (1, 37, True),
            (2, 1, False),
            (4, 6, True),
            (16, 3, True),
        ]:
            call = partial(program.call, "kernel", vscale=vscale, sve_vscale=outside, guard_at_end=at_end)
            kernel.run(call, vscale, trips)


@named([kernel for kernel in KERNELS if kernel.name.startswith(("linalg", "vectorized"))])
@pytest.mark.usefixtures("qemu")
def test_a_product_deeper_than_validation_tries(kernel):
    kernel.run(partial(compiled(kernel).call, "kernel", vscale=2), 2, 9001)


@named(KERNELS)
@pytest.mark.usefixtures("qemu")
def test_the_object_has_only_the_targets_instructions(kernel):
    obj = tilesat.compile(
        kernel.source, kernel.target, "fast", validate=False, triple="aarch64-linux-gnu"
    ).emit("obj")
    features = ",".join(f"+{name}" for name in sorted(TARGETS[kernel.target].features))
    listing = run_tool("llvm-objdump", "-d", f"--mattr={features}", "-", stdin=obj).decode()
    assert "<kernel>:" in listing
    assert "<unknown>" not in listing


@named([kernel for kernel in KERNELS if kernel.name in TIGHT])
@pytest.mark.usefixtures("qemu")
def test_main_loops_are_tight(kernel):
    trace = partial(compiled(kernel).trace, "kernel")
    short, long = (kernel.run(trace, 1, trips) for trips in (64, 128))
    assert long.instructions - short.instructions <= TIGHT[kernel.name] * (long.matrix - short.matrix)
