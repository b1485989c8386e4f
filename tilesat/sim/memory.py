"""A flat address space of separate buffers. Addresses and strides here are in bytes."""

from functools import lru_cache
from operator import mul
from typing import Any, NamedTuple

import numpy as np

from tilesat.sim.errors import LimitError, OutOfBoundsError, UndefinedError
from tilesat.sim.values import Array, DType, Poisoned, Shape, all_true, data_of, moved, tainted

# Each buffer starts in the middle of its own window of addresses, so a stray access meets no other.
_WINDOW_BITS = 40
_BOOKKEEPING = 512  # bytes charged for any buffer, so that endless empty ones meet the limit too


class Ramp(NamedTuple):
    """Evenly spaced addresses. A load from them gives a row for each."""

    start: int
    step: int
    rows: int


class Box(NamedTuple):
    """The smallest box around a mask's true lanes. `holes` is the mask inside it, unless solid."""

    starts: Shape
    sizes: Shape
    slices: tuple[slice, ...]
    holes: Array | None


def _find_box(flags: bytes, shape: Shape) -> Box | None:
    if 1 not in flags:
        return None
    mask = np.frombuffer(flags, bool).reshape(shape)
    axes = range(len(shape))
    shadows = [mask.any(axis=tuple(other for other in axes if other != axis)).tobytes() for axis in axes]
    slices = tuple(slice(shadow.find(1), shadow.rfind(1) + 1) for shadow in shadows)
    inside = mask[slices] if slices else mask
    return Box(tuple(s.start for s in slices), inside.shape, slices, None if all_true(inside) else inside)


_remembered_box = lru_cache(512)(_find_box)


def box_of(mask: Array) -> Box | None:
    """None when no lane is true."""
    return (_remembered_box if mask.size <= 1 << 16 else _find_box)(mask.tobytes(), mask.shape)


@lru_cache(1024)
def _reach(size: int, shape: Shape, strides: Shape) -> tuple[int, int]:
    """The lowest byte of a block and the one past its highest, from its first element."""
    spans = [(extent - 1) * stride for extent, stride in zip(shape, strides, strict=True)]
    return sum(span for span in spans if span < 0), size + sum(span for span in spans if span > 0)


class Buffer:
    """`shadow` marks poison byte by byte. `gaps` marks bytes between a strided argument's elements.

    `raw` and `marks` are the same memory as `bytes` and `shadow`, in forms that are quicker to slice.
    """

    __slots__ = ("address", "bytes", "gaps", "kind", "marks", "name", "raw", "shadow", "size", "writable")

    def __init__(self, address: int, content: Array, name: str, kind: str) -> None:
        self.address, self.size, self.name, self.kind = address, len(content), name, kind
        self.bytes, self.raw, self.writable = content, content.data, True
        self.marks = bytearray()
        self.shadow: Array | None = None
        self.gaps: Array | None = None

    def mark(self, source: int) -> Array:
        """Starts the shadow, with every byte from this source."""
        self.marks = bytearray([source]) * self.size
        self.shadow = np.frombuffer(self.marks, np.uint8)
        return self.shadow

    def prepare_write(self, value: Any) -> None:
        if not self.writable:
            raise UndefinedError(f"writes to {self.name}, which is read-only")
        if self.shadow is None and type(value) is Poisoned:
            self.mark(0)

    def refuse_gaps(self, touched: Array) -> None:
        if np.count_nonzero(touched):
            raise OutOfBoundsError(f"writes out of bounds, between the elements of {self.name}")


def bytes_of_lanes(flags: Array, start: int, size: int, shape: Shape, strides: Shape) -> Array:
    """A view of one flag per byte, with a last axis over each lane's bytes."""
    return np.ndarray((*shape, size), np.uint8, flags, start, (*strides, 1))


class Memory:
    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.used = 0
        self.windows = 0
        self.buffers: dict[int, Buffer] = {}

    def clear(self) -> None:
        self.used = self.windows = 0
        self.buffers.clear()

    def reserve(self, size: int) -> None:
        self.used += size
        if self.used > self.limit:
            raise LimitError(f"needs more than the limit of {self.limit:,} bytes of simulated memory")

    def reserve_briefly(self, size: int) -> None:
        """Checks that there is room for what one op holds while it runs."""
        self.reserve(size)
        self.used -= size

    def adopt(self, content: Array, name: str, kind: str) -> Buffer:
        """Gives addresses to bytes that exist already."""
        self.windows += 1
        if self.windows >> (63 - _WINDOW_BITS):
            raise LimitError(f"needs more than the limit of {self.windows - 1:,} allocations")
        buffer = Buffer((2 * self.windows + 1) << (_WINDOW_BITS - 1), content, name, kind)
        self.buffers[self.windows] = buffer
        return buffer

    def allocate(self, size: int, name: str, kind: str, source: int = 0) -> Buffer:
        """Zeros, which count as uninitialized if there is a source of poison to name."""
        self.reserve(size + _BOOKKEEPING)
        buffer = self.adopt(np.zeros(size, np.uint8), name, kind)
        if source:
            buffer.mark(source)
        return buffer

    def free(self, buffer: Buffer) -> None:
        self.used -= buffer.size + _BOOKKEEPING
        del self.buffers[buffer.address >> _WINDOW_BITS]

    def owner(self, address: int) -> Buffer:
        """The buffer that an address was derived from, even if it has left it."""
        buffer = self.buffers.get(address >> _WINDOW_BITS)
        if buffer is None:
            raise OutOfBoundsError("accesses memory that was freed or never allocated")
        return buffer

    def find(self, address: int, low: int = 0, high: int = 0) -> tuple[Buffer, int]:
        """The buffer that holds the bytes from address + low to address + high, and the address in it."""
        buffer = self.buffers.get(address >> _WINDOW_BITS) or self.owner(address)
        start = address - buffer.address
        if start + low < 0 or start + high > buffer.size:
            span = f"bytes {start + low} to {start + high - 1} of {buffer.name}"
            raise OutOfBoundsError(f"is out of bounds: it accesses {span}, which has {buffer.size}")
        return buffer, start

    def find_block(self, address: int, size: int, shape: Shape, strides: Shape) -> tuple[Buffer, int]:
        return self.find(address, *_reach(size, shape, strides))

    def load(self, address: int | Ramp, dtype: DType, lanes: int, mask: Array | None = None) -> Any:
        """Consecutive elements. Inactive lanes touch nothing and are zero. The usual case is quick."""
        if isinstance(address, Ramp):
            shape = (address.rows, lanes)
            masks = None if mask is None or all_true(mask) else np.broadcast_to(mask, shape)
            return self.read(address.start, dtype, shape, (address.step, dtype.itemsize), masks)
        buffer = self.buffers.get(address >> _WINDOW_BITS)
        if buffer is not None and (mask is None or 0 not in mask.tobytes()):
            start, size = address - buffer.address, lanes * dtype.itemsize
            end = start + size
            if 0 <= start <= end <= buffer.size and (
                not buffer.marks or buffer.marks.count(0, start, end) == size
            ):
                return np.frombuffer(buffer.raw[start:end].tobytes(), dtype)
        return self.read(address, dtype, (lanes,), (dtype.itemsize,), mask)

    def store(self, address: int, value: Any, mask: Array | None = None) -> None:
        """Consecutive elements."""
        if type(value) is not Poisoned and (mask is None or 0 not in mask.tobytes()):
            buffer, start = self.find(address, 0, value.nbytes)
            if buffer.writable and buffer.gaps is None:
                buffer.raw[start : start + value.nbytes] = value.tobytes()
                if buffer.marks:
                    buffer.marks[start : start + value.nbytes] = bytes(value.nbytes)
                return
        self.write(address, value, (data_of(value).itemsize,), mask)

    def read(
        self, address: int, dtype: DType, shape: Shape, strides: Shape, mask: Array | None = None
    ) -> Any:
        """A strided block. Inactive lanes are zero."""
        if mask is not None and not all_true(mask):
            return self._read_masked(address, dtype, strides, mask)
        if 0 in shape:
            return np.zeros(shape, dtype)
        buffer, start = self.find_block(address, dtype.itemsize, shape, strides)
        data = np.ndarray(shape, dtype, buffer.bytes, start, strides).copy()
        if buffer.shadow is None:
            return data
        shadow = bytes_of_lanes(buffer.shadow, start, dtype.itemsize, shape, strides)
        return Poisoned(data, shadow.max(axis=-1)) if np.count_nonzero(shadow) else data

    def _read_masked(self, address: int, dtype: DType, strides: Shape, mask: Array) -> Any:
        box = box_of(mask)
        if box is None:
            return np.zeros(mask.shape, dtype)

        def place(inside: Array) -> Array:
            whole = np.zeros(mask.shape, inside.dtype)
            if box.holes is None:
                whole[box.slices] = inside
            else:
                np.copyto(whole[box.slices], inside, where=box.holes)
            return whole

        return moved(place, self.read(address + dot(box.starts, strides), dtype, box.sizes, strides))

    def write(self, address: int, value: Any, strides: Shape, mask: Array | None = None) -> None:
        holes = None
        if mask is not None and not all_true(mask):
            box = box_of(mask)
            if box is None:
                return
            address += dot(box.starts, strides)
            value, holes = moved(lambda x: x[box.slices], value), box.holes
        data = data_of(value)
        shape, size = data.shape, data.itemsize
        if 0 in shape:
            return
        buffer, start = self.find_block(address, size, shape, strides)
        buffer.prepare_write(value)
        written = True if holes is None else holes[..., None]
        if buffer.gaps is not None:
            buffer.refuse_gaps(bytes_of_lanes(buffer.gaps, start, size, shape, strides) * written)
        target = np.ndarray(shape, data.dtype, buffer.bytes, start, strides)
        if holes is None:
            target[...] = data
        else:
            np.copyto(target, data, where=holes)
        if buffer.shadow is not None:
            shadow = value.shadow[..., None] if type(value) is Poisoned else np.uint8(0)
            np.copyto(bytes_of_lanes(buffer.shadow, start, size, shape, strides), shadow, where=written)

    def _find_lanes(self, addresses: Array, size: int) -> list[tuple[Buffer, Array, Array]]:
        """For each buffer addressed: which lanes go there, and the positions of their bytes."""
        windows, found = addresses >> _WINDOW_BITS, []
        for window in dict.fromkeys(windows.tolist()):
            lanes = windows == window
            inside = addresses[lanes]
            lowest = int(inside.min())
            buffer, _ = self.find(lowest, 0, int(inside.max()) - lowest + size)
            found.append((buffer, lanes, (inside - buffer.address)[:, None] + np.arange(size)))
        return found

    def gather(self, addresses: Array, dtype: DType, mask: Array) -> Any:
        data, shadow = np.zeros(mask.size, dtype), np.zeros(mask.size, np.uint8)
        active = np.flatnonzero(mask)
        for buffer, lanes, positions in self._find_lanes(addresses[mask], dtype.itemsize):
            data[active[lanes]] = buffer.bytes[positions].view(dtype)[:, 0]
            if buffer.shadow is not None:
                shadow[active[lanes]] = buffer.shadow[positions].max(axis=1)
        return tainted(data.reshape(mask.shape), shadow.reshape(mask.shape))

    def scatter(self, addresses: Array, value: Any, mask: Array) -> None:
        """Of lanes with one address, the last wins."""
        data = data_of(value)[mask]
        for buffer, lanes, positions in self._find_lanes(addresses[mask], data.itemsize):
            buffer.prepare_write(value)
            if buffer.gaps is not None:
                buffer.refuse_gaps(buffer.gaps[positions])
            buffer.bytes[positions] = data[lanes].view(np.uint8).reshape(positions.shape)
            if buffer.shadow is not None:
                buffer.shadow[positions] = value.shadow[mask][lanes, None] if type(value) is Poisoned else 0


def dot(indices: Any, strides: Any) -> int:
    total: int = sum(map(mul, indices, strides))
    return total
