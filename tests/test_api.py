"""Awkward ways to call `compile`."""

import subprocess
import sys

import pytest

import tilesat
from tests.rewrites.support import product

SOURCE = product("mk,nk->mn", "2x8xi8", "2x8xi8", "2x2xi32")


def test_text_may_start_with_a_byte_order_mark():
    assert tilesat.compile("\ufeff" + SOURCE, "neon").emit() == tilesat.compile(SOURCE, "neon").emit()


@pytest.mark.parametrize(
    ("source", "message"), [(SOURCE.encode(), "not bytes"), (None, "not NoneType"), ("k.mlir", "Path")]
)
def test_what_is_no_source_is_named(source, message):
    with pytest.raises(tilesat.TilesatError, match=message):
        tilesat.compile(source)


def test_a_forked_process_compiles_or_says_why_not():
    script = f"""
import os, signal, tilesat
tilesat.compile({SOURCE!r}, "neon")
if not os.fork():
    signal.alarm(20)
    try:
        print(tilesat.compile({SOURCE!r}, "neon").validation, flush=True)
    except tilesat.TilesatError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "@kernel validated" in output or "'spawn'" in output
