import os
from pathlib import Path

import pytest

from tilesat.toolchain import emulate, link

COMPILE = "compile kernel.mlir --target sme2 --triple aarch64-linux-gnu"


@pytest.mark.parametrize(
    ("options", "sign"),
    [
        ("-o out", b"arm_sme.intr.smopa.wide"),
        ("-o out.ll", b"@llvm.aarch64.sme.smopa"),
        ("-o out.s", b"\tsmopa\t"),
        ("-o out.o", b"\x7fELF"),
        ("--emit obj -o out.s", b"\x7fELF"),
    ],
)
def test_each_form_of_output(cli, options, sign):
    status, out, err = cli(f"{COMPILE} {options}")
    assert (status, out) == (0, b"")
    assert sign in Path(options.split()[-1]).read_bytes()
    assert "@kernel validated" in err


def test_code_goes_to_stdout_and_the_report_can_be_dropped(cli):
    status, out, err = cli(f"{COMPILE} --emit asm --no-validate --quiet")
    assert (status, err) == (0, "")
    assert b"smopa" in out


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--target avx", 2, "invalid choice"),
        ("--target neon", 1, "kernel.mlir:"),
        ("--triple x86_64-linux-gnu", 1, "x86_64"),
        ("--cost smmla", 2, "expected an op, = and a number"),
        ("--cost nothing=3", 1, "nothing"),
        ("--disable nothing", 1, "nothing"),
        ("--rules absent.py", 1, "absent.py"),
        ("--header absent/out.h", 1, "cannot write absent/out.h"),
    ],
)
def test_bad_requests_are_explained_and_write_nothing(cli, options, status, message):
    answer = cli(f"{COMPILE} -o out.o {options}")
    assert answer.status == status
    assert message in answer.err
    assert os.listdir() == ["kernel.mlir"]


def test_gemm_writes_an_input_for_compile(cli):
    assert cli("gemm --target neon --types i8,i8,i32 --k 16 -o gemm.mlir").status == 0
    assert b"smmla" in cli("compile gemm.mlir --target neon --emit asm").out


@pytest.mark.usefixtures("qemu")
@pytest.mark.parametrize("target", ["neon", "sve", "sme", "sme2"])
def test_the_c_example_links_and_is_right(cli, folder, target):
    options = f"--target {target} --triple aarch64-linux-gnu --header gemm.h -o gemm.o"
    assert cli(f"gemm --types f32,f32,f32 {options}").status == 0
    link(folder / "matmul", "-I.", Path(__file__).parents[2] / "examples" / "matmul.c", "gemm.o")
    assert emulate(folder / "matmul", 37, 50, 29, vscale=2).startswith(b"right: 37 x 50 x 29 at ")
