"""The example kernels go through tilesat's passes and mlir-opt's by turns, and run under QEMU."""

from functools import partial

import pytest

from bench.catalog import KERNELS
from tilesat.ir import parse, to_text
from tilesat.passes import run_passes
from tilesat.toolchain import TO_LLVM, Executable, lower_upstream, mlir_opt

pytestmark = pytest.mark.usefixtures("qemu")

# Each of our flags, with the pipeline that upstream runs in its place.
STREAMING = "streaming-mode=streaming-locally za-mode=new-za if-required-by-ops"
STAGES = {
    "arm-sme-vector-legalization": "arm-sme-vector-legalization,canonicalize,cse",
    "convert-vector-to-arm-sme": "convert-arith-to-arm-sme,convert-vector-to-arm-sme",
    "arm-sme-outer-product-fusion": "func.func(arm-sme-outer-product-fusion)",
    f"enable-arm-streaming={STREAMING}": f"func.func(enable-arm-streaming{{{STREAMING}}})",
    "convert-arm-sme-to-scf": "convert-arm-sme-to-scf",
    "convert-arm-sme-to-llvm": "convert-scf-to-cf,func.func(convert-arm-sme-to-llvm),canonicalize,cse",
}


def run_on_qemu(kernel, text):
    obj = lower_upstream(text, ("--convert-vector-to-scf=full-unroll", *TO_LLVM), kernel.target)
    program = Executable(obj, sme_runtime=kernel.target.startswith("sme"))
    kernel.run(partial(program.call, "kernel", vscale=2), 2, 5)


def example(name):
    return next(kernel for kernel in KERNELS if kernel.name == name)


@pytest.mark.parametrize(
    ("name", "turns"),
    [
        ("sme_f32_gemm", "tttttt"),
        ("sme_f32_bias_relu", "tttttt"),
        ("sme_f32_eight_tiles", "tttttt"),
        ("sme_transpose", "tttttt"),
        ("sme_i8_chain", "tttttt"),
        ("sme_i8_chain", "tmtmtm"),
        ("sme_f16_chain", "mtmtmt"),
        ("sme_f32_2x2", "tmmmmm"),
        ("sme_f32_gemm", "mtmmtm"),
    ],
)
def test_sme_stages_by_tilesat_or_mlir(name, turns):
    kernel = example(name)
    text = kernel.source
    for turn, (flag, pipeline) in zip(turns, STAGES.items(), strict=True):
        if turn == "t":
            text = to_text(run_passes(parse(text), flag))
        else:
            text = mlir_opt(text, f"--pass-pipeline=builtin.module({pipeline})")
    run_on_qemu(kernel, text)


@pytest.mark.parametrize("name", ["sve_i8_8x4", "sve_i8_odd_rows", "neon_i8_plain_layout", "neon_bf16_8x8"])
def test_contractions(name):
    kernel = example(name)
    flag = f"convert-vector-to-llvm=enable-arm-{kernel.target} enable-arm-i8mm enable-arm-bf16"
    text = to_text(run_passes(parse(mlir_opt(kernel.source, "--arm-sve-legalize-vector-storage")), flag))
    assert "mmla" in text and "vector.contract" not in text
    run_on_qemu(kernel, text)
