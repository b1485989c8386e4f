"""Takes tile-level MLIR through the back end, and compares the result with the input."""

import numpy as np

from tilesat.alloc import allocate
from tilesat.emit import emit, lower
from tilesat.ir import parse, verify
from tilesat.sim import Machine
from tilesat.targets import TARGETS
from tilesat.toolchain import Executable

LINUX = "aarch64-linux-gnu"


def lowered(text, target, triple=LINUX):
    module = parse(text)
    allocate(module, TARGETS[target])
    result = lower(module, TARGETS[target], triple)
    verify(result)
    return result


def emitted(text, target, kind, triple=LINUX):
    return emit(lowered(text, target, triple), kind, TARGETS[target], triple)


def same(got, wanted):
    """Bit for bit, except that all NaNs are alike."""
    got, wanted = np.asarray(got), np.asarray(wanted)
    if "float" not in wanted.dtype.name:
        return np.array_equal(got, wanted)
    with np.errstate(invalid="ignore"):
        got, wanted = got.astype(np.float64), wanted.astype(np.float64)
    return bool(np.all((np.isnan(got) & np.isnan(wanted)) | (got.view("u8") == wanted.view("u8"))))


class Built:
    def __init__(self, text, target):
        self.input, self.module = parse(text), lowered(text, target)
        self.program = Executable(emit(self.module, "obj", TARGETS[target], LINUX), self.input)

    def check(self, name, *arguments, vscale=1, sve_vscale=None):
        """The simulated input, the simulated intrinsics and the object must agree. Returns the results."""
        outcomes = []
        for runner in (Machine(self.input, vscale), Machine(self.module, vscale), self.program):
            copies = [x.copy() if isinstance(x, np.ndarray) else x for x in arguments]
            options = {"vscale": vscale, "sve_vscale": sve_vscale} if runner is self.program else {}
            outcomes.append(([*runner.call(name, *copies, **options), *copies], runner.output))
        wanted, printed = outcomes[0]
        for side, (values, output) in zip(("intrinsics", "object"), outcomes[1:], strict=True):
            assert output == printed, side
            for position, (got, expected) in enumerate(zip(values, wanted, strict=True)):
                assert same(got, expected), f"{side} of {name}, value {position}: {got} is not {expected}"
        return wanted
