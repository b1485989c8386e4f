import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from tilesat.cli import main


class Answer(NamedTuple):
    status: int
    out: bytes
    err: str


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder, which holds one kernel."""
    shutil.copy(Path(__file__).parents[2] / "examples" / "sme_i8_chain.mlir", tmp_path / "kernel.mlir")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def cli(capsysbinary, monkeypatch):
    """Runs a command line in this process."""
    monkeypatch.setenv("TILESAT_TRACEBACK", "")

    def run(line):
        try:
            status = main(line.split())
        except SystemExit as stop:
            status = stop.code
        out, err = capsysbinary.readouterr()
        assert b"a fault in tilesat" not in err, err
        return Answer(status, out, err.decode())

    return run
