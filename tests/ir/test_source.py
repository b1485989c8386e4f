import io

import pytest

from tilesat.ir import parse, read_source, split_source, to_text
from tilesat.ir.errors import TilesatError

TEXT = "// é\nfunc.func @f() {\n  return\n}\n"


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_line_ends_and_a_byte_order_mark_change_nothing(tmp_path, start, newline):
    (tmp_path / "f.mlir").write_bytes(start + TEXT.replace("\n", newline).encode())
    assert to_text(parse(read_source(tmp_path / "f.mlir"))) == to_text(parse(TEXT))


def test_a_dash_is_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(TEXT.encode())))
    assert read_source("-") == TEXT


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "cannot read .*f.mlir: No such file"),
        (b"ML\xefR\x0dMLIR22", "is MLIR bytecode; `mlir-opt "),
        (b"//\n// caf\xe9", "f.mlir:2:7: error: the file is not UTF-8"),
    ],
)
def test_files_that_cannot_be_read(tmp_path, data, message):
    if data is not None:
        (tmp_path / "f.mlir").write_bytes(data)
    with pytest.raises(TilesatError, match=message):
        read_source(tmp_path / "f.mlir")


def test_splits_are_separate_and_keep_their_line_numbers():
    text = f"#a = 1\n{TEXT}// -----\n#a = 2\n{TEXT}// -----\n\n// ---------- a ruler\n  oops\n"
    first, second, third = split_source(text)
    assert [parse(text, span=span).body.ops[0].location.line for span in (first, second)] == [3, 9]
    with pytest.raises(TilesatError, match=r"15:3: error: expected an op.*\n  oops\n  \^"):
        parse(text, span=third)
