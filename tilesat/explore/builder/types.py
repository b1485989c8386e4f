"""Element types, indices and shapes, and errors that point at the user's line."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from types import FrameType
from typing import NamedTuple

from tilesat.ir.errors import Location, TilesatError
from tilesat.ir.linear import VSCALE, Linear
from tilesat.ir.types import BF16, F16, F32, F64, I1, I8, I16, I32, I64, Dim, ScalarType, Type


def user_frame() -> FrameType:
    frame = inspect.currentframe()
    assert frame is not None
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return frame


def here() -> Location:
    frame = user_frame()
    return Location(frame.f_code.co_filename, frame.f_lineno, 1)


def refuse(message: str) -> TilesatError:
    return TilesatError(message, here())


@dataclass(frozen=True, repr=False)
class Element:
    """MLIR's integers have no sign. Here the sign picks the ops that extend and compare them."""

    type: ScalarType
    signed: bool = True

    def __repr__(self) -> str:
        return str(self.type) if self.signed or self.type == I1 else f"u{self.type.bits}"

    def op(self, signed: str, unsigned: str, floating: str) -> str:
        return floating if self.type.is_float else signed if self.signed else unsigned


i8, i16, i32, i64, f16, bf16, f32, f64 = map(Element, (I8, I16, I32, I64, F16, BF16, F32, F64))
boolean, u8, u16, u32 = (Element(type_, signed=False) for type_ in (I1, I8, I16, I32))


def element(given: object) -> Element:
    if not isinstance(given, Element):
        raise refuse(f"expected an element type such as i8 or f32, not {given!r}")
    return given


@dataclass(frozen=True, repr=False, eq=False)
class Index:
    """A run-time index: a sum of multiples of vscale, sizes, loop counters and index arguments."""

    form: Linear

    def __repr__(self) -> str:
        return repr(self.form)

    def __add__(self, other: "Index | int") -> "Index":
        return Index(self.form + form_of(other))

    def __sub__(self, other: "Index | int") -> "Index":
        return Index(self.form - form_of(other))

    def __rsub__(self, other: int) -> "Index":
        return Index(form_of(other) - self.form)

    def __mul__(self, factor: int) -> "Index":
        if not isinstance(factor, int):
            raise refuse(f"an index can only be multiplied by a whole number, not by {factor!r}")
        return Index(self.form * factor)

    __radd__, __rmul__ = __add__, __mul__

    def __eq__(self, other: object) -> bool:
        if other is None or other is Ellipsis:
            return False
        raise refuse("an index is not known while the kernel is built, so Python cannot compare it")

    def __index__(self) -> int:
        raise refuse(f"{self} is not known while the kernel is built; `loop` takes the place of `range`")

    def __bool__(self) -> bool:
        return bool(self.__index__())


vscale = Index(Linear.of(VSCALE))
Size = Index | int


def form_of(index: object) -> Linear:
    if not isinstance(index, Index | int):
        raise refuse(f"expected an index or a whole number, not {index!r}")
    return Linear(index) if isinstance(index, int) else index.form


def size_of(form: Linear) -> Size:
    return Index(form) if form.terms else form.constant


def dim_of(size: Size) -> Dim:
    form = form_of(size)
    dim = Dim(form.factor(VSCALE), True) if form.terms else Dim(form.constant)
    if dim.size < 1 or Linear.extent(dim) != form:
        raise refuse(f"a vector's extent is a positive number, or one times vscale, but this one is {form}")
    return dim


def dims_of(shape: Sequence[Size] | Size) -> tuple[Dim, ...]:
    return tuple(map(dim_of, shape if isinstance(shape, Sequence) else [shape]))


class Annotation(NamedTuple):
    """What `Memory[...]` and `Vector[...]` give."""

    type: Type
    element: Element
    unaliased: bool = False
