from pathlib import Path

import pytest


def test_explain_answers_every_question_as_text(cli):
    status, out, _ = cli("explain kernel.mlir --target sme2 --forms 2 --by group")
    assert status == 0
    for words in "fuse  ", "2 forms of %p3", "a0[0]  a1[0]  a2[0]  a3[0]", "outer-products", "HiGHS", "za3.s":
        assert words.encode() in out


def test_why_not_follows_the_rules_that_are_switched_off(cli):
    out = cli("explain kernel.mlir --target sme2 --disable fuse").out.decode()
    assert "did not fuse" in out and "The nearest rule is fuse:" in out and "to be switched on" in out


@pytest.mark.usefixtures("dot")
def test_the_page_is_one_file(cli, folder):
    assert cli("explain kernel.mlir --target sme2 --html page.html")[:2] == (0, b"")
    assert sorted(path.name for path in folder.iterdir()) == ["kernel.mlir", "page.html"]
    assert Path("page.html").read_text().count('src="data:image/svg') == 4


def test_one_step_and_equality(cli):
    assert b"= contract(stack_k(" in cli("explain kernel.mlir --target sme2 --step fuse").out
    Path("other.mlir").write_text(Path("kernel.mlir").read_text().replace("extsi", "extui", 1))
    assert b"Different." in cli("explain kernel.mlir --target sme2 --equal other.mlir").out
    assert b"Equal" in cli("explain kernel.mlir --target sme2 --equal kernel.mlir").out


@pytest.mark.parametrize("option", ["--value nothing", "--entry nothing", "--step 999", "--rules none.py"])
def test_a_bad_option_writes_no_page(cli, option):
    status, _, err = cli(f"explain kernel.mlir --target sme2 --html page.html {option}")
    assert status == 1 and "error: " in err and not Path("page.html").exists()
