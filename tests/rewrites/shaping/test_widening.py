import pytest

from tests.rewrites.spelling import Loop
from tests.rewrites.support import compiled


@pytest.mark.parametrize("extension", ["extsi", "extui"])
@pytest.mark.parametrize(
    ("target", "block", "instruction"),
    [
        ("sme", ([4], [4], 4, "i16", "i32"), "mopa_4way"),
        ("sme2", ([8], [8], 4, "i8", "i16"), "mopa_4way"),
        ("neon", (4, 8, 8, "i8", "i16"), "mmla"),
        ("sve", (2, [8], 8, "i8", "i16"), "mmla"),
    ],
)
def test_a_narrow_sum_uses_the_instruction_of_a_wider_one(target, block, instruction, extension):
    s = Loop(*block)
    total = s.contract("mk,nk->mn", s.extend(s.a, name=extension), s.extend(s.b, name=extension), s.c)
    loop = compiled(s.source(total), target).loop
    assert {name for name in loop if "load" not in name} == {extension[3] + instruction}


def test_a_sum_with_an_instruction_of_its_own_stays():
    s = Loop([4], [4], 2, "i16", "i32")
    total = s.contract("mk,nk->mn", s.extend(s.a), s.extend(s.b), s.c)
    assert compiled(s.source(total), "sme2").loop["smopa_2way"]
