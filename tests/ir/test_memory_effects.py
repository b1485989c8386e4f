import pytest

from tilesat.ir import effects, is_pure, parse


def op_of(text):
    arguments = "%a: memref<4xf32>, %b: memref<4xf32>, %t: tensor<4xf32>, %i: index, %x: f32, %c: i1"
    return (
        parse(f"func.func @f({arguments}) {{\n{text}\nreturn }}", allow_unregistered=True)
        .body.ops[0]
        .body.ops[0]
    )


@pytest.mark.parametrize(
    ("text", "reads", "writes", "pure"),
    [
        ("arith.addf %x, %x : f32", "", "", True),
        ("memref.dim %a, %i : memref<4xf32>", "", "", True),
        ("vector.transfer_read %t[%i], %x : tensor<4xf32>, vector<4xf32>", "", "", True),
        ("scf.if %c { vector.vscale }", "", "", True),
        ("vector.transfer_read %a[%i], %x : memref<4xf32>, vector<4xf32>", "a", "", False),
        ("memref.copy %a, %b : memref<4xf32> to memref<4xf32>", "a", "b", False),
        ("scf.if %c { memref.store %x, %b[%i] : memref<4xf32> }", "", "b", False),
        ("linalg.fill ins(%x : f32) outs(%a : memref<4xf32>)", "", "a", False),
        ("memref.alloca() : memref<4xf32>", "", "", False),
        ("scf.if %c { vector.print %x : f32 }", "", "", False),
    ],
)
def test_known_effects(text, reads, writes, pure):
    op = op_of(text)
    assert ["".join(value.name for value in touched) for touched in effects(op)[:2]] == [reads, writes]
    assert is_pure(op) == pure


@pytest.mark.parametrize("text", ['"other.op"() : () -> ()', 'scf.if %c { "other.op"() : () -> () }'])
def test_unknown_effects(text):
    assert effects(op_of(text)) is None
    assert not is_pure(op_of(text))


def test_a_terminator_is_not_pure():
    assert not is_pure(op_of(""))
