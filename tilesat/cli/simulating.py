"""The arguments and the results of `tilesat run`."""

import argparse
import io
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from tilesat.cli.files import explaining, write_outputs, write_stdout
from tilesat.ir.core import Op, functions
from tilesat.ir.errors import TilesatError
from tilesat.ir.types import MemRefType, ScalarType, Type
from tilesat.sim import Limits, Machine
from tilesat.sim.equivalence.cases import Case, argument_name, lane_dtype

_LARGEST_FILE = Limits().memory


def _entry(module: Op, name: str | None, fall_back: bool) -> Op:
    defined = functions(module)
    named = [function for function in defined if function.attrs["sym_name"] == (name or "main").lstrip("@")]
    public = [f for f in defined if f.attrs.get("sym_visibility", "public") == "public"] or defined
    if named or (fall_back and len(public) == 1):
        return (named or public)[0]
    if not defined:
        raise TilesatError("the file has no function with a body")
    choices = ", ".join(f"@{function.attrs['sym_name']}" for function in defined[:10])
    raise TilesatError(f"there is no @{name or 'main'}: choose from {choices} with --entry")


def _read(path: str) -> bytes:
    with explaining("read", path), open(path, "rb") as file:
        content = file.read(_LARGEST_FILE + 1)
    if len(content) > _LARGEST_FILE:
        raise TilesatError(f"{path} is larger than the limit of {_LARGEST_FILE:,} bytes")
    return content


def _number(text: str, type_: ScalarType) -> float | None:
    try:
        return float(text) if type_.is_float else int({"true": "1", "false": "0"}.get(text, text))
    except ValueError:
        return None


def _argument(text: str, type_: Type) -> Any:
    if isinstance(type_, ScalarType) and not text.endswith(".npy"):
        if (number := _number(text, type_)) is None:
            raise TilesatError(f"'{text}' is neither a number of type {type_} nor a .npy file")
        return number
    try:
        array = np.lib.format.read_array(io.BytesIO(_read(text)))
    except (ValueError, MemoryError, OverflowError, SyntaxError, TokenError) as error:
        raise TilesatError(f"{text} is not a .npy file that can be read: {error}") from None
    wanted = lane_dtype(type_)
    if array.dtype == np.dtype(f"V{wanted.itemsize}"):  # as numpy saves bf16
        return array.view(wanted)
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _replayed(case: Case, function: Op, path: str) -> list[Any]:
    try:
        return case.arguments(function)
    except (ValueError, TypeError, IndexError, OverflowError):
        raise TilesatError(f"{path} does not hold inputs for @{function.attrs['sym_name']}") from None


def _shown(name: str, value: Any) -> str:
    if not np.ndim(value):
        return f"{name} = {value!s}\n"
    text = np.array2string(np.asarray(value), 110, separator=", ", floatmode="unique", threshold=4096)
    return f"{name} =\n{text}\n"


def _save(values: dict[str, Any], folder: Path) -> None:
    files = {}
    for name, value in values.items():
        np.save(content := io.BytesIO(), value)
        files[str(folder / f"{name.lstrip('%')}.npy")] = content.getvalue()
    with explaining("create", folder):
        folder.mkdir(parents=True, exist_ok=True)
    write_outputs(files)


def simulate(module: Op, options: argparse.Namespace) -> None:
    case = Case.from_json(_read(options.replay)) if options.replay else None
    function = _entry(module, options.entry or (case.function if case else None), not options.entry)
    types = function.attrs["function_type"]
    if case and options.arguments:
        raise TilesatError("--replay gives the arguments, so no others can be")
    if not case and len(options.arguments) != len(types.inputs):
        wanted = ", ".join(f"{argument_name(function, n)}: {type_}" for n, type_ in enumerate(types.inputs))
        raise TilesatError(
            f"@{function.attrs['sym_name']} takes {len(types.inputs)} arguments ({wanted}), "
            f"but got {len(options.arguments)}"
        )
    arguments = (
        _replayed(case, function, options.replay)
        if case
        else list(map(_argument, options.arguments, types.inputs))
    )
    memrefs = {
        argument_name(function, n): arguments[n]
        for n, t in enumerate(types.inputs)
        if isinstance(t, MemRefType)
    }
    before = {name: np.asarray(array).tobytes() for name, array in memrefs.items()}
    machine = Machine(module, options.vscale or (case.vscale if case else 1))
    try:
        results = machine.call(function, *arguments)
    finally:
        write_stdout(machine.output)
    values = {f"result{n}": _typed(value, types.results[n]) for n, value in enumerate(results)}
    if options.save:
        _save(values | memrefs, Path(options.save))
    elif not arguments and [str(type_) for type_ in types.results] in (["f32"], ["i32"], ["i64"]):
        # mlir-runner prints these so.
        write_stdout(f"{results[0]:{'e' if str(types.results[0]) == 'f32' else 'd'}}\n")
    else:
        values |= {name: array for name, array in memrefs.items() if array.tobytes() != before[name]}
        write_stdout("".join(_shown(name, value) for name, value in values.items()))


def _typed(value: Any, type_: Type) -> Any:
    """The simulator gives integer scalars as Python's."""
    return (
        np.array(value, lane_dtype(type_)) if type(value) is int and lane_dtype(type_).kind != "V" else value
    )
