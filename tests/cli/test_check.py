from pathlib import Path


def test_agreement_is_called_tested(cli):
    status, out, _ = cli("check kernel.mlir kernel.mlir --trials 3")
    assert status == 0
    assert out.startswith(b"@kernel tested: ")
    assert not Path("counterexample.json").exists()


def test_the_printed_commands_replay_a_difference(cli):
    Path("unsigned.mlir").write_text(Path("kernel.mlir").read_text().replace("extsi %a2", "extui %a2"))
    status, out, _ = cli("check kernel.mlir unsigned.mlir")
    assert status == 1
    first, second = (cli(line.removeprefix("  tilesat")) for line in out.decode().splitlines()[-2:])
    assert first.status == second.status == 0
    assert first.out != second.out


def test_no_comparison_is_neither_agreement_nor_difference(cli):
    Path("idle.mlir").write_text("func.func @f() { return }")
    status, out, _ = cli("check idle.mlir idle.mlir")
    assert (status, out[:14]) == (2, b"@f not tested:")
    assert cli("check kernel.mlir absent.mlir").status == 2
