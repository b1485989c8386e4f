import numpy as np
import pytest

from tests.rewrites.shaping.shaped import Shaped
from tilesat.ir import parse
from tilesat.sim import Machine, UndefinedError


def copy(layout):
    memory = f"memref<?x?xi16{layout}>"
    return f"func.func @f(%a: {memory}, %b: {memory}) {{ memref.copy %a, %b : {memory} to {memory} return }}"


@pytest.mark.parametrize("target", ["neon", "sme2"])
@pytest.mark.parametrize("columns", [0, 3, 8, 45])
@pytest.mark.parametrize("stride", ["1", "?"])
def test_strided_rows_are_copied_as_vectors(target, columns, stride):
    shaped = Shaped(copy(f", strided<[?, {stride}], offset: ?>"), target)
    assert shaped.ops("vector.transfer_write")
    shaped.check((3, 50), (3, 47), view=lambda a, b: (a[:, :columns], b[:, 1 : columns + 1]))


def test_whole_buffers_stay_one_copy():
    assert Shaped(copy("")).ops("memref.copy")


def test_a_partial_overlap_is_undefined():
    machine, memory = Machine(parse(copy(", strided<[?, 1], offset: ?>"))), np.ones((2, 4), np.int16)
    machine.call("f", memory, memory)
    with pytest.raises(UndefinedError, match="partly overlap"):
        machine.call("f", memory[:, :3], memory[:, 1:])
