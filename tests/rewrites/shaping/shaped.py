"""Shapes MLIR text, and compares the result with its input in the simulator."""

import numpy as np

from tilesat.ir import parse, to_text
from tilesat.ir.core import functions
from tilesat.ir.types import element_of
from tilesat.rewrites.shaping import shape_loops
from tilesat.sim import Machine, dtype_of
from tilesat.targets import TARGETS


def values(rng, element, *shape):
    """Floats are small integers, so that every order of summation gives the same bits."""
    dtype = np.dtype(dtype_of(element))
    if element.is_float:
        return rng.integers(-2, 3, shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


class Shaped:
    def __init__(self, text, target="sme2", fp="exact"):
        self.before = parse(text)
        original = functions(self.before)[0]
        module = self.before.clone()
        module.body.ops[module.body.ops.index(functions(module)[0])] = shape_loops(
            original, TARGETS[target], fp
        )
        self.text = to_text(module)
        self.after = parse(self.text)  # Parsing verifies it.
        self.function = functions(self.after)[0]
        self.rng = np.random.default_rng(0)

    def ops(self, name, within=None):
        return [op for op in (within or self.function).walk() if op.name == name]

    def sums(self):
        """The innermost loops that carry values."""
        loops = self.ops("scf.for")
        return [loop for loop in loops if loop.results and len(self.ops("scf.for", loop)) == 1]

    def masks(self, within):
        return [op.maybe("mask") for op in self.ops("vector.transfer_read", within) if op.maybe("mask")]

    def arrays(self, *shapes):
        """Random arguments. An integer in place of a shape is passed as it is."""
        pairs = zip(self.function.body.args, shapes, strict=True)
        return [x if isinstance(x, int) else values(self.rng, element_of(arg.type), *x) for arg, x in pairs]

    def check(self, *shapes, vscale=1, view=lambda *arrays: arrays):
        """`view` turns the arrays into the arguments, which may be strided or overlap."""
        self.check_on(self.arrays(*shapes), vscale, view)

    def check_on(self, arrays, vscale=1, view=lambda *arrays: arrays):
        outcomes = []
        for module in (self.before, self.after):
            copies = [x if isinstance(x, int) else x.copy() for x in arrays]
            results = Machine(module, vscale=vscale).call(self.function.attrs["sym_name"], *view(*copies))
            outcomes.append([np.asarray(x) for x in (*copies, *results)])
        for wanted, got in zip(*outcomes, strict=True):
            np.testing.assert_array_equal(got.view(f"u{got.itemsize}"), wanted.view(f"u{got.itemsize}"))
