"""One call's inputs, in a form that keeps their overlaps and can be saved."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tilesat.ir.core import Op
from tilesat.ir.errors import TilesatError
from tilesat.ir.types import MemRefType, TensorType, Type, VectorType
from tilesat.sim.values import Array, DType, bits_of, dtype_of


class Window(NamedTuple):
    """An array within one of a case's buffers. The offset and the strides are in bytes."""

    buffer: int
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


def innermost(type_: Type) -> Type:
    while isinstance(type_, VectorType | MemRefType | TensorType):
        type_ = type_.element
    return type_


def lane_dtype(type_: Type) -> DType:
    return dtype_of(innermost(type_))


@dataclass(frozen=True)
class Case:
    function: str
    vscale: int
    buffers: tuple[Array, ...]
    places: tuple[Window | int, ...]  # an integer scalar stands for itself

    def arguments(self, function: Op) -> list[Any]:
        """New arrays, which overlap as the case says."""
        buffers = [buffer.copy() for buffer in self.buffers]
        return [
            np.ndarray(
                place.shape, lane_dtype(value.type), buffers[place.buffer], place.offset, place.strides
            )
            if isinstance(place, Window)
            else place
            for place, value in zip(self.places, function.body.args, strict=True)
        ]

    def overlaps(self) -> list[list[int]]:
        """The groups of arguments that share a buffer."""
        groups: dict[int, list[int]] = {}
        for position, place in enumerate(self.places):
            if isinstance(place, Window):
                groups.setdefault(place.buffer, []).append(position)
        return [group for group in groups.values() if len(group) > 1]

    def describe(self, function: Op, contents: bool = False) -> list[str]:
        """A line for each argument. `contents` adds the elements that are not zero."""
        lines = []
        arguments = self.arguments(function)
        for position, (place, argument) in enumerate(zip(self.places, arguments, strict=True)):
            name = argument_name(function, position)
            if not isinstance(place, Window) or not place.shape:
                lines.append(f"{name} = {argument!s}")
                continue
            line = f"{name}: {'x'.join(map(str, place.shape))}"
            for group in self.overlaps():
                if position in group:
                    line += f", at byte {place.offset} of shared buffer {place.buffer}"
            lines.append(line + (f", {_contents(argument)}" if contents else ""))
        return lines

    def to_json(self) -> str:
        places = [place._asdict() if isinstance(place, Window) else place for place in self.places]
        buffers = [buffer.tobytes().hex() for buffer in self.buffers]
        fields = {"function": self.function, "vscale": self.vscale, "arguments": places, "buffers": buffers}
        return json.dumps(fields) + "\n"

    @staticmethod
    def from_json(text: str | bytes) -> "Case":
        try:
            fields = json.loads(text)
            buffers = tuple(np.frombuffer(bytes.fromhex(digits), np.uint8) for digits in fields["buffers"])
            places = tuple(Window(**x) if isinstance(x, dict) else int(x) for x in fields["arguments"])
            return Case(str(fields["function"]), fields["vscale"], buffers, places)
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
            raise TilesatError(f"not a counterexample that `tilesat check` saved ({error!r})") from None


def argument_name(function: Op, position: int) -> str:
    return f"%{function.body.args[position].name or f'arg{position}'}"


def _contents(array: Array, most: int = 6) -> str:
    indices = np.argwhere(bits_of(array) != bits_of(np.zeros((), array.dtype)))
    shown = [f"{index} = {array[tuple(index)]!s}" for index in indices[:most].tolist()]
    more = f" and {len(indices) - most} more" if len(indices) > most else ""
    return f"zero except {', '.join(shown)}{more}" if shown else "all zero"
