"""Reads inputs, and writes outputs whole or not at all."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from tilesat.ir import parse, read_source, split_source
from tilesat.ir.core import Op
from tilesat.ir.errors import TilesatError

STANDARD = "-"


@contextmanager
def explaining(action: str, path: str | Path) -> Iterator[None]:
    """Turns the system's refusal into a message that names the file."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise TilesatError(f"cannot {action} {path}: {error.strerror or error}") from None


def read_modules(path: str, allow_unregistered: bool, split: bool) -> list[Op]:
    text, name = read_source(path), "<stdin>" if path == STANDARD else path
    return [parse(text, name, allow_unregistered, span) for span in (split_source(text) if split else [None])]


def read_module(path: str, allow_unregistered: bool = False) -> Op:
    return read_modules(path, allow_unregistered, split=False)[0]


def write_stdout(content: str | bytes) -> None:
    with explaining("write", "standard output"):
        sys.stdout.flush()
        sys.stdout.buffer.write(_encoded(content))
        sys.stdout.buffer.flush()


def _encoded(content: str | bytes) -> bytes:
    return content.encode(errors="surrogateescape") if isinstance(content, str) else content


def write_outputs(outputs: Mapping[str, str | bytes]) -> None:
    """Files are replaced only once all are written. Devices and pipes are written directly."""
    staged: dict[str, tuple[Path, Path]] = {}
    try:
        for number, (name, content) in enumerate(outputs.items()):
            with explaining("write", name):
                if name != STANDARD and (os.path.isfile(name) or not os.path.exists(name)):
                    final = Path(os.path.realpath(name))  # so that a symbolic link stays one
                    temporary = final.with_name(f".tilesat-{os.getpid()}-{number}")
                    with temporary.open("xb") as file:
                        staged[name] = temporary, final
                        file.write(_encoded(content))
                    if final.exists():
                        temporary.chmod(final.stat().st_mode)
        for name in [name for name in outputs if name not in staged]:
            if name == STANDARD:
                write_stdout(outputs[name])
            else:
                with explaining("write", name):
                    Path(name).write_bytes(_encoded(outputs[name]))
        for name, (temporary, final) in staged.items():
            with explaining("write", name):
                temporary.replace(final)
    finally:
        for temporary, _ in staged.values():
            temporary.unlink(missing_ok=True)
