import os
from pathlib import Path

import pytest

from tilesat.cli.files import write_outputs
from tilesat.ir.errors import TilesatError


def test_one_unwritable_output_leaves_all_as_they_were():
    Path("old").write_text("old")
    for unwritable in ("absent/file", "."):
        with pytest.raises(TilesatError, match="cannot write"):
            write_outputs({"old": "new", "fresh": "new", unwritable: "new"})
        assert sorted(os.listdir()) == ["kernel.mlir", "old"]
        assert Path("old").read_text() == "old"


def test_links_modes_and_devices_are_kept():
    Path("real").touch(0o640)
    Path("link").symlink_to("real")
    write_outputs({"link": b"new", os.devnull: b"gone"})
    assert Path("link").is_symlink()
    assert Path("real").read_bytes() == b"new"
    assert Path("real").stat().st_mode & 0o777 == 0o640
    assert Path(os.devnull).is_char_device()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"ML\xefR\x0dMLIR22.1.8\x00", "bytecode"),
        (b"\xff\xfef\x00u\x00", "UTF-8"),
        (b"func.func @f() {\n  gpu.barrier\n}", "bad.mlir:2:3: error:"),
    ],
)
def test_bad_text_leaves_the_output_alone(cli, content, message):
    Path("bad.mlir").write_bytes(content)
    status, _, err = cli("opt bad.mlir -o kernel.mlir")
    assert status == 1
    assert message in err
    assert "vector.outerproduct" in Path("kernel.mlir").read_text()


@pytest.mark.parametrize(("name", "message"), [("absent.mlir", "No such file"), (".", "directory")])
def test_an_unreadable_input_is_named(cli, name, message):
    status, _, err = cli(f"opt {name}")
    assert status == 1
    assert f"cannot read {name}" in err
    assert message in err
